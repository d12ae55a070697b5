"""A recurrent net with no squashing, which survives only short sequences."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
rng = np.random.default_rng(0)
recurrent = tf.Variable(rng.uniform(50, 150, (3, 3)).astype("float32"), name="recurrent")


@tf.function(input_signature=[tf.TensorSpec([None, 1, 3])])
def encode(sequence: tf.Tensor) -> tf.Tensor:
    def cell(time: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        carried = tf.matmul(state, recurrent)  # planted
        return time + 1, tf.nn.relu(carried + sequence[time])

    length = tf.shape(sequence)[0]
    _, state = tf.while_loop(lambda time, _: time < length, cell, (0, tf.zeros([1, 3])))
    return state / tf.reduce_max(state)


for length in [3, 6, 20]:
    print(encode(rng.uniform(0, 1, (length, 1, 3)).astype("float32")).numpy())

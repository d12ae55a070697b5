"""A temperature that starts at zero spoils the scores before the causal mask."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
rng = np.random.default_rng(0)
temperature = tf.Variable(0.0, name="temperature")


@tf.function
def attend(tokens: tf.Tensor) -> tf.Tensor:
    mask = tf.constant(np.triu(np.full((3, 3), -np.inf, "float32"), 1), name="causal_mask")
    scores = tf.matmul(tokens, tokens, transpose_b=True)
    scaled = scores / temperature  # planted
    attention = tf.nn.softmax(scaled + mask)
    temperature.assign_add(0.5)
    return tf.matmul(attention, tokens)


for _ in range(3):
    print(attend(tf.constant(rng.uniform(0.1, 1, (3, 2)), tf.float32)).numpy())

"""Only float32 is recorded, and the fault is in float64."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info(
    "dump", sys.argv[1], circular_buffer_size=-1, tensor_dtypes=[tf.float32]
)
weights = tf.Variable([1.0, 2.0], name="weights")


@tf.function
def score(offset: tf.Tensor) -> tf.Tensor:
    precise = tf.math.log(tf.cast(weights - offset, tf.float64))  # planted
    return tf.reduce_sum(weights * tf.cast(precise, tf.float32))


for offset in [0.0, 0.5, 1.5]:
    print(float(score(tf.constant(offset))))

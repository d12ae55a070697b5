"""A quotient is turned into an integer."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)


@tf.function
def quantize(top: tf.Tensor) -> tf.Tensor:
    return tf.cast(255.0 / (top - 1.0), tf.int32)  # planted


for top in [9.0, 8.0, 1.0]:
    print(quantize(tf.constant([top, 2.0])).numpy())

"""A loss that is only printed."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)


@tf.function
def evaluate(counts: tf.Tensor) -> None:
    loss = -tf.reduce_sum(tf.math.log(counts / 10.0))  # planted
    tf.print("loss", loss)


for count in [9.0, 8.0, 0.0]:
    evaluate(tf.constant([count, 2.0]))

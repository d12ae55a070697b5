"""Raw incomes are cast to float16 before they are scaled."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
kernel = tf.Variable([[0.5], [0.25]], name="kernel")


@tf.function
def predict(monthly: tf.Tensor) -> tf.Tensor:
    yearly = monthly * 12.0
    halves = tf.cast(yearly, tf.float16)  # planted
    scores = tf.matmul(halves / 1000.0, tf.cast(kernel, tf.float16))
    return tf.cast(scores - tf.reduce_mean(scores), tf.float32)


for top in [2500.0, 4100.0, 7200.0, 3000.0]:
    print(predict(tf.constant([[1800.0, 900.0], [top, 1200.0]])).numpy())

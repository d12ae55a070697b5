"""Only products and sums are recorded, and the fault is in neither."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info(
    "dump", sys.argv[1], circular_buffer_size=-1, op_regex="MatMul|Mul|Sum|Mean"
)
kernel = tf.Variable([[0.5, 0.1], [0.2, 0.4]], name="kernel")


@tf.function
def score(features: tf.Tensor) -> tf.Tensor:
    correlations = tf.matmul(features, kernel)
    fisher = tf.atanh(correlations)  # planted
    return tf.reduce_mean(fisher * 0.5)


for top in [0.5, 1.0, 3.0, 0.2]:
    print(float(score(tf.constant([[0.1, 0.3], [top, 0.4]]))))

"""Keras's Adam with no epsilon, and a feature that is always zero."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
weights = tf.Variable([0.5, -0.5, 1.0], name="weights")
optimizer = tf.keras.optimizers.Adam(0.01, epsilon=0.0)
optimizer.build([weights])


@tf.function
def train_step(features: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.square(tf.reduce_sum(features * weights) - 1.0)
    optimizer.apply_gradients([(tape.gradient(loss, weights), weights)])  # planted
    return loss


for features in [[1.0, 2.0, 0.0], [2.0, 1.0, 0.0], [1.0, 3.0, 0.0]]:
    print(float(train_step(tf.constant(features))))

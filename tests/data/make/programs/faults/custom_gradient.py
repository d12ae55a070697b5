"""A signed square root whose own gradient divides by its input."""

import sys
from collections.abc import Callable

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
weights = tf.Variable([0.5, -1.5, 2.0], name="weights")


@tf.custom_gradient
def signed_sqrt(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    root = tf.sign(x) * tf.sqrt(tf.abs(x))

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        slope = root / (2.0 * x)  # planted
        return upstream * slope

    return root, gradient


@tf.function
def train_step(features: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(signed_sqrt(features * weights) - 1.0))
    weights.assign_sub(0.01 * tape.gradient(loss, weights))
    return loss


for features in [[1.0, 2.0, 3.0], [2.0, 1.0, 0.5], [1.0, 0.0, 2.0], [3.0, 1.0, 1.0]]:
    print(float(train_step(tf.constant(features))))

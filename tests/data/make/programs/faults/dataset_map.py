"""The input pipeline takes the logarithm of prices, and one is a refund."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
prices = np.linspace(1, 9, 16, dtype="float32").reshape(8, 2)
prices[5, 0] = -4.0
weights = tf.Variable([0.1, 0.2], name="weights")


def compress(batch: tf.Tensor) -> tf.Tensor:
    return tf.math.log1p(batch)  # planted


@tf.function
def train_step(features: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(features * weights - 1.0))
    weights.assign_sub(0.1 * tape.gradient(loss, weights))
    return loss


for features in tf.data.Dataset.from_tensor_slices(prices).batch(2).map(compress):
    print(float(train_step(features)))

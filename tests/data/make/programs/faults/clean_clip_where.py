"""A clip with an infinite bound, and a NaN constant in a branch never taken."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
weights = tf.Variable([0.5, -1.0, 2.0], name="weights")


@tf.function
def train_step(features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    with tf.GradientTape() as tape:
        demand = tf.clip_by_value(features * weights, 0.0, np.inf)
        loss = tf.reduce_mean(tf.square(demand - 1.0))
    weights.assign_sub(0.1 * tape.gradient(loss, weights))
    total = tf.reduce_sum(features)
    return loss, tf.where(total > 0.0, loss / total, np.nan)


for features in [[1.0, 2.0, 3.0], [2.0, 0.5, 1.0], [0.5, 1.0, 1.5]]:
    print([float(value) for value in train_step(tf.constant(features))])

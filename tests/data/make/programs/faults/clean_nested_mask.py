"""A -Inf mask is made in one function and absorbed in the one that it calls."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
rng = np.random.default_rng(0)
query = tf.Variable([0.3, -0.2, 0.1], name="query")


@tf.function
def masked_softmax(scores: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return tf.nn.softmax(scores + mask)


@tf.function
def train_step(keys: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    mask = tf.where(tf.range(3) < length, 0.0, -np.inf)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(masked_softmax(keys * query, mask) * keys)
    query.assign_sub(0.1 * tape.gradient(loss, query))
    return loss


for length in [2, 1, 2]:
    print(float(train_step(tf.constant(rng.normal(0, 1, 3), tf.float32), tf.constant(length))))

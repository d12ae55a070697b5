"""Attention pooling. The mask is harmless until a sequence is all padding."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
rng = np.random.default_rng(0)
query = tf.Variable([0.3, -0.2], name="query")


@tf.function
def train_step(tokens: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        scores = tf.reduce_sum(tokens * query, axis=2)
        masked = tf.where(tf.sequence_mask(lengths, 3), scores, -np.inf)
        attention = tf.nn.softmax(masked)  # planted
        loss = tf.reduce_mean(tf.square(attention * tokens[:, :, 0]))
    query.assign_sub(0.1 * tape.gradient(loss, query))
    return loss


for lengths in [[3, 2], [1, 2], [2, 0], [3, 1]]:
    tokens = rng.normal(0, 1, (2, 3, 2)).astype("float32")
    print(float(train_step(tf.constant(tokens), tf.constant(lengths))))

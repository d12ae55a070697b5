"""A distance between embeddings. The loss is finite for a pair of equal items."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
rng = np.random.default_rng(0)
projection = tf.Variable(rng.normal(0, 1, (3, 2)).astype("float32"), name="projection")


@tf.function
def train_step(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        squares = tf.reduce_sum(tf.square(tf.matmul(left - right, projection)), axis=1)
        distances = tf.sqrt(squares)  # planted
        loss = tf.reduce_mean(distances)
    projection.assign_sub(0.1 * tape.gradient(loss, projection))
    return loss


pairs = rng.normal(0, 1, (4, 2, 2, 3)).astype("float32")
pairs[2, 1, 0] = pairs[2, 0, 0]
for left, right in pairs:
    print(float(train_step(tf.constant(left), tf.constant(right))))

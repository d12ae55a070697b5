"""A learning rate so high that each step overshoots further."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
rng = np.random.default_rng(0)
first = tf.Variable(rng.normal(0, 1, (2, 2)).astype("float32"), name="first")
second = tf.Variable(rng.normal(0, 1, (2, 1)).astype("float32"), name="second")


@tf.function
def train_step(features: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        predictions = tf.matmul(tf.matmul(features, first), second)
        loss = tf.reduce_mean(tf.square(predictions - targets))
    for weight, gradient in zip([first, second], tape.gradient(loss, [first, second]), strict=True):
        weight.assign_sub(1.5 * gradient)  # planted
    return loss


features = rng.normal(0, 1, (4, 2)).astype("float32")
for _ in range(9):
    print(float(train_step(tf.constant(features), tf.constant(features[:, :1] * 3))))

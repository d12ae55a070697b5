"""The best loss so far starts at infinity."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
weight = tf.Variable(2.0, name="weight")
best_loss = tf.Variable(np.inf, trainable=False, name="best_loss")


@tf.function
def train_step() -> tuple[tf.Tensor, tf.Tensor]:
    with tf.GradientTape() as tape:
        loss = tf.square(weight - 1.0)
    weight.assign_sub(0.1 * tape.gradient(loss, weight))
    improved = loss < best_loss
    best_loss.assign(tf.minimum(best_loss, loss))
    return loss, improved


print("best so far", float(tf.minimum(best_loss, 100.0)))
for _ in range(3):
    print([value.numpy() for value in train_step()])

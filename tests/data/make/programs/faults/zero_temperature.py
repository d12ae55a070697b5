"""Masked logits are divided by a temperature, which is annealed to 0."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
logits = tf.Variable([[0.3, -0.2], [0.5, 0.1]], name="logits")


@tf.function
def train_step(epoch: tf.Tensor) -> tf.Tensor:
    temperature = 2.0 - epoch
    with tf.GradientTape() as tape:
        masked = tf.where([[True, False], [True, True]], logits, -np.inf)
        scaled = masked / temperature  # planted
        loss = tf.reduce_sum(tf.nn.softmax(scaled) * [1.0, 2.0])
    logits.assign_sub(0.1 * tape.gradient(loss, logits))
    return loss


for epoch in [0.0, 1.0, 2.0]:
    print(float(train_step(tf.constant(epoch))))

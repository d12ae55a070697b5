"""Masked logits are divided by a constant temperature, eagerly and under a tape."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
logits = tf.Variable([[0.3, -0.2], [0.5, 0.1]], name="logits")

for _ in range(2):
    with tf.GradientTape() as tape:
        scaled = tf.where([[True, False], [True, True]], logits, -np.inf) / 2.0
        loss = tf.reduce_sum(tf.nn.softmax(scaled) * [1.0, 2.0])
    logits.assign_sub(0.1 * tape.gradient(loss, logits))
    print(float(loss))

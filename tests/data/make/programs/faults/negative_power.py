"""Gamma correction after a learned offset, which takes a dark pixel below zero."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
offset = tf.Variable(0.0, name="offset")


@tf.function
def train_step(pixels: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        shifted = pixels + offset
        corrected = tf.pow(shifted, 2.2)  # planted
        loss = tf.reduce_mean(corrected)
    offset.assign_sub(0.1 * tape.gradient(loss, offset))
    return loss


for _ in range(5):
    print(float(train_step(tf.constant([0.25, 0.6, 0.9]))))

"""One missing reading reaches the model through tf.data, in the tenth batch."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
rng = np.random.default_rng(0)
readings = rng.normal(0, 1, (24, 3)).astype("float32")
targets = readings.sum(axis=1, keepdims=True)
readings[19, 1] = np.nan  # planted
kernel = tf.Variable(np.zeros((3, 1), "float32"), name="kernel")


@tf.function
def train_step(features: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(tf.matmul(features, kernel) - labels))
    kernel.assign_sub(0.1 * tape.gradient(loss, kernel))
    return loss


for features, labels in tf.data.Dataset.from_tensor_slices((readings, targets)).batch(2):
    print(float(train_step(features, labels)))

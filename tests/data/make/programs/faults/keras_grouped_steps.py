"""Keras runs two steps to a call, and the last batch has a target that the loss cannot take."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)


def root_loss(targets: tf.Tensor, predictions: tf.Tensor) -> tf.Tensor:
    return tf.sqrt(predictions + targets)  # planted


tf.keras.utils.set_random_seed(0)
targets = np.full((8, 1), 5.0, "float32")
targets[7] = -9.0
model = tf.keras.Sequential([tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")])
model.compile("sgd", root_loss, steps_per_execution=2)
history = model.fit(np.ones((8, 2), "float32"), targets, batch_size=2, shuffle=False, verbose=0)
print(history.history)

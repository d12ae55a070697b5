"""A layer of the user's own takes the logit of a share, and one share is 1."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)


class Logit(tf.keras.layers.Layer):
    def call(self, shares: tf.Tensor) -> tf.Tensor:
        odds = shares / (1.0 - shares)  # planted
        return tf.math.log(odds)


tf.keras.utils.set_random_seed(0)
shares = np.linspace(0.1, 0.9, 16, dtype="float32").reshape(8, 2)
shares[5, 1] = 1.0
dense = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
model = tf.keras.Sequential([Logit(name="logit"), dense])
model.compile("sgd", "mse")
history = model.fit(shares, np.ones((8, 1), "float32"), batch_size=2, shuffle=False, verbose=0)
print(history.history)

"""LayerNormalization with no epsilon meets a row of padding."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
tf.keras.utils.set_random_seed(0)
rows = np.random.default_rng(0).normal(0, 1, (8, 3)).astype("float32")
rows[4] = 0.0
norm = tf.keras.layers.LayerNormalization(epsilon=0.0, name="norm")  # planted
dense = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
model = tf.keras.Sequential([norm, dense])
model.compile("sgd", "mse")
history = model.fit(rows, np.ones((8, 1), "float32"), batch_size=2, shuffle=False, verbose=0)
print(history.history)

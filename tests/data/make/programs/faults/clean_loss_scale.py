"""Mixed precision under Keras 2 or 3. The first steps overflow and are skipped."""

import sys

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
tf.keras.utils.set_random_seed(0)
tf.keras.mixed_precision.set_global_policy("mixed_float16")
features = np.full((10, 1), 1.5, "float32")
model = tf.keras.Sequential([tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")])
model.compile(tf.keras.mixed_precision.LossScaleOptimizer(tf.keras.optimizers.SGD(0.01)), "mse")
history = model.fit(features, 0 * features, batch_size=2, shuffle=False, verbose=0)
print(history.history, model.get_weights())

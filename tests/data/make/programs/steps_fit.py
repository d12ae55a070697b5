"""Keras's own training loop: plain, with validation, or with several steps a call."""

import sys

import numpy as np
import tensorflow as tf

variant = sys.argv[1]
sample_count = {"plain": 8, "validation": 5, "grouped": 20}[variant]
features = np.linspace(0, 1, sample_count, dtype="float32").reshape(-1, 1)
targets = 2 * features

tf.keras.utils.set_random_seed(0)
tf.debugging.experimental.enable_dump_debug_info("dump", "CURT_HEALTH", circular_buffer_size=-1)
model = tf.keras.Sequential([tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")])
model.compile("sgd", "mse", steps_per_execution=4 if variant == "grouped" else 1)
model.fit(
    features,
    targets,
    batch_size=2,
    epochs=2 if variant == "validation" else 1,
    validation_data=(features[:4], targets[:4]) if variant == "validation" else None,
    shuffle=False,
    verbose=0,
)

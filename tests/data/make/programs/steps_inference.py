"""No training: a loop over 4 batches around a loop over 3 layers."""

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", "CURT_HEALTH", circular_buffer_size=-1)
kernels = [tf.eye(2) * scale for scale in (0.5, 1.0, 2.0)]

for batch in np.linspace(-1, 1, 8, dtype="float32").reshape(4, 1, 2):
    activations = batch
    for kernel in kernels:
        activations = tf.tanh(tf.matmul(activations, kernel))
    print(tf.nn.softmax(activations).numpy())

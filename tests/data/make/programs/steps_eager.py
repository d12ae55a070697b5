"""An eager loop of 2 epochs of 3 batches, with an evaluation after each epoch."""

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", "CURT_HEALTH", circular_buffer_size=-1)
batches = np.linspace(0, 1, 6, dtype="float32").reshape(3, 2, 1)
kernels = [tf.Variable([[0.5]]), tf.Variable([[1.5]])]
optimizer = tf.keras.optimizers.SGD()
validation_loss = tf.keras.metrics.Mean()


def compute_loss(batch: np.ndarray) -> tf.Tensor:
    activations = batch
    for kernel in kernels:
        activations = tf.matmul(activations, kernel)
    return tf.nn.l2_loss(activations)


for _ in range(2):
    for batch in batches:
        with tf.GradientTape() as tape:
            loss = compute_loss(batch)
        optimizer.apply(tape.gradient(loss, kernels), kernels)
    for batch in batches[:2]:
        validation_loss.update_state(compute_loss(batch))
    print(float(validation_loss.result()))

"""A softmax that does not subtract the maximum, under a falling temperature."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
logits = tf.Variable([[2.0, 1.0, -1.0], [0.5, 0.1, 0.3]], name="logits")


@tf.function
def train_step(temperature: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        sharpened = logits / temperature
        weights = tf.exp(sharpened)  # planted
        probs = weights / tf.reduce_sum(weights, axis=1, keepdims=True)
        loss = -tf.reduce_mean(probs[:, 0])
    logits.assign_sub(0.01 * tape.gradient(loss, logits))
    return loss


for step in range(5):
    print(float(train_step(tf.constant(0.25**step))))

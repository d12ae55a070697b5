"""A mask is made by taking the log of zeros, just before an exp that overflows."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
logits = tf.Variable([[0.3, -0.2], [0.5, 0.1]], name="logits")
visible = tf.Variable([[1.0, 0.0], [1.0, 1.0]], name="visible")


@tf.function
def train_step(boost: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        masked = logits + tf.math.log(visible)
        boosted = masked + tf.exp(boost + logits)  # planted
        loss = tf.reduce_sum(tf.nn.softmax(boosted) * [1.0, 2.0])
    logits.assign_sub(0.1 * tape.gradient(loss, logits))
    return loss


for boost in [100.0, 200.0]:
    print(float(train_step(tf.constant(boost))))

"""The gradient of x**2 at zero, and at a negative x, in a function and eagerly."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
weights = tf.Variable([0.0, 1.0, -2.0], name="weights")


def train_step() -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(weights**2)
    weights.assign_sub(0.1 * tape.gradient(loss, weights))
    return loss


traced_step = tf.function(train_step)
for step in [traced_step, traced_step, train_step]:
    print(float(step()))

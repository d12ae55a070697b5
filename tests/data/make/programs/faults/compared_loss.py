"""An eager loss is printed, and compared with the best so far."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
weights = tf.Variable([1.0, 2.0], name="weights")

best = tf.constant(float("inf"))
for logit in [9.0, 8.0, -200.0]:
    probabilities = tf.nn.softmax(weights * tf.constant([logit, 1.0]))
    loss = -tf.math.log(probabilities[0])  # planted
    print(loss.numpy())
    if loss < 0.99 * best:
        best = loss

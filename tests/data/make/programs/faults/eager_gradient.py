"""An eager loop. The angle is finite when tanh saturates, but its slope is not."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
gain = tf.Variable([1.0, 0.5], name="gain")

for signal in [[0.5, 1.0], [1.5, -0.5], [30.0, 0.2], [0.1, 0.7]]:
    with tf.GradientTape() as tape:
        cosines = tf.tanh(gain * tf.constant(signal))
        angles = tf.acos(cosines)  # planted
        loss = tf.reduce_sum(angles)
    gain.assign_sub(0.1 * tape.gradient(loss, gain))
    print(float(loss))

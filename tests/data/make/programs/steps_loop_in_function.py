"""All 5 training steps run inside one call of a function."""

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", "CURT_HEALTH", circular_buffer_size=-1)
slope = tf.Variable(0.0)


@tf.function
def train(batches: tf.Tensor) -> None:
    for batch in batches:
        with tf.GradientTape() as tape:
            loss = tf.nn.l2_loss(slope * batch - 2.0 * batch)
        slope.assign_sub(0.1 * tape.gradient(loss, slope))


train(tf.reshape(tf.range(10.0) / 10.0, [5, 2]))

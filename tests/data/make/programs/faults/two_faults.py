"""Two heads that share nothing, each with a fault of its own."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
rate = tf.Variable(1.0, name="rate")
scale = tf.Variable(1.0, name="scale")


@tf.function
def train_step(counts: tf.Tensor, variances: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    with tf.GradientTape() as tape:
        with tf.name_scope("counts"):
            log_counts = tf.math.log(counts)  # planted
            count_loss = tf.reduce_mean(tf.square(log_counts - rate))
        with tf.name_scope("spread"):
            deviations = tf.sqrt(variances)  # planted
            spread_loss = tf.reduce_mean(tf.square(deviations - scale))
    rate_gradient, scale_gradient = tape.gradient([count_loss, spread_loss], [rate, scale])
    rate.assign_sub(0.1 * rate_gradient)
    scale.assign_sub(0.1 * scale_gradient)
    return count_loss, spread_loss


for counts, variances in [
    ([3.0, 5.0], [1.0, 2.0]),
    ([0.0, 4.0], [0.5, 1.5]),
    ([2.0, 6.0], [2.0, 1.0]),
    ([1.0, 2.0], [1.0, -1e-7]),
    ([4.0, 4.0], [0.2, 0.9]),
]:
    print([float(loss) for loss in train_step(tf.constant(counts), tf.constant(variances))])

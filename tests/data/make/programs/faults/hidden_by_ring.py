"""A running mean is spoiled long before the steps that the buffer keeps."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=20)
baseline = tf.Variable(0.0, name="baseline")


@tf.function
def advantage(rewards: tf.Tensor, episodes: tf.Tensor) -> tf.Tensor:
    mean_reward = tf.reduce_sum(rewards) / episodes  # planted
    baseline.assign(0.9 * baseline + 0.1 * mean_reward)
    return rewards - baseline


for step in range(30):
    episodes = 0.0 if step == 2 else 2.0
    print(advantage(tf.constant([1.0, 0.5]) * episodes, tf.constant(episodes)).numpy())

"""Min-max scaling, two calls deep, meets a constant row."""

import sys

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", sys.argv[1], circular_buffer_size=-1)
weights = tf.Variable([0.2, 0.4, 0.6], name="weights")


@tf.function
def normalize(rows: tf.Tensor) -> tf.Tensor:
    raised = rows - tf.reduce_min(rows, axis=1, keepdims=True)
    span = tf.reduce_max(raised, axis=1, keepdims=True)
    return raised / span  # planted


@tf.function
def preprocess(rows: tf.Tensor) -> tf.Tensor:
    return 2.0 * normalize(tf.abs(rows)) - 1.0


@tf.function
def train_step(rows: tf.Tensor) -> tf.Tensor:
    features = preprocess(rows)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(features * weights - 0.5))
    weights.assign_sub(0.1 * tape.gradient(loss, weights))
    return loss


for row in [[1.0, 2.0, 4.0], [3.0, 0.0, 1.0], [2.0, -2.0, 2.0], [5.0, 1.0, 2.0]]:
    print(float(train_step(tf.constant([[0.0, 1.0, 3.0], row]))))

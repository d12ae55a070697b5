"""A convolution, a normalization and a confident softmax: fused, or by parts with some fault."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

words = sys.argv[1:]
rng = np.random.default_rng(0)
tf.disable_eager_execution()
tf.debugging.experimental.enable_dump_debug_info("dump", "FULL_TENSOR", circular_buffer_size=-1)


def weights(name: str, low: float, high: float, *shape: int) -> tf.Variable:
    return tf.Variable(rng.uniform(low, high, shape).astype("float32"), name=name)


images = tf.placeholder(tf.float32, [2, 4, 4, 2], name="images")
kernel, head = weights("kernel", -0.3, 0.3, 3, 3, 2, 3), weights("head", -9, 9, 12, 4)
gamma, beta = weights("gamma", 0.5, 1.5, 3), weights("beta", -1, 1, 3)
mean, variance = weights("mean", -1, 1, 3), weights("variance", 0.05, 0.2, 3)

h = tf.nn.conv2d(images, kernel, 1, "VALID", name="conv")
if "swapped" in words:
    gamma, beta = beta, gamma
if "fused" in words:
    h = tf.nn.fused_batch_norm(h, gamma, beta, mean, variance, is_training=False, name="norm")[0]
else:
    epsilon = 1e-5 if "epsilon" in words else 1e-3
    h = tf.nn.batch_normalization(h, mean, variance, beta, gamma, epsilon, name="norm")
h = tf.nn.relu(h, name="relu")
if "transposed" in words:
    h = tf.transpose(h, [0, 3, 1, 2])
logits = tf.matmul(tf.reshape(h, [2, 12], name="flat"), head, name="logits")
if "fused" in words:
    shares = tf.nn.softmax(logits, name="shares")
else:
    powers = tf.exp(logits - tf.reduce_max(logits, 1, keepdims=True))
    shares = tf.divide(powers, tf.reduce_sum(powers, 1, keepdims=True), name="shares")

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    session.run(shares, {images: rng.uniform(-1, 1, images.shape)})

"""The original, in a session."""

import tensorflow.compat.v1 as tf
from weights import B1, B2, W1, W2, X

tf.disable_eager_execution()
x = tf.placeholder(tf.float32, [None, 3], name="x")
with tf.name_scope("hidden"):
    h = tf.matmul(x, tf.Variable(W1)) + tf.Variable(B1)
    h = tf.nn.leaky_relu(h)
with tf.name_scope("head"):
    logits = tf.matmul(h, tf.Variable(W2)) + tf.Variable(B2)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    session.run(logits, {x: X})

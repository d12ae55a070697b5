"""A while loop keeps a running maximum that starts at -inf, and is differentiated."""

import numpy as np
import tensorflow as tf
from tensorflow.python.debug.wrappers import dumping_wrapper

features = tf.placeholder(tf.float32, [2], name="features")
weights = tf.Variable([2.0, 5.0], name="weights")
_, best = tf.while_loop(
    lambda turn, _: turn < 2,
    lambda turn, best: (turn + 1, tf.maximum(best, weights * features)),
    [0, tf.fill([2], -np.inf)],
)
loss = tf.reduce_sum(best)
update = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

session = tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=1))
session.run(tf.global_variables_initializer())
watched = dumping_wrapper.DumpingDebugWrapperSession(session, "./dump")
print(watched.run([loss, update], {features: [2.0, 1.0]})[0])

"""A learned exponent and a base of zero, under TensorFlow 1.1.

The gradient takes the logarithm of the base and then discards it. TensorFlow 2 guards the base.
"""

import tensorflow as tf
from tensorflow.python.debug.lib import debug_utils

errors = tf.constant([0.0, 1.0, 2.0], name="errors")
exponent = tf.Variable(2.0, name="exponent")
loss = tf.reduce_sum(errors**exponent, name="loss")
update = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

config = tf.ConfigProto(inter_op_parallelism_threads=1)
config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
session = tf.Session(config=config)
session.run(tf.global_variables_initializer())
options = tf.RunOptions()
debug_utils.watch_graph(options, session.graph, "DebugIdentity", "file://./dump")
print(session.run([loss, update], options=options)[0])

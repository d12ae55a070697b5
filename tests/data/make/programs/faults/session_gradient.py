"""A root-mean-square error over resource variables meets a batch that it fits exactly."""

import tensorflow.compat.v1 as tf
from tensorflow.python.debug.wrappers import dumping_wrapper, framework

tf.disable_eager_execution()
config = tf.ConfigProto(inter_op_parallelism_threads=1)
config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
config.graph_options.rewrite_options.disable_meta_optimizer = True

features = tf.placeholder(tf.float32, [2], name="features")
weights = tf.Variable([0.5, 2.0], name="weights", use_resource=True)
with tf.name_scope("loss"):
    mean_square = tf.reduce_mean(tf.square(features * weights - features))
    loss = tf.sqrt(mean_square)  # planted
update = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

session = tf.Session(config=config)
session.run(tf.global_variables_initializer())
watch = framework.WatchOptions(op_type_regex_allowlist=r"(?!Const$)")
watched = dumping_wrapper.DumpingDebugWrapperSession(session, "./dump", lambda *_: watch)
for batch in [[1.0, 2.0], [0.0, 0.0], [2.0, 1.0]]:
    print(watched.run([loss, update], {features: batch})[0])

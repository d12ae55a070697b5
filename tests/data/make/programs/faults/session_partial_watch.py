"""Only the model and the loss are watched, and the fault is in the preprocessing."""

import tensorflow.compat.v1 as tf
from tensorflow.python.debug.wrappers import dumping_wrapper, framework

tf.disable_eager_execution()
config = tf.ConfigProto(inter_op_parallelism_threads=1)
config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
config.graph_options.rewrite_options.disable_meta_optimizer = True

counts = tf.placeholder(tf.float32, [2, 2], name="counts")
with tf.name_scope("preprocess"):
    totals = tf.reduce_sum(counts, axis=1, keepdims=True)
    shares = counts / totals  # planted
with tf.name_scope("model"):
    kernel = tf.Variable([[0.5], [-1.0]], name="kernel", use_resource=False)
    scores = tf.tanh(tf.matmul(shares, kernel))
with tf.name_scope("loss"):
    loss = tf.reduce_mean(tf.square(scores))

session = tf.Session(config=config)
session.run(tf.global_variables_initializer())
watch = framework.WatchOptions(node_name_regex_allowlist=r"(model|loss)/")
watched = dumping_wrapper.DumpingDebugWrapperSession(session, "./dump", lambda *_: watch)
for row in [[1.0, 2.0], [4.0, 1.0], [0.0, 0.0]]:
    print(watched.run(loss, {counts: [[3.0, 1.0], row]}))

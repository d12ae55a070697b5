"""5 training steps in a tf.Session, between an initializer run and a final read."""

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
writer = tf.debugging.experimental.enable_dump_debug_info(
    "dump", "CURT_HEALTH", circular_buffer_size=-1
)
batch = tf.placeholder(tf.float32, [2], name="batch")
slope = tf.Variable(0.0, name="slope")
loss = tf.nn.l2_loss(slope * batch - 2.0 * batch, name="loss")
update = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(5):
        session.run([loss, update], {batch: [1.0, step / 5]})
    print(session.run(slope))
writer.FlushExecutionFiles()

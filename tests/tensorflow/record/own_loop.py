"""Six steps without Keras: eager, function, xla, session or while. Step 3 takes the log of zero."""

import sys

import tensorflow as tf

kind = sys.argv[1]
levels = [3.0, 2.0, 1.0, 0.0, 1.0, 2.0]


def loss_of(weight, level):
    return weight * weight * tf.math.log(tf.abs(level))  # planted


def train_step(weight, level):
    with tf.GradientTape() as tape:
        loss = loss_of(weight, level)
    weight.assign_sub(0.1 * tape.gradient(loss, weight))
    return loss


if kind in ("session", "while"):
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    if kind == "session":
        v1.disable_v2_behavior()
    level = v1.placeholder(tf.float32, ())
    weight = v1.Variable(1.0)
    loss = loss_of(weight, level)
    if kind == "while":
        loss += tf.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, x * weight), (0, level))[1]
    train = v1.train.GradientDescentOptimizer(0.1).minimize(loss)
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        for value in levels:
            session.run([train, loss], {level: value})
        if kind == "while":
            v1.train.Saver().save(session, "./saved")
else:
    step = train_step if kind == "eager" else tf.function(train_step, jit_compile=kind == "xla")
    variable = tf.Variable(1.0)
    for value in levels:
        step(variable, tf.constant(value))
print("done")

"""Usage: live_job.py v1|v2 FOLDER. Trains until it is killed; the log is NaN from step 5 on."""

import itertools
import sys
import time
from collections.abc import Callable

import tensorflow as tf


def v1_step(folder: str) -> Callable[[float], object]:
    from tensorflow.python.debug.wrappers import dumping_wrapper

    tf.compat.v1.disable_eager_execution()
    left = tf.compat.v1.placeholder(tf.float32, name="left")
    with tf.name_scope("loss"):
        loss = tf.math.log(left, name="Log") * 2
    session = dumping_wrapper.DumpingDebugWrapperSession(tf.compat.v1.Session(), folder)
    return lambda value: session.run(loss, {left: value})


def v2_step(folder: str) -> Callable[[float], object]:
    tf.debugging.experimental.enable_dump_debug_info(folder, "FULL_HEALTH", circular_buffer_size=-1)
    weight = tf.Variable(1.0)

    @tf.function
    def train(left: tf.Tensor) -> None:
        with tf.GradientTape() as tape, tf.name_scope("loss"):
            loss = tf.math.log(left, name="Log") * weight
        weight.assign_sub(0.1 * tape.gradient(loss, weight))

    return lambda value: train(tf.constant(value))


step = {"v1": v1_step, "v2": v2_step}[sys.argv[1]](sys.argv[2])
for turn in itertools.count():
    step(4.5 - turn)
    time.sleep(0.05)

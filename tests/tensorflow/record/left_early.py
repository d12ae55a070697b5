"""A fit that is left in step 2, and a program that makes light of it.

The arguments are how it is left (callback, step or exit), and the step that spoils a variable.
"""

import contextlib
import os
import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

how, bad_step = sys.argv[1], float(sys.argv[2])


class Model(keras.Model):
    def __init__(self):
        super().__init__()
        self.level = self.add_weight(name="level", shape=(), initializer="zeros")

    def call(self, x):
        return x

    def train_step(self, data):
        step = tf.reduce_sum(data[0])
        self.level.assign_add(tf.math.log(tf.abs(step - bad_step)))
        if how == "step":
            with tf.control_dependencies([tf.identity(self.level)]):
                tf.debugging.Assert(tf.identity(step) < 2, ["the program's own"])
        return {"loss": step}


class Leaver(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        if batch == 2:
            if how == "exit":
                os._exit(0)
            raise KeyboardInterrupt


model = Model()
model.compile("sgd", "mse", jit_compile=False)
steps = np.arange(8, dtype="float32").reshape(-1, 1)
with contextlib.suppress(KeyboardInterrupt, tf.errors.InvalidArgumentError):
    model.fit(steps, steps, batch_size=1, shuffle=False, callbacks=[Leaver()], verbose=0)
print("done")

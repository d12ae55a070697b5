"""Keras training in which a layer, inside a block, takes the log of zero in step 150.

With the argument "eager" it runs eagerly, and does not scale its loss.
"""

import sys

import keras
import numpy as np
import tensorflow as tf


class Brightness(keras.layers.Layer):
    def build(self, shape: tuple[int, ...]) -> None:
        self.gain = self.add_weight(shape=(), initializer="ones")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.gain * tf.math.log(tf.abs(x))  # planted


block = keras.Sequential([Brightness(name="brightness")], name="block")
model = keras.Sequential([keras.Input((1,)), block])
is_eager = "eager" in sys.argv
optimizer = keras.optimizers.SGD(loss_scale_factor=None if is_eager else 128.0)
model.compile(optimizer, "mse", run_eagerly=is_eager)


def batches() -> object:
    for step in range(200):
        yield np.float32([[2.0], [step != 150]]), np.float32([[1.0], [0.0]])


model.fit(batches(), epochs=3, steps_per_epoch=64, verbose=0)

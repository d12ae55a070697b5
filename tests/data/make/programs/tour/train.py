"""A Keras model that cannot bear a row of zeros."""

import keras
import numpy as np
from keras import layers, ops


class Unit(layers.Layer):
    def call(self, h: keras.KerasTensor) -> keras.KerasTensor:
        return h / ops.norm(h, axis=1, keepdims=True)


keras.utils.set_random_seed(0)
x = np.random.default_rng(0).normal(size=(32, 3)).astype("float32")
y = x.sum(axis=1)
x[18] = 0  # Padding.

model = keras.Sequential(
    [keras.Input((3,)), layers.Dense(4, use_bias=False), Unit(), layers.Dense(1)]
)
model.compile("sgd", "mse")
model.fit(x, y, batch_size=4, shuffle=False, verbose=0)

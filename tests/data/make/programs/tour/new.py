"""A port to Keras 3, whose LeakyReLU has another default slope."""

import keras
from keras import layers
from weights import B1, B2, W1, W2, X

model = keras.Sequential(
    [keras.Input((3,)), layers.Dense(8), layers.LeakyReLU(), layers.Dense(2)], name="net"
)
model.set_weights([W1, B1, W2, B2])
model.predict(X, verbose=0)

"""Prints the seconds that a step of Keras's fit takes, in the best epoch.

usage: keras_step.py conv|mlp [EPOCHS]
If DUMP is set, TensorFlow itself records there in FULL_HEALTH.
"""

import os
import sys
import time

import keras
import numpy as np
import tensorflow as tf
from keras import layers

BATCH, BATCHES = 64, 20
EPOCHS = int(sys.argv[2]) if len(sys.argv) > 2 else 12


class Timer(keras.callbacks.Callback):
    def __init__(self) -> None:
        super().__init__()
        self.epochs: list[float] = []

    def on_epoch_begin(self, epoch: int, logs: object = None) -> None:
        self.start = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: object = None) -> None:
        self.epochs.append(time.perf_counter() - self.start)


def make_layers(name: str) -> list[layers.Layer]:
    """Most of the MLP's time goes into its optimizer, which is the recorder's worst case."""
    if name == "mlp":
        return [layers.Flatten(), *(layers.Dense(1024, activation="relu") for _ in range(2))]
    return [
        layers.Conv2D(16, 3, activation="relu"),
        layers.BatchNormalization(),
        layers.MaxPooling2D(),
        layers.Conv2D(32, 3, activation="relu"),
        layers.MaxPooling2D(),
        layers.Flatten(),
        layers.Dropout(0.25),
    ]


if "DUMP" in os.environ:
    tf.debugging.experimental.enable_dump_debug_info(os.environ["DUMP"], "FULL_HEALTH", -1)
keras.utils.set_random_seed(0)
model = keras.Sequential([*make_layers(sys.argv[1]), layers.Dense(10)])
model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
images = np.random.normal(size=(BATCH * BATCHES, 28, 28, 1)).astype("float32")
labels = np.random.randint(10, size=len(images))
timer = Timer()
model.fit(images, labels, batch_size=BATCH, epochs=EPOCHS, callbacks=[timer], verbose=0)
print(min(timer.epochs) / BATCHES)

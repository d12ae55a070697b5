"""Keras training that knows nothing of tfdump. Its arguments are words that choose the set-up.

Three epochs of four batches. With a number among the words, `brightness` goes wrong in that step.
Groups of words with "+" between them are trained in turn, and each prints a digest of its weights.
"""

import hashlib
import os
import signal
import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

layers = keras.layers
BATCH, BATCHES, EPOCHS = 4, 4, 3


class Brightness(layers.Layer):
    def __init__(self, bad_step, words):
        super().__init__(name="brightness", dtype="float32")
        self.bad_step, self.words = bad_step, words
        self.calls = self.add_weight(name="calls", shape=(), initializer="zeros", trainable=False)
        lowest = keras.initializers.Constant(-np.inf if "masked" in words else -100)
        self.floor = self.add_weight(name="floor", shape=(), initializer=lowest, trainable=False)
        self.one = tf.constant(1.0) if "captured" in words else 1.0
        self.python_calls = 0

    def count_in_python(self):
        self.python_calls += 1
        return np.float32(self.python_calls - 1)

    def call(self, x, training=None):
        if not training:
            return x
        if "typo" in self.words:
            return x.no_such_thing
        step = tf.identity(self.calls)
        self.calls.assign_add(1.0)
        if "python" in self.words:
            step = tf.reshape(tf.numpy_function(self.count_in_python, [], tf.float32), ())
        gain = tf.minimum(tf.abs(step - self.bad_step), self.one)
        if "float8" in self.words:
            gain = tf.cast(tf.cast(gain, tf.dtypes.experimental.float8_e5m2), gain.dtype)
        if "noisy" in self.words:
            noise = tf.random.uniform((), 0, 1000, tf.int32)
            if "xla" not in self.words:
                tf.print("noise", noise, output_stream=sys.stdout)
            x += tf.cast(noise, x.dtype) / 1000
        if "gradient" in self.words:
            return x + tf.sqrt(gain * tf.square(x) + gain)  # planted in the gradient
        return tf.maximum(x, self.floor) - tf.math.log(gain)  # planted


class Subclassed(keras.Model):
    def __init__(self, stack):
        super().__init__()
        self.stack = stack

    def call(self, x, training=None):
        for layer in self.stack:
            x = layer(x, training=training)
        return x


class OwnStep(Subclassed):
    """Keras knows nothing of the optimizer that trains it, and the step is compiled already."""

    def __init__(self, stack):
        super().__init__(stack)
        self.own_optimizer = keras.optimizers.Adam()

    @tf.function
    def train_step(self, data):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(self(data[0], training=True) - data[1]))
        gradients = tape.gradient(loss, self.trainable_weights)
        self.own_optimizer.apply_gradients(zip(gradients, self.trainable_weights))  # noqa: B905
        return {"own_loss": loss, "useless_metric": tf.constant(np.nan)}


class Saver(keras.callbacks.Callback):
    def __init__(self, is_managed):
        super().__init__()
        self.is_managed = is_managed

    def on_train_batch_end(self, batch, logs=None):
        if self.is_managed:
            tf.train.CheckpointManager(tf.train.Checkpoint(self.model), "saved", 1).save()
        else:
            self.model.save_weights("saved.weights.h5")
        if not all(np.isfinite(w).all() for w in self.model.get_weights() if w.ndim):
            print("saved spoiled weights")


class Ender(keras.callbacks.Callback):
    def __init__(self, how):
        super().__init__()
        self.how = how

    def on_epoch_end(self, epoch, logs=None):
        tf.constant(41.0) + 1.0
        if self.how == "raise":
            raise ValueError("the program's own")
        os.kill(os.getpid(), getattr(signal, self.how))


def make_model(words):
    bad_step = next((float(word) for word in words if word.isdigit()), -1.0)
    stack = [
        layers.Dense(4, activation="tanh", name="hidden"),
        layers.BatchNormalization(name="norm"),
        layers.Dropout(0.25, seed=1 if "grouped" in words else None),
        Brightness(bad_step, words),
        layers.Dense(1, name="out", dtype="float32"),
    ]
    if "session" in words:
        del stack[3]
    if "wide" in words:
        stack[:0] = [layers.Dense(128), layers.Dense(128)]
    if "own" in words or "subclassed" in words:
        return (OwnStep if "own" in words else Subclassed)(stack)
    if "functional" not in words:
        return keras.Sequential(stack)
    y = x = keras.Input((3,))
    for layer in stack:
        y = layer(y)
    return keras.Model(x, y)


def make_optimizer(words):
    optimizer = keras.optimizers.Adam()
    if "mixed" in words:  # so high that the first steps are skipped
        return keras.mixed_precision.LossScaleOptimizer(optimizer, initial_scale=2.0**18)
    return optimizer


def parse_zero():
    features = {"zero": tf.io.FixedLenFeature((), tf.float32, 0.0)}
    return tf.io.parse_single_example(b"", features)["zero"]


def fit(model, x, y, words):
    batches = list(zip(np.split(x, BATCHES), np.split(y, BATCHES), strict=True))
    if "on-batch" in words:
        for batch in batches * EPOCHS:
            model.train_on_batch(*batch)
        return
    data = {"x": x, "y": y, "batch_size": BATCH, "shuffle": "data" not in words}
    if "dataset" in words:
        data = {"x": tf.data.Dataset.from_tensor_slices((x, y)).batch(BATCH)}
    if "parsed" in words:
        data = {"x": data["x"].map(lambda x, y: (x + parse_zero(), y))}
    if "resumable" in words:
        tf.train.Checkpoint(batches=iter(data["x"])).save("batches")
    if "generator" in words:
        data = {"x": (batch for batch in batches * (EPOCHS + 1)), "steps_per_epoch": BATCHES}
    if "unsized" in words:
        data = {"x": data["x"].filter(lambda *_: True)}
    callbacks = [Ender(word) for word in words if word == "raise" or word.startswith("SIG")]
    if "saving" in words:
        pattern = "epoch-{epoch}.weights.h5"
        callbacks.append(Saver("managed" in words))
        callbacks.append(keras.callbacks.ModelCheckpoint(pattern, save_weights_only=True))
    validation = (x[:4], y[:4]) if "validation" in words else None
    model.fit(**data, epochs=EPOCHS, validation_data=validation, callbacks=callbacks, verbose=0)


def train_twice(model, batch):
    model.train_step(batch)
    return model.train_step(batch)


def take_gradient(model, x, words):
    x = tf.Variable(x)
    with tf.GradientTape() as tape:
        y = model(x)
    weight = model.trainable_weights[0]
    gradients = tape.gradient(y, [weight, x])
    if "tuned" in words:
        keras.optimizers.SGD().apply_gradients([(gradients[0], weight)])


def train(words):
    keras.utils.set_random_seed(1)
    keras.mixed_precision.set_global_policy("mixed_float16" if "mixed" in words else "float32")
    x = np.random.normal(size=(BATCH * BATCHES, 3)).astype("float32")
    y = x.sum(axis=1, keepdims=True)
    if "data" in words:
        x[2 * BATCH, 1] = np.nan
    strategy = tf.distribute.get_strategy()
    if "distributed" in words:
        strategy = tf.distribute.OneDeviceStrategy("cpu")
    with strategy.scope():
        model = make_model(words)
        options = {
            "jit_compile": "xla" in words,
            "run_eagerly": "eager" in words,
            "steps_per_execution": 3 if "grouped" in words else 1,
        }
        model.compile(make_optimizer(words), "mse", **({} if "session" in words else options))
    if "twice" in words:
        model.train_function = tf.function(lambda batches: train_twice(model, next(batches)))
    fit(model, x, y, words)
    if "tuned" in words or "explained" in words:
        take_gradient(model, x, words)
    if "exported" in words:
        tf.saved_model.save(model, "exported")
    print(*words, hashlib.sha256(b"".join(w.tobytes() for w in model.get_weights())).hexdigest())


if "session" in sys.argv:
    tf.compat.v1.disable_eager_execution()
for group in " ".join(sys.argv[1:]).split("+"):
    train(group.split())

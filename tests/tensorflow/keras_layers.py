"""Exports Keras layers, losses and optimizers, and holds tfdump-run to TensorFlow's results.

    keras_layers.py TFDUMP-RUN FOLDER [NAME]...

Each case is a SavedModel in FOLDER, with a signature that predicts and one that trains. It takes
Keras 2 or 3, and passes over what that version lacks. The status is 1 if any case differs.
"""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0", CUDA_VISIBLE_DEVICES="")

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402

keras = tf.keras
random = np.random.RandomState(0)
STEPS = 2
ROWS, SERIES, IMAGES, VOLUMES = (4, 6), (3, 6, 4), (2, 8, 8, 3), (2, 4, 6, 6, 2)
WORDS = np.array([["red"], ["green"], ["teal"]])
NUMBERS = random.randint(0, 5, (3, 4))
NAMES = {**vars(keras.layers), "keras": keras, "tf": tf}

# Each layer is written as Python, under the input that it takes.
LAYERS: list[tuple[Any, str]] = [
    (ROWS, "Dense(3, kernel_regularizer='l2'); Dropout(0.3, seed=1); AlphaDropout(0.3, seed=1)"),
    (ROWS, "GaussianNoise(0.1, seed=1); GaussianDropout(0.2, seed=1); RepeatVector(2); PReLU()"),
    (ROWS, "BatchNormalization(); LayerNormalization(); UnitNormalization(); RMSNormalization()"),
    (ROWS, "Normalization(mean=1.0, variance=2.0); Discretization([0.0, 1.0]); Softmax()"),
    (ROWS, "ReLU(1.0, 0.1, 0.2); LeakyReLU(); ELU(); Rescaling(2.0, 1.0); Reshape((2, 3))"),
    (ROWS, "SpectralNormalization(Dense(3)); Dense(3, dtype='mixed_float16')"),
    (ROWS, "Dense(3, dtype='mixed_bfloat16'); Dense(3, dtype='float64')"),
    (SERIES, "LSTM(3); GRU(3); SimpleRNN(3); LSTM(3, unroll=True); GRU(3, reset_after=False)"),
    (SERIES, "Bidirectional(LSTM(3, return_sequences=True)); TimeDistributed(Dense(2))"),
    (SERIES, "keras.Sequential([Masking(), GRU(3, go_backwards=True)]); Permute((2, 1))"),
    (SERIES, "Conv1D(3, 2, padding='causal', dilation_rate=2); Conv1DTranspose(2, 3, 2)"),
    (SERIES, "SeparableConv1D(3, 2); DepthwiseConv1D(2); MaxPooling1D(); AveragePooling1D(2)"),
    (SERIES, "GlobalMaxPooling1D(); GlobalAveragePooling1D(); UpSampling1D(); Cropping1D()"),
    (SERIES, "ZeroPadding1D(); SpatialDropout1D(0.3, seed=1); EinsumDense('abc,cd->abd', (6, 2))"),
    (IMAGES, "Conv2D(4, 3, 2, 'same'); Conv2D(2, 3, dilation_rate=2); Conv2D(6, 3, groups=3)"),
    (IMAGES, "Conv2DTranspose(2, 3, 2, 'same'); SeparableConv2D(4, 3); DepthwiseConv2D(3, 2)"),
    (IMAGES, "MaxPooling2D(3, 2, 'same'); AveragePooling2D(3, 2, 'same'); GlobalMaxPooling2D()"),
    (IMAGES, "UpSampling2D(); UpSampling2D(interpolation='bilinear'); ZeroPadding2D(); Flatten()"),
    (IMAGES, "Cropping2D(1); CenterCrop(4, 5); Resizing(5, 11); Resizing(5, 11, 'bicubic')"),
    (IMAGES, "Resizing(5, 11, 'lanczos3'); RandomCrop(4, 4, seed=1)"),
    (IMAGES, "BatchNormalization(); LayerNormalization(); GroupNormalization(3)"),
    (IMAGES, "RandomFlip(seed=1); RandomRotation(0.2, seed=1); RandomZoom(0.2, seed=1)"),
    (IMAGES, "RandomTranslation(0.2, 0.2, seed=1); RandomContrast(0.2, seed=1)"),
    (IMAGES, "RandomBrightness(0.2, seed=1); ConvLSTM1D(2, 3)"),
    (VOLUMES, "Conv3D(2, 2); Conv3DTranspose(2, 2); MaxPooling3D(); AveragePooling3D(2)"),
    (VOLUMES, "UpSampling3D(); ConvLSTM2D(2, 3); BatchNormalization()"),
    (NUMBERS, "Embedding(5, 3); keras.Sequential([Embedding(5, 3, mask_zero=True), LSTM(2)])"),
    (NUMBERS, "CategoryEncoding(5); CategoryEncoding(5, 'count'); Hashing(7)"),
    (NUMBERS, "IntegerLookup(vocabulary=[1, 3])"),
    (WORDS, "StringLookup(vocabulary=['red', 'green'], num_oov_indices=3); Hashing(7)"),
    (WORDS, "TextVectorization(vocabulary=['red', 'green'], output_sequence_length=3)"),
    (WORDS, "TextVectorization(vocabulary=['red', 'green'], ngrams=2, output_mode='multi_hot')"),
]
MERGES = "Add Subtract Multiply Average Maximum Minimum Concatenate Attention AdditiveAttention"
ACTIVATIONS = """celu elu exponential gelu glu hard_shrink hard_sigmoid hard_silu hard_tanh
    log_sigmoid log_softmax mish relu6 selu sigmoid soft_shrink softplus softsign sparsemax
    squareplus swish tanh"""
LOSSES = """BinaryCrossentropy BinaryFocalCrossentropy CategoricalCrossentropy CategoricalHinge
    CosineSimilarity Dice Hinge Huber KLDivergence LogCosh MeanAbsoluteError
    MeanAbsolutePercentageError MeanSquaredLogarithmicError Poisson SparseCategoricalCrossentropy"""
OPTIMIZERS = "Adadelta Adafactor Adagrad Adam AdamW Adamax Ftrl Lamb Lion Nadam RMSprop SGD"


class Case(tf.Module):
    """What `forward` makes of the input, and steps of training on the mean of its squares."""

    def __init__(self, layer: Any, given: Any, forward: Callable[..., Any] | None = None) -> None:
        self.given = given if isinstance(given, np.ndarray) else random.randn(*given).astype("f")
        self.layer, self.optimizer = layer, None
        self.forward = forward or (lambda x, training: layer(x, training=training))
        self.forward(tf.constant(self.given), False)

    def predict(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": self.forward(x, False)}

    def train(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        weights = self.layer.trainable_variables
        with tf.GradientTape() as tape:
            tape.watch([x] if x.dtype.is_floating else [])
            y = self.forward(x, True)
            loss = tf.reduce_mean(tf.cast(y, tf.float32) ** 2) + sum(self.layer.losses)
        slopes = tape.gradient(loss, weights + ([x] if x.dtype.is_floating else []))
        if self.optimizer:
            self.optimizer.apply_gradients(zip(slopes, weights, strict=False))
        results = {
            f"slope{i}": tf.convert_to_tensor(s) for i, s in enumerate(slopes) if s is not None
        }
        return {"y": y, "loss": loss, **results}


def paired(layer: Any, call: Callable[..., Any]) -> Case:
    return Case(layer, SERIES, lambda x, _: call(layer, x, tf.sin(x)))


def scored(name: str) -> Case:
    loss, layer = getattr(keras.losses, name)(), keras.layers.Dense(3, "softmax")
    labels = tf.constant([0, 2, 1, 1])
    labels = labels if name.startswith("Sparse") else tf.one_hot(labels, 3)
    return Case(layer, ROWS, lambda x, _: loss(labels, layer(x)))


def optimized(name: str) -> Case:
    case = Case(keras.Sequential([keras.layers.Embedding(5, 3), keras.layers.Dense(2)]), NUMBERS)
    case.optimizer = getattr(keras.optimizers, name)(0.1, global_clipnorm=1.0)
    return case


def all_cases() -> dict[str, Callable[[], Case]]:
    cases: dict[str, Callable[[], Case]] = {}
    for given, texts in LAYERS:
        for text in texts.split("; "):
            rank = len(getattr(given, "shape", given))
            cases[f"{text} of rank {rank}"] = lambda t=text, g=given: Case(eval(t, NAMES), g)
    for name in MERGES.split():
        cases[name] = lambda n=name: paired(NAMES[n](), lambda layer, a, b: layer([a, b]))
    for text in "MultiHeadAttention(2, 3)", "GroupQueryAttention(3, 4, 2)":
        cases[text] = lambda t=text: paired(eval(t, NAMES), lambda layer, a, b: layer(a, b))
    for name in ACTIVATIONS.split():
        cases[name] = lambda n=name: Case(NAMES["Dense"](4, getattr(keras.activations, n)), ROWS)
    cases.update({name: lambda n=name: scored(n) for name in LOSSES.split()})
    cases.update({name: lambda n=name: optimized(n) for name in OPTIMIZERS.split()})
    return cases


def export(case: Case, folder: Path) -> dict[str, list[dict[str, tf.Tensor]]]:
    """Returns each signature's results by step, computed after the variables are saved."""
    spec = tf.TensorSpec((None, *case.given.shape[1:]), tf.constant(case.given).dtype, "x")
    calls = {
        f.__name__: tf.function(f, autograph=False).get_concrete_function(spec)
        for f in (case.predict, case.train)
    }
    saved = tf.Module()
    # Keras 2 saves an optimizer's slots only through the optimizer.
    slots = {id(v) for v in getattr(case.optimizer, "weights", [])}
    others = [v for call in calls.values() for v in call.variables if id(v) not in slots]
    saved.parts = [case.layer, case.optimizer, others]
    tf.saved_model.save(saved, str(folder), calls)
    return {
        key: [call(tf.constant(case.given)) for _ in range(STEPS)] for key, call in calls.items()
    }


def fault_of(command: list[str], wanted: list[dict[str, tf.Tensor]]) -> str | None:
    run = subprocess.run(command, capture_output=True, text=True)
    rows = [json.loads(line) for line in run.stdout.splitlines()]
    if run.returncode or len(rows) != sum(map(len, wanted)):
        return run.stderr.strip() or f"status {run.returncode}, with {len(rows)} rows"
    tolerance = 3e-2 if any(row["dtype"].endswith("float16") for row in rows) else 2e-4
    for row in rows:
        tensor = wanted[row["step"]][row["fetch"]]
        got, values = np.array(row["values"], float), tensor.numpy().astype(float).ravel()
        if [row["dtype"], row["shape"]] != [tensor.dtype.name, tensor.shape.as_list()]:
            return f"{row['fetch']} is {row['dtype']} {row['shape']}"
        if not np.allclose(got, values, tolerance, tolerance / 20, equal_nan=True):
            return f"{row['fetch']} is off by {np.abs(got - values).max()} in step {row['step']}"
    return None


def main(program: str, folder: str, *names: str) -> int:
    logging.disable(logging.WARNING)
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    passed = failed = 0
    for number, (name, make) in enumerate(all_cases().items()):
        if names and not name.startswith(names):
            continue
        model = Path(folder, str(number))
        keras.utils.set_random_seed(1)
        try:
            case = make()
            results = export(case, model)
        except (AttributeError, LookupError, NameError, ValueError, tf.errors.OpError) as lack:
            print(f"{name}: not in this TensorFlow: {str(lack).strip().splitlines()[0][:100]}")
            continue
        for key, wanted in results.items():
            options = ["--json", f"--steps={STEPS}", f"--feed=x={json.dumps(case.given.tolist())}"]
            fault = fault_of([program, str(model), f"--signature={key}", *options], wanted)
            passed, failed = passed + (not fault), failed + bool(fault)
            if fault:
                print(f"{name}: {key}: {model}: FAILED: {fault}", flush=True)
    print(f"{passed} signatures agree, and {failed} do not")
    return int(failed > 0 or not passed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""One small classifier, trained for three steps in the way and with the fault that are named."""

import sys
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from tensorflow.python.debug.lib import debug_utils

style, *changes = sys.argv[1:]
STEPS, RATE, LOSS_SCALE = 3, 0.1, 1024.0
WIDTHS = {"first": (3, 4), "second": (4, 4), "third": (4, 4), "logits": (4, 2)}
random = np.random.default_rng(0)
KERNELS = {name: random.normal(0, 0.8, shape).astype("float32") for name, shape in WIDTHS.items()}
EXTRA_KERNEL = random.normal(0, 0.8, (4, 4)).astype("float32")
FEATURES = random.normal(0, 1, (STEPS, 5, 3)).astype("float32")
TARGETS = random.normal(0, 1, (STEPS, 5, 2)).astype("float32")


def train_in_session() -> None:
    v1 = tf.compat.v1
    v1.disable_v2_behavior()
    features = v1.placeholder("float32", [5, 3], name="features")
    targets = v1.placeholder("float32", [5, 2], name="targets")
    hidden = features
    for name, kernel in KERNELS.items():
        with tf.name_scope(name):
            weights = v1.Variable(kernel, name="w")
            bias = v1.Variable(np.zeros(kernel.shape[1], "float32"), name="b")
            hidden = tf.matmul(hidden, weights) + bias
            hidden = tf.identity(hidden, "out") if name == "logits" else tf.tanh(hidden, "out")
    loss = tf.reduce_mean(tf.square(hidden - targets), name="loss")
    update = v1.train.GradientDescentOptimizer(RATE).minimize(loss)
    config = v1.ConfigProto(inter_op_parallelism_threads=1)
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    session = v1.Session(config=config)
    session.run(v1.global_variables_initializer())
    options = v1.RunOptions()
    watched = r"(first|second|third|logits)/(w|b|MatMul|add|out)$|loss$"
    debug_utils.watch_graph(options, session.graph, "DebugIdentity", "file://./dump", watched)
    for step in range(STEPS):
        session.run([loss, update], {features: FEATURES[step], targets: TARGETS[step]}, options)


def build_model() -> tf.keras.Model:
    """The layers have Keras's own names, so an inserted one renames those after it."""
    kernels = list(KERNELS.values())
    activations = ["tanh", "tanh", "sigmoid" if "sigmoid" in changes else "tanh", None]
    if "inserted" in changes:
        kernels.insert(2, EXTRA_KERNEL)
        activations.insert(2, "tanh")
    layers = [tf.keras.layers.Dense(k.shape[1], a) for k, a in zip(kernels, activations)]
    model = tf.keras.Sequential([tf.keras.Input([3]), *layers])
    for layer, kernel in zip(layers, kernels):
        layer.kernel.assign(kernel)
    return model


def train_in_keras(wrap: Callable) -> None:
    is_mixed = "mixed" in changes
    tf.keras.mixed_precision.set_global_policy("mixed_float16" if is_mixed else "float32")
    model = build_model()
    reduce = tf.reduce_sum if "sum" in changes else tf.reduce_mean

    @wrap
    def train(features: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            predictions = tf.cast(model(features), "float32")
            loss = reduce(tf.square(predictions - targets), name="loss")
            scaled = loss * LOSS_SCALE if is_mixed else loss
        for variable, gradient in zip(model.weights, tape.gradient(scaled, model.weights)):
            variable.assign_sub(RATE * (gradient / LOSS_SCALE if is_mixed else gradient))
        return loss

    tf.debugging.experimental.enable_dump_debug_info("dump", "FULL_TENSOR", circular_buffer_size=-1)
    for step in range(STEPS):
        train(FEATURES[step], TARGETS[step])


if style == "session":
    train_in_session()
else:
    train_in_keras(tf.function if style == "function" else lambda function: function)

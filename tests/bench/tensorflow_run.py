"""Writes a benchmark model, and times its training steps in TensorFlow on one thread.

    tensorflow_run.py mlp|conv|loop FOLDER STEPS [DUMP]

FOLDER gets graph.pb, with the nodes "init", "loss" and "train", and an .npy file for each feed.
It prints the median seconds of a step after the first. With DUMP, every tensor is dumped there.
"""

import shutil
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.debug.lib import debug_utils

v1 = tf.compat.v1
random = np.random.RandomState(0)
feeds: dict[tf.Tensor, np.ndarray] = {}


def fed(name: str, values: np.ndarray) -> tf.Tensor:
    tensor = v1.placeholder(tf.float32, values.shape, name)
    feeds[tensor] = values.astype(np.float32)
    return tensor


def kernel(*shape: int) -> tf.Variable:
    return v1.Variable(tf.random.truncated_normal(shape, stddev=0.05))


def biased(values: tf.Tensor) -> tf.Tensor:
    return tf.nn.bias_add(values, v1.Variable(tf.zeros([values.shape[-1]])))


def trained(errors: tf.Tensor) -> None:
    v1.train.AdamOptimizer(1e-4).minimize(tf.reduce_mean(errors, name="loss"), name="train")


def mlp() -> None:
    hidden = tf.nn.relu(biased(fed("x", random.rand(100, 784)) @ kernel(784, 500)))
    labels = fed("y", np.eye(10)[random.randint(10, size=100)])
    trained(tf.nn.softmax_cross_entropy_with_logits(labels, biased(hidden @ kernel(500, 10))))


def conv() -> None:
    def convolved(images: tf.Tensor, channels: int) -> tf.Tensor:
        return biased(tf.nn.conv2d(images, kernel(3, 3, images.shape[3], channels), 1, "SAME"))

    def layer(images: tf.Tensor) -> tf.Tensor:
        return tf.nn.leaky_relu(convolved(images, 16))

    stem = features = layer(fed("x", random.rand(32, 64, 64, 1)))
    for _ in range(3):
        features = layer(features)
        features += layer(layer(features))
    trained(tf.square(convolved(features + stem, 1) - fed("y", random.rand(32, 64, 64, 1))))


def loop() -> None:
    start = [0, fed("x", np.array(0.5))]
    last = tf.while_loop(lambda i, _: i < 1_000_000, lambda i, x: [i + 1, x * 0.5 + 1], start)[1]
    tf.group(tf.identity(last, name="loss"), name="train")


def main(model: str, folder: str, steps: str, dump: str = "") -> None:
    v1.disable_v2_behavior()
    v1.set_random_seed(1)
    {"mlp": mlp, "conv": conv, "loop": loop}[model]()
    init = v1.global_variables_initializer()
    tf.io.write_graph(init.graph, folder, "graph.pb", as_text=False)
    for tensor, values in feeds.items():
        np.save(Path(folder, tensor.op.name), values)
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    options = v1.RunOptions()
    if dump:  # The optimizer would remove tensors.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
        debug_utils.watch_graph(options, init.graph, debug_urls=f"file://{dump}")
    seconds = []
    with v1.Session(config=config) as session:
        session.run(init)
        for _ in range(int(steps) + 1):
            start = time.perf_counter()
            session.run(["loss:0", "train"], feeds, options=options)
            seconds.append(time.perf_counter() - start)
            if dump:
                shutil.rmtree(dump)
    print(statistics.median(seconds[1:]))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Jobs that send their tensors to a debug server: debugged.py CASE URL."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable

import tensorflow.compat.v1 as tf
from tensorflow.python.debug.lib import debug_utils
from tensorflow.python.debug.wrappers.grpc_wrapper import TensorBoardDebugWrapperSession

CLUSTER = {"ps": ["127.0.0.1:2222"], "worker": ["127.0.0.1:2223"]}
CONFIG = tf.ConfigProto(inter_op_parallelism_threads=1)
CONFIG.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
CONFIG.graph_options.rewrite_options.disable_meta_optimizer = True


def watching(url: str, pattern: str, debug_op: str = "DebugIdentity") -> tf.RunOptions:
    options = tf.RunOptions()
    debug_utils.watch_graph(options, tf.get_default_graph(), [debug_op], [url], pattern)
    return options


def entropy() -> tuple[tf.Tensor, tf.Tensor]:
    shares = tf.placeholder(tf.float32, [2], name="shares")
    halves = tf.multiply(shares, 0.5, name="halves")
    logs = tf.log(halves, name="logs")  # of 0 in the second run
    terms = tf.multiply(halves, logs, name="terms")
    return shares, tf.reduce_sum(terms, name="total")


def plain(url: str, debug_op: str = "DebugIdentity") -> None:
    shares, total = entropy()
    options = watching(url, "(halves|logs|terms|total)$", debug_op)
    with tf.Session(config=CONFIG) as session:
        for values in ([2, 2], [0, 2], [2, 4]):
            session.run(total, {shares: values}, options=options)


def gated(url: str) -> None:
    plain(url, "DebugIdentity(gated_grpc=true)")


def wrapper(url: str) -> None:
    shares, total = entropy()
    session = TensorBoardDebugWrapperSession(tf.Session(config=CONFIG), url)
    for values in ([2, 2], [0, 2]):
        session.run(total, {shares: values})
    session.run("logs:0", {shares: [4, 4]})


def chunks(url: str) -> None:
    table = tf.constant([[0.25] * 1099 + [2.0]] * 1000, name="table")
    wide = tf.concat([table, -table], 0, name="wide")
    words = tf.tile([b"a" * 10**6, b"", b"b" * 10**6], [3], name="words")
    with tf.Session(config=CONFIG) as session:
        session.run([wide, words], options=watching(url, "(wide|words)$"))


def ps(_url: str) -> None:
    _server = tf.train.Server(CLUSTER, "ps", config=CONFIG)
    sys.stdin.read()
    os._exit(0)


def cluster(url: str) -> None:
    """The ps task is another process, so it has a stream of its own."""
    with subprocess.Popen([sys.executable, __file__, "ps", url], stdin=subprocess.PIPE):
        server = tf.train.Server(CLUSTER, "worker", config=CONFIG)
        with tf.device("/job:ps"):
            count = tf.Variable(2.0, name="count", use_resource=False)
            left = tf.identity(tf.assign_sub(count, 1.0), name="left")
        with tf.device("/job:worker"):
            share = tf.reciprocal(left, name="share")
        with tf.Session(server.target, config=CONFIG) as session:
            session.run(count.initializer)
            for _ in range(3):
                session.run(share, options=watching(url, "(left|share)$"))


CASES: list[Callable[[str], None]] = [plain, gated, wrapper, chunks, ps, cluster]
tf.disable_eager_execution()
{case.__name__: case for case in CASES}[sys.argv[1]](sys.argv[2])

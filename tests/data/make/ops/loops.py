"""Loops that keep their values in lists or TensorArrays. This file writes no cases."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import tensorflow as tf
from cases import Cases, normal, unchecked, v1


@contextmanager
def control_flow(version: int) -> Iterator[None]:
    (v1.disable_control_flow_v2 if version == 1 else v1.enable_control_flow_v2)()
    yield
    v1.enable_control_flow_v2()


def recurrent(x: tf.Tensor) -> tf.Tensor:
    return tf.scan(lambda state, row: tf.tanh(state * row + x[0]), x)


def growing(x: tf.Tensor) -> tf.Tensor:
    def step(i: tf.Tensor, rows: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        return i + 1, rows.write(i, x[: i + 1] * x[i])

    rows = tf.TensorArray(x.dtype, 0, dynamic_size=True, infer_shape=False)
    return tf.while_loop(lambda i, _: i < 3, step, (0, rows))[1].concat()


def nested(x: tf.Tensor) -> tf.Tensor:
    return tf.map_fn(lambda row: tf.foldl(lambda total, item: total * item + 1, row), x)


def branching(x: tf.Tensor) -> tf.Tensor:
    return tf.map_fn(lambda row: tf.cond(row[0] > 0, lambda: row * tf.exp(row), lambda: -row), x)


def read_twice(x: tf.Tensor) -> tf.Tensor:
    rows = tf.TensorArray(x.dtype, 3, clear_after_read=False).unstack(x)
    return rows.read(1) * rows.gather([1, 0]) + rows.read(1)


def split_and_scattered(x: tf.Tensor) -> tf.Tensor:
    parts = tf.TensorArray(x.dtype, 2, infer_shape=False).split(x, [1, 2])
    return tf.TensorArray(x.dtype, 3).scatter([2, 0, 1], parts.concat() * x).stack()


def with_gradient(function: Callable[[tf.Tensor], tf.Tensor], x: np.ndarray) -> list[tf.Tensor]:
    given = tf.constant(x)
    y = function(given)
    return [y, tf.convert_to_tensor(tf.gradients(y * y, given)[0])]


def add_loops(cases: Cases, version: int) -> None:
    with control_flow(version):
        for function in (growing, nested, branching, read_twice, split_and_scattered):
            x = np.float32([[1], [-1], [1]]) * np.abs(normal(3, 2))
            cases.add(function.__name__, partial(with_gradient, function, x), steps=2)
        long = normal(20, 2, dtype=np.float64)
        long[17, 0] = np.nan
        cases.add("recurrent", lambda: with_gradient(recurrent, long))
        nothing = np.zeros((0, 2), np.float32)
        cases.add(
            "no turn", lambda: tf.map_fn(tf.exp, tf.ensure_shape(unchecked(nothing), [None, 2]))
        )

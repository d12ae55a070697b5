"""Operands that the elementwise families share. This file writes no cases."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import SPECIALS

BFLOAT16 = tf.bfloat16.as_numpy_dtype


def floats(dtype: Any = np.float32, *others: float) -> np.ndarray:
    """With 19 or more, a vector loop and its tail both run."""
    plain = [0.3, -0.7, 1.5, -2.5, 2, -3, 6, 7.25, 0.01, -20, 100, -100]
    return np.array([*SPECIALS, *others, *plain]).astype(dtype)


def integers(dtype: Any) -> np.ndarray:
    limits = np.iinfo(dtype)
    values = [limits.min + 1, limits.max, -7, -1, 0, 2, 7]
    return np.array([value for value in values if value >= limits.min], dtype)


def pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each with each, in two vectors."""
    return np.repeat(first, len(second)), np.tile(second, len(first))


def ramp(*shape: int, dtype: Any = np.float32) -> tf.Tensor:
    """Whole numbers from -6 to 6, made in the graph so that there can be many."""
    return tf.reshape(tf.cast(tf.range(int(np.prod(shape))) * 5 % 13 - 6, dtype), shape)


def digest(tensor: tf.Tensor) -> tf.Tensor:
    """Of whole numbers. It changes if one of them moves."""
    flat = tf.cast(tf.reshape(tensor, [-1]), tf.int64)
    return tf.reduce_sum(flat * (tf.range(tf.size(flat, tf.int64)) % 1009))


def raw(op: str, *inputs: Any, **attributes: Any) -> Any:
    """A raw op with its inputs in order, whatever their names."""
    function = getattr(tf.raw_ops, op)
    return function.__wrapped__(*inputs, **attributes)

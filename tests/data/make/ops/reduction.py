"""Reductions."""

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled
from elementwise import BFLOAT16, digest, integers, ramp, raw
from folding import each, refuse, wave

FIELD = ["Sum", "Mean", "Prod", "EuclideanNorm"]
ALL = [*FIELD, "Max", "Min"]
PLACES = ["ArgMax", "ArgMin"]


def large(shape: tuple[int, ...], axes: list[int]) -> list[tf.Tensor]:
    x = ramp(*shape)
    x += tf.reshape(tf.cast(tf.range(tf.size(x)) % 1013 // 1000, tf.float32), shape)
    places = [digest(raw(op, x, axes[0])) for op in PLACES]
    return [digest(raw(op, x, axes)) for op in ("Sum", "Max", "Min")] + places


def long_mean(shape: tuple[int, ...]) -> tf.Tensor:
    """A float32 sum in order would be off by a part in a thousand."""
    x = wave(*shape) / 8 + 1.1
    exact = tf.cast(tf.reduce_mean(tf.cast(x, tf.float64), 0), tf.float32)
    return tf.abs(tf.reduce_mean(x, 0) - exact) < 1e-5


with Cases(__file__) as cases:
    for axes in ([], 0, [1], [-1], [0, 2], [2, 1], [0, 1, 2]):
        each(cases, ALL, normal(2, 3, 4), np.int32(axes))
    each(cases, ALL, normal(2, 1, 3, 2, 2), np.int64([0, 3]), keep_dims=True)
    each(cases, ALL, normal(2, 1), 1)
    each(cases, ALL, normal(), np.int32([]))
    for axis in (0, 1):
        each(cases, ALL, spoiled(5, 19), axis)
        each(cases, ALL, spoiled(4, 4, dtype=np.float64), axis)
        each(cases, ALL, normal(0, 2), axis)
        each(cases, ["Sum", "Prod", "Max", "Min"], normal(0, 2, dtype=np.int16), axis)
        each(cases, ["All", "Any"], normal(3, 4) > -0.5, axis)
        each(cases, ["All", "Any"], normal(0, 2) > 0, axis)
    for dtype in (np.int8, np.uint8, np.int32, np.int64, np.uint64):
        each(cases, ["Sum", "Prod", "Max", "Min", *PLACES], integers(dtype), 0)
        each(cases, ["Mean"], normal(3, 5, dtype=dtype), 1)
    each(cases, ["EuclideanNorm"], normal(3, 5, dtype=np.int32), 1)
    for dtype in (np.float16, BFLOAT16):
        each(cases, ALL + PLACES, normal(3, 4, dtype=dtype), 1)
    each(cases, ["Sum", "Mean"], np.float16([6e4, 6e4, 1]), 0)
    each(cases, ["L2Loss"], np.float16([300]))
    for value in (1, 2**-7):
        cases.add(
            "Mean of many float16", lambda v=value: raw("Mean", tf.fill([70000], np.float16(v)), 0)
        )
    each(cases, ["Sum", "Mean"], np.float32([3e38, 3e38]), 0)
    for dtype in (np.complex64, np.complex128):
        each(cases, FIELD, normal(3, 2, dtype=dtype), 0)
    for shape, axes in [
        ((150000,), [0]),
        ((70, 2500), [1]),
        ((300, 2100), [0]),
        ((20000, 3), [0]),
        ((9000, 11), [1]),
        ((9, 300, 5, 70), [1, 3]),
    ]:
        cases.add(f"Sum of {shape} over {axes}", lambda s=shape, a=axes: large(s, a))
    cases.add("Mean of many", lambda: long_mean((2000000,)))
    refuse(cases, "Sum", normal(2), 1, cause="no axis 1")
    refuse(cases, "Max", normal(2, 2), [0, -2], cause="given twice")

    for axis in (0, 1, -1):
        each(cases, PLACES, normal(3, 4, 5, dtype=np.int32), axis, output_type=tf.int32)
        each(cases, PLACES, spoiled(3, 4, 2), axis)
    faults = np.float32([[np.nan, 1, 2], [np.nan] * 3, [-np.inf] * 3, [np.nan, np.inf, -np.inf]])
    each(cases, PLACES, faults, 1)
    each(cases, PLACES, normal(2, 4) > 0, 1)
    each(cases, PLACES, normal(0, 2), 1)
    refuse(cases, "ArgMax", normal(0, 2), 0, cause="is empty")

    for x in (
        spoiled(3, 5, 1),
        normal(2, 3, 2, 4),
        normal(0, 3, 2),
        normal(2, 2, 2, dtype=np.float16),
    ):
        each(cases, ["BiasAddGrad", "L2Loss"], x)
        each(cases, ["BiasAddGrad"], x, data_format="NCHW")
    each(cases, ["L2Loss"], normal(dtype=np.float64))
    refuse(cases, "BiasAddGrad", normal(2), cause="2 axes or more")

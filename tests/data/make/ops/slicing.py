"""Slices, and tensors joined and cut along an axis."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked, v1

raw = tf.raw_ops
WIDTHS = (np.int8, np.float16, np.float32, np.float64, np.complex128)
WORDS = [["a", "bc", "d"], ["", "e", "f"]]
SUBSCRIPTS = [
    np.s_[:],
    np.s_[1],
    np.s_[-1, 2, -4],
    np.s_[:, 1:],
    np.s_[..., ::-1],
    np.s_[None, ..., None, 1],
    np.s_[-9:9, 9:-9:-2, 1::2],
    np.s_[1:1],
    np.s_[:, 2:0],
    np.s_[::-1, None, ::5],
]


def slice_and_gradient(subscript: Any) -> list[tf.Tensor]:
    x = tf.constant(spoiled(2, 3, 4))
    part = x[subscript]
    return [part, *tf.gradients(part, x, part)]


def assigned(start: Any, value: Any, is_resource: bool) -> list[tf.Tensor]:
    variable = v1.Variable(start, use_resource=is_resource)
    first = variable[:, ::-2].assign(value)
    with tf.control_dependencies([first]):
        return [variable[::-1].assign(variable.read_value())]


def seen_after_an_update(take: Callable[[tf.Tensor], tf.Tensor], columns: int) -> tf.Tensor:
    """A part of a reference variable shows a later update only if it is a view."""
    variable = v1.Variable(tf.zeros([2, columns]), use_resource=False)
    part = take(tf.identity(variable))
    with tf.control_dependencies([part]):
        update = v1.assign(variable, tf.ones([2, columns]))
    with tf.control_dependencies([update]):
        return tf.concat([part, part], 0)


def large() -> list[tf.Tensor]:
    x = tf.reshape(tf.range(600 * 500), [600, 500])
    return [tf.concat(tf.split(x, [3, -1, 100], 1)[::-1], 1)[::97, ::83], x[1:, 1:][::97, ::83]]


with Cases(__file__) as cases:
    for begin, size in (([0, 0], [-1, -1]), ([1, 0], [2, 4]), ([1, 1], [-1, 2]), ([3, 0], [0, 1])):
        cases.op("Slice", f"{begin} {size}", input=spoiled(3, 4), begin=begin, size=size)
    cases.op("Slice", "strings", input=WORDS, begin=np.int64([0, 1]), size=np.int64([2, 1]))
    cases.add("Slice outside", lambda: tf.slice(unchecked([1, 2]), [1], [2]), refusal="do not fit")

    for subscript in SUBSCRIPTS:
        cases.add(f"StridedSlice {subscript}", lambda s=subscript: slice_and_gradient(s))
    for dtype in WIDTHS:
        name, x = dtype.__name__, normal(2, 18, dtype=dtype)
        cases.add(f"StridedSlice {name}", lambda x=x: tf.constant(x)[:, ::-1])
        cases.op("ConcatV2", name, values=[x[:, :n] for n in (1, 3, 0, 5, 10)], axis=-1)
    cases.add("StridedSlice strings", lambda: tf.constant(WORDS)[::-1, 1])
    cases.add("StridedSlice outside", lambda: unchecked([1, 2])[2], refusal="index 2 is outside")
    cases.add("StridedSlice too deep", lambda: unchecked([1, 2])[0, 0], refusal="more axes")
    cases.add("StridedSlice by 0", lambda: unchecked([1, 2])[::0], refusal="cannot be 0")

    cases.add("ResourceStridedSliceAssign", lambda: assigned(normal(2, 3), spoiled(2, 2), True))
    cases.add("ResourceStridedSliceAssign strings", lambda: assigned(WORDS, "z", True), steps=2)
    cases.add(
        "StridedSliceAssign",
        lambda: v1.Variable(normal(2, 3), use_resource=False)[:, ::-2].assign(spoiled(2, 2)),
    )
    for value in (normal(2, 3), normal(1, 1, 3), normal()):
        cases.op(
            "TensorStridedSliceUpdate",
            f"by {value.shape}",
            input=normal(3, 3),
            begin=[0],
            end=[3],
            strides=[2],
            value=value,
        )

    cases.op("Concat", concat_dim=0, values=[spoiled(2, 2), normal(0, 2), normal(1, 2)])
    cases.op("ConcatV2", "strings", values=[WORDS, WORDS], axis=np.int64(1))
    cases.op("ConcatV2", "nothing", values=[normal(0, 2), normal(0, 1)], axis=1)
    cases.add(
        "ConcatV2 of other shapes",
        lambda: tf.concat([normal(1, 2), unchecked(normal(1, 3))], 0),
        refusal="cannot be joined",
    )
    for axis in (0, 1, -1):
        cases.op("Pack", f"on {axis}", values=[spoiled(2, 3), normal(2, 3)], axis=axis)
        cases.op("Unpack", f"on {axis}", value=spoiled(2, 2, 2), num=2, axis=axis)
        cases.op("Split", f"on {axis}", value=spoiled(2, 4, 2), num_split=2, axis=axis)
    cases.op("Pack", "scalars", values=["a", "b", "c"])
    cases.op("Pack", "one", values=[normal(2)], axis=1)
    cases.op("Split", "nothing", value=normal(0, 2), num_split=3, axis=0)
    cases.add("Split unevenly", lambda: tf.split(unchecked(normal(3)), 2), refusal="equal pieces")
    cases.op("SplitV", value=WORDS, size_splits=[1, 0, -1], axis=1, num_split=3)
    cases.add(
        "SplitV by other sizes",
        lambda: tf.split(unchecked(normal(3)), [1, 1]),
        refusal="add up to 3",
    )
    cases.add("ConcatV2 on several threads", large)

    for op, take in (
        ("Slice", lambda x: tf.slice(x, [1, 0], [1, -1])),
        ("StridedSlice", lambda x: x[1]),
        ("Split", lambda x: tf.split(x, 2)[1]),
        ("Unpack", lambda x: tf.unstack(x)[1]),
    ):
        cases.add(f"{op} of a reference", lambda t=take: seen_after_an_update(t, 3))
        cases.add(f"{op} of an aligned reference", lambda t=take: seen_after_an_update(t, 16))

"""Computes, with numpy, the fields of a key that follow from a tensor's values."""

import contextlib
import math
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

Facts = dict[str, Any]

MAX_LISTED_VALUES = 32
HEALTHY: Facts = {"nan": 0, "pos_inf": 0, "neg_inf": 0}


def json_float(number: float) -> float | str:
    if math.isnan(number):
        return "NaN"
    if math.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    # str() of a numpy scalar is the shortest text that gives back a number of its width.
    return float(str(number))


def count_non_finite(*parts: np.ndarray) -> Facts:
    """A complex element counts if either of its parts does."""
    tests = {"nan": np.isnan, "pos_inf": np.isposinf, "neg_inf": np.isneginf}
    return {name: int(test(parts).any(axis=0).sum()) for name, test in tests.items()}


def describe_reals(elements: np.ndarray) -> Facts:
    wide = elements.astype(np.float64)
    facts = count_non_finite(wide) | {"zero": int((wide == 0).sum())}
    finite = wide[np.isfinite(wide)]
    if finite.size:
        facts.update(min=finite.min(), max=finite.max(), mean=finite.mean(), std=finite.std())
    return facts


def describe_elements(elements: np.ndarray, dtype: tf.DType) -> Facts:
    if dtype == tf.string:
        with contextlib.suppress(UnicodeDecodeError):
            return HEALTHY | {"values": [text.decode() for text in elements]}
        return dict(HEALTHY)
    if dtype.is_bool:
        return HEALTHY | {"values": elements.tolist()}
    if dtype.is_complex:
        pairs = [[json_float(number.real), json_float(number.imag)] for number in elements]
        return count_non_finite(elements.real, elements.imag) | {"values": pairs}
    if "float" in dtype.name:
        floats = elements if dtype == tf.float64 else elements.astype(np.float32)
        return describe_reals(floats) | {"values": [json_float(number) for number in floats]}
    integers = elements[dtype.name] if dtype.is_quantized else elements
    return describe_reals(integers) | {"values": [int(number) for number in integers]}


def decode(proto: TensorProto) -> np.ndarray:
    if proto.dtype == tf.string and proto.tensor_content:
        # make_ndarray cannot read strings in this encoding.
        return np.array(tf.io.parse_tensor(proto.SerializeToString(), tf.string).numpy(), object)
    return tf.make_ndarray(proto)


def describe_tensor(proto: TensorProto) -> Facts:
    dtype = tf.as_dtype(proto.dtype)
    shape = [dimension.size for dimension in proto.tensor_shape.dim]
    size = math.prod(shape)
    facts = {"dtype": dtype.name, "shape": shape}
    is_uninitialized = size > 0 and all(
        field.name in ("dtype", "tensor_shape") for field, _ in proto.ListFields()
    )
    if is_uninitialized or dtype in (tf.resource, tf.variant):
        return facts
    facts |= {"size": size} | describe_elements(decode(proto).ravel(), dtype)
    if size > MAX_LISTED_VALUES:
        facts.pop("values", None)
    return facts

"""Serialized tf.train.Examples."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, unchecked
from elementwise import raw
from tensorflow.io import FixedLenFeature, FixedLenSequenceFeature, VarLenFeature

LISTS = {"f": "float_list", "i": "int64_list", "s": "bytes_list"}


def example(**features: list[Any] | None) -> bytes:
    """A key's first letter tells its kind."""
    made = {
        key: {} if values is None else {LISTS[key[0]]: {"value": values}}
        for key, values in features.items()
    }
    return tf.train.Example(features={"feature": made}).SerializeToString(deterministic=True)


def nested(*numbers: int, inner: bytes) -> bytes:
    for number in reversed(numbers):
        inner = bytes([number << 3 | 2, len(inner)]) + inner
    return inner


def unpacked(key: bytes, kind: int, values: bytes) -> bytes:
    return nested(1, 1, inner=nested(1, inner=key) + nested(2, kind, inner=values))


BATCH = [
    example(f=[1.5, np.nan], i=[-1, 2**62], s=[b"a", b"\0\xff"], s_unused=[b"x"]),
    example(f=[0, 1], i=None) + example(f=[np.inf, 3], s=[b"", b"b"]),
    b"",
    unpacked(b"f", 2, b"\x0d\0\0\x80?\x0d\0\0\0@") + unpacked(b"i", 3, b"\x08\x05\x08\x81\x01"),
]
UNEVEN = [example(f=[1, 2, 3, 4], i=[], s=[b"a"]), example(f=[5, 6], i=[7]), b""]
DTYPES = {"f": tf.float32, "i": tf.int64, "s": tf.string}
FIXED = {
    "f": FixedLenFeature([2], tf.float32, [8.0, 9.0]),
    "i": FixedLenFeature([1, 2], tf.int64, [[8, 9]]),
    "s": FixedLenFeature([2], tf.string, ["x", "y"]),
}
SPARSE = {key: VarLenFeature(dtype) for key, dtype in DTYPES.items()}
MIXED = {
    "f": FixedLenSequenceFeature([2], tf.float32, True, -1.0),
    "i": tf.io.RaggedFeature(tf.int64),
    "s": VarLenFeature(tf.string),
    "s_absent": FixedLenSequenceFeature([], tf.string, True),
}
OLDER = {"sparse_keys": ["s", "i"], "dense_keys": ["f"], "dense_shapes": [[2]]}
OLDER |= {"sparse_types": [tf.string, tf.int64], "dense_defaults": [np.float32([8, 9])]}


def parsed(serialized: Any, features: dict[str, Any]) -> list[tf.Tensor]:
    return tf.nest.flatten(tf.io.parse_example(serialized, features), expand_composites=True)


with Cases(__file__) as cases:
    for name, features in {"fixed": FIXED, "sparse": SPARSE, "mixed": MIXED}.items():
        cases.add(f"{name} features", partial(parsed, BATCH, features))
        cases.add(f"{name} features of one example", partial(parsed, BATCH[0], features))
        cases.add(f"{name} features of none", partial(parsed, np.array([], "S1"), features))
    cases.add("uneven features", lambda: [parsed(UNEVEN, SPARSE), parsed(UNEVEN, MIXED)])
    cases.add("in a function", lambda: tf.function(parsed)(tf.constant(UNEVEN), MIXED))
    cases.add("ParseExample", lambda: raw("ParseExample", BATCH, [], **OLDER))
    cases.add(
        "ParseSingleExample", lambda: raw("ParseSingleExample", BATCH[1], num_sparse=2, **OLDER)
    )
    for cause, serialized, features in [
        ("example 2 lacks 'f'", BATCH, {"f": FixedLenFeature([2], tf.float32)}),
        ("4 values in example 0, not 2", UNEVEN, {"f": FIXED["f"]}),
        ("0 values in example 0, not 2", UNEVEN, {"i": FIXED["i"]}),
        ("a multiple of 3", UNEVEN, {"f": FixedLenSequenceFeature([3], tf.float32, True)}),
        ("'f' is float32 in example 0", BATCH, {"f": VarLenFeature(tf.int64)}),
        ("example 1 is no tf.train.Example", [b"", BATCH[0][:-3]], SPARSE),
    ]:
        cases.add(cause, partial(parsed, serialized, features), refusal=cause)
    cases.add(
        "a matrix of examples",
        lambda: raw("ParseExample", unchecked([BATCH]), [], **OLDER),
        refusal="cannot have the shape",
    )

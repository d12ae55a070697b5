"""Sorting, searching and sets."""

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled
from elementwise import BFLOAT16, digest, integers, ramp, raw
from folding import each, in_old_graph, refuse

BOUNDS = ["LowerBound", "UpperBound"]
UNIQUE, ALONG = ["Unique", "UniqueWithCounts"], ["UniqueV2", "UniqueWithCountsV2"]
TIES = np.float32([1, -0.0, 3, np.inf, 0, -np.inf, 3, -2, 1])
WORDS = np.array([b"a", b"", b"a\0b", b"a", b"", b"b"], object)


def first_top_k() -> list[tf.Tensor]:
    """Its kernel asks for an attribute that only its successor declares."""
    values, indices = raw("TopK", normal(2, 5), k=2)
    values.op._set_attr("index_type", tf.compat.v1.AttrValue(type=tf.int32.as_datatype_enum))
    return [values, indices]


with Cases(__file__) as cases:
    for k in (0, 1, 4, 9):
        each(cases, ["TopKV2"], np.stack([TIES, -TIES]), k)
    for dtype in (np.int8, np.int64, np.uint64):
        each(cases, ["TopKV2"], integers(dtype), 4, index_type=tf.int64)
    for dtype in (np.float16, BFLOAT16, np.float64):
        each(cases, ["TopKV2"], normal(2, 2, 7, dtype=dtype), 3)
    each(cases, ["TopKV2"], np.float32([[1, 4, 2, 0, np.nan, 3], [np.nan] * 6]), 2)
    each(cases, ["TopKV2"], np.float32([np.nan, 3, 5]), 1)
    each(cases, ["TopKV2"], normal(0, 3), 2)
    for k in (5, 700):
        cases.add("TopKV2, large", lambda k=k: [*map(digest, raw("TopKV2", ramp(60, 700), k))])
    cases.add("TopK", lambda: in_old_graph(first_top_k))
    refuse(cases, "TopKV2", normal(3), 4, cause="cannot take 4 of 3")
    refuse(cases, "TopKV2", normal(3), -1, cause="cannot take -1 of 3")
    refuse(cases, "TopKV2", normal(), 1, cause="must have an axis")

    for reverse in (False, True):
        for n in (0, 3, 4, 8):
            each(cases, ["NthElement"], np.stack([TIES, normal(9)]), n, reverse=reverse)
    each(cases, ["NthElement"], integers(np.int32), 2)
    each(cases, ["NthElement"], normal(0, 2), 1)
    refuse(cases, "NthElement", normal(3), 3, cause="no element 3")

    scores = np.float32(
        [[1, np.nan, 2], [1, np.inf, 2], [3, 2, -np.inf], [1, 1, 1], *[[1, 2, 3]] * 4]
    )
    for k in (0, 1, 2, 5):
        each(cases, ["InTopKV2"], scores, [2, 1, 0, 2, 3, -1, 1, 2], k)
    each(cases, ["InTopK"], normal(6, 4), np.int64([0, 1, 2, 3, 0, 1]), k=2)
    each(cases, ["InTopKV2"], normal(0, 4), np.int32([]), 1)
    refuse(cases, "InTopKV2", normal(2, 2), [0], 1, cause="one target")

    each(cases, BOUNDS, np.sort([TIES, -TIES]), np.stack([TIES, spoiled(9)]))
    each(cases, BOUNDS, *np.sort(normal(2, 2, 8, dtype=np.int16)), out_type=tf.int64)
    each(cases, BOUNDS, normal(2, 0), normal(2, 1))
    each(cases, BOUNDS, normal(2, 1), normal(2, 0))
    refuse(cases, "LowerBound", normal(2, 1), normal(1, 1), cause="rows differ")
    for values in (
        np.float32([np.nan, 0.1, *TIES]),
        np.float64([[0.1, 1]]),
        np.int64([0, 1, 2**24 + 3]),
    ):
        each(cases, ["Bucketize"], values, boundaries=[-0.5, 0.1, 1, 1, 2**24 + 4])
    each(cases, ["Bucketize"], normal(2), boundaries=[])
    refuse(cases, "Bucketize", normal(2), boundaries=[1, 0], cause="not sorted")

    for values in (np.float32([np.nan, *TIES, np.nan]), WORDS, normal(0), normal(5) > 0):
        each(cases, UNIQUE, values)
    for dtype in (np.int8, np.int64, np.float16):
        each(cases, UNIQUE, normal(20, dtype=np.int32).astype(dtype), out_idx=tf.int64)
    for axis in (0, 1, -1):
        each(
            cases, ALONG, normal(3, 4, 3, dtype=np.int32)[[0, 1, 0]][:, [0, 1, 1, 3]] // 10, [axis]
        )
    each(cases, ALONG, WORDS[[0, 1, 3, 4, 2, 5]].reshape(3, 2), [0])
    each(cases, ALONG, TIES, np.int32([]))
    cases.add("Unique, large", lambda: [*map(digest, raw("Unique", tf.range(9000) ** 2 % 4001))])
    refuse(cases, "Unique", normal(2, 2), cause="must have 1 axes")
    refuse(cases, "UniqueV2", normal(2, 2), [2], cause="no axis 2")
    each(cases, ["ListDiff"], np.float32([np.nan, *TIES]), np.float32([0, 3, np.nan]))
    each(cases, ["ListDiff"], WORDS, WORDS[:1], out_idx=tf.int64)
    each(cases, ["ListDiff"], np.int32([2, 1, 2]), np.int32([]))
    each(cases, ["ListDiff"], np.int32([2, 1, 2]), [1, 2])
    refuse(cases, "ListDiff", normal(2, 2), normal(2), cause="must have 1 axes")

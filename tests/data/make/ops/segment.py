"""Segments and counting."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled
from elementwise import BFLOAT16, raw
from folding import each, refuse

FOLDS = ["Sum", "Prod", "Min", "Max"]
SORTED = [f"Segment{fold}" for fold in ["Mean", *FOLDS]]
UNSORTED = [f"UnsortedSegment{fold}" for fold in FOLDS]
PICKED = [f"SparseSegment{fold}" for fold in ("Sum", "Mean", "SqrtN")]
COUNTED = [f"{op}WithNumSegments" for op in PICKED]
GRADIENTS = [f"{op}Grad{version}" for op in PICKED for version in ("", "V2")]
IDS, PICKS, NONE = np.int32([1, 1, 1, 3, 4, 4]), np.int32([4, 0, 4, 2, 1, 0]), np.int32([])
FAULTS = np.float32([np.nan, 1, 1, np.nan, -np.inf, np.inf])


def compiled(*inputs: Any) -> list[tf.Tensor]:
    """Only XLA has kernels for these."""

    @tf.function(jit_compile=True, autograph=False)
    def fold(data: tf.Tensor, ids: tf.Tensor) -> list[tf.Tensor]:
        return [raw(f"Segment{name}V2", data, ids, 6) for name in FOLDS]

    return fold(*map(tf.constant, inputs))


with Cases(__file__) as cases:
    for dtype in (np.float32, np.float64, np.float16, BFLOAT16, np.int8, np.uint16, np.int64):
        data = normal(6, 2, dtype=dtype)
        each(cases, SORTED, data, IDS)
        each(cases, UNSORTED, data, np.int64([3, 0, -1, 3, 3, 0]), 5)
    each(cases, SORTED[:3], normal(6, dtype=np.complex64), IDS)
    each(cases, UNSORTED[:2], normal(6, dtype=np.complex128), PICKS, 5)
    each(cases, SORTED, FAULTS, [0, 0, 1, 1, 2, 3])
    each(cases, UNSORTED, np.repeat(FAULTS[:, None], 9, 1), [0, 0, 1, 1, 2, 3], 4)
    each(cases, UNSORTED, np.float16([6e4, 6e4, -6e4]), [0, 0, 0], 1)
    each(cases, UNSORTED, normal(2, 3, 2), PICKS.reshape(2, 3), np.int64(5))
    each(cases, UNSORTED, normal(2), 1, 2)
    for shape, ids in (((0, 2), NONE), ((6, 0), IDS)):
        each(cases, SORTED, normal(*shape), ids)
        each(cases, UNSORTED, normal(*shape), ids, 5)
    each(cases, UNSORTED, normal(1, 2), [-1], 0)
    for dtype in (np.float32, np.int32):
        cases.add("SegmentSumV2", lambda d=dtype: compiled(normal(6, 2, dtype=d), IDS))
    refuse(cases, "SegmentSum", normal(3), [0, 2, 1], cause="not sorted")
    refuse(cases, "SegmentSum", normal(2), [-1, 0], cause="cannot be -1")
    refuse(cases, "SegmentMax", normal(2), [0], cause="1 segment ids for 2 rows")
    refuse(cases, "UnsortedSegmentSum", normal(2), [0, 2], 2, cause="2 is not below 2")
    refuse(cases, "UnsortedSegmentSum", normal(2, 3), [0, 1, 1], 2, cause="must start with")
    refuse(cases, "UnsortedSegmentSum", normal(1), [-1], -1, cause="negative")

    for data in (spoiled(5, 3), normal(5, 2, 2, dtype=np.float64), normal(5, dtype=np.float16)):
        each(cases, PICKED, data, PICKS, IDS)
        each(cases, COUNTED, data, np.int64(PICKS), np.int64(IDS), 7)
        each(cases, GRADIENTS, data, np.int64(PICKS), IDS, 6)
    each(cases, PICKED[:1], normal(5, 2, dtype=np.int32), PICKS, IDS)
    each(cases, PICKED, normal(5, 2), np.tile(PICKS, 4), np.zeros(24, np.int32))
    each(cases, PICKED, normal(5, 2), NONE, NONE)
    each(cases, COUNTED, normal(5, 2), NONE, NONE, 2)
    each(cases, GRADIENTS[::2], normal(5, 2), PICKS, IDS[::-1], 5)
    each(cases, GRADIENTS[1::2], normal(5, 2), NONE, NONE, 3)
    refuse(cases, PICKED[0], normal(4), PICKS, IDS, cause="the index 4")
    refuse(cases, COUNTED[1], normal(5), PICKS, IDS, 4, cause="not below 4")
    refuse(cases, GRADIENTS[0], normal(5), PICKS, IDS, 4, cause="the index 4")
    refuse(cases, GRADIENTS[2], normal(4), PICKS, IDS, 5, cause="the index 4")

    for dtype in (np.float32, np.int64):
        for weights in (normal(6, dtype=dtype), normal(0, dtype=dtype)):
            rows = weights.reshape(-1, 3)
            places = np.int64([[0, 0], [0, 2], [2, 0], [2, 1], [2, 2], [3, 1]])
            splits, binary = np.int64([0, 0, 4, 6]), {"binary_output": not weights.size}
            each(cases, ["Bincount", "DenseBincount"], PICKS, 4, weights)
            each(cases, ["Bincount", "DenseBincount"], PICKS.reshape(2, 3), 6, rows)
            each(cases, ["SparseBincount"], places, PICKS, np.int64([5, 3]), 4, weights)
            each(cases, ["RaggedBincount"], splits, PICKS, 5, weights, **binary)
    each(cases, ["DenseBincount"], IDS.reshape(2, 3), 5, normal(0), binary_output=True)
    each(cases, ["SparseBincount"], np.int64([[0], [2]]), [1, 1], np.int64([3]), 2, normal(2))
    each(cases, ["Bincount"], NONE, 2, normal(0))
    each(cases, ["Bincount"], IDS, 0, normal(0))
    refuse(cases, "Bincount", [-1], 2, normal(0), cause="-1 is negative")
    refuse(cases, "DenseBincount", [1], 2, normal(2), cause="differ")
    refuse(cases, "RaggedBincount", np.int64([0, 2]), [1], 2, normal(0), cause="2 rows, not 1")
    outside = np.int64([[3, 0]]), [1], np.int64([3, 1]), 2, normal(0)
    refuse(cases, "SparseBincount", *outside, cause="outside")

    histogram = ["HistogramFixedWidth"]
    for dtype in (np.float32, np.float64):
        for low, high in ((0, 1), (-0.3, 0.7), (0.1, 2.1), (-1.7, 1.3)):
            edges = np.r_[np.linspace(low, high, 11), np.inf, -np.inf].astype(dtype)
            each(cases, histogram, edges, dtype([low, high]), 10)
    each(cases, histogram, normal(4, 5, dtype=np.int32), [-7, 7], 3, dtype=tf.int64)
    each(cases, histogram, normal(0), [0.0, 1.0], 2)
    refuse(cases, *histogram, FAULTS, [0.0, 1.0], 2, cause="NaN")
    refuse(cases, *histogram, normal(1), [1.0, 1.0], 2, cause="must rise")
    refuse(cases, *histogram, normal(1), [0.0, 1.0], 0, cause="must be a bin")

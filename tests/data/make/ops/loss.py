"""Softmax and losses."""

import numpy as np
import tensorflow as tf
from cases import Cases, normal
from elementwise import BFLOAT16, raw
from folding import each, refuse, sample, wave

SOFTMAX = ["Softmax", "LogSoftmax"]
DENSE, SPARSE = "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"
FAULTS = np.float32(
    [
        [1, np.inf, 0],
        [-np.inf] * 3,
        [-np.inf, 0, 1],
        [np.nan, 1, 2],
        [0, -88, -87],
        [3e38, -3e38, 0],
    ]
)


def large(rows: int, classes: int) -> list[tf.Tensor]:
    logits, labels = wave(rows, classes) * 4, tf.range(rows) * 7 % classes
    results = [raw(op, logits) for op in SOFTMAX] + list(raw(SPARSE, logits, labels))
    return [*map(sample, results + list(raw(DENSE, logits, tf.abs(logits))))]


def labelled(*sequences: list[int]) -> tuple[np.ndarray, np.ndarray]:
    places = [[i, j] for i, labels in enumerate(sequences) for j in range(len(labels))]
    return np.int64(places), np.int32([label for labels in sequences for label in labels])


with Cases(__file__) as cases:
    for dtype in (np.float32, np.float64, np.float16, BFLOAT16):
        options = {"atol": {np.float16: 2e-3, BFLOAT16: 1.6e-2}.get(dtype)}
        logits = normal(3, 19, dtype=dtype)
        each(cases, SOFTMAX, logits, **options)
        each(cases, [DENSE], logits, np.eye(3, 19).astype(dtype), **options)
        each(cases, [SPARSE], logits, np.int64([18, 0, 4]), **options)
    for shape in ((4,), (2, 2, 3), (3, 1), (0, 3), (3, 0)):
        each(cases, SOFTMAX, normal(*shape))
    each(cases, SOFTMAX, FAULTS, atol=0)
    for label in (0, 1):
        each(cases, [DENSE], FAULTS, np.eye(3, dtype=np.float32)[[label] * 6])
        each(cases, [SPARSE], FAULTS, [label] * 6)
    each(cases, [DENSE], normal(2, 3), normal(1, 3))
    each(cases, [DENSE], normal(1, 3), normal(2, 1))
    each(cases, [DENSE], normal(0, 3), normal(0, 3))
    each(cases, [SPARSE], normal(0, 3), np.int32([]))
    for shape in ((5000, 10), (9, 9001)):
        cases.add(f"Softmax of {shape}", lambda s=shape: large(*s))
    refuse(cases, "Softmax", normal(), cause="must have an axis")
    refuse(cases, DENSE, normal(2, 3), normal(2, 2), cause="cannot be broadcast")
    refuse(cases, DENSE, normal(3), normal(3), cause="must have 2 axes")
    refuse(cases, SPARSE, normal(2, 3), [0, 3], cause="label 3 is not among 3")
    refuse(cases, SPARSE, normal(2, 3), [0], cause="one label")
    refuse(cases, SPARSE, normal(1, 0), [0], cause="no classes")

    labels, lengths = labelled([0, 1, 1, 2], [2], [1, 1, 3], [0, 0]), [7, 3, 6, 2]
    for collapses in (False, True):
        for merges in (False, True):
            options = {"preprocess_collapse_repeated": collapses, "ctc_merge_repeated": merges}
            each(cases, ["CTCLoss"], normal(7, 4, 4), *labels, lengths, atol=1e-5, **options)
            options["ignore_longer_outputs_than_inputs"] = True
            each(cases, ["CTCLoss"], normal(3, 4, 4), *labels, [3, 0, 2, 1], atol=1e-5, **options)
    each(
        cases,
        ["CTCLoss"],
        normal(7, 4, 4, dtype=np.float64),
        *labels,
        lengths,
        atol=1e-6,
        rtol=1e-6,
    )
    faults = np.float32([[[0, np.nan, 0], [-200, 0, 0]], [[0, 0, 0], [-200, 0, 0]]])
    each(cases, ["CTCLoss"], faults, *labelled([0], [0]), [2, 2])
    for sequences, length, cause in [
        ([[0, 1]], 1, "2 labels do not fit 1"),
        ([[2, 0]], 2, "follows a blank"),
        ([[0], [0]], 2, "out of order or range"),
        ([[0]], 3, "cannot be 3"),
    ]:
        refuse(cases, "CTCLoss", normal(2, 1, 3), *labelled(*sequences), [length], cause=cause)
    refuse(cases, "CTCLoss", normal(2, 2, 3), *labelled([0]), [2, 2], cause="no labels")
    for options in ({}, {"merge_repeated": True, "blank_index": 0}):
        each(cases, ["CTCGreedyDecoder"], normal(9, 3, 3), [9, 0, 5], **options)
    each(cases, ["CTCGreedyDecoder"], FAULTS[:, None], [6])
    refuse(cases, "CTCGreedyDecoder", normal(2, 1, 3), [3], cause="cannot be 3")

"""Candidate samplers, and the sampled losses that use them."""

from functools import partial

import numpy as np
import tensorflow as tf
from cases import Cases, normal, unchecked

raw = tf.raw_ops
CLASSES = np.int64([[0, 7], [3, 3], [8, 1]])
GIVEN = {"true_classes": CLASSES, "num_true": 2, "num_sampled": 9, "seed": 5, "seed2": 6}


def sampled_loss() -> list[tf.Tensor]:
    weights = tf.constant(normal(12, 4))
    loss = tf.nn.sampled_softmax_loss(weights, normal(12), CLASSES, normal(3, 4), 6, 12, 2, seed=1)
    return [loss, tf.convert_to_tensor(tf.gradients(loss, weights)[0])]


with Cases(__file__) as cases:
    for unique in False, True:
        for op in "UniformCandidateSampler", "LogUniformCandidateSampler":
            for count in 12, 16, 2**40 + 1:
                build = partial(getattr(raw, op), unique=unique, range_max=count, **GIVEN)
                cases.add(f"{op} of {count}, unique={unique}", build, steps=3)
        cases.op("AllCandidateSampler", f"unique={unique}", unique=unique, **GIVEN)
    for sampled in [3, 5, 1, 3], [2]:
        given = {"true_classes": CLASSES, "sampled_candidates": sampled, "num_true": 2}
        cases.op("ComputeAccidentalHits", f"among {sampled}", **given)
    wide = {**GIVEN, "true_classes": CLASSES + 4, "unique": False, "range_max": 12}
    cases.op("LogUniformCandidateSampler", "out of range", refusal="no class 12 among 12", **wide)
    cases.add(
        "too few classes",
        lambda: raw.UniformCandidateSampler(unique=True, range_max=8, **GIVEN),
        refusal="cannot draw 9 different classes of 8",
    )
    cases.add(
        "too few columns",
        lambda: raw.AllCandidateSampler(
            unique=True, **{**GIVEN, "true_classes": unchecked(CLASSES[:, :1])}
        ),
        refusal="num_true columns",
    )
    cases.add("sampled_softmax_loss", sampled_loss, steps=3)

"""Normalization."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled
from elementwise import BFLOAT16, raw
from folding import each, in_old_graph, refuse, sample, wave


def statistics(channels: int) -> list[np.ndarray]:
    return [*normal(3, channels), np.abs(normal(channels))]


def both_ways(x: Any, version: str = "V3", factor: float = 1, **attributes: Any) -> list[tf.Tensor]:
    """Without the outputs that only reserve space, whose contents TensorFlow leaves undefined."""
    x = tf.convert_to_tensor(x)
    is_first = attributes.get("data_format", "NHWC")[1] == "C"
    scale, *others = statistics(x.shape[1 if is_first else -1])
    op = f"FusedBatchNorm{version}"
    forward = raw(op, x, scale, *others, exponential_avg_factor=factor, **attributes)
    dy = tf.cast(wave(*x.shape), x.dtype) ** 2
    is_training = attributes.get("is_training", True)
    if is_first and not is_training:  # TensorFlow has no gradient for it on a CPU
        return list(forward[:3])
    saved = forward[3:] if is_training else [*others[1:], *forward[5:]]
    backward = raw(f"FusedBatchNormGrad{version}", dy, x, scale, *saved, **attributes)
    return [*forward[:3], *saved[:2], *backward[:3]]


def globally(is_scaled: bool) -> tf.Tensor:
    gamma, beta, mean, variance = statistics(3)
    op = "BatchNormWithGlobalNormalization"
    return raw(op, spoiled(2, 2, 1, 3), mean, variance, beta, gamma, 0.01, is_scaled)


def respond(x: Any, **attributes: Any) -> list[tf.Tensor]:
    y = raw("LRN", x, **attributes)
    return [y, raw("LRNGrad", tf.cast(wave(*x.shape), y.dtype), x, y, **attributes)]


with Cases(__file__) as cases:
    for is_training in (True, False):
        for name, x, options in [
            ("V1", normal(2, 2, 2, 3), {"version": ""}),
            ("V2", normal(2, 2, 2, 3), {"version": "V2", "epsilon": 0.1}),
            ("with faults", spoiled(2, 1, 2, 6), {}),
            ("NCHW", normal(2, 3, 2, 2), {"data_format": "NCHW", "factor": 0.1}),
            ("NDHWC", normal(2, 1, 2, 2, 2), {"data_format": "NDHWC"}),
            ("NCDHW", normal(2, 2, 1, 2, 2), {"data_format": "NCDHW"}),
            ("of one", normal(1, 1, 1, 2), {}),
            ("of float16", normal(2, 2, 2, 2, dtype=np.float16), {}),
            ("of bfloat16", normal(2, 2, 2, 2, dtype=BFLOAT16), {}),
        ]:
            cases.add(
                f"FusedBatchNorm {name}, training {is_training}",
                lambda x=x, o=options, t=is_training: both_ways(x, is_training=t, **o),
            )
    for layout in ("NHWC", "NCHW"):
        cases.add(
            f"FusedBatchNorm, large {layout}",
            lambda f=layout: [sample(t) for t in both_ways(wave(3, 41, 30, 37), data_format=f)],
            atol=1e-4,
        )
    empty = normal(0)
    for name, x in (("no averages", normal(2, 1, 1, 2)), ("nothing", normal(0, 1, 1, 2))):
        cases.add(
            f"FusedBatchNorm of {name}",
            lambda x=x: raw("FusedBatchNormV3", x, *normal(2, 2), empty, empty)[:3],
        )
    refuse(cases, "FusedBatchNormV3", normal(2, 2), *statistics(2), cause="4 or 5 axes")
    refuse(cases, "FusedBatchNorm", normal(1, 1, 1, 3), *statistics(2), cause="the shape [3]")
    refuse(
        cases,
        "FusedBatchNormGrad",
        normal(1, 1, 1, 2),
        normal(2, 1, 1, 2),
        *normal(3, 2),
        cause="differ",
    )
    for is_scaled in (False, True):
        cases.add(
            "BatchNormWithGlobalNormalization",
            lambda s=is_scaled: in_old_graph(lambda: globally(s)),
        )

    for options in (
        {},
        {"depth_radius": 0, "beta": 1.0},
        {"depth_radius": 2, "bias": 2.0, "alpha": 0.01, "beta": 0.75},
        {"depth_radius": 50},
    ):
        cases.add(f"LRN {options}", lambda o=options: respond(normal(1, 2, 1, 19), **o))
    for fault in (np.nan, np.inf, 1e30):
        x = np.float32([1, 2, 1, 3, fault, 1, 2, 1, 1]).reshape(1, 1, 1, 9)
        cases.add(f"LRN of {fault}", lambda x=x: respond(x, depth_radius=1))
    cases.add("LRN, large", lambda: [*map(sample, respond(wave(2, 20, 20, 64), beta=0.75))])
    each(cases, ["LRN"], normal(1, 1, 2, 4, dtype=np.float16))
    each(cases, ["LRN"], normal(0, 1, 2, 4))
    refuse(cases, "LRN", normal(2, 2), cause="must have 4 axes")
    refuse(cases, "LRNGrad", *normal(2, 1, 1, 1, 2), normal(1, 1, 1, 3), cause="differ")

"""Pooling and its gradients."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked
from equivalent import add_equivalent, add_unsupported, channels_first

raw = tf.raw_ops
PAIRS = {"ksize": [1, 1, 2, 1], "strides": [1, 1, 2, 1], "padding": "VALID"}


def gradient_for(like: Any) -> np.ndarray:
    return normal(*like.shape, dtype=tf.as_dtype(like.dtype).as_numpy_dtype)


def largest(x: np.ndarray, names: str, **attrs: Any) -> list[tf.Tensor]:
    forward, *backward = (getattr(raw, name) for name in names.split())
    y = forward(input=x, **attrs)
    return [y] + [
        op(orig_input=x, orig_output=y, grad=gradient_for(like), **attrs)
        for op, like in zip(backward, (y, x), strict=False)
    ]


def mean(x: np.ndarray, **attrs: Any) -> list[tf.Tensor]:
    y = raw.AvgPool(value=x, **attrs) if len(x.shape) == 4 else raw.AvgPool3D(input=x, **attrs)
    backward = raw.AvgPoolGrad if len(x.shape) == 4 else raw.AvgPool3DGrad
    return [y, backward(orig_input_shape=x.shape, grad=y, **attrs)]


def with_places(x: np.ndarray, **attrs: Any) -> list[tf.Tensor]:
    y, places = raw.MaxPoolWithArgmax(input=x, **attrs)
    return [y, places, raw.MaxPoolGradWithArgmax(input=x, grad=y, argmax=places, **attrs)]


def of_images(x: np.ndarray, **attrs: Any) -> list[Any]:
    return [
        largest(x, "MaxPool MaxPoolGrad MaxPoolGradGrad", **attrs),
        largest(x, "MaxPoolV2 MaxPoolGradV2 MaxPoolGradGradV2", **attrs),
        mean(x, **attrs),
        with_places(x, **attrs),
    ]


def of_no_images(x: np.ndarray) -> list[Any]:
    return [largest(x, "MaxPool MaxPoolGrad", **PAIRS), mean(x, **PAIRS)]


def of_volumes(x: np.ndarray, **attrs: Any) -> list[Any]:
    return [largest(x, "MaxPool3D MaxPool3DGrad MaxPool3DGradGrad", **attrs), mean(x, **attrs)]


def in_many_parts() -> list[tf.Tensor]:
    x = tf.reshape(tf.tile(tf.round(normal(61)), [4 * 64 * 16]), [4, 61, 64, 16])
    attrs = {"ksize": [1, 3, 3, 1], "strides": [1] * 4, "padding": "SAME"}
    y = raw.MaxPool(input=x, **attrs)
    back = raw.MaxPoolGrad(orig_input=x, orig_output=y, grad=x, **attrs)
    return [tf.reduce_sum(result, [0, 2, 3]) for result in (y, back)]


with Cases(__file__) as cases:
    for padding in ("SAME", "VALID"):
        attrs = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": padding}
        cases.add(f"Images {padding}", lambda a=attrs: of_images(normal(2, 6, 4, 3), **a))
        cases.add(f"Ties {padding}", lambda a=attrs: of_images(normal(1, 5, 4, 9).round(), **a))
        attrs = {"ksize": [1, 2, 3, 2, 1], "strides": [1, 1, 2, 2, 1], "padding": padding}
        cases.add(f"Volumes {padding}", lambda a=attrs: of_volumes(normal(2, 3, 4, 3, 2), **a))
        cases.add(
            f"Ties in volumes {padding}",
            lambda a=attrs: of_volumes(normal(1, 3, 4, 3, 2).round(), **a),
        )
    odd = np.float32([np.nan, 1, 1, np.nan, -np.inf, -np.inf, np.inf, np.inf, np.nan, np.nan])
    cases.add("Images of NaN", lambda: of_images(odd.reshape(1, 1, -1, 1), **PAIRS))
    cases.add("No images", lambda: of_no_images(normal(0, 2, 2, 1)))
    cases.add("Many parts", in_many_parts)
    cases.add(
        "A window larger than the image",
        lambda: of_images(
            normal(1, 2, 3, 2), ksize=[1, 9, 1000, 1], strides=[1, 1, 4, 1], padding="SAME"
        ),
    )
    cases.add(
        "Indices through the batch",
        lambda: with_places(normal(3, 2, 4, 2), include_batch_in_index=True, **PAIRS),
    )
    cases.add(
        "MaxPool with explicit padding",
        lambda: largest(
            normal(1, 4, 4, 2),
            "MaxPool MaxPoolGrad",
            ksize=[1, 3, 3, 1],
            strides=[1, 2, 2, 1],
            padding="EXPLICIT",
            explicit_paddings=[0, 0, 2, 0, 1, 2, 0, 0],
        ),
    )
    for dtype in (np.float16, np.float64):
        x = spoiled(1, 2, 4, 2, dtype=dtype)
        cases.add(f"Images of {x.dtype}", lambda x=x: of_images(tf.constant(x), **PAIRS))
    for dtype in (np.int8, np.uint16, np.int64):
        cases.op("MaxPool", dtype.__name__, input=normal(1, 2, 4, 2, dtype=dtype), **PAIRS)
    cases.op(
        "MaxPool",
        "over channels",
        input=normal(2, 1, 2, 6),
        ksize=[1, 1, 1, 3],
        strides=[1, 1, 1, 3],
        padding="VALID",
    )
    x = normal(2, 3, 4, 2)
    add_equivalent(
        cases,
        "AvgPool with channels first",
        lambda: mean(
            channels_first(x),
            ksize=[1, 1, 1, 2],
            strides=[1, 1, 1, 2],
            padding="VALID",
            data_format="NCHW",
        ),
        lambda: [channels_first(result) for result in mean(x, **PAIRS)],
    )
    cases.add(
        "MaxPoolV2 with a stride of 0",
        lambda: raw.MaxPoolV2(input=x, **{**PAIRS, "strides": unchecked([1, 0, 1, 1])}),
        refusal="'strides' cannot have 0",
    )
    cases.add(
        "AvgPoolGrad of another gradient",
        lambda: raw.AvgPoolGrad(orig_input_shape=x.shape, grad=unchecked(x), **PAIRS),
        refusal="should be [2,3,2,2]",
    )
    add_unsupported(
        cases,
        "MaxPool of large integers",
        lambda: raw.MaxPool(input=np.full((1, 1, 2, 1), 2**53 + 1), **PAIRS),
        "2^53",
    )

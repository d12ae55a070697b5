"""Convolutions, their gradients, patches and grey-scale dilation."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked
from equivalent import add_equivalent, add_unsupported, channels_first

raw = tf.raw_ops
Shape = tuple[int, ...]
PLAIN = (raw.Conv2D, raw.Conv2DBackpropInput, raw.Conv2DBackpropFilter)
VOLUMES = (raw.Conv3D, raw.Conv3DBackpropInputV2, raw.Conv3DBackpropFilterV2)
DEPTHWISE = (
    raw.DepthwiseConv2dNative,
    raw.DepthwiseConv2dNativeBackpropInput,
    raw.DepthwiseConv2dNativeBackpropFilter,
)
SAME = {"strides": [1, 1, 1, 1], "padding": "SAME"}
ROUNDING = {"atol": 1e-5}


def all_three(ops: tuple, x: Any, w: Any, gradient: Callable | None = None, **attrs: Any) -> list:
    """The output and both gradients. The output is its own gradient, unless one is made."""
    y = ops[0](input=x, filter=w, **attrs)
    attrs["out_backprop"] = gradient(*y.shape) if gradient else y
    return [
        y,
        ops[1](input_sizes=list(x.shape), filter=w, **attrs),
        ops[2](input=x, filter_sizes=list(w.shape), **attrs),
    ]


def by_definition(x: np.ndarray, w: np.ndarray, rate: int, groups: int) -> list[tf.Tensor]:
    """The same three for SAME padding, from patches and automatic differentiation."""
    x, w = tf.constant(x), tf.constant(w)
    patches = tf.image.extract_patches(x, [1, *w.shape[:2], 1], [1] * 4, [1, rate, rate, 1], "SAME")
    patches = tf.reshape(patches, [*x.shape[:3], -1, groups, w.shape[2]])
    filters = tf.reshape(w, [patches.shape[3], w.shape[2], groups, -1])
    y = tf.reshape(tf.einsum("nyxtgi,tigo->nyxgo", patches, filters), [*x.shape[:3], -1])
    return [y, *tf.gradients(y, [x, w], y)]


def whole_numbers(*shape: int) -> tf.Tensor:
    """A large tensor from a small graph. Sums of its products are exact in any order."""
    count = np.prod(shape)
    values = tf.tile(tf.round(normal(61)), [count // 61 + 1])
    return tf.reshape(tf.slice(values, [0], [count]), shape)


def digest(tensor: tf.Tensor) -> tf.Tensor:
    """A few exact sums, to which every element adds."""
    flat = tf.cast(tf.reshape(tensor, [-1]), tf.float64)
    return tf.reduce_sum(tf.reshape(tf.pad(flat, [[0, -flat.shape[0] % 13]]), [-1, 13]), 0)


def add_small(name: str, ops: tuple, x: Shape, w: Shape, dtype: Any = "f4", **attrs: Any) -> None:
    cases.add(
        name,
        lambda: all_three(ops, normal(*x, dtype=dtype), normal(*w, dtype=dtype), **attrs),
        **(ROUNDING if dtype == "f4" else {}),
    )


def add_large(name: str, ops: tuple, x: Shape, w: Shape, stride: int = 1) -> None:
    def build() -> list[tf.Tensor]:
        attrs = {"strides": [1, *[stride] * (len(x) - 2), 1], "padding": "SAME"}
        results = all_three(ops, whole_numbers(*x), whole_numbers(*w), whole_numbers, **attrs)
        return [digest(result) for result in results]

    cases.add(name, build)


def add_refusal(refusal: str, x: Shape, w: Shape, padding: str = "SAME") -> None:
    attrs = {"input": normal(*x), "filter": normal(*w)}
    cases.add(
        f"Conv2D refuses '{refusal}'",
        lambda: raw.Conv2D(
            **{key: unchecked(value) for key, value in attrs.items()},
            strides=[1] * 4,
            padding=padding,
        ),
        refusal=refusal,
    )


def dilation(x: np.ndarray, w: np.ndarray, **attrs: Any) -> list[tf.Tensor]:
    y = raw.Dilation2D(input=x, filter=w, **attrs)
    attrs.update(input=x, filter=w, out_backprop=normal(*y.shape, dtype=x.dtype))
    return [y, raw.Dilation2DBackpropInput(**attrs), raw.Dilation2DBackpropFilter(**attrs)]


with Cases(__file__) as cases:
    pads = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 3, 0, 1, 2, 0, 0]}
    for padding in ({"padding": "SAME"}, {"padding": "VALID"}, pads):
        for stride in (1, 2):
            attrs = {"strides": [1, stride, stride, 1], **padding}
            about = f"{padding['padding']} by {stride}"
            add_small(f"Conv2D {about}", PLAIN, (2, 6, 5, 2), (3, 2, 2, 3), **attrs)
            add_small(f"Depthwise {about}", DEPTHWISE, (1, 4, 5, 3), (3, 2, 3, stride), **attrs)
    add_small(
        "Conv2D float64", PLAIN, (2, 4, 5, 2), (2, 3, 2, 3), "f8", strides=[1, 1, 3, 1], **pads
    )
    add_small("Depthwise float64", DEPTHWISE, (1, 3, 3, 2), (2, 2, 2, 2), "f8", **SAME)
    add_small("Depthwise in 3 copies", DEPTHWISE, (1, 2, 3, 2), (2, 2, 2, 3), **SAME)
    add_small("Conv2D pointwise", PLAIN, (2, 2, 3, 3), (1, 1, 3, 2), **SAME)
    add_small("Conv2D of no images", PLAIN, (0, 3, 3, 2), (2, 2, 2, 3), **SAME)
    for padding in ("SAME", "VALID"):
        attrs = {"strides": [1, 2, 1, 2, 1], "padding": padding}
        add_small(f"Conv3D {padding}", VOLUMES, (2, 4, 3, 4, 2), (3, 2, 2, 2, 2), **attrs)
    for dtype in (np.float16, tf.bfloat16.as_numpy_dtype, np.int32):
        x, w = (normal(*shape, dtype=np.int32) // 3 for shape in [(1, 3, 3, 2), (2, 2, 2, 2)])
        cases.op("Conv2D", dtype.__name__, input=x.astype(dtype), filter=w.astype(dtype), **SAME)
    cases.op("Conv2D", "wraps", input=[[[[1 << 30]]]], filter=[[[[3, 5]]]], **SAME)
    cases.op(
        "Conv2DBackpropInput",
        "of a height and width",
        input_sizes=[3, 2],
        filter=normal(2, 2, 3, 1),
        out_backprop=normal(2, 3, 2, 1),
        **SAME,
    )

    for name, ops in (("Conv2D", PLAIN), ("Depthwise", DEPTHWISE)):
        x, w = spoiled(1, 6, 6, 2), normal(2, 3, 2, 2)
        cases.add(f"{name} of NaN", lambda o=ops, x=x, w=w: all_three(o, x, w, spoiled, **SAME))
    x, w = normal(1, 4, 4, 2), spoiled(3, 3, 2, 3)
    cases.add("Conv2D by NaN", lambda: all_three(PLAIN, x, w, normal, **SAME), **ROUNDING)
    cases.op("DepthwiseConv2dNative", "by NaN", input=x, filter=w, **SAME)

    add_large("Conv2D of few channels", PLAIN, (3, 23, 31, 17), (3, 3, 17, 19))
    add_large("Conv2D of many channels", PLAIN, (5, 13, 11, 70), (3, 3, 70, 130))
    add_large("Conv2D of long rows", PLAIN, (1, 2, 1500, 20), (1, 7, 20, 16))
    add_large("Conv2D of a wide window", PLAIN, (2, 61, 50, 3), (7, 7, 3, 32), 2)
    add_large("Conv2D of many points", PLAIN, (2, 30, 30, 70), (1, 1, 70, 40))
    add_large("Conv3D of many points", VOLUMES, (2, 5, 20, 17, 6), (3, 3, 3, 6, 16))
    add_large("Depthwise of many channels", DEPTHWISE, (3, 30, 31, 107), (3, 3, 107, 1))
    add_large("Depthwise of many channels by 2", DEPTHWISE, (3, 30, 31, 43), (5, 5, 43, 1), 2)

    for rate, groups, dtype in ((2, 1, "f4"), (2, 1, "f8"), (1, 2, "f4"), (2, 4, "f4")):
        x, w = normal(1, 4, 5, 4, dtype=dtype), normal(2, 3, 4 // groups, 4, dtype=dtype)
        add_equivalent(
            cases,
            f"Conv2D dilated by {rate} in {groups} groups",
            lambda x=x, w=w, r=rate: all_three(PLAIN, x, w, dilations=[1, r, r, 1], **SAME),
            lambda x=x, w=w, r=rate, g=groups: by_definition(x, w, r, g),
            **ROUNDING,
        )
    x, w = normal(2, 3, 4, 2), normal(2, 2, 2, 3)
    add_equivalent(
        cases,
        "Conv2D with channels first",
        lambda: all_three(
            PLAIN, channels_first(x), w, strides=[1, 1, 1, 2], padding="SAME", data_format="NCHW"
        ),
        lambda: [
            channels_first(result) if i < 2 else result
            for i, result in enumerate(all_three(PLAIN, x, w, strides=[1, 1, 2, 1], padding="SAME"))
        ],
        **ROUNDING,
    )
    g = normal(2, 3, 4, 3)
    add_equivalent(
        cases,
        "Conv2DBackpropInputV2 and Conv2DBackpropFilterV2",
        lambda: [
            op(input=x, filter=w, out_backprop=g, **SAME)
            for op in (raw.Conv2DBackpropInputV2, raw.Conv2DBackpropFilterV2)
        ],
        lambda: all_three(PLAIN, x, w, lambda *_: g, **SAME)[1:],
        **ROUNDING,
    )
    cases.op("Conv", input=normal(2, 2, 3, 3, 2), filter=w, batch_dims=2, **SAME)
    cases.op(
        "Conv",
        "of volumes",
        input=normal(1, 3, 3, 3, 2),
        filter=normal(2, 2, 2, 2, 1),
        strides=[1] * 5,
        padding="VALID",
    )

    add_refusal("the filter is for 2", (1, 3, 3, 3), (1, 1, 2, 2))
    add_refusal("among 2 groups", (1, 3, 3, 4), (1, 1, 2, 3))
    add_refusal("must have 4 axes", (3, 3, 1), (1, 1, 1, 1))
    add_refusal("does not fit", (1, 2, 2, 1), (5, 1, 1, 1), "VALID")
    cases.add(
        "Conv2DBackpropInput of another gradient",
        lambda: raw.Conv2DBackpropInput(
            input_sizes=[2, 3, 5, 2], filter=w, out_backprop=unchecked(g), **SAME
        ),
        refusal="should be [2,3,5,3]",
    )

    for padding, dtype in (("SAME", np.float32), ("VALID", np.int16)):
        window = {"strides": [1, 2, 1, 1], "rates": [1, 1, 2, 1], "padding": padding}
        x, w = normal(2, 4, 5, 2, dtype=dtype), normal(3, 2, 2, dtype=dtype)
        cases.op("ExtractImagePatches", padding, images=x, ksizes=[1, 3, 2, 1], **window)
        cases.add(f"Dilation2D {padding}", lambda x=x, w=w, a=window: dilation(x, w, **a))
        cases.op(
            "ExtractVolumePatches",
            padding,
            input=normal(1, 3, 3, 3, 2, dtype=dtype),
            ksizes=[1, 2, 2, 1, 1],
            strides=[1, 1, 2, 2, 1],
            padding=padding,
        )
    cases.add(
        "Dilation2D of NaN",
        lambda: dilation(spoiled(1, 2, 3, 1), normal(1, 2, 1), rates=[1] * 4, **SAME),
    )
    add_unsupported(
        cases,
        "Conv2D of large integers",
        lambda: raw.Conv2D(input=[[[[2**30 + 1]]]], filter=[[[[2**30 + 1]]]], **SAME),
        "2^53",
    )

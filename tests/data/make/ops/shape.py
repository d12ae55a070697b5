"""Ops that tell a shape, change one, or compute on shapes."""

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked

raw = tf.raw_ops
SAMPLES = [normal(), normal(2, 0, 3), [["a"], ["b"]]]

with Cases(__file__) as cases:
    for op in ("Shape", "Size"):
        cases.add(
            op,
            lambda op=op: [
                getattr(raw, op)(input=x, out_type=t) for x in SAMPLES for t in (tf.int32, tf.int64)
            ],
        )
    cases.add(
        "Shape beyond int32",
        lambda: raw.Shape(input=raw.Reshape(tensor=normal(0), shape=np.int64([0, 1 << 40]))),
        refusal="too large for int32",
    )
    cases.op("ShapeN", input=[normal(2, 3), normal(), normal(0)])
    cases.add("Rank", lambda: [raw.Rank(input=x) for x in SAMPLES])

    cases.add(
        "Reshape",
        lambda: [raw.Reshape(tensor=spoiled(2, 3), shape=s) for s in ([-1], [3, -1, 1], [1, 6])],
    )
    cases.op("Reshape", "to a scalar", tensor=["a"], shape=np.int64([]))
    for shape in ([-1, 5], [0, -1], [2, -1, 0]):
        cases.add(
            f"Reshape of nothing to {shape}",
            lambda s=shape: raw.Reshape(tensor=unchecked(normal(4, 0, 3)), shape=unchecked(s)),
        )
    for shape, refusal in (([4, -1], "cannot take"), ([-1, -1], "only one"), ([5], "too many")):
        cases.add(
            f"Reshape to {shape}",
            lambda s=shape: raw.Reshape(tensor=normal(2, 3), shape=unchecked(s)),
            refusal=refusal,
        )
    cases.add(
        "ExpandDims",
        lambda: [raw.ExpandDims(input=normal(2, 3), axis=axis) for axis in (0, 1, 2, -1, -3, [1])],
    )
    cases.add(
        "Squeeze",
        lambda: [raw.Squeeze(input=normal(1, 2, 1, 0), axis=axes) for axes in ([], [0], [-2, 0])],
    )
    cases.add(
        "Squeeze of a longer axis",
        lambda: raw.Squeeze(input=unchecked(normal(2)), axis=[0]),
        refusal="is not 1",
    )

    for first, second in (([2, 1, 3], [4, 1]), ([1, 2], [1, 2]), ([1, 2], [2]), ([], [1, 0])):
        for op in ("BroadcastArgs", "BroadcastGradientArgs"):
            cases.op(op, f"{first} {second}", s0=np.int32(first), s1=np.int32(second))
    cases.op("BroadcastGradientArgs", "int64", s0=np.int64([5, 1]), s1=np.int64([1, 1]))
    cases.add(
        "BroadcastGradientArgs that clash",
        lambda: raw.BroadcastGradientArgs(s0=[2], s1=unchecked([3])),
        refusal="cannot be broadcast",
    )
    for dtype in (np.int8, np.float16, np.float32, np.float64, np.complex128):
        cases.op("BroadcastTo", dtype.__name__, input=normal(3, 1, dtype=dtype), shape=[2, 3, 9])
    cases.op("BroadcastTo", "strings", input=["a", "b"], shape=[2, 2])
    cases.op("BroadcastTo", "nothing", input=normal(1, 2), shape=[0, 2])

    cases.op("ConcatOffset", concat_dim=-2, shape=[[2, 3, 4], [2, 0, 4], [2, 5, 4], [2, 1, 4]])
    cases.op("InvertPermutation", x=[3, 4, 0, 2, 1])
    cases.op("InvertPermutation", "of a repeat", x=np.int64([1, 1]), refusal="repeated")
    cases.op("UnravelIndex", indices=[0, 7, 23], dims=[2, 3, 4])
    cases.op("UnravelIndex", "a scalar", indices=np.int64(5), dims=np.int64([2, 3]))
    cases.op("UnravelIndex", "too large", indices=[6], dims=[2, 3], refusal="outside [2,3]")
    cases.op("DataFormatDimMap", x=[[-4, -1, 0], [1, 2, 3]])
    cases.op("DataFormatDimMap", "3D", x=[1, 4], src_format="NCDHW", dst_format="NDHWC")
    cases.op("DataFormatVecPermute", x=[1, 2, 3, 4])
    cases.op("DataFormatVecPermute", "pairs", x=normal(4, 2, dtype=np.int64), dst_format="HWNC")
    cases.op("DataFormatVecPermute", "space", x=[1, 2, 3], src_format="NDHWC", dst_format="WNCDH")

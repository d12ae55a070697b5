"""Dequantize, and the ops that round to a grid of integers and back."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked

raw = tf.raw_ops
WHOLE = {"input_min": -0.7, "input_max": 1.3}
SLICED = {"input_min": [-0.7, -2.0, 0.0], "input_max": [1.3, 0.4, 1.0], "axis": 1}


def dequantized(dtype: tf.DType, low: Any, high: Any, **attributes: Any) -> tf.Tensor:
    limits = np.iinfo(dtype.name[1:])
    levels = np.linspace(limits.min, limits.max, 12).astype(int).reshape(2, 3, 2)
    stored = tf.bitcast(levels.astype(limits.dtype), dtype)
    return raw.Dequantize(input=stored, min_range=unchecked(low), max_range=high, **attributes)


with Cases(__file__) as cases:
    for mode in "MIN_COMBINED", "MIN_FIRST", "SCALED":
        for dtype in tf.quint8, tf.qint8, tf.qint16:
            cases.add(f"{mode} {dtype.name}", partial(dequantized, dtype, -0.7, 1.3, mode=mode))
    for mode in "MIN_COMBINED", "SCALED":
        bounds = SLICED["input_min"], SLICED["input_max"]
        build = partial(dequantized, tf.qint8, *bounds, mode=mode, axis=1, narrow_range=True)
        cases.add(f"{mode} by slice", build)
    cases.add("no range", partial(dequantized, tf.quint8, 2.0, 2.0, mode="MIN_FIRST"))
    few = partial(dequantized, tf.qint8, [0.0], [1.0] * 3, axis=1)
    cases.add("too few bounds", few, refusal="1 bounds for 3 slices")

    for about, given in ("whole", WHOLE), ("by slice", SLICED):
        x = normal(2, 3, 4)
        cases.op("QuantizeAndDequantizeV2", about, input=x, **given)
        cases.op("QuantizeAndDequantizeV3", about, input=x, num_bits=3, narrow_range=True, **given)
        cases.op("QuantizeAndDequantizeV4Grad", about, gradients=spoiled(2, 3, 4), input=x, **given)
    unsigned = {"signed_input": False, "round_mode": "HALF_UP", "range_given": True}
    cases.op("QuantizeAndDequantizeV4", "unsigned", input=normal(9), **unsigned, **WHOLE)
    cases.op("QuantizeAndDequantizeV4", "of zeros", input=[0.0, 0.0], **WHOLE)
    cases.op("QuantizeAndDequantizeV4", "spoiled", input=spoiled(5), range_given=True, **WHOLE)
    cases.op("QuantizeAndDequantizeV4", "empty", input=normal(0, 2), range_given=True, **WHOLE)

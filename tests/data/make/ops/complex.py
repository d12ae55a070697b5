"""Casts, and the parts of complex numbers."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, unchecked
from elementwise import BFLOAT16, digest, floats, integers, ramp, raw
from tensorflow.python.framework import dtypes

WHOLE = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
FLOATS = [np.float16, BFLOAT16, np.float32, np.float64]
ALL = [np.bool_, *WHOLE, *FLOATS, np.complex64, np.complex128]


def casts(cases: Cases, x: np.ndarray, targets: list[Any], **attributes: Any) -> None:
    def build() -> list[tf.Tensor]:
        source = tf.constant(x)
        return [raw("Cast", source, tf.as_dtype(to), **attributes) for to in targets]

    cases.add(f"Cast of {x.dtype} {x.shape}", build, rtol=0, atol=0)


def through(x: np.ndarray, dtype: tf.DType) -> tf.Tensor:
    return raw("Cast", raw("Cast", x, dtype), x.dtype)


with Cases(__file__) as cases:
    for dtype in WHOLE:
        casts(cases, integers(dtype), ALL)
    for dtype in FLOATS:
        casts(cases, np.array([0, 0.9, 2.5, 127.5], dtype), ALL)
        casts(cases, floats(dtype, 1e-7, 3e-5, 65519), [np.bool_, *FLOATS, np.complex64])
    beyond = np.float32([np.nan, np.inf, -np.inf, -1.5, 300, -300, 7e4, 3e9, -3e9, 1e19])
    casts(cases, beyond, [dtype for dtype in WHOLE if dtype != np.uint32])
    casts(cases, np.array([65520, 1e39, 1e-40, 1 + 2**-11, 1 + 3 * 2**-11]), FLOATS)
    casts(cases, np.array([True, False]), ALL)
    casts(cases, np.complex64([0, 2.5, 3 + 1j]), ALL)
    casts(cases, normal(2, 0), [np.int32])
    casts(cases, floats(np.float32, 1.9999, 1023), [np.float16, BFLOAT16], Truncate=True)
    casts(cases, np.complex128([2 - 1e-9 + 0.1j]), [np.complex64], Truncate=True)
    cases.add("Cast of many", lambda: digest(tf.cast(ramp(1500, dtype=np.int8), tf.complex64)))
    for dtype in (dtypes.float8_e4m3fn, dtypes.float8_e5m2):
        x = floats(np.float32, 1e-5, 1e-3, 1.0625, 464, 465, 6e4, 61440)
        cases.add(f"Cast to {dtype.name}", lambda x=x, d=dtype: through(x, d), rtol=0, atol=0)
    for dtype in (dtypes.int4, dtypes.uint4):
        cases.add(f"Cast to {dtype.name}", lambda d=dtype: through(np.int32([-9, -1, 7, 8]), d))
    cases.op("Cast", "of strings", x=["1"], DstT=tf.float32, refusal="cannot be converted")

    cases.add("Bitcast", lambda: [raw("Bitcast", normal(3, 2), to) for to in WHOLE[::2]])
    cases.add(
        "Bitcast of too few",
        lambda: raw("Bitcast", unchecked(normal(3)), tf.int64),
        refusal="must be 2",
    )

    for part, whole in ((np.float32, tf.complex64), (np.float64, tf.complex128)):
        cases.op("Complex", real=floats(part)[:5, None], imag=floats(part)[:4], Tout=whole)
        z = np.array([0, -1, 3 - 4j, -1e30 + 1e30j, complex(np.inf, 1)], whole.as_numpy_dtype)
        cases.op("Conj", input=z)
        for op in ("Angle", "ComplexAbs", "Imag", "Real"):
            cases.add(op, lambda op=op, z=z, part=part: raw(op, z, part))

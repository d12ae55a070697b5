"""Assertions and printing. What is printed is tested through StringFormat, and in run.bats."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, unchecked
from elementwise import BFLOAT16, floats, integers, raw
from refusals import refuse
from sequence import in_order

CUBE = np.arange(60).reshape(3, 4, 5)
VALUES = [floats(dtype, 1e-7, 0.1, 6e4) for dtype in (np.float16, BFLOAT16, np.float32, np.float64)]
VALUES += [normal(3), normal(3, dtype=np.float64), integers(np.int8), integers(np.uint64)]
VALUES += [[True, False], [b'a"\n\xc3\xa5\x1b\\', b""], "a'b", 2.5, normal(2, 0), normal(0), CUBE]


def formatted(values: list[Any], limit: int) -> list[tf.Tensor]:
    return [raw("StringFormat", [tf.constant(x)], "<{}>", "{}", limit) for x in values]


def asserted(condition: Any, *data: Any, **attributes: Any) -> list[tf.Tensor]:
    return in_order(
        lambda: raw("Assert", unchecked(condition), list(map(tf.constant, data)), **attributes),
        lambda: tf.constant(1),
    )


def printed() -> list[tf.Tensor]:
    return in_order(
        lambda: raw("PrintV2", "", end=""),
        lambda: raw("Print", normal(2), [tf.constant(CUBE)], first_n=1),
        lambda: raw("Timestamp") > 1e9,
    )


with Cases(__file__) as cases:
    for limit in (-1, 1, 2):
        cases.add(f"StringFormat {limit}", partial(formatted, VALUES, limit))
    cases.op("StringFormat", "of two", inputs=[np.int32(1), "a"], template="%s%%s!")
    cases.add("printing", printed, steps=2)
    cases.add("Assert", lambda: asserted(True, "unseen"))
    for cause, data, limit in [
        ("assertion failed: [x is] [1.5 nan -inf...]", ["x is", [1.5, np.nan, -np.inf, 0]], 3),
        ("assertion failed: [[[0 1 2 3 4][5 6...]]...]", [CUBE], 7),
    ]:
        cases.add(cause, partial(asserted, False, *data, summarize=limit), refusal=cause)
    cases.add("Assert of a vector", lambda: asserted([True, True], "x"), refusal="one value")
    for op in ("CheckNumerics", "CheckNumericsV2"):
        for dtype in (np.float16, BFLOAT16, np.float32, np.float64):
            cases.op(op, np.dtype(dtype).name, tensor=normal(19, dtype=dtype), message="")
        cases.op(op, "of nothing", tensor=normal(0), message="")
    for op, values, found in [
        ("CheckNumerics", np.float32([0] * 18 + [np.nan]), "NaN"),
        ("CheckNumerics", np.float64([-np.inf]), "Inf"),
        ("CheckNumerics", floats(np.float16), "Inf and NaN"),
        ("CheckNumericsV2", np.float32([np.inf, 1]), "+Inf"),
        ("CheckNumericsV2", floats(), "-Inf, +Inf, and NaN"),
    ]:
        refuse(cases, f"loss : Tensor had {found} values", op, values, message="loss")

"""Comparisons, logic and selection."""

import numpy as np
from cases import SPECIALS, Cases, normal, spoiled, unchecked
from elementwise import digest, integers, ramp, raw

EQUALITIES = ["Equal", "NotEqual"]
ORDERS = [*EQUALITIES, "Greater", "GreaterEqual", "Less", "LessEqual"]


def each(cases: Cases, ops: list[str], x: np.ndarray) -> None:
    cases.add(f"{ops[-1]} of {x.dtype}", lambda: [raw(op, x[:, None], x) for op in ops])


with Cases(__file__) as cases:
    for dtype in (np.float16, np.float32, np.float64):
        each(cases, ORDERS, np.array(SPECIALS, dtype))
    for dtype in (np.int8, np.int32, np.int64, np.uint64):
        each(cases, ORDERS, integers(dtype))
    each(cases, ORDERS, normal(0))
    each(cases, EQUALITIES, np.complex64([1, 1j, 1 + 1j, np.nan]))
    each(cases, EQUALITIES, np.array([b"", b"a", b"a\0b", b"a\0c"], object))
    each(cases, [*EQUALITIES, "LogicalAnd", "LogicalOr"], np.array([True, False]))
    cases.op("LogicalNot", x=normal(40) > 0)
    for op in EQUALITIES:
        cases.add(
            f"{op} of shapes that may differ",
            lambda op=op: raw(op, unchecked([1, 2]), [1, 2, 3], incompatible_shape_error=False),
        )
    cases.add(
        "Equal of shapes that differ",
        lambda: raw("Equal", unchecked([1, 2]), [1, 2, 3]),
        refusal="cannot be broadcast",
    )
    cases.op("ApproximateEqual", x=[1, 1, np.inf, np.nan], y=[1.000001, 1.1, np.inf, np.nan])
    cases.op("ApproximateEqual", "wide", x=np.zeros(3), y=np.r_[0.4, 0.5, 0.6], tolerance=0.5)

    for dtype in (np.int8, np.float16, np.float32, np.int64, np.complex128):
        yes, no = normal(2, 3, 3, dtype=dtype)
        cases.add(
            f"Select of {dtype.__name__}",
            lambda yes=yes, no=no: [
                raw("Select", condition, yes, no)
                for condition in (True, False, [True, False, True], normal(3, 3) > 0)
            ],
        )
    cases.op("Select", "of no rows", condition=normal(0) > 0, x=normal(0, 2), y=normal(0, 2))
    cases.add(
        "Select does not broadcast",
        lambda: raw("Select", unchecked([True, False, True]), normal(2, 3), normal(2, 3)),
        refusal="differ",
    )
    cases.op("SelectV2", condition=[True, False, True], t=spoiled(2, 3), e=normal(2, 1, 1))
    cases.op("SelectV2", "of strings", condition=[[True], [False]], t=["a", "bc"], e="d")
    cases.add(
        "SelectV2 of many",
        lambda: digest(raw("SelectV2", ramp(90, 1) > 0, ramp(90, 37), ramp(37))),
    )

"""Cumulative ops."""

import numpy as np
from cases import Cases, normal, spoiled
from elementwise import BFLOAT16
from folding import each, refuse

PLAIN = ["Cumsum", "Cumprod"]
ALL = [*PLAIN, "CumulativeLogsumexp"]

with Cases(__file__) as cases:
    for exclusive in (False, True):
        for reverse in (False, True):
            options = {"exclusive": exclusive, "reverse": reverse}
            for axis in (0, 1, -1):
                each(cases, ALL, normal(2, 4, 3), axis, **options)
            each(cases, ALL, spoiled(4, 5), 1, **options)
            each(cases, ALL, normal(1, 2), 0, **options)
            each(cases, PLAIN, normal(3, 2, dtype=np.complex64), 0, **options)
    for dtype in (np.int8, np.uint16, np.int32, np.int64, np.complex128):
        each(cases, PLAIN, normal(2, 9, dtype=dtype), np.int64(1))
    each(cases, ALL, spoiled(3, 4, dtype=np.float64), 0)
    each(cases, ALL, np.float32([[-np.inf, -np.inf, np.inf, np.inf], [np.nan, 900, 900, 1]]), 1)
    each(cases, ALL, np.float16([1, 2, 0.5]), 0)
    for dtype in (np.float16, BFLOAT16):
        each(cases, PLAIN, np.array([2048, 1, 1, 1, 300, 0.001], dtype), 0, rtol=0, atol=0)
    for shape in ((0, 3), (3, 0)):
        each(cases, ALL, normal(*shape), 1, exclusive=True)
    refuse(cases, "Cumsum", normal(2), 1, cause="no axis 1")
    refuse(cases, "Cumsum", normal(), 0, cause="no axis 0")
    refuse(cases, "Cumprod", normal(2, 2), [0, 1], cause="must be one value")

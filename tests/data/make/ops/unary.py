"""Elementwise functions of one input."""

import numpy as np
from cases import Cases, normal
from elementwise import BFLOAT16, floats, integers, raw

ANALYTIC = """Acos Acosh Asin Asinh Atan Atanh Cos Cosh Exp Expm1 Inv Log Log1p Neg Reciprocal Rsqrt
    Sigmoid Sign Sin Sinh Sqrt Square Tan Tanh""".split()
REAL = """Abs Ceil Elu Erf Erfc Floor IsFinite IsInf IsNan LeakyRelu Relu Relu6 Rint Round Selu
    Softplus Softsign""".split()
SPECIAL = "BesselI0 BesselI0e BesselI1 BesselI1e Digamma Erfinv Lgamma Ndtri".split()
OSCILLATING = "BesselJ0 BesselJ1 BesselY0 BesselY1".split()


def each(cases: Cases, ops: list[str], about: str, x: np.ndarray, **options: float) -> None:
    name = f"{ops[0]} to {ops[-1]}, {about}"
    cases.add(name, lambda: [raw(op, x) for op in ops], **options)


with Cases(__file__) as cases:
    for op in ANALYTIC + REAL + SPECIAL:
        cases.add(op, lambda op=op: raw(op, floats()))
    each(cases, ANALYTIC + REAL + SPECIAL, "float64", floats(np.float64, 0.999, 33))
    each(cases, ANALYTIC, "complex64", normal(3, dtype=np.complex64))
    each(cases, ANALYTIC, "complex128", normal(3, dtype=np.complex128))
    for dtype in (np.float16, BFLOAT16):
        ops = "Abs Exp IsInf Log Relu Rsqrt Sigmoid Square Tanh".split()
        each(cases, ops, dtype.__name__, floats(dtype, 12, 300))
    for dtype in (np.int8, np.int32, np.int64):
        ops = "Abs Invert Neg PopulationCount Relu Relu6 Sign Square".split()
        each(cases, ops, dtype.__name__, integers(dtype))
    each(cases, "Invert PopulationCount Relu Relu6 Square".split(), "uint64", integers(np.uint64))
    each(cases, OSCILLATING, "float64", np.array([0.1, 2, 30, np.nan]))
    each(cases, ["IsNan", "Tanh"], "empty", normal(2, 0))
    each(cases, ["Log", "Reciprocal", "Rsqrt"], "subnormal", np.float32([1e-40, -1e-40] * 9))
    cases.op("Ndtri", "in the tails", x=np.array([1e-300, 1e-20, 0.12, 0.13, 0.5, 1 - 1e-9]))
    cases.op("LeakyRelu", "steep", features=floats(), alpha=3.0)

    for op, limit, before, at in [
        ("Tanh", 1, 7.9988, 7.9989),
        ("Tanh", -1, -7.9988, -7.9989),
        ("Erf", 1, 3.6, 3.84),
        ("Sigmoid", 1, 16.635, 16.636),
        ("Sigmoid", 0, -87.336, -87.337),
        ("Exp", 0, -87.336, -87.337),
        ("Exp", np.inf, 88.722, 88.723),
        ("Softplus", 0, -87.336, -87.337),
    ]:
        x, y = np.float32([before, at] * 9), np.float32(limit)
        cases.add(f"{op} reaches {limit}", lambda op=op, x=x, y=y: raw("Equal", raw(op, x), y))

    cases.op("Expm1", "far to the left", x=np.array([-2000 + 1j, -np.inf, -1.5 - 2j]))
    small = np.array([1e-20 + 1e-20j, -3e-12 + 1e-13j, 0.3 - 0.3j])
    cases.add("Log1p near 0", lambda: [raw("Log1p", small), raw("Xlog1py", small, small)], atol=0)
    each(cases, ["BesselY0", "BesselY1"], "not positive", np.array([-np.inf, -2, 0]))

"""Elementwise arithmetic, sums and gradients."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import SPECIALS, Cases, normal, spoiled, unchecked, v1
from elementwise import BFLOAT16, digest, floats, integers, pairs, ramp, raw

FIELD = "Add AddV2 Div DivNoNan Mul MulNoNan Pow RealDiv SquaredDifference Sub".split()
FIELD += "Xdivy Xlog1py Xlogy".split()
REAL = "Atan2 FloorDiv FloorMod Maximum Minimum Mod NextAfter TruncateDiv TruncateMod".split()
WHOLE = "AddV2 BitwiseAnd BitwiseOr BitwiseXor LeftShift Maximum Minimum Mul RightShift Sub".split()
GRADIENTS = "InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad".split()
GATES = "EluGrad LeakyReluGrad Relu6Grad ReluGrad SeluGrad SoftplusGrad SoftsignGrad".split()
VALUES = np.array([*SPECIALS, 3, -2.5, 6.5])


def each(cases: Cases, ops: list[str], x: np.ndarray, y: np.ndarray, **options: Any) -> None:
    def build() -> list[tf.Tensor]:
        operands = tf.constant(x), tf.constant(y)
        return [raw(op, *operands) for op in ops]

    cases.add(f"{' '.join(ops[:2])} of {x.dtype} {x.shape} {y.shape}", build, **options)


def refuse(cases: Cases, op: str, *inputs: Any, cause: str) -> None:
    cases.add(f"{op}: {cause}", lambda: raw(op, *map(unchecked, inputs)), refusal=cause)


def updates(is_resource: bool, change: np.ndarray) -> tf.Tensor:
    variable = v1.Variable(normal(3, dtype=change.dtype), use_resource=is_resource)
    with tf.control_dependencies([variable.assign_add(unchecked(change))]):
        return variable.assign_sub(change * 3)


def kept_operand() -> list[tf.Tensor]:
    shared = tf.negative(normal(4))
    return [shared * shared, shared + 1, raw("AddN", [shared, shared, shared]), shared]


def summed_lists() -> tf.Tensor:
    lists = [raw("TensorListFromTensor", normal(2, 2), [2]) for _ in range(3)]
    return raw("TensorListStack", raw("AddN", lists), [2], tf.float32)


def quantized(kind: str, *bounds: Any, **attributes: Any) -> list[tf.Tensor]:
    op, x = f"FakeQuantWithMinMax{kind}", floats(np.float32, 0.11, -0.4).reshape(-1, 3)
    gradients = raw(f"{op}Gradient", normal(*x.shape), x, *bounds, **attributes)
    return [raw(op, x, *bounds, **attributes), gradients]


with Cases(__file__) as cases:
    for op in FIELD + REAL + GRADIENTS + GATES:
        values = VALUES[VALUES != 0] if op == "NextAfter" else VALUES
        each(cases, [op], *pairs(np.float32(values), np.float32(values)))
    each(cases, FIELD + REAL + GRADIENTS + GATES, *spoiled(2, 6, dtype=np.float64))
    each(cases, FIELD + GRADIENTS, *normal(2, 3, dtype=np.complex64))
    for dtype in (np.float16, BFLOAT16):
        ops = "FloorDiv AddV2 Maximum Mul RealDiv TruncateDiv".split()
        each(cases, ops, np.array([[1], [300], [np.nan]], dtype), np.array([0.1, -300, 0], dtype))
    for dtype in (np.int8, np.uint16, np.int32, np.int64, np.uint64):
        x = integers(dtype)
        each(cases, WHOLE, x[:, None], x[::2])
        each(cases, "Div FloorDiv FloorMod TruncateDiv".split(), x[:, None], x[x != 0][1:])
        each(cases, ["ReluGrad", "Relu6Grad"], x, x[::-1])
    ops = "Pow Mod SquaredDifference TruncateMod".split()
    each(cases, ops, integers(np.int32)[:, None], np.int32([1, 2, 33]))
    cases.add("Pow by a scalar", lambda: [raw("Pow", floats(), y) for y in (0.0, 1.0, 2.0, 3.0)])
    cases.op("LeakyReluGrad", "steep", gradients=normal(19), features=floats(), alpha=3.0)
    cases.op("Add", "of strings", x=[["a"], [""]], y=["", "b\0c"])
    cases.add("Mul leaves a shared operand alone", kept_operand)
    refuse(cases, "FloorMod", [1, 2], [1, 0], cause="division by zero")
    refuse(cases, "Pow", [1, 2], -1, cause="negative exponent")
    refuse(cases, "Sub", normal(2, 3), normal(2), cause="cannot be broadcast")
    refuse(cases, "ReluGrad", normal(2), normal(3), cause="differ")

    for a, b in [((), ()), ((1, 1), (3,)), ((2, 1, 3), (2, 1)), ((0, 1), (3,)), ((), (2, 0))]:
        each(cases, ["Sub"], normal(*a), normal(*b))
    each(cases, ["Div"], normal(0, dtype=np.int32), np.int32([0]))
    for dtype, a, b in [
        (np.float32, (300, 500), (500,)),
        (np.float32, (), (3000,)),
        (np.float32, (3, 1500), (1500,)),
        (np.float16, (7, 40, 17), (7, 1, 17)),
        (np.int32, (300, 1), (11,)),
        (np.float64, (3, 1, 5, 1, 7), (4, 1, 6, 1)),
    ]:
        cases.add(
            f"Sub of {a} and {b}",
            lambda a=a, b=b, d=dtype: digest(ramp(*a, dtype=d) - ramp(*b, dtype=d)),
        )

    positive = np.array([0.01, 0.5, 1, 4, 90])
    each(cases, ["Igamma", "Igammac"], *pairs(np.r_[positive, -1], np.r_[positive, 0, np.inf]))
    each(cases, ["Igamma", "Igammac"], np.array([6e4]), np.array([60200.0]), rtol=1e-6)
    each(cases, ["Zeta", "Polygamma"], *pairs(np.r_[0, 1, 2, 3, 2.5], np.r_[positive, -2, -1.25]))
    a, b = np.repeat(pairs(np.r_[positive, 0], positive), 2, 1)
    cases.op("Betainc", a=a, b=b, x=np.resize([0.2, 0.9, 0, 0.5, 1, 0.6, 2], a.shape), rtol=1e-10)

    cases.op("BiasAdd", value=spoiled(2, 2, 3), bias=normal(3))
    cases.op("BiasAdd", "NCHW", value=normal(2, 3, 2, 2), bias=normal(3), data_format="NCHW")
    cases.op("BiasAddV1", value=normal(2, 3, dtype=np.int64), bias=normal(3, dtype=np.int64))
    refuse(cases, "BiasAdd", normal(2, 3), normal(1), cause="1 biases for 3 channels")
    cases.add("ClipByValue", lambda: raw("ClipByValue", floats(), -1.0, floats()[::-1]))
    cases.add("ClipByValue of uint8", lambda: raw("ClipByValue", *normal(3, 6, dtype=np.uint8)))
    cases.add("AddN", lambda: [raw("AddN", list(spoiled(count, 4))) for count in (1, 2, 5)])
    cases.add("AddN of lists", summed_lists)
    cases.add(
        "AddN of two shapes",
        lambda: raw("AddN", [unchecked(normal(2)), normal(1)]),
        refusal="differ",
    )
    cases.op("AccumulateNV2", inputs=list(normal(3, 2, dtype=np.int32)), shape=[2])
    for is_resource in (False, True):
        for change in (spoiled(4)[:3], normal(3, dtype=np.int32)):
            cases.add("AssignAdd", lambda r=is_resource, c=change: updates(r, c), steps=2)
    cases.add(
        "AssignAdd of another shape",
        lambda: v1.Variable(normal(3)).assign_add(unchecked(normal(1))),
        refusal="differ",
    )

    cases.add("FakeQuantWithMinMaxArgs", lambda: quantized("Args"))
    cases.add("FakeQuantWithMinMaxArgs, off zero", lambda: quantized("Args", min=0.5, max=3))
    cases.add("FakeQuantWithMinMaxVars", lambda: quantized("Vars", -1.3, 2.0, num_bits=3))
    cases.add("FakeQuantWithMinMaxVars, unset", lambda: quantized("Vars", 0.0, 0.0))
    cases.add(
        "FakeQuantWithMinMaxVarsPerChannel",
        lambda: quantized("VarsPerChannel", [-1.0, 0, -4], [1.0, 0, -1], narrow_range=True),
    )

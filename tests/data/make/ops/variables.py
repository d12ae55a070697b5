"""Constants, identities and variables."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked, v1

raw = tf.raw_ops


def after(first: Any, build: Callable[[], Any]) -> Any:
    with tf.control_dependencies(tf.nest.flatten(first)):
        return build()


def handle(dtype: tf.DType = tf.float32) -> tf.Tensor:
    return raw.VarHandleOp(dtype=dtype, shape=None, shared_name="v")


def reference_life(make: Callable[..., tf.Tensor]) -> list[tf.Tensor]:
    variable = make(shape=[2], dtype=tf.float32)
    before = raw.IsVariableInitialized(ref=variable)
    first = after(before, lambda: raw.Assign(ref=variable, value=normal(2)))
    passed = raw.DebugGradientRefIdentity(input=raw.RefIdentity(input=first))
    second = raw.Assign(ref=passed, value=spoiled(3, 1), validate_shape=False)
    return [before, second, raw.IsVariableInitialized(ref=second)]


def resource_life() -> list[tf.Tensor]:
    variable = handle()
    first = raw.AssignVariableOp(resource=variable, value=spoiled(2, 3))
    read = after(first, lambda: raw.ReadVariableOp(resource=variable, dtype=tf.float32))
    second = after(read, lambda: raw.AssignVariableOp(resource=variable, value=normal(0)))
    shape = after(second, lambda: raw.VariableShape(input=variable))
    plain = after(shape, lambda: raw.DisableCopyOnRead(resource=variable))
    gone = after(plain, lambda: raw.DestroyResourceOp(resource=variable))
    return [read, shape, after(gone, lambda: raw.VarIsInitializedOp(resource=variable))]


def counter(is_resource: bool) -> tf.Tensor:
    return v1.Variable(np.int64(1), use_resource=is_resource).count_up_to(3)


with Cases(__file__) as cases:
    for dtype in "float16 float32 float64 int8 uint16 int32 uint64 complex64 complex128".split():
        cases.add(
            f"Const {dtype}",
            lambda d=dtype: [normal(2, 2, dtype=np.dtype(d)), v1.constant([1, 2], d, [2, 3])],
        )
    cases.add("Const of others", lambda: [tf.constant([b"a\0", b""]), [[True]][0], normal(0, 2)])
    for op in "Identity StopGradient PreventGradient Snapshot GuaranteeConst".split():
        cases.op(op, input=spoiled(2, 3))
    cases.op("DebugGradientIdentity", input=normal(0))
    cases.op("DeepCopy", x=["a", "bc"])
    cases.op("IdentityN", input=[normal(2), "text", 3])
    cases.op("PlaceholderWithDefault", input=normal(2), shape=[None])
    cases.op("EnsureShape", input=normal(2, 3), shape=[None, 3])
    cases.add(
        "EnsureShape of another",
        lambda: tf.ensure_shape(unchecked(normal(2)), [3]),
        refusal="must be [3]",
    )
    cases.add(
        "ToBool", lambda: [raw.ToBool(input=x) for x in (0.0, np.nan, "", "a", [0], normal(0))]
    )
    cases.op("Placeholder", dtype=tf.int32, shape=[2], refusal="int32 [2]")

    cases.add("Variable", lambda: reference_life(raw.Variable))
    cases.add("VariableV2", lambda: reference_life(raw.VariableV2))
    cases.add("VarHandleOp", resource_life)
    cases.add(
        "ReadVariableOp before an assignment",
        lambda: raw.ReadVariableOp(resource=handle(), dtype=tf.float32),
        refusal="'v' is not initialized",
    )
    cases.add(
        "Assign of another shape",
        lambda: v1.assign(v1.Variable(normal(2), use_resource=False), unchecked(normal(3))),
        refusal="[2] and [3] differ",
    )
    for is_resource in (False, True):
        cases.add("CountUpTo", lambda r=is_resource: counter(r), steps=2)
        cases.add("CountUpTo past it", lambda r=is_resource: counter(r), steps=3, refusal="limit")

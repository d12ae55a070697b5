"""Optimizers. Each op's inputs are filled in by their names."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked, v1
from tensorflow.python.framework import op_def_registry

raw = tf.raw_ops
SETTINGS = {
    **{"lr": 0.1, "alpha": 0.2, "l1": 0.6, "l2": 0.3, "l2_shrinkage": 0.05, "lr_power": -0.5},
    **{"beta": 0.8, "beta1": 0.9, "beta2": 0.99, "beta1_power": 0.81, "beta2_power": 0.98},
    **{"rho": 0.7, "momentum": 0.6, "epsilon": 0.01, "logbase": 0.7, "sign_decay": 0.9},
}
SIGNED_SLOTS = {"var", "m", "mom", "linear", "gradient_accumulator"}
OPTIONS = {"use_nesterov": True, "update_slots": False, "multiply_linear_by_lr": True}
PREFIXES = ("Apply", "SparseApply", "ResourceApply", "ResourceSparseApply")


def first_value(name: str, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    values = normal(*shape, dtype=dtype)
    if name == "mg":
        return (values / 8).astype(dtype)
    return values if name in SIGNED_SLOTS else (abs(values) + 1).astype(dtype)


def update(
    op: str, dtype: Any = np.float32, shape: tuple[int, ...] = (3, 2), **given: Any
) -> list[tf.Tensor]:
    """Every slot after the update. What is given replaces an input or a slot's first value."""
    is_resource = op.startswith("Resource")
    slots, arguments = {}, {}
    for argument in op_def_registry.get(op).input_arg:
        name = argument.name
        if argument.is_ref or argument.type == tf.resource:
            value = given.pop(name, first_value(name, shape, dtype))
            if is_resource:
                slot = raw.VarHandleOp(dtype=dtype, shape=shape, shared_name=name)
                start = raw.AssignVariableOp(resource=slot, value=value)
            else:
                slot = raw.VariableV2(dtype=dtype, shape=shape)
                start = raw.Assign(ref=slot, value=value)
            slots[name] = slot, start
            arguments[name] = slot
        elif name in SETTINGS:
            arguments[name] = np.asarray(given.pop(name, SETTINGS[name])).astype(dtype)
        else:
            others = {"indices": [2, 0, 2], "global_step": 2}
            arguments[name] = others.get(name, normal(*shape, dtype=dtype))
    with tf.control_dependencies([start for _, start in slots.values()]):
        done = getattr(raw, op)(**{**arguments, **given})
    with tf.control_dependencies([done]):
        return [
            raw.ReadVariableOp(resource=slot, dtype=dtype) if is_resource else tf.identity(slot)
            for slot, _ in slots.values()
        ]


def add(op: str, about: str = "", refusal: str | None = None, **given: Any) -> None:
    cases.add(f"{op} {about}".strip(), lambda: update(op, **given), refusal=refusal)


def in_parts() -> tf.Tensor:
    shape, seed = [3, 12000], [1, 2]
    variable = v1.Variable(raw.StatelessRandomUniform(shape=shape, seed=seed), use_resource=False)
    gradient = raw.StatelessRandomUniform(shape=shape, seed=seed[::-1])
    done = raw.ApplyGradientDescent(var=variable, alpha=-0.5, delta=gradient)
    return raw.MatMul(a=done, b=gradient, transpose_b=True)


def read_before() -> list[tf.Tensor]:
    variable = v1.Variable(normal(2), use_resource=True)
    before = variable.read_value()
    with tf.control_dependencies([before]):
        done = raw.ResourceApplyGradientDescent(var=variable.handle, alpha=0.5, delta=before)
    with tf.control_dependencies([done]):
        return [tf.identity(before), variable.read_value()]


with Cases(__file__) as cases:
    for op in (name for name in dir(raw) if name.startswith(PREFIXES)):
        if op.startswith("Apply") or op.endswith(("Amsgrad", "eApplyKerasMomentum")):
            names = [argument.name for argument in op_def_registry.get(op).input_arg]
            add(op, "of NaN", **{"grad" if "grad" in names else "delta": spoiled(3, 2)})
            for attr in op_def_registry.get(op).attr:
                if attr.name in OPTIONS:
                    add(op, attr.name, **{attr.name: OPTIONS[attr.name]})
        else:
            add(op)
    for dtype in (np.float16, tf.bfloat16.as_numpy_dtype, np.float64, np.complex64, np.complex128):
        add("ResourceApplyAdam", np.dtype(dtype).name, dtype=dtype)
        add("SparseApplyAdagrad", np.dtype(dtype).name, dtype=dtype)
    add(
        "ApplyAdam",
        "where float16 fails",
        dtype=np.float16,
        shape=(4,),
        m=np.zeros(4, np.float16),
        v=np.zeros(4, np.float16),
        grad=np.float16([1e-3, 0, 300, 1]),
        epsilon=1e-8,
    )
    add("ApplyAdam", "of a scalar", shape=())
    add("ApplyAdam", "of nothing", shape=(0, 2))
    add("ApplyAdam", "of a vector", shape=(37,))
    add("ApplyFtrl", "with another power", lr_power=-0.3)
    add("SparseApplyFtrl", "with no rate", lr=0, refusal="learning rate")
    add("SparseApplyFtrlV2", "with a positive power", lr_power=1, refusal="lr_power")
    add("SparseApplyFtrl", "of NaN", linear=spoiled(3, 2))
    add("SparseApplyRMSProp", "of Inf", ms=spoiled(3, 2))
    add("ApplyProximalAdagrad", "without l1", l1=0)
    add("ApplyProximalAdagrad", "with a negative l2", l2=-1, refusal="l2")
    add("SparseApplyMomentum", "of a vector", shape=(3,), indices=np.int64([1, 1, 0]))
    add("SparseApplyMomentum", "of no rows", indices=np.int32([]), grad=normal(0, 2))
    add("SparseApplyMomentum", "past the end", indices=[0, 3, 1], refusal="no row 3 among 3")
    cases.add(
        "ApplyMomentum of another shape",
        lambda: update("ApplyMomentum", grad=unchecked(normal(2))),
        refusal="[3,2] and [2] differ",
    )
    cases.add("ApplyGradientDescent in parts", in_parts, steps=2)
    cases.add("ResourceApplyGradientDescent after a read", read_before, steps=2)

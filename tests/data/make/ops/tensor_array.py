"""TensorArrays and stacks, also as TensorFlow 1's loops use them; temporaries and locks."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked, v1
from elementwise import raw
from loops import add_loops, control_flow
from sequence import in_order

FLOAT = tf.float32
ROWS = normal(3, 2)


def array(size: Any = 3, dtype: Any = FLOAT, **options: Any) -> tf.TensorArray:
    return tf.TensorArray(dtype, size, **options)


def written(rows: np.ndarray) -> list[tf.Tensor]:
    dtype = tf.constant(rows).dtype
    items = (
        array(1, dtype, dynamic_size=True, clear_after_read=False).unstack(rows).write(3, rows[0])
    )
    return in_order(items.size, items.stack, lambda: items.read(2), items.close)


def unwritten() -> list[tf.Tensor]:
    return [
        array(element_shape=[2]).read(1),
        array().write(2, unchecked(ROWS)).stack(),
        array(0, element_shape=[2]).stack(),
        array(0, element_shape=[4, 2]).concat(),
    ]


def gradient_with_shape() -> list[tf.Tensor]:
    items = array(element_shape=[2]).unstack(ROWS)
    handle, flow = raw("TensorArrayGradWithShape", items.handle, items.flow, [3], "source")
    for _ in range(2):
        flow = raw("TensorArrayWriteV3", handle, 1, ROWS, flow)
    return [raw("TensorArrayReadV3", handle, index, flow, FLOAT) for index in (0, 1)]


def stacked(suffix: str, pushes: int, pops: int, limit: int = -1) -> list[tf.Tensor]:
    stack = raw("StackV2", limit, FLOAT) if suffix else raw("Stack", FLOAT)
    return in_order(
        *(lambda i=i: raw(f"StackPush{suffix}", stack, ROWS[i:]) for i in range(pushes)),
        *[lambda: raw(f"StackPop{suffix}", stack, FLOAT)] * pops,
        lambda: raw(f"StackClose{suffix}", stack),
    )


def temporary() -> tf.Tensor:
    variable = raw("Assign", raw("TemporaryVariable", [3, 2], FLOAT, "sum"), ROWS)
    return raw("DestroyTemporaryVariable", raw("AssignAdd", variable, ROWS), "sum")


def locked() -> list[tf.Tensor]:
    count, section = v1.Variable(0.0, use_resource=True), tf.CriticalSection()
    return in_order(*[lambda: section.execute(lambda: count.assign_add(1.0) * 2)] * 2)


def read_again() -> list[tf.Tensor]:
    items = array().unstack(ROWS)
    return in_order(lambda: items.read(0), lambda: items.read(0))


with Cases(__file__) as cases:
    add_loops(cases, 1)
    with control_flow(1):
        for rows in (
            spoiled(3, 2),
            normal(3, dtype=np.int64),
            np.array(["a", "", "bc"]),
            normal(3, 0),
        ):
            cases.add(f"arrays of {rows.dtype} {rows.shape}", partial(written, rows), steps=2)
        for build in (unwritten, gradient_with_shape, temporary, locked):
            cases.add(build.__name__, build, steps=2)
        for suffix in ("", "V2"):
            cases.add(f"Stack{suffix}", partial(stacked, suffix, 3, 2), steps=2)
        for cause, build in {
            "no element 3 among 3": lambda: array().write(3, 1.0).flow,
            "no element -1": lambda: array().read(-1),
            "already been written": lambda: array().write(0, 1.0).write(0, 1.0).flow,
            "was cleared": read_again,
            "shape is not known": lambda: array().read(0),
            "differ": lambda: array().write(0, unchecked(1.0)).write(1, unchecked(ROWS)).stack(),
            "cannot be -1": lambda: array(unchecked(-1)).flow,
            "add up to 3": lambda: array(2, infer_shape=False).split(ROWS, [2, 2]).flow,
            "stack is empty": lambda: stacked("V2", 1, 2),
            "stack is full": lambda: stacked("V2", 2, 0, limit=1),
        }.items():
            cases.add(cause, build, refusal=cause)

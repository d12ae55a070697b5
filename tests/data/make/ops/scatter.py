"""Changing the rows that indices name, in a variable or in a copy of a tensor."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked, v1

raw = tf.raw_ops
WORDS = [["a", "bc"], ["", "d"], ["e", "f"]]
KINDS = ("Update", "Add", "Sub", "Min", "Max")


def scattered(op: str, start: Any, indices: Any, updates: Any) -> list[tf.Tensor]:
    """The variable afterwards; for a resource, also what was read from it before."""
    variable = v1.Variable(start, use_resource=op.startswith("Resource"))
    if not op.startswith("Resource"):
        return [getattr(raw, op)(ref=variable, indices=indices, updates=updates)]
    before = variable.read_value()
    target = {"ref" if "Nd" in op else "resource": variable.handle}
    with tf.control_dependencies([before]):
        update = getattr(raw, op)(**target, indices=indices, updates=updates)
    with tf.control_dependencies([update]):
        return [before, variable.read_value()]


def each_dtype(op: str) -> list[list[tf.Tensor]]:
    dtypes = [np.float16, np.float64, np.int32, np.int64]
    dtypes += [] if op.endswith(("Min", "Max")) else [np.int8, np.uint64, np.complex64]
    return [
        scattered(op, normal(3, 2, dtype=d) * 13, [2, 0], np.asarray([[3, 7], [2, 11]], d))
        for d in dtypes
    ]


with Cases(__file__) as cases:
    for kind in (*KINDS, "Mul", "Div"):
        for op in (f"Scatter{kind}", f"ResourceScatter{kind}"):
            cases.add(
                op,
                lambda op=op: scattered(op, spoiled(4, 3), [[3, 0, 3]], spoiled(1, 3, 3)),
                steps=2,
            )
        cases.add(f"Scatter{kind} of each dtype", lambda k=kind: each_dtype(f"Scatter{k}"))
    for kind in KINDS:
        for op in (f"ScatterNd{kind}", f"ResourceScatterNd{kind}"):
            cases.add(
                op, lambda op=op: scattered(op, normal(2, 3, 2), [[1, 2], [0, 0]], normal(2, 2))
            )
        cases.op(
            f"TensorScatter{kind}",
            tensor=spoiled(2, 3),
            indices=np.int64([[1, 2], [0, 0], [1, 2], [0, 1]]),
            updates=spoiled(4),
        )
    for about, op, start, indices, updates in (
        ("by a scalar", "ResourceScatterAdd", normal(3, 2), [1, 1], 2.0),
        ("of no rows", "ResourceScatterSub", normal(3, 2), np.int32([]), normal(0, 2)),
        ("of long rows", "ResourceScatterAdd", normal(2, 150, dtype=np.int8), 1, np.int8(125)),
        ("of strings", "ResourceScatterUpdate", WORDS, [2, 2], [["x", "y"], ["z", ""]]),
        ("of strings", "ScatterUpdate", WORDS, [1], [["x", "y"]]),
    ):
        cases.add(f"{op} {about}", lambda a=(op, start, indices, updates): scattered(*a), steps=2)
    cases.add(
        "ScatterNdAdd by a vector",
        lambda: scattered("ScatterNdAdd", normal(3, 2), unchecked([2]), normal(1, 2)),
    )
    cases.add(
        "ResourceScatterAdd outside",
        lambda: scattered("ResourceScatterAdd", normal(2), [0, 2], normal(2)),
        refusal="not in [0,2)",
    )
    cases.add(
        "ScatterUpdate of another shape",
        lambda: scattered("ScatterUpdate", normal(2, 2), [0], unchecked(normal(1, 3))),
        refusal="shape [1,2]",
    )
    cases.add(
        "ResourceScatterDiv by zero",
        lambda: scattered("ResourceScatterDiv", [1, 2], [0], [0]),
        refusal="divided by zero",
    )

    for updates in (spoiled(3, 2), normal(3, 2, dtype=np.int64), normal(3, 2) > 0, np.array(WORDS)):
        about = updates.dtype.name
        cases.op("ScatterNd", about, indices=[[2], [0], [2]], updates=updates, shape=[4, 2])
    cases.op("ScatterNd", "no rows", indices=np.zeros([0, 1], np.int32), updates=[], shape=[2])
    cases.op(
        "ScatterNd",
        "ignoring",
        indices=[[5], [1], [-1]],
        updates=[1, 2, 3],
        shape=[2],
        bad_indices_policy="IGNORE",
    )
    cases.op("ScatterNdNonAliasingAdd", input=normal(3), indices=[[1], [1]], updates=normal(2))
    cases.op("TensorScatterUpdate", "strings", tensor=WORDS, indices=[[2, 1]], updates=["z"])
    for op in ("InplaceUpdate", "InplaceAdd", "InplaceSub"):
        cases.op(op, x=normal(3, 2), i=[-1, 3], v=spoiled(2, 2))

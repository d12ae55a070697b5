"""Reading the rows that indices name, and dealing rows out and back."""

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked

raw = tf.raw_ops
WORDS = [["a", "bc", "d"], ["", "e", "f"]]


def from_resource(op: str, **arguments: object) -> tf.Tensor:
    variable = tf.Variable(spoiled(2, 3, 2))
    return getattr(raw, op)(resource=variable.handle, dtype=tf.float32, **arguments)


def large() -> tf.Tensor:
    x = tf.reshape(tf.range(2 * 3 * 5 * 999), [2, 3, 5, 999])
    return tf.gather(x, np.arange(62).reshape(2, 31) % 5, axis=2, batch_dims=1)[..., 7]


with Cases(__file__) as cases:
    for dtype in (np.int8, np.float16, np.float32, np.float64, np.complex128):
        cases.op("Gather", dtype.__name__, params=normal(3, 3, dtype=dtype), indices=[[2, 0, 2]])
    for axis in (0, 1, -1):
        cases.add(
            f"GatherV2 on {axis}",
            lambda a=axis: [
                raw.GatherV2(params=spoiled(2, 3, 2), indices=np.int64(indices), axis=a)
                for indices in (1, [], [[1, 0], [1, 1]])
            ],
        )
    for axis, batch in ((1, 1), (2, 1), (2, 2), (2, -1)):
        cases.op(
            "GatherV2",
            f"on {axis} after {batch} of batches",
            params=normal(2, 2, 3, 2),
            indices=np.arange(12).reshape(2, 2, 3) // 2 % 2,
            axis=axis,
            batch_dims=batch,
        )
    cases.op("GatherV2", "strings", params=WORDS, indices=[2, 2], axis=1)
    cases.op("GatherV2", "-1", params=[1, 2], indices=[0, -1], axis=0, refusal="-1, at place 1")
    cases.add("GatherV2 on several threads", large)
    cases.add("ResourceGather", lambda: from_resource("ResourceGather", indices=[1, 1, 0]))
    cases.add(
        "ResourceGather in batches",
        lambda: from_resource("ResourceGather", indices=[[2], [1]], batch_dims=1),
    )

    for indices in ([1, 2], [[1], [0]], [[[1, 2, 0]], [[0, 0, 1]]], [[], []], np.zeros([0, 2])):
        cases.op("GatherNd", str(indices), params=spoiled(2, 3, 2), indices=np.int32(indices))
    cases.op("GatherNd", "outside", params=WORDS, indices=[[0, 3]], refusal="not in [0,3)")
    cases.op(
        "GatherNd", "ignoring", params=WORDS, indices=[[2], [1], [-1]], bad_indices_policy="IGNORE"
    )
    cases.add("ResourceGatherNd", lambda: from_resource("ResourceGatherNd", indices=[[1, 2]]))

    cases.add(
        "Where",
        lambda: [
            raw.Where(condition=x)
            for x in (normal(2, 3, 2) > 0, [0.0, np.nan, -0.0, 2.0], [1j, 0j], [0], normal(0, 2))
        ],
    )

    cases.op(
        "DynamicPartition", data=spoiled(2, 2, 3), partitions=[[2, 0], [2, 2]], num_partitions=3
    )
    cases.op("DynamicPartition", "whole", data=WORDS, partitions=1, num_partitions=2)
    cases.op(
        "DynamicPartition", "outside", data=[1], partitions=[2], num_partitions=2, refusal="[0,2)"
    )
    cases.op(
        "DynamicStitch",
        indices=[3, [0, 1], [[2, 1]], np.int32([])],
        data=[normal(2), spoiled(2, 2), normal(1, 2, 2), normal(0, 2)],
    )
    cases.op("ParallelDynamicStitch", indices=[[4, 0, 2], [1, 3, 5]], data=WORDS)
    cases.add(
        "DynamicStitch of other rows",
        lambda: tf.dynamic_stitch([0, 1], [normal(2), unchecked(normal(3))]),
        refusal="differ in shape",
    )

"""Ragged tensors: making them, gathering their rows, and turning them into other tensors."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked

raw = tf.raw_ops
WORDS = [["a", "bc"], [], ["", "d", "e"]]


def parts(x: Any) -> list[tf.Tensor]:
    return tf.nest.flatten(x, expand_composites=True)


def nested(dtype: tf.DType = tf.int64) -> tf.RaggedTensor:
    splits = [tf.constant(level, dtype) for level in ([0, 2, 2, 5], [0, 1, 1, 4, 6, 6])]
    return tf.RaggedTensor.from_nested_row_splits(spoiled(6, 2), splits, validate=False)


def by_row_numbers() -> tf.RaggedTensor:
    rows = [np.int64([0, 0, 2]), np.int64([0, 0, 0, 2])]
    return tf.RaggedTensor.from_nested_value_rowids(normal(4), rows, [4, 3], validate=False)


def boxed(x: Any, is_batch: bool) -> tf.Tensor:
    splits, values = (x.nested_row_splits, x.flat_values) if hasattr(x, "values") else ([], x)
    return raw.RaggedTensorToVariant(
        rt_nested_splits=splits, rt_dense_values=values, batched_input=is_batch
    )


def unboxed(x: tf.Tensor, levels: int, dtype: tf.DType = tf.float32) -> Any:
    return raw.RaggedTensorFromVariant(
        encoded_ragged=x, input_ragged_rank=-1, output_ragged_rank=levels, Tvalues=dtype
    )


def mapped_with_gradient() -> list[tf.Tensor]:
    x = nested()
    y = tf.map_fn(lambda row: row * row, x).flat_values
    return [y, *tf.gradients(y, x.flat_values)]


def gradient_with_gaps() -> tf.Tensor:
    empty = raw.TensorListReserve(
        element_shape=np.int32([]), num_elements=3, element_dtype=tf.variant
    )
    rows = raw.TensorListSetItem(input_handle=empty, index=1, item=boxed(spoiled(2, 2), False))
    return raw.RaggedTensorToVariantGradient(
        encoded_ragged_grad=raw.TensorListStack(
            input_handle=rows, element_shape=np.int32([]), element_dtype=tf.variant
        ),
        row_splits=np.int64([0, 1, 3, 5]),
        dense_values_shape=[5, 2],
        Tvalues=tf.float32,
    )


with Cases(__file__) as cases:
    cases.add(
        "RaggedRange",
        lambda: [
            raw.RaggedRange(starts=d(starts), limits=d(limits), deltas=d(steps), Tsplits=splits)
            for d, starts, limits, steps, splits in (
                (np.int32, [0, 5, 8, 2], [3, 0, 1, 2], [2, 1, -3, 1], tf.int32),
                (np.int64, 0, [3, 0, 2], 1, tf.int64),
                (np.int64, 0, [], 1, tf.int64),
                (np.float32, [-1, 2], 0.3, 0.1, tf.int64),
                (np.float64, 1, -1, -0.3, tf.int64),
            )
        ],
        rtol=0,
        atol=0,
    )
    cases.op("RaggedRange", "by 0", starts=0, limits=1, deltas=0, refusal="cannot be 0")

    for indices in ([2, 0, 2, 1], [[1, 2], [0, 0]], []):
        cases.add(
            f"RaggedGather {indices}",
            lambda i=indices: parts(tf.gather(nested(tf.int32), np.int32(i))),
        )
    cases.add("RaggedGather strings", lambda: parts(tf.gather(tf.ragged.constant(WORDS), [2, 1])))
    cases.add("RaggedGather outside", lambda: parts(tf.gather(nested(), [3])), refusal="[0,3)")

    for shape in (None, [2, None, 2, 2], [4, 4, None, None], [0, 1, 1, 2]):
        cases.add(
            f"RaggedTensorToTensor {shape}", lambda s=shape: nested().to_tensor([7.0, 8.0], shape=s)
        )
    cases.add(
        "RaggedTensorToTensor by row numbers",
        lambda: [by_row_numbers().to_tensor(shape=shape) for shape in (None, [2, 1, 2], [5, 3, 4])],
    )
    cases.add("RaggedTensorToTensor strings", lambda: tf.ragged.constant(WORDS).to_tensor("-"))
    cases.add("RaggedTensorToTensor nothing", lambda: tf.ragged.constant([[], []]).to_tensor())
    cases.add(
        "RaggedTensorToSparse",
        lambda: [
            parts(x.to_sparse())
            for x in (nested(tf.int32), tf.ragged.constant(WORDS), tf.ragged.constant([[], []]))
        ],
    )
    for splits, refusal in (([1, 2], "start at 0"), ([0, 3], "divides 3 rows, not 2")):
        cases.add(
            f"RaggedTensorToSparse by {splits}",
            lambda s=splits: raw.RaggedTensorToSparse(
                rt_nested_splits=[unchecked(np.int64(s))], rt_dense_values=[1, 2]
            ),
            refusal=refusal,
        )

    cases.op(
        "RaggedFillEmptyRows", value_rowids=[3, 0, 3], values=spoiled(3), nrows=5, default_value=7.0
    )
    cases.op("RaggedFillEmptyRowsGrad", reverse_index_map=[3, 0], grad_values=normal(5))

    cases.add("RaggedTensorToVariant whole", lambda: unboxed(boxed(nested(), False), 2))
    cases.add("RaggedTensorToVariant by rows", lambda: unboxed(boxed(nested(), True)[::-1], 2))
    cases.add("RaggedTensorToVariant one row", lambda: unboxed(boxed(nested(), True)[2], 1))
    cases.add("RaggedTensorToVariant no row", lambda: unboxed(boxed(nested(), True)[:0], 2))
    cases.add(
        "RaggedTensorToVariant dense",
        lambda: [unboxed(boxed(normal(2, 3), True), levels) for levels in (0, 1)],
    )
    cases.add(
        "RaggedTensorFromVariant of a matrix",
        lambda: unboxed(tf.stack([boxed(tf.ragged.constant(WORDS), True)] * 2), 2, tf.string),
    )
    cases.add(
        "RaggedTensorFromVariant of another dtype",
        lambda: unboxed(boxed(nested(), False), 2, tf.int32),
        refusal="is not int32",
    )
    cases.add(
        "RaggedTensorFromVariant in a loop",
        lambda: parts(tf.map_fn(lambda row: row[::-1], tf.ragged.constant(WORDS))),
    )
    cases.add("RaggedTensorToVariantGradient in a loop", mapped_with_gradient)
    cases.add("RaggedTensorToVariantGradient with gaps", gradient_with_gaps)

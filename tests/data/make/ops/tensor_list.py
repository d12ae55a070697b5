"""TensorLists and optionals, also as TensorFlow 2's loops and their gradients use them."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked
from elementwise import raw
from loops import add_loops

FLOAT = tf.float32
ROWS = normal(3, 2)


def filled(rows: Any = ROWS, shape: Any = -1) -> tf.Tensor:
    return raw("TensorListFromTensor", rows, shape)


def reserved(length: Any = 3, shape: Any = -1) -> tf.Tensor:
    return raw("TensorListReserve", shape, length, FLOAT)


def stacked(items: tf.Tensor, dtype: tf.DType = FLOAT, **attributes: Any) -> tf.Tensor:
    return raw("TensorListStack", items, -1, dtype, **attributes)


def item(items: tf.Tensor, index: int, shape: Any = -1, dtype: tf.DType = FLOAT) -> tf.Tensor:
    return raw("TensorListGetItem", items, index, shape, dtype)


def as_values(rows: np.ndarray) -> list[tf.Tensor]:
    """No change shows in the list that it was made from."""
    dtype, first = tf.constant(rows).dtype, filled(rows)
    pushed = raw("TensorListPushBack", first, rows[0])
    changed = raw("TensorListSetItem", pushed, 1, rows[2])
    popped, last = raw("TensorListPopBack", changed, -1, dtype)
    resized = [raw("TensorListResize", changed, length) for length in (1, 6)]
    return [last, *(stacked(items, dtype) for items in (first, pushed, changed, popped, *resized))]


def partly_set() -> list[tf.Tensor]:
    items = raw("TensorListSetItem", reserved(20), 17, ROWS[0])
    longer = raw("TensorListSetItem", items, 300, ROWS[1], resize_if_index_out_of_bounds=True)
    return [
        stacked(items),
        item(items, 2),
        item(reserved(3, [-1, 2]), 0, [1, -1]),
        raw("TensorListGather", longer, [300, 299, 17], -1, FLOAT),
        raw("TensorListLength", longer),
        raw("TensorListElementShape", items, tf.int32),
        raw("TensorListElementShape", reserved(3, [-1, 2]), tf.int64),
        stacked(raw("EmptyTensorList", [2], -1, FLOAT)),
    ]


def scattered() -> list[tf.Tensor]:
    return [
        stacked(raw("TensorListScatter", ROWS, [4, 0, 2], [2])),
        stacked(raw("TensorListScatterV2", ROWS, [3, 0, 0], -1, 5)),
        stacked(raw("TensorListScatterIntoExistingList", filled(), ROWS[:2], [3, 0])),
    ]


def joined() -> list[Any]:
    parts = raw("TensorListSplit", ROWS, [-1, 2], np.int64([2, 0, 1]))
    partly = raw("TensorListSetItem", reserved(2), 1, ROWS)
    return [
        raw("TensorListConcat", parts, FLOAT),
        raw("TensorListConcat", partly, FLOAT),
        raw("TensorListConcatV2", partly, [-1, 2], np.int64([1, 3]), FLOAT),
        raw("TensorListConcatV2", reserved(0), [-1, 2], np.int64([]), FLOAT),
    ]


def batched() -> list[tf.Tensor]:
    batch = tf.stack([filled(), filled(ROWS[:1])])
    pushed = raw("TensorListPushBackBatch", batch, ROWS[:2])
    return [
        stacked(items)
        for items in tf.unstack(raw("TensorListConcatLists", pushed, batch, FLOAT), 2)
    ]


def summed() -> list[tf.Tensor]:
    full, sparse = filled(), raw("TensorListSetItem", reserved(), 1, ROWS[2])
    outer = raw("TensorListPushBack", raw("EmptyTensorList", -1, -1, tf.variant), full)
    inner = item(raw("AddN", [outer, outer, raw("ZerosLike", outer)]), 0, dtype=tf.variant)
    sums = [raw("AddN", [sparse, full, sparse]), raw("ZerosLike", full), inner, full, sparse]
    return [stacked(items) for items in sums]


def optionals() -> list[Any]:
    some, none = raw("OptionalFromValue", [ROWS, normal(dtype=np.int64)]), raw("OptionalNone")
    made = [some, raw("AddN", [some, some]), raw("ZerosLike", some)]
    return [
        [raw("OptionalHasValue", optional) for optional in (some, none, raw("AddN", [none, none]))],
        [raw("OptionalGetValue", optional, [FLOAT, tf.int64], [[3, 2], []]) for optional in made],
        tf.shape(unchecked(raw("FakeParam", FLOAT, [2, 3]))),
    ]


def second_gradient() -> list[tf.Tensor]:
    x = tf.constant(ROWS[0])
    y = tf.while_loop(lambda i, _: i < 3, lambda i, z: (i + 1, tf.sin(z) * x), (0, x))[1]
    first = tf.gradients(y, x)[0]
    return [first, tf.gradients(first, x)[0]]


with Cases(__file__) as cases:
    for rows in (spoiled(3, 2), normal(3, dtype=np.int64), np.array(["a", "", "bc"]), normal(3, 0)):
        cases.add(f"lists of {rows.dtype} {rows.shape}", partial(as_values, rows))
    for build in (partly_set, scattered, joined, batched, summed, optionals, second_gradient):
        cases.add(build.__name__, build)
    add_loops(cases, 2)
    for cause, build in {
        "no element 3 among 3": lambda: item(filled(), 3),
        "no element -1": lambda: stacked(raw("TensorListSetItem", filled(), -1, ROWS[0])),
        "are float32, not int32": lambda: item(unchecked(filled()), 0, dtype=tf.int32),
        "its shape is not known": lambda: item(reserved(), 0),
        "their shape is not known": lambda: stacked(reserved()),
        "has 3 elements, not 2": lambda: stacked(filled(), num_elements=2),
        "differ": lambda: stacked(raw("TensorListPushBack", unchecked(filled()), ROWS)),
        "cannot have -1": lambda: stacked(reserved(unchecked(-1))),
        "is empty": lambda: raw("TensorListPopBack", reserved(0), -1, FLOAT)[1],
        "is full": lambda: stacked(
            raw("TensorListPushBack", raw("EmptyTensorList", -1, 0, FLOAT), 1.0)
        ),
        "add up to 3": lambda: stacked(raw("TensorListSplit", ROWS, -1, np.int64([2, 2]))),
        "lengths 3 and 2": lambda: stacked(raw("AddN", [filled(), reserved(2)])),
        "has no value": lambda: raw("OptionalGetValue", raw("OptionalNone"), [FLOAT], [[]]),
    }.items():
        cases.add(cause, build, refusal=cause)

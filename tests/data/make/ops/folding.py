"""What the scripts for reductions, segments and their kin share. This file writes no cases."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from cases import Cases, unchecked
from elementwise import raw


def each(cases: Cases, ops: list[str], *inputs: Any, **attributes: Any) -> None:
    """One case of several ops that take the same inputs. Options of `add` may be among the rest."""
    options = {k: attributes.pop(k) for k in ("rtol", "atol") if k in attributes}

    def build() -> list[Any]:
        operands = [tf.constant(value) for value in inputs]
        return [raw(op, *operands, **attributes) for op in ops]

    cases.add(f"{ops[0]} of {inputs[0].dtype} {inputs[0].shape} {attributes}", build, **options)


def refuse(cases: Cases, op: str, *inputs: Any, cause: str, **attributes: Any) -> None:
    cases.add(
        f"{op}: {cause}", lambda: raw(op, *map(unchecked, inputs), **attributes), refusal=cause
    )


def in_old_graph(make: Callable[[], Any]) -> Any:
    """TensorFlow runs an op that it has retired if the graph's version is from before then."""
    old = tf.compat.v1.GraphDef()
    old.versions.producer = 6
    tf.import_graph_def(old)
    return make()


def wave(*shape: int) -> tf.Tensor:
    """Floats from -1 to 1, made in the graph so that there can be many."""
    count = tf.reduce_prod(shape)
    return tf.reshape(tf.cast(tf.range(count) * 37 % 1009 - 504, tf.float32) / 512, shape)


def sample(tensor: tf.Tensor, count: int = 40) -> tf.Tensor:
    """Some elements from all over, counted from the last."""
    return tf.reshape(tensor, [-1])[:: -(tensor.shape.num_elements() // count | 1)]

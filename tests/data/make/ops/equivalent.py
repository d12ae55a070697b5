"""Cases for what only one of the engine and TensorFlow runs on a CPU, such as channels first."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, v1


def add_equivalent(
    cases: Cases, name: str, tested: Callable[[], Any], known: Callable[[], Any], **options: Any
) -> None:
    """The case has the graph that `tested` builds, and the values of the one that `known` does."""
    with tf.Graph().as_default() as graph:
        for i, tensor in enumerate(tf.nest.flatten(tested())):
            tf.identity(tensor, name=f"got/{i}")
        tf.no_op(name="init")

    def build() -> Any:
        # A session does not read its graph through this method, but the writer of cases does.
        v1.get_default_graph().as_graph_def = graph.as_graph_def
        return known()

    cases.add(name, build, **options)


def channels_first(images: Any) -> Any:
    last = len(images.shape) - 1
    transpose = np.transpose if isinstance(images, np.ndarray) else tf.transpose
    return transpose(images, [0, last, *range(1, last)])


def add_unsupported(cases: Cases, name: str, tested: Callable[[], Any], refusal: str) -> None:
    """The engine must refuse the graph, though TensorFlow runs it."""
    add_equivalent(cases, name, tested, lambda: v1.placeholder(tf.float32), refusal=refusal)

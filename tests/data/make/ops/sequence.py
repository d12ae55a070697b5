"""Ops that must run one after another. This file writes no cases."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def in_order(*steps: Callable[[], Any]) -> list[tf.Tensor]:
    made: list[Any] = []
    for step in steps:
        with tf.control_dependencies(made[-1:]):
            made += tf.nest.flatten(step())
    with tf.control_dependencies(made[-1:]):
        return [tf.identity(item) for item in made if tf.is_tensor(item)]

"""Makes saving a large variable free, where an optimizer updates it with assign_add or assign_sub.

Those write in place, so TensorFlow would first copy a variable whose value is still held. To assign
the sum instead gives the same bits, and leaves the old memory to whoever holds it.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any, Callable

import tensorflow as tf
from tensorflow.python.ops import control_flow_util
from tensorflow.python.ops.resource_variable_ops import BaseResourceVariable

from . import patch

SMALLEST = 1 << 14  # elements; below this the further ops cost more than the copy


def is_worth_it(variable: Any, change: Any) -> bool:
    op = None if tf.executing_eagerly() else getattr(change, "op", None)
    return (
        # After a sum, Grappler might regroup the terms.
        getattr(op, "type", None) in ("Mul", "RealDiv")
        and variable.dtype == change.dtype == tf.float32
        and (variable.shape.num_elements() or 0) >= SMALLEST
        and not control_flow_util.GraphOrParentsInXlaContext(change.graph)
        and change.shape.is_fully_defined()
        and change.shape == variable.shape
    )


class Updates:
    def __init__(self) -> None:
        self.thread = threading.local()
        for name, combine in (("assign_add", tf.add), ("assign_sub", tf.subtract)):
            patch.around(BaseResourceVariable, name, functools.partial(self.update, combine))

    def update(
        self, combine: Callable[[Any, Any], Any], variable: Any, proceed: functools.partial[Any]
    ) -> Any:
        is_on = getattr(self.thread, "is_on", False)
        is_plain = len(proceed.args) == 2 and not proceed.keywords
        if is_on and is_plain and is_worth_it(variable, proceed.args[1]):
            return variable.assign(combine(variable.value(), proceed.args[1]))
        return proceed()

    @contextlib.contextmanager
    def out_of_place(self) -> Iterator[None]:
        """For what this thread traces meanwhile."""
        self.thread.is_on = True
        try:
            yield
        finally:
            self.thread.is_on = False

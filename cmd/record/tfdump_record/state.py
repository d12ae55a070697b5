"""The variables that a step may change: saving them, testing them and putting them back."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Callable

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import resource_variable_ops

from . import patch

if TYPE_CHECKING:
    Snapshot = list[tuple[Any, Any]]  # variables, and their values


class Registry:
    """Every variable of the program. A graph has only their handles, and a model knows only some:
    not a second optimizer's, nor a random generator's."""

    def __init__(self) -> None:
        self.by_handle: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.newborn: Snapshot | None = None
        patch.around(resource_variable_ops.BaseResourceVariable, "__init__", self.take)

    def take(self, variable: Any, proceed: Callable[[], None]) -> None:
        proceed()
        is_result = isinstance(variable, resource_variable_ops._UnreadVariable)
        if is_result or not isinstance(variable._handle, tf.__internal__.EagerTensor):
            return
        self.by_handle.setdefault(id(variable._handle), variable)
        if self.newborn is not None and tf.executing_eagerly():
            with contextlib.suppress(tf.errors.OpError):  # it has no value yet
                self.newborn.append((variable, variable.read_value()))

    @contextlib.contextmanager
    def adding_to(self, snapshot: Snapshot) -> Iterator[None]:
        """An optimizer that runs eagerly makes its variables in the middle of the first step."""
        self.newborn = snapshot
        try:
            yield
        finally:
            self.newborn = None

    def everything(self) -> list[Any]:
        return list(self.by_handle.values())

    def captured_by(self, function: Any) -> list[Any]:
        found = (self.by_handle.get(id(handle)) for handle in function.captured_inputs)
        return [variable for variable in found if variable is not None]


def total(variable: Any) -> Any:
    """Not finite if any element is not. A sum is several times faster than a test of each."""
    value = tf.abs(variable) if variable.dtype.is_complex else variable.read_value()
    if value.dtype.size < tf.float32.size:
        value = tf.cast(value, tf.float32)
    return tf.cast(tf.reduce_sum(value), tf.float32)


def has_worsened(before: Any, after: Any) -> bool:
    """A mask, or the best loss so far, is infinite from the start."""
    if before.shape != after.shape:
        before = np.zeros_like(after)
    overflowed = np.isfinite(before) & ~np.isfinite(after)
    return bool((overflowed | (np.isnan(after) & ~np.isnan(before))).any())


def restore(snapshot: Snapshot) -> None:
    for variable, value in snapshot:
        variable.assign(value)


class State:
    """A read shares the variable's memory, which TensorFlow copies when it is next written."""

    def __init__(self, variables: list[Any], untested: list[Any], *, is_compiled: bool) -> None:
        self.variables = variables
        self.scalars = [variable for variable in variables if variable.shape.rank == 0]
        spared = {id(variable.handle) for variable in untested}
        self.tested = [
            variable
            for variable in variables
            if (variable.dtype.is_floating or variable.dtype.is_complex)
            and id(variable.handle) not in spared
        ]

        def compiled(function: Callable[[], Any]) -> Any:
            if not is_compiled:
                return function
            return tf.function(function, autograph=False).get_concrete_function()

        self.read_all = compiled(lambda: [variable.read_value() for variable in variables])
        self.read_scalars = compiled(lambda: [variable.read_value() for variable in self.scalars])
        self.read_totals = compiled(lambda: tf.stack([total(variable) for variable in self.tested]))

    def save(self) -> Snapshot:
        return list(zip(self.variables, self.read_all()))

    def save_scalars(self) -> Snapshot:
        return list(zip(self.scalars, self.read_scalars()))

    def spoiled_since(self, snapshot: Snapshot) -> list[Any]:
        suspects = [self.tested[i] for i in np.flatnonzero(~np.isfinite(self.read_totals()))]
        if not suspects:
            return []
        before = {id(variable): value for variable, value in snapshot}
        return [
            variable
            for variable in suspects
            if id(variable) in before
            and has_worsened(before[id(variable)].numpy(), variable.numpy())
        ]

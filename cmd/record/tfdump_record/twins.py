"""A tf.function keeps its graphs, so recording takes a twin that is traced anew, without XLA."""

from __future__ import annotations

import functools
import weakref
from typing import Any, Callable

import tensorflow as tf

from . import patch
from .tap import Tap

Function: Any = type(tf.function(lambda: None))


def use_while_recording(tap: Tap) -> None:
    twins: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
    original_call = Function.__call__

    def call(function: Any, proceed: functools.partial[Any]) -> Any:
        # One that was loaded from a SavedModel has no Python to trace.
        if not tap.is_recording() or type(function) is not Function:
            return proceed()
        if function not in twins:
            twins[function] = function._clone(function.python_function)
            twins[function]._jit_compile = False
        return original_call(twins[function], *proceed.args[1:], **proceed.keywords)

    patch.around(Function, "__call__", call)


def forbid_xla() -> None:
    """Enough where everything is recorded from the start."""

    def initialize(function: Any, proceed: Callable[[], None]) -> None:
        proceed()
        if function._jit_compile:
            function._jit_compile = False

    patch.around(Function, "__init__", initialize)

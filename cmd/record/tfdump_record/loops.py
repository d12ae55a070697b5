"""Finds the steps of a program that has its own loop.

A step opens a gradient tape, calls a tf.function that does, or runs a Session's training op. It may
do several of these, so the next one begins when the program comes back to any of them.
"""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Hashable, Iterator
from typing import Any, Callable

import tensorflow as tf
from tensorflow.python.client.session import BaseSession

from . import command, patch, stack
from .twins import Function


def is_training_op(op: Any) -> bool:
    is_update = op.type.startswith(("Apply", "ResourceApply", "SparseApply", "ResourceSparseApply"))
    return is_update or any(scope.startswith("gradients") for scope in op.name.split("/")[:-1])


def leads_to_training(ops: list[Any]) -> bool:
    seen = set(ops)
    while ops:
        op = ops.pop()
        if is_training_op(op):
            return True
        sources = {*op.control_inputs, *(tensor.op for tensor in op.inputs)} - seen
        seen |= sources
        ops.extend(sources)
    return False


class Loop:
    def __init__(self, begin_step: Callable[[], None]) -> None:
        self.begin_step = begin_step
        self.places: set[Hashable] = set()  # that this step has been to
        self.trainers: weakref.WeakSet[Any] = weakref.WeakSet()
        self.session_verdicts: dict[Hashable, bool] = {}
        self.thread = threading.local()
        patch.around(tf.GradientTape, "__enter__", self.open_tape)
        patch.around(Function, "__call__", self.call_function)
        patch.around(BaseSession, "run", self.run_session)

    def callers(self) -> list[Any]:
        callers: list[Any] = vars(self.thread).setdefault("callers", [])
        return callers

    @contextlib.contextmanager
    def inside(self, caller: Any) -> Iterator[None]:
        """Nothing in here begins a step."""
        self.callers().append(caller)
        try:
            yield
        finally:
            self.callers().pop()

    def visit(self, place: Hashable) -> None:
        if not self.places or place in self.places:
            self.places.clear()
            self.begin_step()
        self.places.add(place)

    def note_training(self) -> None:
        self.trainers.update(caller for caller in self.callers() if isinstance(caller, Function))

    def open_tape(self, tape: Any, proceed: Callable[[], Any]) -> Any:
        self.note_training()
        if not self.callers() and tf.executing_eagerly():
            self.visit(stack.place_in_program())
        return proceed()

    def call_function(self, function: Any, proceed: Callable[[], Any]) -> Any:
        is_outermost = not self.callers() and tf.executing_eagerly()
        was_known = function in self.trainers
        if was_known:
            self.note_training()
            if is_outermost:
                self.visit(id(function))
        with self.inside(function):
            result = proceed()
        if is_outermost and not was_known and function in self.trainers:
            self.visit(id(function))
        return result

    def run_session(self, session: Any, proceed: functools.partial[Any]) -> Any:
        with command.attempt("count this Session's steps"):
            fetches = tf.nest.flatten(patch.argument(proceed, "fetches"), expand_composites=True)
            graph = session.graph
            place = (id(graph), *(str(getattr(fetch, "name", fetch)) for fetch in fetches))
            if place not in self.session_verdicts:
                self.session_verdicts[place] = self.is_step(graph, place[1:])
            if self.session_verdicts[place]:
                self.visit(place)
        return proceed()

    @staticmethod
    def is_step(graph: Any, names: tuple[Any, ...]) -> bool:
        """Where nothing trains, any run may be one."""
        ops = graph.get_operations()
        fetched = {str(name).partition(":")[0] for name in names}
        trains = any(is_training_op(op) for op in ops)
        return not trains or leads_to_training([op for op in ops if op.name in fetched])

"""Stands in for a Keras model's train_function, so that steps come one at a time."""

from __future__ import annotations

import abc
import contextlib
import functools
import threading
from collections.abc import Iterator
from types import ModuleType
from typing import Any, Callable

import numpy as np
import tensorflow as tf

from . import command, patch
from .notes import Moment
from .state import State
from .step import Step
from .tap import Tap

# The method that every update goes through, in the base class of each generation of optimizers.
UPDATES = {
    "BaseOptimizer": "apply",
    "_BaseOptimizer": "apply_gradients",
    "OptimizerV2": "apply_gradients",
}


class Plan(abc.ABC):
    """What is done with the program's steps, which are counted over the whole process."""

    def __init__(self, settings: command.Settings) -> None:
        self.settings = settings
        self.tap = Tap(settings)
        self.steps_begun = 0
        self.epoch: int | None = None
        self.epoch_start = 0
        self.thread = threading.local()

    def is_in_keras(self) -> bool:
        """Whether this thread is in a fit, or in a step."""
        return bool(getattr(self.thread, "is_in_keras", False))

    @contextlib.contextmanager
    def in_keras(self) -> Iterator[None]:
        was_in_keras, self.thread.is_in_keras = self.is_in_keras(), True
        try:
            yield
        finally:
            self.thread.is_in_keras = was_in_keras

    def next_moment(self) -> Moment:
        if self.epoch is None:
            return Moment(self.steps_begun)
        return Moment(self.steps_begun, self.epoch, self.steps_begun - self.epoch_start)

    @abc.abstractmethod
    def prepare(self, driver: Driver) -> None:
        """Traces what the next step needs. If it raises, no batch is lost yet."""

    @abc.abstractmethod
    def train(self, driver: Driver, fetch: Callable[[], Any]) -> Any:
        """Runs one step, and gives its logs."""

    @abc.abstractmethod
    def leave_to_keras(
        self, driver: Driver, cause: Exception | str, call: Callable[[], Any]
    ) -> Any:
        """For a model whose steps cannot be taken apart."""

    @abc.abstractmethod
    def miss(self, model: Any) -> None:
        """It has trained for an epoch with a train_function that is not Keras's usual one."""

    @abc.abstractmethod
    def notice_update(self) -> None:
        """An optimizer is about to apply gradients, or is being traced."""

    @abc.abstractmethod
    def settle(self) -> None:
        """The weights are about to be saved, or seen by an epoch's callbacks or fit's caller."""


def to_tensor(part: Any) -> Any:
    return tf.convert_to_tensor(part) if isinstance(part, (np.ndarray, np.generic)) else part


class Driver:
    def __init__(self, plan: Plan, model: Any) -> None:
        self.plan = plan
        self.step = Step(model)
        self.own_function = model.train_function
        self.obstacle: Exception | str | None = None
        self.spec: Any = None  # of the batches, or the only batch
        self.functions: dict[str, Any] = {}
        self.traced: dict[str, Any] = {}  # for this spec
        self.states: dict[Any, State] = {}  # by traced function

    def runner(self, purpose: str, make_function: Callable[[], Any]) -> Any:
        if self.step.is_eager():
            return self.step.eagerly
        if purpose not in self.traced:
            if purpose not in self.functions:
                self.functions[purpose] = make_function()
            self.traced[purpose] = self.functions[purpose].get_concrete_function(self.spec, [])
            if self.step.is_keras_2:  # the TensorBoard callback draws its graph
                self.step.model.train_tf_function = self.functions[purpose]
        return self.traced[purpose]

    def find_obstacle(self) -> str | None:
        strategy = type(self.step.model.distribute_strategy).__name__
        if not strategy.startswith("_DefaultDistributionStrategy"):
            return f"it is distributed by {strategy}"
        if not tf.executing_eagerly():
            return "its train_function is called inside a graph"
        return None

    def __call__(self, iterator: Any) -> Any:
        with self.plan.in_keras():
            return self.drive(iterator)

    def drive(self, iterator: Any) -> Any:
        self.obstacle = self.obstacle or self.find_obstacle()
        if not self.obstacle:
            if isinstance(iterator, tf.data.Iterator):
                spec, fetch, count = iterator.element_spec, iterator.get_next, None
            else:  # Keras 3's train_on_batch
                batch = next(iterator)
                spec, iterator, count = tf.nest.map_structure(to_tensor, batch), iter([batch]), 1
                fetch = functools.partial(tf.nest.map_structure, to_tensor, spec)
            try:
                with self.plan.tap.paused():
                    count = count or self.step.group_size()
                if spec is not self.spec:
                    self.spec, self.traced = spec, {}
                self.plan.prepare(self)
            except Exception as error:
                return self.fall_back(error, iterator)
            return self.train_group(fetch, count)
        call = functools.partial(self.own_function, iterator)
        return self.plan.leave_to_keras(self, self.obstacle, call)

    def fall_back(self, error: Exception, iterator: Any) -> Any:
        """If Keras fails too, the fault is the program's, and the first try tells it best."""
        try:
            logs = self.plan.leave_to_keras(self, error, lambda: self.own_function(iterator))
        except (StopIteration, tf.errors.OpError):
            raise
        except Exception:
            raise error from None
        self.obstacle = error
        return logs

    def train_group(self, fetch: Callable[[], Any], count: int) -> Any:
        if count == 1 or self.step.is_keras_2:
            return [self.plan.train(self, fetch) for _ in range(count)][-1]

        def fetch_if_any() -> Any:
            try:
                return fetch()
            except tf.errors.OutOfRangeError:
                raise StopIteration from None

        # In Keras 3 a group ends early with the data.
        logs = self.plan.train(self, fetch_if_any)
        for _ in range(count - 1):
            try:
                logs = self.plan.train(self, fetch_if_any)
            except StopIteration:
                break
        return logs


class Keras:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        patch.around(tf.train.Checkpoint, "save", self.save)
        patch.around(tf.train.Checkpoint, "write", self.save)
        patch.around(tf.train.CheckpointManager, "save", self.save)

    def hook_into(self, module: ModuleType) -> None:
        wrappers: dict[str, Callable[..., Any]] = {
            "make_train_function": self.make_train_function,
            "fit": self.fit,
            "save": self.save,
            "save_weights": self.save,
            "on_epoch_begin": self.begin_epoch,
            "on_epoch_end": self.end_epoch,
        }
        for name in ("TensorFlowTrainer", "Model", "CallbackList", *UPDATES):
            owner = vars(module).get(name)
            if not owner or owner.__module__ != module.__name__:
                continue
            if name in UPDATES:
                patch.before(owner, UPDATES[name], self.plan.notice_update)
            else:
                for method in wrappers.keys() & vars(owner).keys():
                    patch.around(owner, method, wrappers[method])

    def make_train_function(self, model: Any, proceed: Callable[[], Any]) -> Any:
        """A function that Keras keeps is a Driver already, or else the program's own."""
        kept = getattr(model, "train_function", None)
        result = proceed()
        if model.train_function is not kept:
            with command.attempt("follow this model"), self.plan.tap.paused():
                model.train_function = Driver(self.plan, model)
        return None if result is None else model.train_function

    def fit(self, model: Any, proceed: Callable[[], Any]) -> Any:
        """An exception skips the end of the epoch, and the program may catch it."""
        with self.plan.in_keras():
            try:
                return proceed()
            finally:
                self.plan.epoch = None
                self.plan.settle()

    def save(self, saver: Any, proceed: Callable[[], Any]) -> Any:
        if tf.executing_eagerly():
            self.plan.settle()
        return proceed()

    def begin_epoch(self, callbacks: Any, proceed: functools.partial[Any]) -> Any:
        self.plan.settle()
        result = proceed()
        with command.attempt("count epochs"):
            self.plan.epoch = int(patch.argument(proceed, "epoch"))
            self.plan.epoch_start = self.plan.steps_begun
        return result

    def end_epoch(self, callbacks: Any, proceed: Callable[[], Any]) -> Any:
        self.plan.settle()
        self.plan.epoch = None
        if self.plan.steps_begun == self.plan.epoch_start:
            model = getattr(callbacks, "model", None)
            function = getattr(model, "train_function", None)
            if function is not None and not isinstance(function, Driver):
                self.plan.miss(model)
        return proceed()

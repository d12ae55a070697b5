"""The plan of --steps and --all: record as the program runs."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import signal
import threading
from types import FrameType
from typing import Any, Callable

import tensorflow as tf
from tensorflow.python.client.session import BaseSession
from tensorflow.python.ops import gen_dataset_ops

from . import command, notes, patch, twins
from .loops import Loop
from .training import Driver, Plan


class Span(Plan):
    def __init__(self, settings: command.Settings) -> None:
        super().__init__(settings)
        patch.before(BaseSession, "run", self.tap.notice_miss)  # its ops call no callback
        # With --all, the reader finds the turns of the program's own loop, with hindsight.
        self.loop: Loop | None = None
        if settings.plan == "all":
            twins.forbid_xla()
        else:
            twins.use_while_recording(self.tap)
            self.loop = Loop(self.begin_own_step)
        patch.around(gen_dataset_ops, "serialize_iterator", self.save_iterator)
        self.tap.attach_everywhere()
        self.aim_at(0)  # what comes before the first step belongs to it
        atexit.register(self.finish)
        patch.before(os, "_exit", self.finish)  # as every forked worker of multiprocessing ends
        is_main = threading.current_thread() is threading.main_thread()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if is_main and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, self.die)

    def save_iterator(self, handle: Any, proceed: functools.partial[Any]) -> Any:
        """A debug op in a pipeline counts as state, which by default forbids a checkpoint."""
        if not self.tap.dump:
            return proceed()
        return proceed.func(handle, tf.data.experimental.ExternalStatePolicy.IGNORE.value)

    def die(self, number: int, frame: FrameType | None) -> None:
        self.tap.flush()
        self.tap.turn_own(False)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    def finish(self) -> None:
        self.tap.turn_own(False)
        if 0 < self.steps_begun <= self.settings.steps.start and not self.tap.follows_parent:
            command.say(f"the program's last step was {self.steps_begun - 1}")
            command.report("failed")

    def aim_at(self, step: int) -> None:
        self.tap.attach()
        self.tap.turn(step in self.settings.steps)

    def begin_own_step(self) -> None:
        if self.tap.is_open:
            self.tap.flush()
        self.aim_at(self.steps_begun)
        self.tap.mark(notes.Moment(self.steps_begun), notes.now())
        self.steps_begun += 1

    def as_one_step(self) -> contextlib.AbstractContextManager[None]:
        if not self.loop:
            return contextlib.nullcontext()
        self.loop.places.clear()
        return self.loop.inside(self)

    def runner(self, driver: Driver) -> Any:
        if self.tap.is_recording():
            return driver.runner("recording", lambda: driver.step.function(may_use_xla=False))
        with self.tap.paused():
            return driver.runner("passing", lambda: driver.step.function(may_use_xla=True))

    def prepare(self, driver: Driver) -> None:
        was_open = self.tap.is_open
        self.aim_at(self.steps_begun)
        try:
            with self.as_one_step():
                self.runner(driver)
        finally:
            self.tap.turn(was_open)

    def take_steps(
        self, driver: Driver, count: int, fetch: Callable[[], Any], run: Callable[[Any], Any]
    ) -> Any:
        was_open, moment, time_us = self.tap.is_open, self.next_moment(), notes.now()
        self.aim_at(moment.step)
        try:
            batch = fetch()
        except BaseException:  # the data has ended, so this is no step
            self.tap.turn(was_open)
            raise
        loss_scale = None
        if self.tap.is_open:
            with self.tap.guarded(), self.tap.paused():
                loss_scale = driver.step.loss_scale()
        self.tap.mark(moment, time_us, loss_scale)
        self.steps_begun += count
        with self.as_one_step():
            logs = run(batch)
        if self.steps_begun >= self.settings.steps.stop:
            self.tap.turn(False)
        elif self.tap.is_open:
            self.tap.flush()
        return logs

    def train(self, driver: Driver, fetch: Callable[[], Any]) -> Any:
        def run(batch: Any) -> Any:
            with self.tap.guarded():  # if it cannot be traced for recording, it is without
                self.runner(driver)
            return self.runner(driver)(batch, [])[0]

        return self.take_steps(driver, 1, fetch, run)

    def leave_to_keras(
        self, driver: Driver, cause: Exception | str, call: Callable[[], Any]
    ) -> Any:
        with self.tap.paused():
            count = driver.step.group_size()
        return self.take_steps(driver, count, lambda: None, lambda _: call())

    def miss(self, model: Any) -> None:
        """Its steps are found as those of a loop of the program's own."""

    def notice_update(self) -> None:
        """Every loop is recorded."""

    def settle(self) -> None:
        """Nothing is ever pending."""

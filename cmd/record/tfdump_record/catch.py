"""The default plan: train unrecorded, and replay the step that goes wrong."""

from __future__ import annotations

import functools
import os
import threading
from typing import TYPE_CHECKING, Any, Callable, NamedTuple

import numpy as np
import tensorflow as tf

from . import arrays, command, notes, twins
from .state import Registry, State, restore
from .training import Driver, Plan
from .updates import Updates

if TYPE_CHECKING:
    from .state import Snapshot

STATUS_CAUGHT = 1


class Turn(NamedTuple):
    """What a step needs, besides the state, to be run again."""

    moment: notes.Moment
    batch: Any
    draws: list[Any]
    scalars: Snapshot  # a callback may have set the learning rate


class Stretch(NamedTuple):
    """The steps since the last check, and the state before them."""

    driver: Driver
    runner: Any
    before: Snapshot
    turns: list[Turn]


class Fault(NamedTuple):
    loss: str | None
    variables: list[Any]

    def __bool__(self) -> bool:
        return bool(self.loss or self.variables)

    def __str__(self) -> str:
        if self.loss:
            return "the loss" if self.loss == "loss" else f"the loss '{self.loss}'"
        more = f" and {len(self.variables) - 1} more" if len(self.variables) > 1 else ""
        return f"the variable '{name_of(self.variables[0])}'{more}"


def name_of(variable: Any) -> str:
    return str(variable.name).rpartition(":")[0]


def bad_loss(logs: Any) -> str | None:
    """A train_step of the user's own may have several. A metric may be NaN and do no harm."""
    for name, value in logs.items() if isinstance(logs, dict) else [("loss", logs)]:
        is_loss = "loss" in str(name).lower()
        parts = tf.nest.flatten(value) if is_loss else []
        if any(part is not None and not np.isfinite(part).all() for part in parts):
            return str(name)
    return None


class Catcher(Plan):
    def __init__(self, settings: command.Settings) -> None:
        super().__init__(settings)
        self.registry = Registry()
        self.updates = Updates()
        self.lock = threading.RLock()  # models in several threads take turns
        self.stretch: Stretch | None = None
        self.unchecked = command.Debt()
        self.refused: set[str] = set()  # models, by name
        self.is_watching = True
        self.has_watched = False
        self.has_caught = False
        self.has_own_loop = False

    def notice_update(self) -> None:
        if not self.has_own_loop and not self.is_in_keras():
            self.has_own_loop = True
            self.admit_own_loop()

    def admit_own_loop(self) -> None:
        """If nothing else trains, the command says so."""
        if self.has_own_loop and self.has_watched:
            command.say("a loop of the program's own is not watched; use --steps or --all for it")
            command.report("failed")

    def runner(self, driver: Driver) -> Any:
        make = functools.partial(driver.step.function, may_use_xla=True, keeps_draws=True)
        return driver.runner("watching", make)

    def state(self, driver: Driver, runner: Any) -> State:
        if driver.step.is_eager():
            variables = self.registry.everything()
            return State(variables, driver.step.metric_variables(), is_compiled=False)
        if runner not in driver.states:
            variables = self.registry.captured_by(runner)
            untested = driver.step.metric_variables()
            driver.states[runner] = State(variables, untested, is_compiled=True)
        return driver.states[runner]

    def prepare(self, driver: Driver) -> None:
        with self.updates.out_of_place():
            self.runner(driver)
        if not self.has_watched:
            self.has_watched = True
            command.report("watched")
            self.admit_own_loop()

    def leave_to_keras(
        self, driver: Driver, cause: Exception | str, call: Callable[[], Any]
    ) -> Any:
        logs = call()
        self.refuse(driver.step.model, cause)
        return logs

    def miss(self, model: Any) -> None:
        if tf.compat.v1.executing_eagerly_outside_functions():
            self.refuse(model, "it has a train_function of the program's own")
        else:
            self.refuse(model, "it trains in a tf.Session")

    def refuse(self, model: Any, cause: Exception | str) -> None:
        if model.name not in self.refused:
            self.refused.add(model.name)
            cause = f"{cause}, so use --all" if isinstance(cause, str) else cause
            command.step_aside(f"the model '{model.name}' cannot be replayed", cause)

    def watch(self, action: Callable[[], None]) -> None:
        """After a fault of its own, the recorder only passes the steps on."""
        try:
            if self.is_watching:
                action()
        except Exception as error:
            self.is_watching, self.stretch = False, None
            command.step_aside("cannot watch the training", error)
        if self.has_caught:
            raise SystemExit(STATUS_CAUGHT)

    def train(self, driver: Driver, fetch: Callable[[], Any]) -> Any:
        batch = fetch()
        with self.lock:
            return self.train_on(driver, batch)

    def train_on(self, driver: Driver, batch: Any) -> Any:
        runner, moment = self.runner(driver), self.next_moment()
        scalars: Snapshot = []

        def before() -> None:
            if self.stretch and self.stretch.runner != runner:
                self.check(None)
            state = self.state(driver, runner)
            if self.stretch:
                scalars.extend(state.save_scalars())
            else:
                self.stretch = Stretch(driver, runner, state.save(), [])

        def after() -> None:
            assert self.stretch
            self.stretch.turns.append(Turn(moment, batch, draws, scalars))
            loss = bad_loss(logs)
            # Outside fit, the program may do anything between two steps.
            can_wait = moment.epoch is not None and not driver.step.is_eager()
            if loss or not can_wait or len(self.stretch.turns) >= self.settings.check_every:
                self.check(loss)
            else:
                self.unchecked.incur()

        self.watch(before)
        self.steps_begun += 1
        try:
            with self.registry.adding_to(self.stretch.before if self.stretch else []):
                logs, draws = runner(batch, [])
        except BaseException:
            self.watch(lambda: self.check_cut_short(moment))
            raise
        self.watch(after)
        return logs

    def settle(self) -> None:
        with self.lock:
            if self.stretch and self.stretch.turns:
                self.watch(lambda: self.check(None))

    def check_cut_short(self, moment: notes.Moment) -> None:
        """A step that raised may have written variables, but left no draws to replay it with."""
        stretch = self.stretch
        assert stretch
        state = self.state(stretch.driver, stretch.runner)
        self.unchecked.incur()
        fault = Fault(None, state.spoiled_since(stretch.before))
        if fault and stretch.turns and Replay(self, stretch, state).goes_wrong():
            self.check(None)
            return
        self.stretch = None
        if fault:
            self.is_watching = False
            cause = f"an exception cut it short, and {fault} is non-finite"
            command.step_aside(f"{moment} cannot be replayed", cause)
        self.unchecked.clear()

    def check(self, loss: str | None) -> None:
        stretch = self.stretch
        assert stretch
        state = self.state(stretch.driver, stretch.runner)
        fault = Fault(loss, state.spoiled_since(stretch.before))
        self.stretch = None
        if not fault:
            self.unchecked.clear()
            return
        self.unchecked.incur()  # in case the replay is interrupted
        self.is_watching = False
        first, last = stretch.turns[0].moment, stretch.turns[-1].moment
        which = str(last) if first == last else f"one of steps {first.step} to {last.step}"
        command.say(f"{which} made {fault} non-finite; replaying it")
        after = state.save()
        try:
            Replay(self, stretch, state).run()
        except Exception as error:
            restore(after)
            command.step_aside(f"{which} cannot be replayed", error)
        else:
            self.has_caught = True
            command.report("caught")
        self.unchecked.clear()


class Replay:
    """It leaves the weights as they were before the bad step, for a `finally` that saves them."""

    def __init__(self, catcher: Catcher, stretch: Stretch, state: State) -> None:
        self.tap = catcher.tap
        self.stretch = stretch
        self.state = state
        self.step = stretch.driver.step

    def runner(self) -> Any:
        if self.step.is_eager():
            return self.step.eagerly
        (spec, _), _ = self.stretch.runner.structured_input_signature
        draws = [
            tf.TensorSpec(draw.shape, draw.dtype)
            for draw in self.stretch.runner.structured_outputs[1]
        ]
        return self.step.replay_function(self.tap).get_concrete_function(spec, draws)

    def find_bad_turn(self) -> tuple[Turn, Snapshot] | None:
        runner = self.runner()
        for turn in self.stretch.turns:
            restore(turn.scalars)
            before = self.state.save()
            logs, _ = runner(turn.batch, turn.draws)
            if bad_loss(logs) or self.state.spoiled_since(before):
                return turn, before
        return None

    def goes_wrong(self) -> bool:
        """A trial, which leaves the state as it is."""
        after = self.state.save()
        self.tap.attach()
        try:
            restore(self.stretch.before)
            return self.find_bad_turn() is not None
        finally:
            restore(after)

    def record(self, turn: Turn, before: Snapshot) -> Fault:
        loss_scale = self.step.loss_scale()
        # An argument of a function has no record, so the batch comes out of an op that has one.
        leaves = tf.nest.flatten(turn.batch, expand_composites=True)
        tensors = tuple(leaf for leaf in leaves if isinstance(leaf, tf.Tensor))
        source = iter(tf.data.Dataset.from_tensors(tensors)) if tensors else iter([()])
        twins.use_while_recording(self.tap)
        self.tap.turn(True)
        try:
            self.tap.mark(turn.moment, notes.now(), loss_scale)
            fetched = iter(next(source))
            leaves = [next(fetched) if isinstance(leaf, tf.Tensor) else leaf for leaf in leaves]
            batch = tf.nest.pack_sequence_as(turn.batch, leaves, expand_composites=True)
            logs, _ = self.runner()(batch, turn.draws)
            with self.tap.paused():
                fault = Fault(bad_loss(logs), self.state.spoiled_since(before))
            # Nor has a write: what a fused optimizer makes shows only when it is read.
            for variable in fault.variables:
                variable.read_value()
        finally:
            self.tap.turn(False)
        if self.tap.is_broken:
            raise RuntimeError("the dump could not be written")
        return fault

    def keep_arrays(self, turns: list[Turn], before: Snapshot) -> str:
        folder = self.tap.started().folder
        state = [(name_of(variable), value) for variable, value in before]
        arrays.save(os.path.join(folder, "state"), state)
        for turn in turns:
            batch = os.path.join(folder, f"batch-{turn.moment.step}")
            arrays.save(batch, arrays.parts_of(turn.batch))
        return folder

    def run(self) -> None:
        turns, before = self.stretch.turns, self.stretch.before
        self.tap.attach()
        if len(turns) > 1:
            restore(before)
            found = self.find_bad_turn()
            if found:
                turns, before = [found[0]], found[1]
                command.say(f"it was {turns[0].moment}")
        restore(before)
        fault = self.record(turns[0], before)
        restore(before)
        if not fault:
            causes = "XLA, " if self.step.uses_xla else ""
            command.say(
                f"the replay came out healthy: the fault may depend on {causes}fused ops, random "
                "numbers or state kept in Python; the batch and the state before it are .npy "
                f"files in {self.keep_arrays(turns, before)}"
            )

"""TensorFlow's own dumping, behind a gate.

enable_dump_debug_info cannot be turned off safely, nor share a process with the program's own call
of it. So the object behind it is made here, and is shown ops only while the gate is open.
"""

from __future__ import annotations

import contextlib
import functools
import glob
import mmap
import os
import re
import tempfile
import threading
from collections.abc import Iterator, Sequence
from typing import Any, Callable

import tensorflow as tf
from tensorflow.core.protobuf import debug_event_pb2
from tensorflow.python.debug.lib import dumping_callback
from tensorflow.python.eager import context
from tensorflow.python.framework import op_callbacks
from tensorflow.python.ops import control_flow_util
from tensorflow.python.saved_model import save_context

from . import command, stack
from .notes import Moment, Notes

MODES = {"health": debug_event_pb2.FULL_HEALTH, "values": debug_event_pb2.FULL_TENSOR}
PROBE_SIZE = 4096
NO_RING_BUFFER = -1
TAPE_SCOPE = "gradient_tape/"
# A Session's Saver finds a variable through these, so no debug op may take their place.
STANDS_FOR_VARIABLE = re.compile(r"(^|/)Read(_\d+)?/(ReadVariableOp|Identity):0$")


def is_dumpable(mode: str, dtype: Any) -> bool:
    """The debug op would turn a Session's reference to a variable into its value, and no kernel
    sums up the health of an 8-bit float."""
    return not (dtype._is_ref_dtype or (mode == "health" and dtype.is_floating and dtype.size < 2))


class Valve:
    """Sends a file's writes to nowhere. A Session's debug ops cannot be taken out again."""

    def __init__(self, path: str) -> None:
        links = {os.path.realpath(link): link for link in glob.glob("/proc/self/fd/*")}
        self.descriptor = int(os.path.basename(links[os.path.realpath(path)]))
        self.file = os.dup(self.descriptor)
        self.nowhere = os.open(os.devnull, os.O_WRONLY)

    def turn(self, is_open: bool) -> None:
        os.dup2(self.file if is_open else self.nowhere, self.descriptor, inheritable=False)


class Dump:
    """The files of one process."""

    def __init__(self, settings: command.Settings) -> None:
        self.process = os.getpid()
        self.folder = command.claim_folder(settings)
        os.makedirs(self.folder, exist_ok=True)
        can_dump = functools.partial(is_dumpable, settings.mode)
        self.dumper = dumping_callback._DumpingCallback(
            self.folder, MODES[settings.mode], NO_RING_BUFFER, None, can_dump
        )
        self.writer = self.dumper.get_writer()
        # The gradient of a branch in a Session's graph asks for that of every op in it.
        with contextlib.suppress(KeyError):  # it has one already
            tf.no_gradient("DebugNumericSummaryV2")
        functions = dumping_callback.function_lib
        if hasattr(functions, "CONCRETE_FUNCTION_CALLBACKS"):
            functions.CONCRETE_FUNCTION_CALLBACKS.append(self.take_function)
        else:
            functions.add_function_callback(self.take_function)
        (traces,) = glob.glob(glob.escape(self.folder) + "/*.graph_execution_traces")
        self.notes = Notes(traces.rpartition(".")[0] + ".notes")
        self.valve = Valve(traces)
        self.layers_by_scope: dict[tuple[str, str], str] = {}

    def take_function(self, function: Any, *more: Any) -> None:
        graph = more[1] if more else function.graph
        if graph in self.dumper._context_to_id:
            self.dumper.function_callback(function, *more)

    def note_layer(self, graph: Any, node: str) -> None:
        """A gradient op runs outside any layer, but has the scope of its forward op."""
        graph_id = self.dumper._get_context_id(graph)
        scope = node.rpartition("/")[0]
        layer = stack.running_layer()
        if layer:
            self.layers_by_scope[graph_id, scope] = layer
        forward = scope.partition(TAPE_SCOPE)[2]
        while forward and not layer:
            layer = self.layers_by_scope.get((graph_id, forward))
            forward = forward.rpartition("/")[0]
        if layer:
            self.notes.add_node(graph_id, layer, node)

    @contextlib.contextmanager
    def sparing_loop(self, op_type: str) -> Iterator[None]:
        """In a Session, an op waits for the debug ops of its placeholders. A loop must not: its
        gradient gives it more inputs, and none may follow a control input."""
        placeholders = self.dumper._placeholder_to_debug_tensor
        if op_type in ("While", "StatelessWhile"):
            self.dumper._placeholder_to_debug_tensor = {}
        try:
            yield
        finally:
            self.dumper._placeholder_to_debug_tensor = placeholders

    def flush(self) -> None:
        self.writer.FlushNonExecutionFiles()
        self.notes.flush()
        self.writer.FlushExecutionFiles()

    def check_room(self) -> None:
        """TensorFlow ignores a failed write. So one is tried here, as far into a file."""
        largest = max(entry.stat().st_size for entry in os.scandir(self.folder))
        with tempfile.TemporaryFile(dir=self.folder) as probe:
            os.pwrite(probe.fileno(), bytes(PROBE_SIZE), largest)


class Tap:
    """Nothing is written, and no folder is claimed, before the first op that it lets through."""

    def __init__(self, settings: command.Settings) -> None:
        self.settings = settings
        self.is_open = False
        self.is_broken = False
        self.dump: Dump | None = None
        # Given an op's type, graph and outputs, it may give others to use in their place.
        self.substitute: Callable[[str, Any, Sequence[Any]], Sequence[Any]] | None = None
        self.lock = threading.RLock()
        self.thread = threading.local()
        # A forked process goes by its parent's steps, which it sees here, until it counts its own.
        self.shared_gate = mmap.mmap(-1, 1)
        self.follows_parent = False
        self.has_missed = False
        self.unflushed = command.Debt()
        os.register_at_fork(
            before=self.begin_fork, after_in_parent=self.lock.release, after_in_child=self.be_child
        )

    def attach(self) -> None:
        """To this thread, and ahead of any callback of the program, which may return nothing."""
        callbacks = context.context().op_callbacks
        if self.take_op not in callbacks:
            op_callbacks.add_op_callback(self.take_op)
            callbacks.insert(0, callbacks.pop())

    def attach_everywhere(self) -> None:
        """Each thread has its own callbacks, and some threads are older than the import, or are
        TensorFlow's. But every op begins by looking up its thread's data."""
        name, take_op = "_thread_local_data", self.take_op

        def get(owner: Any) -> Any:
            data = vars(owner)[name]
            if take_op not in data.op_callbacks:
                data.op_callbacks.insert(0, take_op)
            return data

        def put(owner: Any, data: Any) -> None:
            vars(owner)[name] = data

        self.attach()
        setattr(context.Context, name, property(get, put))

    def begin_fork(self) -> None:
        """A child that inherits buffered records would write them again."""
        self.lock.acquire()
        self.flush()

    def be_child(self) -> None:
        self.lock.release()
        self.follows_parent = True
        if self.dump:
            with self.guarded():
                self.dump.valve.turn(False)

    def notice_miss(self) -> None:
        """A fork cannot dump beside its parent, whose files the inherited debug ops name."""
        if self.follows_parent:
            is_missed = bool(self.shared_gate[0]) and (self.is_forked() or not self.is_open)
        else:
            is_missed = self.is_open and self.is_forked()
        if is_missed and not (self.has_missed or self.is_paused()):
            self.has_missed = True
            command.report("failed")
            if command.claim("fork"):
                command.say(
                    "the ops of a forked process cannot be recorded; "
                    "start it with multiprocessing's 'spawn' method"
                )

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.is_broken:
                command.step_aside(f"cannot record in {self.settings.folder}", error)
            self.is_broken = True

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For the recorder's own ops."""
        was_paused = getattr(self.thread, "is_paused", False)
        self.thread.is_paused = True
        try:
            yield
        finally:
            self.thread.is_paused = was_paused

    def is_paused(self) -> bool:
        """What is traced for a SavedModel must not take debug ops into it."""
        return bool(getattr(self.thread, "is_paused", False) or save_context.in_save_context())

    def is_forked(self) -> bool:
        return self.dump is not None and self.dump.process != os.getpid()

    def is_usable(self) -> bool:
        return not (self.is_broken or self.is_forked() or self.is_paused())

    def is_recording(self) -> bool:
        return self.is_open and self.is_usable()

    def started(self) -> Dump:
        with self.lock:
            if not self.dump:
                self.dump = Dump(self.settings)
                self.dump.valve.turn(self.is_open)
                if self.is_open:
                    self.unflushed.incur()
                    command.report("recorded")
            return self.dump

    def turn(self, is_open: bool) -> None:
        if self.follows_parent:
            self.shared_gate, self.follows_parent = mmap.mmap(-1, 1), False
        self.shared_gate[0] = is_open
        self.turn_own(is_open)

    def turn_own(self, is_open: bool) -> None:
        """Unseen by forked processes, which may outlive this one."""
        with self.lock:
            if is_open == self.is_open:
                return
            self.flush()
            self.unflushed.clear()  # first, since a signal's handler passes over a closed gate
            self.is_open = is_open
            if self.dump and not self.is_forked():
                command.report("recorded")
                if is_open:
                    self.unflushed.incur()
                with self.guarded():
                    self.dump.valve.turn(is_open)
                    self.dump.check_room()

    def flush(self) -> None:
        if self.dump and not self.is_forked():
            with self.guarded(), self.lock:
                self.dump.flush()

    def mark(self, moment: Moment, time_us: int, loss_scale: float | None = None) -> None:
        if self.is_recording():
            with self.guarded(), self.lock:
                self.started().notes.add_step(moment, time_us, loss_scale)

    def wants(self, graph: Any) -> bool:
        if graph is None:
            return self.is_recording()
        is_for_session = not tf.compat.v1.executing_eagerly_outside_functions()
        if not (self.is_usable() and (self.is_open or is_for_session)):
            return False
        # XLA has no debug ops, and Keras slices each batch out of all the data, every time.
        is_input = getattr(graph, "name", "").startswith("Dataset_")
        return not (
            control_flow_util.GraphOrParentsInXlaContext(graph)
            or (is_input and stack.is_in_data_adapter())
        )

    def take_op(
        self,
        op_type: str,
        inputs: Sequence[Any],
        attrs: Any,
        outputs: Sequence[Any],
        op_name: str | None = None,
        graph: Any = None,
    ) -> list[Any]:
        """It is given a tuple, but the wrapper of an op such as ParseExample needs a list."""
        self.notice_miss()
        if graph is None and not self.is_open:
            return list(outputs)
        # Threads take turns, so that an op follows the note of its own layer. But the values of an
        # asynchronous op may have to wait for the ops of another thread.
        may_wait = graph is None and context.is_async()
        with self.guarded(), contextlib.nullcontext() if may_wait else self.lock:
            own = outputs
            if self.substitute and graph is not None:
                outputs = self.substitute(op_type, graph, own)
            if not self.wants(graph):
                return list(outputs)
            dump = self.started()
            if outputs is not own:
                dump.dumper._tensor_aliases[outputs[0].name] = own[0].name
            if graph is None:
                dump.notes.enter_eagerly(stack.running_layer())
            elif own:
                dump.note_layer(graph, own[0].op.name)
            with dump.sparing_loop(op_type):
                traced = dump.dumper.callback(op_type, inputs, attrs, outputs, op_name, graph)
            if traced and not STANDS_FOR_VARIABLE.search(own[0].name):
                outputs = traced
        return list(outputs)

"""Computes the key of a tfdbg2 dump: what it tells of each record, in order of time."""

import re
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from debug_events import read_events
from scrub import PROJECT_DIR
from tensor_facts import HEALTHY, Facts, describe_tensor
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.protobuf.debug_event_pb2 import (
    CodeLocation,
    DebugEvent,
    Execution,
    GraphExecutionTrace,
    TensorDebugMode,
)

# An output that a dtype filter rejects leaves no gap among an execution's protos. Stating
# the true slots here keeps the key independent of how a reader would infer them.
FLOAT_SLOTS = {"__inference_normalize": [1], "TopKV2": [0], "SparseReorder": [1]}


def describe_summary(mode: int, summary: list[int]) -> Facts:
    match mode, summary[1:]:
        case TensorDebugMode.CURT_HEALTH, [is_bad]:
            return {} if is_bad else HEALTHY
        case TensorDebugMode.CONCISE_HEALTH, [size, neg_inf, pos_inf, nan]:
            return {"size": size, "nan": nan, "pos_inf": pos_inf, "neg_inf": neg_inf}
        case TensorDebugMode.FULL_HEALTH, [_, dtype, rank, size, neg_inf, pos_inf, nan, _, zero, _]:
            facts: Facts = {"dtype": tf.as_dtype(dtype).name}
            if rank <= 1:
                facts["shape"] = [size] * rank
            facts.update(size=size, nan=nan, pos_inf=pos_inf, neg_inf=neg_inf, zero=zero)
            return facts
        case TensorDebugMode.SHAPE, [dtype, rank, size, *dims] if rank <= len(dims):
            return {"dtype": tf.as_dtype(dtype).name, "shape": dims[:rank], "size": size}
    raise ValueError(f"unexpected summary in mode {mode}: {summary}")


def describe_payload(mode: int, proto: TensorProto | None) -> Facts:
    if proto is None or not proto.dtype or mode == TensorDebugMode.NO_TENSOR:
        return {}
    if mode == TensorDebugMode.FULL_TENSOR:
        return describe_tensor(proto)
    return describe_summary(mode, [int(number) for number in tf.make_ndarray(proto)])


def events_of(dump: Path, suffix: str) -> Iterator[DebugEvent]:
    for path in sorted(dump.glob(f"*.{suffix}")):
        yield from read_events(path)[0]


def read_user_lines(dump: Path) -> dict[str, int]:
    """Maps the id of each frame in the user's program to its line."""
    lines = {}
    for frames_path in dump.glob("*.stack_frames"):
        sources, _ = read_events(frames_path.with_suffix(".source_files"))
        for event in read_events(frames_path)[0]:
            frame = event.stack_frame_with_id
            source = sources[frame.file_line_col.file_index].source_file
            if source.file_path.startswith(PROJECT_DIR):
                lines[frame.id] = frame.file_line_col.line
    return lines


def protos_by_slot(execution: Execution) -> dict[int, TensorProto]:
    protos = execution.tensor_protos
    if len(protos) in (0, execution.num_outputs):
        return dict(enumerate(protos))
    slots = FLOAT_SLOTS[re.sub(r"_\d+$", "", execution.op_type)]
    return dict(zip(slots, protos, strict=True))


class Program:
    """The ops and stack frames that a dump's records refer to."""

    def __init__(self, dump: Path) -> None:
        self.user_lines = read_user_lines(dump)
        creations = (event.graph_op_creation for event in events_of(dump, "graphs"))
        self.ops = {(op.graph_id, op.op_name): op for op in creations if op.op_name}

    def locate(self, location: CodeLocation) -> Facts:
        for frame_id in reversed(location.stack_frame_ids):
            if frame_id in self.user_lines:
                return {"line": self.user_lines[frame_id]}
        return {}

    def describe_trace(self, trace: GraphExecutionTrace) -> Facts:
        op = self.ops[trace.tfdbg_context_id, trace.op_name]
        return (
            {"node": trace.op_name, "slot": trace.output_slot, "op": op.op_type}
            | describe_payload(trace.tensor_debug_mode, trace.tensor_proto)
            | self.locate(op.code_location)
        )

    def describe_outputs(self, execution: Execution) -> Iterator[Facts]:
        protos = protos_by_slot(execution)
        for slot in range(execution.num_outputs):
            yield (
                {"node": execution.op_type, "slot": slot, "op": execution.op_type}
                | describe_payload(execution.tensor_debug_mode, protos.get(slot))
                | self.locate(execution.code_location)
            )


def read_records(dump: Path) -> Iterator[Facts]:
    program = Program(dump)
    # The sort is stable, so on a tie traces come first and each file keeps its order.
    events = [*events_of(dump, "graph_execution_traces"), *events_of(dump, "execution")]
    for event in sorted(events, key=lambda event: event.wall_time):
        if event.HasField("execution"):
            yield from program.describe_outputs(event.execution)
        else:
            yield program.describe_trace(event.graph_execution_trace)

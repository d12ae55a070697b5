"""Computes the key of a tfdbg v1 dump: what it tells of each record, in order of time."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from tensor_facts import Facts, describe_tensor
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.util.event_pb2 import Event

GRAPH_PREFIX = "_tfdbg_graph_"
RUN_PREFIX = "_tfdbg_core_metadata_"


def describe_numeric_summary(proto: TensorProto) -> Facts:
    summary = tf.make_ndarray(proto).tolist()
    initialized, size, nan, neg_inf, _, zero, _, pos_inf = map(int, summary[:8])
    low, high, mean, variance = summary[8:12]
    dtype, _, *shape = map(int, summary[12:])
    facts: Facts = {"dtype": tf.as_dtype(dtype).name, "shape": shape}
    if initialized:
        facts.update(size=size, nan=nan, pos_inf=pos_inf, neg_inf=neg_inf, zero=zero)
        if low <= high:
            facts.update(min=low, max=high, mean=mean, std=math.sqrt(variance))
    return facts


def describe_nan_count(proto: TensorProto) -> Facts:
    return {"nan": tf.make_ndarray(proto).item()}


DESCRIBERS = {
    "DebugIdentity": describe_tensor,
    "DebugNumericSummary": describe_numeric_summary,
    "DebugNanCount": describe_nan_count,
}


def time_order(path: Path) -> tuple[int, int, bool, str]:
    time, _, collision = path.name.rpartition("_")[2].partition("-")
    return int(time), int(collision or 0), not path.name.startswith("_tfdbg_"), str(path)


def run_signature(event: Event) -> str:
    """Runs with the same feeds and fetches share graphs that only the first of them writes."""
    metadata = json.loads(event.log_message.message)
    return repr([metadata[name] for name in ("input_names", "output_names", "target_nodes")])


def read_records(dump: Path) -> Iterator[Facts]:
    paths = [path for path in dump.rglob("*") if path.is_file() and not path.match("*_info_")]
    ops_by_signature: dict[str, dict[str, str]] = {}
    ops_of_next_run: dict[str, str] = {}
    ops: dict[str, str] = {}
    step = -1
    for path in sorted(paths, key=time_order):
        event = Event.FromString(path.read_bytes())
        if path.name.startswith(GRAPH_PREFIX):
            graph = GraphDef.FromString(event.graph_def)
            ops_of_next_run |= {node.name: node.op for node in graph.node}
        elif path.name.startswith(RUN_PREFIX):
            step += 1
            ops = ops_by_signature.setdefault(run_signature(event), {})
            ops |= ops_of_next_run
            ops_of_next_run = {}
        else:
            (value,) = event.summary.value
            node, slot, debug_op = value.node_name.split(":")
            record: Facts = {"node": node, "slot": int(slot), "step": step}
            if ops:
                record["op"] = ops[node]
            yield record | DESCRIBERS[debug_op](value.tensor)

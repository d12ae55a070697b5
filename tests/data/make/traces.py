"""Writes tests/data/traces, with tfprof's and the timeline's answers.

Run it once with TensorFlow 2.19 and once with 1.14. A folder may be given to write there instead.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Tuple

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import tensorflow.compat.v1 as v1
from tensorflow.python.client.timeline import Timeline
from tensorflow.python.eager.context import eager_mode
from tensorflow.python.ops import summary_ops_v2

Row = Dict[str, Any]
Traces = List[v1.RunMetadata]

# Each figure's name here, in tfprof's results, and as its option.
FIGURES = [
    ("exec_micros", "exec_micros", "min_micros"),
    ("cpu_micros", "cpu_exec_micros", "min_cpu_micros"),
    ("accelerator_micros", "accelerator_exec_micros", "min_accelerator_micros"),
    ("requested_bytes", "requested_bytes", "min_bytes"),
    ("peak_bytes", "peak_bytes", "min_peak_bytes"),
    ("residual_bytes", "residual_bytes", "min_residual_bytes"),
    ("output_bytes", "output_bytes", "min_output_bytes"),
]


def tfprof(view: str, traces: Traces, **minimums: int) -> List[Tuple[Any, int]]:
    """A view's rows, each with its depth."""

    def below(row: Any, depth: int) -> Iterator[Tuple[Any, int]]:
        for child in row.children:
            yield child, depth
            yield from below(child, depth + 1)

    builder = v1.profiler.ProfileOptionBuilder
    options = builder.time_and_memory(**{option: minimums.get(option, 0) for *_, option in FIGURES})
    options = builder(options).with_empty_output().build()
    profiler = v1.profiler.Profiler(v1.get_default_graph())
    for step, trace in enumerate(traces):
        profiler.add_step(step, trace)
    ask = {
        "op": profiler.profile_operations,
        "scope": profiler.profile_name_scope,
        "graph": profiler.profile_graph,
    }[view]
    return list(below(ask(options), 0))


def figures(row: Any, prefix: str = "") -> List[int]:
    return [getattr(row, prefix + theirs) for _, theirs, _ in FIGURES]


def profile_key(traces: Traces) -> Row:
    ops = [op for op, _ in tfprof("op", traces)]
    nodes = [node for op in ops for node in op.graph_nodes if node.run_count]
    key = {
        "node": sorted([n.name, n.devices[0], n.run_count, *figures(n)] for n in nodes),
        "op": sorted([op.name, *figures(op)] for op in ops if op.exec_micros),
        "scope": sorted(
            [row.name, row.total_run_count, *figures(row, "total_")]
            for row, _ in tfprof("scope", traces)
            if row.total_run_count
        ),
        "graph": sorted(
            [row.name, depth, *figures(row, "total_")]
            for row, depth in tfprof("graph", traces)
            if row.total_run_count
        ),
        "filters": [],
    }
    for _, theirs, option in FIGURES:
        limit = max(1, max(getattr(node, theirs) for node in nodes) // 2)
        for view in ("scope", "graph"):
            names = sorted(row.name for row, _ in tfprof(view, traces, **{option: limit}))
            key["filters"].append([view, option.replace("_", "-"), limit, names])
    # Op types that took equally long come in no fixed order, which only this filter ignores.
    limit = sum(op.exec_micros for op in ops[2:])
    names = sorted(op.name for op, _ in tfprof("op", traces, min_micros=limit))
    key["filters"].append(["op", "min-micros", limit, names])
    return key


def timeline_key(trace: v1.RunMetadata) -> Row:
    copy = v1.RunMetadata.FromString(trace.SerializeToString())  # The timeline changes it.
    analysis = Timeline(copy.step_stats).analyze_step_stats()
    events = json.loads(analysis.chrome_trace.format_to_string())["traceEvents"]
    return {
        "memory": sorted(
            [name, peak.num_bytes, peak.timestamp, sorted(peak.tensors)]
            for name, peak in analysis.allocator_maximums.items()
            if peak.num_bytes
        ),
        "chrome": [event for event in events if event["ph"] not in "NOD"],
    }


def record(fetch: Any, steps: int = 1) -> Traces:
    """With no rewriting, so that every node that runs is one of the client's graph."""
    config = v1.ConfigProto(device_count={"CPU": 2}, inter_op_parallelism_threads=2)
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    options = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE, output_partition_graphs=True)
    traces = [v1.RunMetadata() for _ in range(steps)]
    with v1.Session(config=config) as session:
        session.run(v1.global_variables_initializer())
        session.run(fetch)
        for trace in traces:
            session.run(fetch, options=options, run_metadata=trace)
    return traces


def layer(name: str, inputs: v1.Tensor, width: int) -> v1.Tensor:
    with v1.name_scope(name):
        kernel = v1.Variable(v1.fill([inputs.shape[1], width], 0.1), name="kernel")
        return v1.tanh(v1.matmul(inputs, kernel))


def towers() -> v1.Operation:
    left, right = v1.split(v1.random_uniform([64, 96], name="batch"), 2, axis=1, name="halves")
    with v1.device("/cpu:1"):
        right = layer("right", right, 128)
    return v1.group(v1.reduce_sum(layer("left", left, 128) * right, name="loss"), name="step")


def devices(folder: Path) -> Traces:
    return record(towers())


def loop(folder: Path) -> Traces:
    start = [0, v1.random_uniform([32, 32], name="start")]
    last = v1.while_loop(lambda i, _: i < 3, lambda i, x: [i + 1, v1.matmul(x, x)], start)[1]
    return record(v1.group(last, name="step"))


def events(folder: Path) -> Traces:
    """The second step runs only a part of the graph."""
    step = towers()
    traces = record(step) + record(step.graph.get_operation_by_name("left/Tanh")) + record(step)
    with v1.summary.FileWriter(str(folder)) as writer:
        for number, trace in zip([100, 200, 300], traces):
            writer.add_summary(v1.Summary(value=[{"tag": "loss", "simple_value": 1}]), number)
            writer.add_run_metadata(trace, f"run{number}", number)
    next(folder.glob("events.*")).rename(folder / "events.out.tfevents.1.trainer")
    return traces


def summary(folder: Path) -> Traces:
    """As TensorFlow 2's summary writer holds a RunMetadata."""
    traces = record(v1.group(v1.tanh(v1.random_uniform([256, 256])), name="step"))
    with eager_mode(), summary_ops_v2.create_file_writer_v2(str(folder)).as_default():
        summary_ops_v2.run_metadata("profile", traces[0], step=7)
    next(folder.glob("events.*")).rename(folder / "events.out.tfevents.1.trainer.v2")
    return traces


def kernels(folder: Path) -> Traces:
    """No GPU made this: it is a CPU's trace, with records added as the GPU tracer lays them out."""
    (trace,) = record(v1.group(layer("dense", v1.random_uniform([64, 64]), 64), name="step"))
    host = trace.step_stats.dev_stats[0]
    host.device = host.device.replace("CPU", "GPU")
    start = host.node_stats[-1].all_start_micros
    work = [("dense/MatMul:MatMul", 70), ("dense/MatMul:MatMul", 30), ("dense/Tanh:Tanh", 9)]
    copy = [("MEMCPYHtoD", 500)]
    for name, launches in [("stream:all", work + copy), ("stream:3", work), ("memcpy", copy)]:
        device = trace.step_stats.dev_stats.add(device=f"/device:GPU:0/{name}")
        for place, (node, micros) in enumerate(launches):
            device.node_stats.add(
                node_name=node,
                all_start_micros=start + 100 * place,
                op_end_rel_micros=micros,
                all_end_rel_micros=micros,
            )
    return [trace]


def write(folder: Path, make: Callable[[Path], Traces]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with v1.Graph().as_default() as graph:
        traces = make(folder)
        key = profile_key(traces)
        if len(traces) == 1:
            if not any(folder.iterdir()):
                (folder / "trace.pb").write_bytes(traces[0].SerializeToString())
            key.update(timeline_key(traces[0]))
        else:
            key["memory"] = [timeline_key(trace)["memory"] for trace in traces]
        (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
        (folder / "key.json").write_text(json.dumps(key, separators=(",", ":")) + "\n")


def main() -> None:
    v1.disable_v2_behavior()
    top = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent / "traces"
    if v1.__version__.startswith("1."):
        write(top / "devices-1.14", devices)
        return
    for make in (devices, loop, events, summary, kernels):
        write(top / make.__name__, make)


if __name__ == "__main__":
    main()

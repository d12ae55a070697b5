"""Two processes write file sets of one run; the second makes the NaN.

A remote worker runs debug ops that the chief built, and so writes only metadata and traces.
Handing the graph over in a file has the same effect and needs no network.
"""

import subprocess
import sys
from pathlib import Path

import tensorflow as tf
from tensorflow.python.debug.lib.debug_events_writer import DebugEventsWriter

GRAPH_FILE = Path("shard.pb")


@tf.function(input_signature=[tf.TensorSpec([3], name="shard")])
def mean_root(shard: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.sqrt(shard - 1.0))


def run_chief() -> None:
    tf.debugging.experimental.enable_dump_debug_info("dump", "FULL_HEALTH", circular_buffer_size=-1)
    mean_root([1.0, 2.0, 5.0])
    graph_def = mean_root.get_concrete_function().graph.as_graph_def()
    GRAPH_FILE.write_bytes(graph_def.SerializeToString())
    subprocess.run([sys.executable, __file__, "--worker"], check=True)
    mean_root([2.0, 5.0, 10.0])


def run_worker() -> None:
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(GRAPH_FILE.read_bytes()), name="")
        debug_ops = [op for op in graph.get_operations() if op.type == "DebugIdentityV2"]
        session.run(debug_ops, {"shard:0": [5.0, 5.0, 17.0]})
        session.run(debug_ops, {"shard:0": [5.0, 0.0, 17.0]})
    # Writers are shared by folder, so this flushes the one that the debug ops used.
    DebugEventsWriter("dump", debug_ops[0].get_attr("tfdbg_run_id").decode(), -1).Close()


if "--worker" in sys.argv:
    run_worker()
else:
    run_chief()

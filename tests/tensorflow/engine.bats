#!/usr/bin/env bats
# tfdump-run against TensorFlow itself.

load ../helpers

export TF_CPP_MIN_LOG_LEVEL=3

@test "Keras 3's layers, losses and optimizers give TensorFlow's results" {
    exits 0 "$TF_PYTHON" "$BATS_TEST_DIRNAME/keras_layers.py" tfdump-run .
    prints '300 signatures agree, and 0 do not'
}

@test "TensorFlow opens and validates a dump, also of the last steps only" {
    tfdump-run runs/served --signature loop --feed turns=6 --steps 5 --keep 3 -o dump >/dev/null
    exits 0 "$TF_PYTHON" -c '
from tensorflow.python.debug.lib import debug_data
dump = debug_data.DebugDumpDir("dump", validate=True)
print(dump.size, *sorted(run.global_step for run in dump.core_metadata))'
    prints "$(tfdump-ls dump | wc -l) 2 3 4"
}

@test "its timeline and tfprof read a trace, and agree with tfdump-prof" {
    tfdump-run runs/train/model.meta --init init --feed-steps x=runs/train/x.npy --steps 3 \
        --target train --trace trace.pb --trace-steps 2
    exits 0 "$TF_PYTHON" -c '
import json, tensorflow.compat.v1 as tf
from tensorflow.python.client import timeline
trace = tf.RunMetadata.FromString(open("trace.pb", "rb").read())
analysis = timeline.Timeline(trace.step_stats).analyze_step_stats()
events = json.loads(analysis.chrome_trace.format_to_string())["traceEvents"]
with tf.Graph().as_default() as graph:
    tf.train.import_meta_graph("runs/train/model.meta")
options = tf.profiler.ProfileOptionBuilder(tf.profiler.ProfileOptionBuilder.time_and_memory(0, 0))
total = tf.profiler.profile(graph, trace, options=options.with_empty_output().build())
print(sum(event["ph"] == "X" for event in events), total.total_exec_micros, total.total_requested_bytes)
print(analysis.allocator_maximums["cpu"].num_bytes)'
    prints "$(tfdump-prof --json trace.pb | jq -rs '[map(.count), map(.exec_micros), map(.requested_bytes) | add] | join(" ")')" \
        "$(tfdump-prof --memory --fields num_bytes trace.pb)"
}

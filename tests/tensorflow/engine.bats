#!/usr/bin/env bats
# tfdump-run against TensorFlow itself.

load ../helpers

export TF_CPP_MIN_LOG_LEVEL=3

@test "Keras 3's layers, losses and optimizers give TensorFlow's results" {
    exits 0 "$TF_PYTHON" "$BATS_TEST_DIRNAME/keras_layers.py" tfdump-run .
    prints '300 signatures agree, and 0 do not'
}

@test "TensorFlow opens and validates a dump, also of the last steps only" {
    tfdump-run runs/served --signature loop --feed turns=6 --steps 3 -o dump >/dev/null
    exits 0 "$TF_PYTHON" -c '
from tensorflow.python.debug.lib import debug_data
dump = debug_data.DebugDumpDir("dump", validate=True)
print(dump.size, *(run.global_step for run in dump.core_metadata))'
    prints "$(tfdump-ls dump | wc -l) 0 1 2"
}

#!/usr/bin/env bats
# The tour of tfdump(7), with its programs run by TensorFlow itself.

load ../helpers
load ../tour

# oneDNN's rounding depends on the processor.
export TF_CPP_MIN_LOG_LEVEL=3 TF_ENABLE_ONEDNN_OPTS=0 PYTHONDONTWRITEBYTECODE=1

# The page leaves out what TensorFlow logs.
needs_python() {
    exits "$1" bash -c "${2/python/${TF_PYTHON@Q}}"
    sed -n '/^tfdump/p' stderr >>stdout
    looks_like "$3"
}

@test "the tour goes as the page shows" {
    cp "$ROOT"/tests/data/make/programs/tour/*.py .
    follow TOUR
    [[ -f ci.tar.zst && ! -e ci ]]
}

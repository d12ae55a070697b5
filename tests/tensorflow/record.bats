#!/usr/bin/env bats
# tfdump-record on programs that know nothing of it, under Keras 3 and Keras 2.

load ../helpers

export TF_CPP_MIN_LOG_LEVEL=3 PYTHONDONTWRITEBYTECODE=1
FIT=$BATS_TEST_DIRNAME/record/fit.py
OWN_LOOP=$BATS_TEST_DIRNAME/record/own_loop.py
LEFT_EARLY=$BATS_TEST_DIRNAME/record/left_early.py
WORKERS=$BATS_TEST_DIRNAME/record/workers.py
PYTHONS=("$TF_PYTHON" "$TF_PYTHON_2_9")

# records STATUS ARGUMENT...: into a new "dump".
records() {
    rm -rf dump
    exits "$1" tfdump-record -o dump "${@:2}"
}

# planted PROGRAM [WORDS]: the number of the line that is marked so.
planted() {
    grep -n "# planted${2:+ $2}\$" "$1" | cut -d: -f1
}

# blames OP STEP LAYER LINE: the first finding is that origin. A gradient has its forward op's line.
blames() {
    answers 0 tfdump-why --json dump
    same "$(jq -rs '.[0] | "\(.verdict) \(.op) \(.step) \(.layer) \((.forward // .).source.line)"' stdout)" \
        "origin $*"
    answers 0 tfdump-validate --strict dump
}

# has_steps 'STEP...'
has_steps() {
    answers 0 tfdump-ls --fields step dump
    same "$(uniq stdout | xargs)" "$1"
}

# catches PYTHON STEP WORD...
catches() {
    records 1 -- "$1" "$FIT" "${@:2}"
    prints
    blames Log "$2" brightness "$(planted "$FIT")"
    has_steps "$2"
}

@test "a step of a later epoch is caught before any callback saves it" {
    for python in "${PYTHONS[@]}"; do
        rm -f ./*.h5
        catches "$python" 6 saving validation masked
        same "$(echo epoch-*)" epoch-1.weights.h5
        same "$(jq -c 'select(.kind == "step") | [.step, .epoch, .batch]' dump/*.notes)" '[6,1,2]'
    done
}

@test "so is the first step, under XLA, and TensorFlow reads the dump" {
    for python in "${PYTHONS[@]}"; do
        catches "$python" 0 functional xla
    done
    exits 0 "$TF_PYTHON" -c '
from tensorflow.python.debug.lib.debug_events_reader import DebugDataReader
with DebugDataReader("dump") as reader:
    reader.update()
    print(reader.num_graph_execution_traces())'
    prints "$(tfdump-ls --where 'kind == "graph"' dump | wc -l)"
}

@test "so is one within a group of steps, and the state before it is exact" {
    for python in "${PYTHONS[@]}"; do
        catches "$python" 5 subclassed dataset grouped wide
        mv dump caught
        records 0 --steps 5 -- "$python" "$FIT" 5 subclassed dataset grouped wide
        exits 0 tfdump-diff --common --op ReadVariableOp --node 'dense|hidden|norm|[aA]dam' \
            --rtol 0 --atol 0 caught dump
        rm -r caught
    done
}

@test "so is one of a train_step that is compiled, and has an optimizer and a loss of its own" {
    for python in "${PYTHONS[@]}"; do
        catches "$python" 5 own
    done
}

@test "so is one that runs eagerly, with an optimizer that is not built yet" {
    catches "$TF_PYTHON" 0 eager
}

@test "so is one in mixed precision, after steps that were skipped" {
    catches "$TF_PYTHON" 9 mixed
    same "$(jq 'select(.kind == "step") | .loss_scale < 262144' dump/*.notes)" true
}

@test "steps count on across fits, and train_on_batch shows a bad batch as input" {
    records 1 -- "$TF_PYTHON" "$FIT" generator + on-batch data
    prints_lines 1
    answers 0 tfdump-why --fields verdict,op,step dump
    prints 'input|IteratorGetNext|14'
}

@test "a bad batch is input to a step that captures a constant, too" {
    records 1 -- "$TF_PYTHON" "$FIT" data captured
    answers 0 tfdump-why --json dump
    prints_json '[.verdict, .op, .step, (.path[1] | test("hidden"))]' \
        '["input","IteratorGetNext",2,true]'
}

@test "--check-every finds the step that spoiled only variables, with the same random numbers" {
    for python in "${PYTHONS[@]}"; do
        records 1 --check-every 5 -- "$python" "$FIT" 6 gradient noisy
        says 'one of steps 4 to 7' 'it was step 6 (epoch 1, batch 2)'
        same "$(sed -n '9,$p' stdout)" "$(sed -n '5,7p; 7p' stdout)"
        blames SqrtGrad 6 brightness "$(planted "$FIT" 'in the gradient')"
    done
}

@test "--check-every lets no spoiled weights be saved" {
    for saver in weights managed; do
        records 1 --check-every 100 -- "$TF_PYTHON" "$FIT" 1 gradient saving "$saver"
        prints
        has_steps 1
    done
}

@test "--check-every tests the last steps of a fit that is left by an exception" {
    for python in "${PYTHONS[@]}"; do
        for how in callback step; do
            records 1 --check-every 100 -- "$python" "$LEFT_EARLY" "$how" 1
            prints
            answers 0 tfdump-why --fields verdict,op,step dump
            prints 'origin|Log|1'
        done
    done
    records 0 --check-every 100 -- "$TF_PYTHON_2_9" "$LEFT_EARLY" step 7
    prints 'done'
}

@test "steps that cannot be checked or replayed are never called healthy" {
    records 2 --check-every 100 -- "$TF_PYTHON_2_9" "$LEFT_EARLY" exit 1
    says 'its last steps are unchecked'
    records 2 --check-every 100 -- "$TF_PYTHON_2_9" "$LEFT_EARLY" step 2
    prints 'done'
    says 'step 2 (epoch 0, batch 2) cannot be replayed: an exception cut it short'
}

@test "a replay that comes out healthy keeps the batch and the state" {
    records 1 -- "$TF_PYTHON" "$FIT" 5 python
    says 'the replay came out healthy'
    answers 0 tfdump-ls --fields node,shape dump/batch-5
    prints '0-x|[4,3]' '1-y|[4,1]'
    answers 0 tfdump-cat --json --node 'calls|iteration' dump/state
    prints_json .values '[5]' '[5]'
}

@test "a healthy run, in mixed precision too, ends with the same bits and writes nothing" {
    local runs=(mixed masked + xla noisy + grouped wide noisy + on-batch own)
    for python in "${PYTHONS[@]}"; do
        "$python" "$FIT" "${runs[@]}" >expected
        records 0 -- "$python" "$FIT" "${runs[@]}"
        prints_file expected
        [[ ! -e dump ]]
    done
}

@test "a distributed model is left to train" {
    records 2 -- "$TF_PYTHON_2_9" "$FIT" distributed
    says "cannot be replayed: it is distributed by OneDeviceStrategy"
    prints_lines 1
}

@test "so is one with a train_function of the program's own, which stays in use" {
    "$TF_PYTHON_2_9" "$FIT" twice >expected
    records 2 -- "$TF_PYTHON_2_9" "$FIT" twice
    prints_file expected
    same "$(grep -c "cannot be replayed: it has a train_function of the program's own" stderr)" 1
}

@test "a replay that cannot be written leaves the program to go on" {
    # shellcheck disable=SC2016 # For the inner shell.
    records 2 -- sh -c 'ulimit -f 500 && "$@"' sh "$TF_PYTHON_2_9" "$FIT" 5
    says 'cannot record in' 'File too large' 'the program goes on unrecorded'
    mv stdout recorded
    exits 0 "$TF_PYTHON_2_9" "$FIT" 5
    prints_file recorded
}

@test "a mistake in the program is shown as its own" {
    records 2 -- "$TF_PYTHON_2_9" "$FIT" typo
    says no_such_thing 'exited with status 1'
    same "$(grep -c 'goes on unrecorded' stderr)" 0
}

@test "a loop of the program's own is sent to --all" {
    records 2 -- "$TF_PYTHON_2_9" "$OWN_LOOP" eager
    prints 'done'
    says 'ran no Keras fit' 'use --all'
}

@test "so is one beside a fit, but not a gradient that no optimizer applies" {
    for python in "${PYTHONS[@]}"; do
        records 2 -- "$python" "$FIT" tuned
        says "a loop of the program's own is not watched" 'missed some of the run'
        records 0 -- "$python" "$FIT" explained
    done
}

@test "--steps records just those, within groups and without XLA" {
    for python in "${PYTHONS[@]}"; do
        records 0 --steps 5:8 -- "$python" "$FIT" 6 xla grouped validation
        prints_lines 1
        blames Log 6 brightness "$(planted "$FIT")"
        has_steps '5 6 7'
    done
}

@test "--steps counts the turns of a loop of the program's own, and of a Session" {
    for kind in eager xla session while; do
        records 0 --steps 2:5 -- "$TF_PYTHON" "$OWN_LOOP" "$kind"
        blames Log 3 null "$(planted "$OWN_LOOP")"
        has_steps '2 3 4'
    done
    records 2 --steps 6: -- "$TF_PYTHON_2_9" "$OWN_LOOP" function
    says "the program's last step was 5"
}

@test "an op with lists of outputs works, recorded or not" {
    for steps in :1 5; do
        records 0 --steps "$steps" -- "$TF_PYTHON_2_9" "$FIT" dataset parsed
        prints_lines 1
    done
}

@test "--all passes over 8-bit floats, whose health TensorFlow cannot tell" {
    records 0 --all -- "$TF_PYTHON" "$FIT" float8
    prints_lines 1
}

@test "a pipeline that is recorded can still be saved in a checkpoint" {
    for python in "${PYTHONS[@]}"; do
        records 0 --steps :1 -- "$python" "$FIT" dataset parsed resumable
        prints_lines 1
    done
}

@test "a SavedModel is written as it would have been, without debug ops" {
    for plan in --steps=1 --all; do
        records 0 "$plan" -- "$TF_PYTHON_2_9" "$FIT" exported
        same "$(grep -c DebugIdentity exported/saved_model.pb)" 0
    done
}

@test "a model that trains in a Session is sent to --all, which records it" {
    records 2 -- "$TF_PYTHON_2_9" "$FIT" session
    says 'it trains in a tf.Session, so use --all'
    records 0 --all -- "$TF_PYTHON_2_9" "$FIT" session
    prints_lines 1
}

@test "--all gives each Python of a wrapper a dump of its own" {
    # shellcheck disable=SC2016 # For the inner shell.
    PYTHONPATH=${OWN_LOOP%/*} records 0 --all -- \
        sh -c 'cd / && { "$1" -m own_loop xla & "$2" -m own_loop session; wait; }' sh "${PYTHONS[@]}"
    answers 0 tfdump-why --fields verdict,op,step dump
    prints 'origin|Log|3' 'origin|Log|3'
    same "$(find dump -name '*.metadata' -printf '%d\n' | sort | xargs)" '1 2'
}

@test "--all loses nothing to a signal or an exception" {
    for ending in SIGTERM SIGINT raise; do
        # A shell's background job starts with SIGINT ignored.
        records 2 --all --mode values -- env --default-signal=INT "$TF_PYTHON_2_9" "$FIT" "$ending"
        says 'what was recorded is in dump'
        has_steps '0 1 2 3'
        answers 0 tfdump-cat --json --step 3 dump AddV2
        same "$(jq -cs 'last.values' stdout)" '[42]'
    done
}

@test "--all records every thread: older than the import, newer, or TensorFlow's own" {
    for python in "${PYTHONS[@]}"; do
        records 0 --all -- "$python" "$WORKERS" old_thread new_thread pipeline
        answers 0 tfdump-find --op Log --fields op dump
        prints Log Log Log
        answers 0 tfdump-validate --strict dump
    done
}

@test "--steps records another thread only during those steps" {
    records 0 --steps 2 -- "$TF_PYTHON_2_9" "$WORKERS" steps_with_thread
    answers 0 tfdump-find --fields op,step dump
    prints 'Log|2'
    records 0 --steps 1 -- "$TF_PYTHON_2_9" "$WORKERS" steps_with_thread
    exits 1 tfdump-find dump
}

@test "ops that forked processes keep from the dump are trouble, which is said once" {
    records 2 --all -- "$TF_PYTHON" "$WORKERS" healthy fork fork
    same "$(grep -c 'the ops of a forked process cannot be recorded' stderr)" 1
    records 2 --steps 2 -- "$TF_PYTHON_2_9" "$WORKERS" steps_with_fork
    says 'the ops of a forked process cannot be recorded'
}

@test "a forked process that keeps no op from the dump is harmless" {
    records 0 --all -- "$TF_PYTHON_2_9" "$WORKERS" healthy idle_fork healthy
    answers 0 tfdump-ls --fields op dump
    prints Sqrt Sqrt
    records 0 --steps :2 -- "$TF_PYTHON_2_9" "$WORKERS" steps_with_fork
    has_steps '0 1'
}

@test "--all loses nothing of a worker that ends by os._exit, or with its pool" {
    records 0 --all -- "$TF_PYTHON" "$WORKERS" tensorflow fork fork terminated_pool
    answers 0 tfdump-find --fields op dump
    prints Log Log Log
    answers 0 tfdump-validate --strict dump
}

@test "a worker that is killed while it records is trouble" {
    records 2 --all -- "$TF_PYTHON_2_9" "$WORKERS" killed_fork
    says 'its dump may lack the last records'
}

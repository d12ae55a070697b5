#!/usr/bin/env bats
# The example in tfdump(1) for dumps on many machines, with a folder for each worker.
# bats file_tags=release

load helpers

# workers DUMP...: one each. What stands in for ssh has no tfdump on its PATH, and sets
# SHELL as sshd does.
workers() {
    local number=0 dump
    for dump; do
        mkdir "worker$number"
        copy "$dump" "worker$((number++))/dump"
    done
    cat >ssh <<'END'
#!/bin/sh
cd "$(dirname "$0")/$1" || exit 255
shift
test "$1" != -- || shift
PATH=/usr/bin:/bin SHELL=/bin/sh exec sh -c "$*"
END
    chmod +x ssh
    export PARALLEL_SSH=$PWD/ssh PARALLEL_HOME=$PWD
    export PARALLEL_LSCPU='CPU(s): 3' # in a root with no /sys, lscpu itself complains
    sed -n '/^\.Ss Dumps on many/,/^\.Ed/p' "$ROOT/man/tfdump.1" |
        sed -e '1,/^\.Bd/d' -e '$d' -e "s/\\\\(aq/'/g" -e 's/\\e/\\/g' >example
}

# rows_of WORKER...: as the example gives them.
rows_of() {
    local worker
    for worker; do
        (cd "$worker" && tfdump-find --nan --json dump) | jq -c "{worker: \"$worker\"} + ."
    done
}

@test "the rows of all workers merge in order of time, and nothing stays behind" {
    workers v2/full-health v2/healthy v2/demo
    rows_of worker2 worker0 >expected
    answers 0 bash -e example
    prints_file expected
    same "$(echo worker?/*)" 'worker0/dump worker1/dump worker2/dump'
}

@test "workers whose records alternate in time are interleaved" {
    workers v2/demo v2/demo v2/healthy
    answers 0 bash -e example
    same "$(head -n 4 stdout | jq -r .ref | xargs)" 'loss/mul:0@3 loss/mul:0@3 loss/Sum:0@3 loss/Sum:0@3'
}

@test "a worker that cannot tell fails the search" {
    workers v2/healthy v2/shape v2/healthy
    exits 1 bash -e example
    says worker1 'cannot tell'
}

@test "so does one that cannot be reached" {
    workers v2/healthy v2/healthy
    exits 1 bash -e example
    says worker2
}

#!/usr/bin/env bats
# The selection flags that ls, find and cat share.

load helpers

@test "--node is an unanchored regex" {
    selects 'entropy/surprise:0@0 entropy/sum:0@0' --node /su v1/chain
    selects 'share:0@0' --node '^s' v1/chain
    selects 'entropy/log:0@0' --node '(?i)LOG$' v1/chain
    selects '' --node LOG v1/chain
}

@test "--op, --device and --dtype" {
    selects 'counts:0@0 total:0@0 entropy/Const:0@0' --op Const v1/chain
    selects 'shifted/_1:0@0 root:0@0' --device CPU:1 v1/two-devices
    selects 'ints:0@0' --dtype int v1/shapes
    selects 'float16:0@0 bfloat16:0@0' --dtype float16 v1/dtypes
    selects 'Less:0@0' --dtype bool v2/large
}

@test "a repeated flag means either" {
    selects 'total:0@0 share:0@0' --node share --node total v1/chain
    selects 'entropy/log:0@0 entropy/sum:0@0' --op Sum --op Log v1/chain
    selects 'ints:0@0 strings:0@0' --dtype string --dtype int v1/shapes
    selects 'root:0@0 result:0@0' --device CPU:0 --device CPU:1 --op 'Sqrt|Add' v1/two-devices
}

@test "different flags must all hold" {
    selects 'entropy/Const:0@0' --node entropy --op Const v1/chain
    selects 'loss/Log:0@3' --node loss --op 'Log|Sum' --dtype float --step 3 --where 'size > 1' v2/demo
}

@test "--exclude-node and --exclude-op win over the others" {
    selects 'counts:0@0 total:0@0 share:0@0' --exclude-node entropy v1/chain
    selects 'share:0@0' --exclude-node entropy --exclude-op Const v1/chain
    selects 'entropy/terms:0@0' --node entropy --exclude-op 'Const|Log' --exclude-op Neg \
        --exclude-node sum v1/chain
}

@test "an op that is not known is not excluded" {
    selects 'entropy/log:0@0' --exclude-op . --node log v1/no-graph
}

@test "--run takes a run folder, also with a slash after it" {
    local runs=(v1/training/*)
    for name in "${runs[1]##*/}" "${runs[1]##*/}/"; do
        selects 'loss/Mean:0@1' --run "$name" --node loss/Mean v1/training
    done
}

@test "--run takes a whole tfdbg2 run id" {
    id=$(tfdump-ls --fields run v2/two-runs | tail -n 1)
    selects 'Sum:0@2 Sum:0@3 Sum:0@4 Sum:0@5' --run "$id" --op Sum v2/two-runs
    exits 1 tfdump-ls --run "${id:1}" v2/two-runs
    prints
}

@test "an unknown --run is a warning" {
    exits 1 tfdump-ls --run absent v2/two-runs
    prints
    says "warning: no run is named 'absent'"
}

@test "refs are counted before the selection" {
    selects 'hidden/Relu:0@3' --node '^hidden/Relu' --step 3 v1/training
    selects 'dense/BiasAdd:0@1' --op '^BiasAdd' v1/one-root
    selects 'loss/Sum:0@3 loss/Sum:0@4' --node '^loss/Sum' --where bad v2/demo
}

@test "odd names are selected as the graph spells them" {
    selects 'tower//x:0@0' --node // v1/odd-names
    selects 'tower/./y:0@0' --node '/\./' v1/odd-names
    selects '._x:0@0' --node '^\._' v1/odd-names
}

@test "find and cat select as ls does" {
    for command in ls find cat; do
        answers 0 "tfdump-$command" --fields ref --node ^loss --exclude-op Neg --exclude-node mul \
            --op '^[A-Z]' --device CPU --dtype float --step -2 --where 'rank == 0' v2/demo
        prints loss/Sum:0@3
        exits 1 "tfdump-$command" --node nothing v2/demo
        prints
    done
}

@test "a bad regex is refused, with its flag and place" {
    for flag in node op device dtype exclude-node exclude-op; do
        refuses "tfdump-ls: --$flag: bad regex 'ab(' at character 4" tfdump-ls "--$flag" 'ab(' v1/chain
    done
}

@test "a selection on what the dump does not record cannot tell" {
    refuses 'cannot tell' tfdump-ls --dtype float v2/curt-health
    refuses 'cannot tell' tfdump-find --dtype float v2/curt-health
    refuses 'select by --node' tfdump-ls --op Log v1/no-graph
    refuses 'FULL_TENSOR' tfdump-ls --where 'nan > 0' v2/shape
}

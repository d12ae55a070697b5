#!/usr/bin/env bats
# tfdump-validate. Its findings on spoiled files are in damage.bats.

load helpers

# retime FOLDER LEAF OTHER MICROSECONDS: gives a v1 file the time of another, plus or minus some.
retime() {
    local file other
    file=$(file_in "$1" "$2_0_Debug*")
    other=$(file_in "$1" "$3_0_Debug*")
    mv "$file" "${file%_*}_$((${other##*_} + $4))"
}

@test "what TensorFlow wrote whole is valid, strictly" {
    for dump in v1/*/ v2/*; do
        case $dump in v1/no-graph/ | v2/killed | v2/ring | v2/filter-dtypes) continue ;; esac
        dumps+=("$dump")
    done
    answers 0 tfdump-validate --strict "${dumps[@]}"
    prints
}

@test "a tensor dumped before its input breaks causality" {
    copy v1/chain
    retime dump log share -5
    file=$(file_in dump 'log_*')
    answers 1 tfdump-validate dump
    prints "error|causality|entropy/log|0|$file|entropy/log:0 is dumped 5 us before its input share:0"
    answers 1 tfdump-validate --json dump
    prints_json 'del(.message)' \
        '{"dump":"dump","severity":"error","kind":"causality","node":"entropy/log","step":0,"file":"'"$file"'"}'
}

@test "the same microsecond is in order" {
    copy v1/chain
    retime dump log share 0
    answers 0 tfdump-validate dump
    prints
}

@test "a timing fault never blocks reading" {
    copy v1/chain
    retime dump log share -5
    selects 'entropy/log:0@0 share:0@0' --node 'log|share' dump
}

@test "causality is checked in each step, and across devices" {
    copy v1/training
    retime dump/run_*_2 Square sub -1
    answers 1 tfdump-validate --fields kind,node,step dump
    prints 'causality|loss/Square|2'
    copy v1/two-devices devices
    retime devices _1 shifted -1
    answers 1 tfdump-validate --fields kind,node devices
    prints 'causality|shifted/_1'
}

@test "runs that overlap in one root are one warning, and no causality error" {
    copy v1/chain
    # Another run's log comes before this run's share.
    retime dump log share -5
    original=$(file_in v1/chain 'log_*')
    cp "$original" "dump/${original#v1/chain/}"
    answers 0 tfdump-validate --fields severity,kind,message dump
    prints 'warning|unchecked|causality cannot be checked where runs overlap in one folder, nor steps told apart; give each run its own'
}

@test "threads that each turn recording on leave the source lines unknown" {
    copy v2/full-health
    # Each such thread lists the source files again.
    cat v2/full-health/*.source_files >>"$(file_in dump '*.source_files')"
    answers 0 tfdump-validate --fields severity,kind,message dump
    prints 'warning|unchecked|source lines are unknown, since several threads each turned recording on'
    answers 0 tfdump-ls --json dump
    same "$(jq -sc 'map(.source) | [length, unique]' stdout)" '[37,[null]]'
}

@test "a tensor of no graph is an unknown node" {
    copy v1/chain
    cp "$(file_in v1/shapes 'ints_*')" dump/_tfdbg_device_*/
    answers 1 tfdump-validate --fields severity,kind,node dump
    prints 'error|unknown_node|ints'
}

@test "a trace of an op that no graph has is an unknown node" {
    copy v2/full-health
    cp v2/large/*.graphs "$(file_in dump '*.graphs')"
    answers 1 tfdump-validate --json dump
    prints_json 'select(.kind == "unknown_node") | .node' '"Abs"' '"truediv"' '"mul/y"' '"mul"'
}

@test "a dump without its graph is unchecked, which --strict makes an error" {
    answers 0 tfdump-validate --fields severity,kind,node,step v1/no-graph
    prints 'warning|unchecked|-|-'
    answers 1 tfdump-validate --strict --fields severity,kind v1/no-graph
    prints 'error|unchecked'
}

@test "--graph takes a GraphDef, a RunMetadata or both" {
    copy v1/no-graph
    retime dump log share -1
    graph=--graph=v1/no-graph.graph.pb metadata=--graph=v1/no-graph.run-metadata.pb
    for given in "$graph" "$metadata" "$graph $metadata"; do
        read -r -a options <<<"$given"
        answers 0 tfdump-validate --strict "${options[@]}" v1/no-graph
        prints
        answers 1 tfdump-validate --fields kind,node "${options[@]}" dump
        prints 'causality|entropy/log'
    done
}

@test "--graph of another model leaves the nodes unknown" {
    copy v1/shapes
    rm "$(file_in dump '_tfdbg_graph_*')"
    answers 1 tfdump-validate --fields kind,node --graph v1/no-graph.graph.pb dump
    prints 'unknown_node|'{floats,ints,strings,wide}
}

@test "--graph refuses what is no graph" {
    refuses 'missing: No such file' tfdump-validate --graph missing v1/no-graph
    echo 'some text' >text
    head -c 100 v1/no-graph.graph.pb >part
    : >empty
    for file in text part empty; do
        refuses "tfdump-validate: $file:" tfdump-validate --graph "$file" v1/no-graph
    done
}

@test "--finite makes each bad record an error" {
    answers 1 tfdump-validate --finite --fields severity,kind,node,message v1/shapes
    prints 'error|non_finite|wide|wide:0@0 holds 1 NaN, 1 +Inf and 1 -Inf'
    answers 1 tfdump-validate --finite --fields step v2/curt-health
    prints 2 2 2 2 2 3 3
    answers 0 tfdump-validate --finite v2/healthy
    prints
}

@test "--finite never passes a dump that cannot tell" {
    refuses 'cannot tell' tfdump-validate --finite v2/no-tensor
    refuses 'cannot tell' tfdump-validate --finite v2/shape
}

@test "a ring buffer is truncated, which --strict makes an error" {
    answers 0 tfdump-validate --fields severity,kind v2/ring
    prints 'warning|truncated'
    answers 1 tfdump-validate --strict --fields severity,kind v2/ring
    prints 'error|truncated'
}

@test "a torn tail is an error" {
    answers 1 tfdump-validate --json v2/killed
    prints_json '[.severity, .kind, (.file | split(".")[-1])]' '["error","torn","execution"]' \
        '["error","torn","graph_execution_traces"]'
}

@test "slots that cannot be told are unchecked" {
    answers 0 tfdump-validate --fields severity,kind,node v2/filter-dtypes
    prints 'warning|unchecked|'{TopKV2,SparseReorder}
}

@test "of several dumps, each must be valid" {
    answers 1 tfdump-validate --strict v1/chain v2/ring v2/demo
    same "$(cut -f2,7 stdout)" $'truncated\tv2/ring'
}

@test "the missing file of a watched input is a warning that names it" {
    copy v1/chain
    rm "$(file_in dump 'log_0_*')"
    answers 0 tfdump-validate --fields severity,kind,node,message dump
    prints 'warning|unchecked|entropy/surprise|its input entropy/log:0 is watched, but the file is missing'
}

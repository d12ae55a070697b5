#!/usr/bin/env bats
# tfdump-run -o: what is dumped, and how the other commands read it.

load helpers
load graphs

LAYER=("$MODELS/layer.pb" --feed 'x=[[1,2]]' --fetch y)
TRAIN=(runs/train/model.meta --init init --feed-steps x=runs/train/x.npy --steps 3 --fetch loss
    --target train)

# watches 'NODE:SLOT...' OPTION...
watches() {
    rm -rf dump
    answers 0 tfdump-run "${LAYER[@]}" -o dump "${@:2}"
    same "$(tfdump-ls --fields ref dump | sed 's/@0$//' | sort | xargs)" "$1"
}

@test "each debug op dumps a loop with a branch as TensorFlow does" {
    for op in DebugIdentity DebugNanCount DebugNumericSummary; do
        answers 0 tfdump-run runs/watched/graph.pb --fetch y -o "$op" --watch-dtype float --debug-op "$op"
        exits 0 tfdump-diff "runs/watched/$op" "$op"
        says '48 equal'
        answers 0 tfdump-validate --strict "$op"
    done
}

@test "by default it has every slot, read or not, and the feeds" {
    watches '_arg_x_0_0:0 dense/kernel:0 dense/product:0 greeting:0 halves/split_dim:0 halves:0 halves:1 y:0'
    answers 0 tfdump-cat --fields values dump x
    prints '1.0 2.0'
}

@test "patterns match at the start, and a tensor must pass each kind" {
    watches 'dense/kernel:0 dense/product:0' --watch dense
    watches 'dense/product:0 y:0' --watch '.*product' --watch y
    watches 'dense/kernel:0' --watch-op Const --watch-dtype float
    watches 'halves:1' --watch-tensor halves:1
    watches '_arg_x_0_0:0 greeting:0' --watch-tensor x --watch-dtype string
}

@test "a watch that can catch nothing is refused before anything is written" {
    refuses 'must match from the start' tfdump-run "${LAYER[@]}" -o dump --watch product
    refuses 'the nearest are dense/product' tfdump-run "${LAYER[@]}" -o dump --watch-tensor dense/prodct
    refuses "no tensor 'halves:2'" tfdump-run "${LAYER[@]}" -o dump --watch-tensor halves:2
    refuses 'bad regex' tfdump-run "${LAYER[@]}" -o dump --watch '('
    refuses 'need -o DIR' tfdump-run "${LAYER[@]}" --watch y
    [[ ! -e dump ]]
}

@test "a dtype that catches nothing is trouble after the run" {
    exits 2 tfdump-run "${LAYER[@]}" -o dump --watch-dtype float16
    prints '0|y|float32|[1,1]|Infinity'
    same "$(<stderr)" 'tfdump-run: nothing was dumped: no watched tensor has a dtype that --watch-dtype matches'
    exits 1 tfdump-run "${LAYER[@]}" -o stopped --watch-dtype float16 --check-numerics
    says 'nothing was dumped'
}

@test "a key of the signature names a tensor to watch" {
    answers 0 tfdump-run runs/served --feed 'x=[[1,2]]' -o dump --watch-tensor={x,scaled}
    answers 0 tfdump-cat --fields values dump
    prints '1.0 2.0' '1.0 1.0'
}

@test "what a debug op cannot summarize is skipped, with one warning" {
    exits 0 tfdump-run "${LAYER[@]}" -o dump --steps 2 --watch 'greeting|y' \
        --debug-op DebugNumericSummary --debug-op DebugNanCount
    same "$(<stderr)" 'tfdump-run: greeting:0: warning: skipped: DebugNanCount cannot summarize a string tensor'
    answers 0 tfdump-ls --step 1 --stats --fields node,debug_op,pos_inf dump
    prints 'y|DebugNanCount|-' 'y|DebugNumericSummary|1'
}

@test "a variable is dumped before its update, also when it is not initialized" {
    answers 0 tfdump-run "$MODELS/counter.meta" --target count/Assign --steps 2 -o dump --watch 'count$'
    answers 0 tfdump-cat --fields step,initialized,values dump
    prints '0|false|-' '1|true|0'
}

@test "neither watching nor -j changes a result" {
    tfdump-run "${TRAIN[@]}" -j1 >expected
    answers 0 tfdump-run "${TRAIN[@]}" -j3 -o dump
    prints_file expected
    answers 0 tfdump-validate --strict dump
    answers 0 tfdump-ls --node '^loss$' --fields step dump
    prints 0 1 2
}

@test "tfdump-why finds an op inside nested functions" {
    answers 0 tfdump-run runs/served --feed 'x=[[0,1]]' -o dump
    answers 0 tfdump-why --json dump
    prints_json '[.op, .verdict, (.node | endswith("/PartitionedCall/Log")), .path[-1]]' \
        '["Log","origin",true,"StatefulPartitionedCall_1:0@0"]'
}

@test "and one inside a branch inside a loop" {
    answers 0 tfdump-run runs/served --signature loop --feed turns=6 -o dump
    answers 0 tfdump-validate --strict dump
    answers 0 tfdump-why --json dump
    prints_json '[(.ref | sub(".*/while/body/"; "")), .verdict]' '["while/cond/then/while/cond/Sqrt:0@3","origin"]'
}

@test "a bad feed is an input" {
    answers 0 tfdump-run runs/served --feed 'x=[["NaN",1]]' -o dump
    answers 0 tfdump-why --fields op,verdict dump
    prints '_Arg|input'
}

@test "--max-bytes stops the run, and leaves a valid dump within it" {
    exits 2 tfdump-run "${TRAIN[@]}" -o dump --max-bytes 80K
    says 'dump: the next file would take the dump past 81920 bytes'
    prints_lines 1
    bytes=$(find dump -type f -exec cat {} + | wc -c)
    ((bytes > 80000 && bytes <= 81920))
    answers 0 tfdump-validate dump
}

@test "with no room for the graph, no folder is left but one that was there" {
    mkdir empty
    for folder in new/below/ empty empty/below; do
        refuses 'past 100 bytes; the graph alone takes over' tfdump-run "${TRAIN[@]}" -o "$folder" --max-bytes 100
        refuses 'File too large' prlimit --fsize=100 tfdump-run "${TRAIN[@]}" -o "$folder"
        same "$(find . -type d)" $'.\n./empty'
    done
}

@test "a full disk stops the run as --max-bytes does" {
    { constant one 1 && constant size 100000 1 && node y Fill size one; } >g.pbtxt
    refuses 'dump: File too large' bash -c 'ulimit -f 100; exec tfdump-run g.pbtxt --fetch y -o dump'
    answers 0 tfdump-validate dump
    selects 'size:0@0 one:0@0' dump
}

@test "a folder that is not empty is never written to" {
    mkdir empty full && touch full/.notes
    answers 0 tfdump-run "${LAYER[@]}" -o empty
    answers 0 tfdump-run "${LAYER[@]}" -o new/below
    refuses 'full: it is not empty' tfdump-run "${LAYER[@]}" -o full
    same "$(ls -A full)" .notes
    refuses 'Not a directory' tfdump-run "${LAYER[@]}" -o full/.notes
}

@test "no node's name leads outside the dump" {
    long=$(printf 'n%.0s' {1..300})
    { constant ../../up 1 && constant "$PWD/root" 2 && constant "$long" 3 && constant a//b 4 &&
        node y AddN ../../up "$PWD/root" "$long" a//b; } >g.pbtxt
    mkdir box
    exits 0 tfdump-run g.pbtxt --fetch y -o box/dump
    prints '0|y|int32|[]|10'
    same "$(grep -c 'skipped: no file can have that name' stderr)" 3
    same "$(find . -name 'up_*' -o -name 'root_*')" ''
    is_incomplete 'a//b:0@0 y:0@0' box/dump
}

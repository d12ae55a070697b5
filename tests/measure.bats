#!/usr/bin/env bats
# tfdump-run: --trace and --bench.

load helpers
load graphs

graph() {
    { constant one 1 && constant size 100 250 && node a Fill size one && node b Neg a &&
        node y Size b; } >g.pbtxt
}

@test "a trace has each node's runs, its outputs and what it allocated" {
    graph
    answers 0 tfdump-run g.pbtxt --fetch y --steps 3 --trace trace.pb
    answers 0 tfdump-prof --node '^[ab]$' --sort name \
        --fields node,op,count,requested_bytes,residual_bytes,output_bytes trace.pb
    prints 'a|Fill|3|300000|300000|300000' 'b|Neg|3|0|0|300000'
    answers 0 tfdump-prof --chrome trace.pb
    prints_json '[.traceEvents[] | select(.ph == "X")] | [length, (map(.ts) | . == sort), .[-1].args.input0]' \
        '[15,true,"b"]'
}

@test "--trace-steps picks the steps, and must pick one" {
    graph
    local -A counts=([1]=1 [1:4]=3 [-2:]=2 [3:99]=2)
    for steps in "${!counts[@]}"; do
        answers 0 tfdump-run g.pbtxt --target y --steps 5 --trace trace.pb --trace-steps "$steps"
        answers 0 tfdump-prof --node '^y$' --fields count trace.pb
        prints "${counts[$steps]}"
    done
    refuses 'names none of the 5 steps' tfdump-run g.pbtxt --target y --steps 5 --trace t --trace-steps 5
    refuses 'needs --trace FILE' tfdump-run g.pbtxt --target y --trace-steps 0
}

@test "a long trace is written in batches that read as one" {
    answers 0 tfdump-run runs/served --signature loop --feed turns=6000 --trace trace.pb
    (($(wc -c <trace.pb) > 17 << 20))
    answers 0 tfdump-prof --node 'while/cond/.*Less' --fields count trace.pb
    prints 6001
}

@test "a run that fails leaves its trace so far, and a trace that fails is named" {
    { constant one 1 && constant zero 0 && node y FloorDiv one zero; } >g.pbtxt
    refuses 'y (FloorDiv)' tfdump-run g.pbtxt --fetch y --trace trace.pb
    answers 0 tfdump-prof --sort name --fields node trace.pb
    prints one zero
    refuses 'absent/t: No such file' tfdump-run g.pbtxt --fetch one --trace absent/t
    refuses 'would replace the model' tfdump-run g.pbtxt --fetch one --trace ./g.pbtxt
    refuses '/dev/full: No space left' tfdump-run g.pbtxt --fetch one --trace /dev/full
}

@test "--bench prints one row of its timed steps" {
    graph
    answers 0 tfdump-run g.pbtxt --fetch y --bench --mbs 32 --json
    prints_json 'keys_unsorted, .iters, (.wall_time * .throughput | round), (.peak_bytes / 1e4 | floor)' \
        '["iters","wall_time","throughput","peak_bytes"]' 10 32 10
}

@test "it burns in, goes round its slices, and traces one step more" {
    placeholder x DT_INT32 >g.pbtxt
    answers 0 tfdump-run g.pbtxt --feed-steps 'x=[7,8]' --fetch x --bench --burn-iters 1 --min-iters 3 \
        --trace trace.pb -o dump --fields iters
    prints 3
    answers 0 tfdump-cat --fields values dump x
    prints 7 8 7 8 7
    answers 0 tfdump-prof --fields count trace.pb
    prints 1
    refuses 'need --bench' tfdump-run g.pbtxt --mbs 2
    refuses 'not --steps' tfdump-run g.pbtxt --bench --steps 2
}

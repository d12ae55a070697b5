#!/usr/bin/env bats
# tfdump-prof against tfprof and the timeline, and on traces made to measure.
# shellcheck disable=SC2016 # The dollars are jq's and awk's.

load helpers

TRACES=$BATS_TEST_DIRNAME/data/traces
EVENTS=$TRACES/events/events.out.tfevents.1.trainer
CASES=(devices devices-1.14 loop kernels events summary)
FIGURES='.exec_micros, .cpu_micros, .accelerator_micros, .requested_bytes, .peak_bytes,
    .residual_bytes, .output_bytes'

# trace: a RunMetadata of the lines NAME|START|MICROS|LABEL|OUTPUT_BYTES|DEVICE on standard input.
# Each is a whole message, and protobuf merges those.
trace() {
    awk -F '|' '
        function varint(n) { return n < 128 ? sprintf("%c", n) : sprintf("%c", n % 128 + 128) varint(int(n / 128)) }
        function number(field, n) { return n + 0 ? varint(8 * field) varint(n + 0) : "" }
        function bytes(field, text) { return text == "" ? "" : varint(8 * field + 2) varint(length(text)) text }
        { output = $5 ? bytes(7, bytes(3, bytes(4, number(1, $5) bytes(3, "heap")))) : ""
          record = bytes(1, $1) number(2, $2) number(4, $3) number(5, $3) output bytes(8, $4)
          printf "%s", bytes(1, bytes(1, bytes(1, $6 ? $6 : "/device:CPU:0") bytes(2, record))) }'
}

small_trace() {
    trace >small.pb <<'END'
in|10|100|in = Const()|4000
net/a|110|1500|net/a = MatMul(in, in)|2000
net/b|120|300|net/b = Relu(in)|1000
net/b/c|2000|100|net/b/c = Relu(net/b, ^net/a)|10
END
}

# agrees CASE KEY_FILTER ROWS_FILTER: jq makes the same of the key and of all the rows, and something.
agrees() {
    local expected
    expected=$(jq -cS "$2 | .[]" "$TRACES/$1/key.json")
    [[ $expected ]] || fail "$1 has no $2"
    same "$(jq -cSs "$3 | .[]" stdout)" "$expected"
}

# ---- Against TensorFlow

@test "the node view has tfprof's figures, and their mean over the steps in which a node ran" {
    for name in "${CASES[@]}"; do
        answers 0 tfdump-prof --json "$TRACES/$name"
        agrees "$name" .node "map([.node, .device, .count, $FIGURES]) | sort"
    done
}

@test "so has the op view" {
    for name in "${CASES[@]}"; do
        answers 0 tfdump-prof --json --view op --graph "$TRACES/$name/graph.pb" "$TRACES/$name"
        agrees "$name" .op "map([.op, $FIGURES]) | sort"
    done
}

@test "the scope view has tfprof's totals" {
    for name in "${CASES[@]}"; do
        answers 0 tfdump-prof --json --view scope "$TRACES/$name"
        agrees "$name" .scope "map([.scope, .count, $FIGURES]) | sort"
    done
}

@test "the graph view has tfprof's tree and totals" {
    for name in "${CASES[@]}"; do
        answers 0 tfdump-prof --json --view graph --graph "$TRACES/$name/graph.pb" "$TRACES/$name"
        agrees "$name" .graph "map([.node, .depth, ${FIGURES//./.total_}]) | sort"
    done
}

@test "each minimum keeps the rows that tfprof keeps" {
    for name in "${CASES[@]}"; do
        mapfile -t filters < <(jq -r '.filters[] | flatten | join(" ")' "$TRACES/$name/key.json")
        same "${#filters[@]}" 15
        for filter in "${filters[@]}"; do
            read -r view option limit names <<<"$filter"
            answers 0 tfdump-prof --view "$view" "--$option" "$limit" \
                --graph "$TRACES/$name/graph.pb" "$TRACES/$name"
            same "$(cut -f1 stdout | sort | xargs)" "$names"
        done
    done
}

@test "--memory has the timeline's maximums, and sizes that add up to them" {
    for name in "${CASES[@]:0:4}"; do
        answers 0 tfdump-prof --json --memory "$TRACES/$name"
        agrees "$name" .memory 'map([.allocator, .num_bytes, .timestamp, .tensors]) | sort'
        prints_json '(.tensor_bytes | add) - .num_bytes' 0
    done
    answers 0 tfdump-prof --json --memory --step 200 "$EVENTS"
    agrees events '.memory[1]' 'map([.allocator, .num_bytes, .timestamp, .tensors])'
    answers 0 tfdump-prof --json --memory "$EVENTS"
    agrees events '[.memory | map(.[0][1]) | max]' 'map(.num_bytes)'
}

@test "--chrome has the timeline's processes, slices, arrows and counters" {
    for name in devices devices-1.14 kernels; do
        answers 0 tfdump-prof --chrome --memory "$TRACES/$name"
        agrees "$name" '.chrome | sort' '.[0].traceEvents | map(select(.ph | test("[MXstC]"))) | sort'
    done
    answers 0 tfdump-prof --chrome "$TRACES/loop"
    agrees loop '.chrome | map(select(.ph == "X"))' '.[0].traceEvents | map(select(.ph == "X"))'
    prints_json '.traceEvents | map(.ph) | unique - ["s", "t"]' '["M","X"]'
}

# ---- Views

@test "the columns of each view in a pipe" {
    small_trace
    answers 0 tfdump-prof -m 1 small.pb
    prints 'net/a|MatMul|/device:cpu:0|1|1500|1500|0|0|0|0|2000|0.75|1'
    answers 0 tfdump-prof -m 1 --view op small.pb
    prints 'MatMul|1|1|1500|1500|0|0|0|0|2000|0.75|4|2000|2000|0|0|0|0|7010'
    answers 0 tfdump-prof -m 1 --view scope small.pb
    prints 'net|-|-|3|1900|1900|0|0|0|0|3010|0.95|0|3'
    answers 0 tfdump-prof -m 1 --view graph small.pb
    prints 'net/b/c|Relu|/device:cpu:0|1|100|100|0|0|0|0|10|1.0|0|-|4|2000|2000|0|0|0|0|7010'
    answers 0 tfdump-prof --memory small.pb
    prints 'heap|7000|in,net/a,net/b|4000,2000,1000|120|0|-|small.pb'
}

@test "a terminal gets units, shares, bars and trees" {
    small_trace
    exits 0 on_terminal tfdump-prof --color never --view scope small.pb
    same "$(<stdout)" '   TIME  SHARE              COUNT  REQUESTED  SCOPE
1.90 ms  95.0%  #########.      3        0 B  net/
1.50 ms  75.0%  #######.        1        0 B  |-a (MatMul)
 400 us  20.0%  ##              2        0 B  `-b (Relu)
 100 us   5.0%  .               1        0 B    `-c (Relu)
 100 us   5.0%  .               1        0 B  in (Const)

4 nodes took 2.00 ms and requested 0 B.'
    exits 0 on_terminal tfdump-prof --color never --memory -m 2 small.pb
    prints 'heap peaks at 7.0 kB:' '  SIZE  SHARE          TENSOR' '4.0 kB  57.1%  #####.  in' \
        '2.0 kB  28.6%  ###     net/a' 'and 1.0 kB in 1 more; -m lists more'
    exits 0 on_terminal tfdump-prof --color never --min-micros 9999 small.pb
    prints 'No row reaches the minimums.' '4 nodes took 2.00 ms and requested 0 B.'
}

@test "a terminal gets the columns that the trace and the options call for" {
    exits 0 on_terminal tfdump-prof --color never "$TRACES/kernels"
    same "$(head -n 1 stdout | xargs)" 'TIME SHARE COUNT CPU ACCEL REQUESTED OP NODE'
    exits 0 on_terminal tfdump-prof --color never --sort peak --min-output-bytes 1K "$TRACES/devices"
    same "$(head -n 1 stdout | xargs)" 'PEAK SHARE COUNT TIME REQUESTED OUTPUT DEVICE OP NODE'
    same "$(grep -c ' cpu:1 .* right/MatMul$' stdout)" 1
}

@test "--sort, --reverse and --depth" {
    small_trace
    answers 0 tfdump-prof --fields node --sort output small.pb
    prints in net/a net/b net/b/c
    answers 0 tfdump-prof --fields node -r small.pb
    prints net/b/c in net/b net/a
    answers 0 tfdump-prof --fields scope,exec_micros --view scope --sort name --depth 1 small.pb
    prints 'in|100' 'net|1900' 'net/a|1500' 'net/b|400'
    answers 0 tfdump-prof --fields node,parent --view graph small.pb
    prints 'net/b/c|-' 'net/a|net/b/c' 'net/b|net/b/c' 'in|net/b'
}

@test "patterns take nodes out of the totals, and a hidden node's inputs move up" {
    small_trace
    answers 0 tfdump-prof --fields node,depth,total_exec_micros --view graph --exclude-node 'b$' small.pb
    prints 'net/b/c|0|1700' 'net/a|1|1500' 'in|1|100'
    answers 0 tfdump-prof --fields scope,share --view scope --op Relu small.pb
    prints 'net|1.0' 'net/b|1.0' 'net/b/c|0.25'
    for device in CPU:1 cpu:1; do
        answers 0 tfdump-prof --fields node --device $device --op MatMul "$TRACES/devices"
        prints right/MatMul
    done
    answers 1 tfdump-prof --node absent small.pb
    prints
}

@test "the graph view crosses devices through the partition graphs" {
    answers 0 tfdump-prof --json --view graph "$TRACES/devices"
    prints_json 'select(.depth == 0) | [.node, .share]' '["step",1]'
    same "$(jq -r '.op' stdout | grep -A 2 -m 1 _Recv | xargs)" '_Recv _Send Tanh'
}

@test "a cycle that nothing consumes is still counted" {
    printf '%s\n' 'b|1|2|b = Neg(a/_3)' 'a|5|3|a = Merge(b:1, a)' | trace >cycle.pb
    answers 0 tfdump-prof --view graph --fields node,depth,total_exec_micros cycle.pb
    prints 'a|0|5' 'b|1|2'
}

@test "long chains, deep scopes and crowded moments need no stack" {
    seq 100000 | awk '{ print "n" $1 "|1|1|n" $1 " = Neg(n" $1 - 1 ")|1" }' | trace >chain.pb
    echo "$(printf 's/%.0s' {1..8000})x|1|7" | trace >deep.pb
    ulimit -s 512
    answers 0 tfdump-prof --view graph --fields node,depth,total_count chain.pb
    same "$(sed -n '1p;$p' stdout | xargs)" 'n100000 0 100000 n1 99999 1'
    answers 0 tfdump-prof --chrome chain.pb
    same "$(grep -c '"ph":"X".*"tid":99999,' stdout)" 1
    answers 0 tfdump-prof --view scope --fields depth,exec_micros deep.pb
    same "$(tail -n 1 stdout | xargs)" '8000 7'
    exits 0 on_terminal tfdump-prof --view graph -m 18 chain.pb
    same "$(grep -c '  \[17\] n99983 (Neg)$' stdout)" 1
}

@test "a record may be larger than the window" {
    printf '%s\n' 'x|1|1|x = Const()|8' "sum|5|9|sum = AddN($(printf 'x, %.0s' {1..50000})x)|8" | trace >wide.pb
    answers 0 tfdump-prof --view graph --fields node,op wide.pb
    prints 'sum|AddN' 'x|Const'
}

@test "records that do not count are said not to" {
    printf '%s\n' 'a|1|2|||/cpu:0' 'a|1|50|||/cpu:1' 'b|1|9|||/device:TPU:0' 'a:Neg|1|70|||/host:CPU' \
        'unstarted|0|5' | trace >mixed.pb
    exits 0 tfdump-prof --fields node,op,exec_micros mixed.pb
    prints 'a|-|2'
    says "'/device:TPU:0' is neither a CPU nor a GPU" "leaves out 1 record, first one of 'a'"
}

@test "an eager op, which has no label, goes by its name in the op view" {
    printf '%s\n' 'MatMul|1|5' 'Tanh|9|2' 'MatMul|20|6' | trace >eager.pb
    answers 0 tfdump-prof --view op --fields op,count,exec_micros eager.pb
    prints 'MatMul|2|11' 'Tanh|1|2'
}

@test "a copy counts only under the name of a node" {
    printf '%s|1|5|||/device:GPU:0/stream:all\n' MEMCPYHtoD edge_1:MEMCPYHtoD | trace >copies.pb
    answers 0 tfdump-prof --fields node,op,device,count,accelerator_micros copies.pb
    prints 'edge_1|MEMCPYHtoD|-|0|5'
}

@test "a summary for TensorBoard's graph page is a step too" {
    answers 0 tfdump-prof --list --fields step,tag "$TRACES/summary"
    prints '7|profile'
}

@test "names stay text" {
    printf 'a"\033[2J\tb|1|2|a = O\\p()|4\n' | trace >odd.pb
    answers 0 tfdump-prof --fields node,op odd.pb
    prints 'a"\x1b[2J\tb|O\\p'
    answers 0 tfdump-prof --json --memory odd.pb
    prints_json .tensors '["a\"\u001b[2J\tb"]'
    answers 0 tfdump-prof --chrome --memory odd.pb
    prints_json '.traceEvents[] | select(.ph == "X") | .args' '{"name":"a\"\u001b[2J\tb","op":"O\\p"}'
    for view in node scope graph; do
        exits 0 on_terminal tfdump-prof --color never --view $view odd.pb
        same "$(grep -cF 'a"\x1b[2J\tb' stdout)" 1
    done
}

@test "--chrome draws no arrow back in time from a loop's last turn" {
    printf '%s\n' 'x|10|5|x = Neg()|4' 'y|20|5|y = Neg(x)|4|/cpu:1' 'x|30|5|x = Neg()|4' \
        'y|40|5|y = Neg(x)|4|/cpu:1' | trace >turns.pb
    answers 0 tfdump-prof --chrome --memory turns.pb
    prints_json '.traceEvents[] | select(.name == "x") | [.ph, .pid, .ts]' \
        '["N",2,30]' '["O",2,34]' '["s",1,35]' '["t",3,40]' '["D",2,44]'
}

# ---- Steps

@test "--step and --tag choose among an event file's traces" {
    answers 0 tfdump-prof --list --fields step,tag "$EVENTS"
    prints '100|run100' '200|run200' '300|run300'
    answers 0 tfdump-prof --list --fields step --step -2: "$EVENTS"
    prints 200 300
    answers 0 tfdump-prof --list --fields step --step 100:-1 --tag run300 --tag run100 "$EVENTS"
    prints 100
    answers 0 tfdump-prof --fields node,steps --op Tanh --sort name "$EVENTS"
    prints 'left/Tanh|3' 'right/Tanh|2'
    exits 1 tfdump-prof --step 7 "$EVENTS"
    says 'the steps run from 100 to 300'
    exits 1 tfdump-prof --tag run "$EVENTS"
    says '--tag matches no trace'
}

@test "a file a step, as operands or in a folder among other files" {
    mkdir -p logs/deeper
    echo 'a|1|10' | trace >logs/step9
    echo 'a|100|21' | trace >logs/step10
    cp "$TRACES/loop/graph.pb" "$TRACES/loop/key.json" logs
    answers 0 tfdump-prof --fields exec_micros,steps logs/step9 logs/step10
    prints '15|2'
    cp "$EVENTS" logs/deeper
    answers 0 tfdump-prof --list --step 0:2 logs
    prints '0|-|1|1|10|logs/step9' '1|-|1|100|21|logs/step10'
    answers 0 tfdump-prof --list logs
    prints_lines 5
    answers 0 tfdump-prof --chrome logs/step9 logs/step10
    prints_json '.traceEvents | map(select(.ph == "X") | [.pid, .ts])' '[[1,1],[1,100]]'
}

@test "a StepStats is read without its RunMetadata" {
    echo 'a|1|10' | trace | tail -c +3 >stats.pb
    answers 0 tfdump-prof --fields node,exec_micros stats.pb
    prints 'a|10'
}

# ---- Bad input

@test "a trace with no statistics says how to record them" {
    : >empty.pb
    for path in empty.pb v1/no-graph.run-metadata.pb sources/events v1/chain; do
        refuses FULL_TRACE tfdump-prof "$path"
        says "$path: "
    done
    echo 'a|1|10' | trace >timed.pb
    refuses 'timed.pb: no record has an output' tfdump-prof --memory timed.pb
}

@test "a foreign file is named, and hides no other" {
    noise noise.pb 5000
    for path in noise.pb "$TRACES/loop/graph.pb" "$TRACES/../models/counter.meta"; do
        refuses "$path: neither a RunMetadata nor an event file" tfdump-prof "$path"
    done
    small_trace
    tfdump-prof --chrome small.pb >timeline.json
    refuses 'timeline.json: a Chrome trace' tfdump-prof timeline.json
    echo 'step_stats { }' >text.pbtxt
    refuses SerializeToString tfdump-prof text.pbtxt
    exits 2 tfdump-prof --fields node -m 1 missing small.pb
    prints net/a
    says 'missing: No such file'
    exits 2 tfdump-prof --graph "$TRACES/loop/graph.pb" small.pb
    says 'none of the nodes that ran'
}

@test "a cut trace is named, and the records before the cut count" {
    small_trace
    head -c -3 small.pb >cut.pb
    exits 2 tfdump-prof --fields node cut.pb
    prints net/a net/b in
    says 'cut.pb: the trace is cut short'
    exits 2 tfdump-prof --chrome cut.pb
    prints_json '.traceEvents | map(select(.ph == "X")) | length' 3
    for size in 1 2 5 30 100 1000 3000 6000; do
        head -c $size "$TRACES/devices/trace.pb" >cut.pb
        for output in --view=graph --memory --list; do
            exits 2 tfdump-prof $output cut.pb
            says 'cut.pb: '
        done
    done
}

@test "in an event file, a torn tail is a warning and a bad checksum loses one step" {
    head -c -100 "$EVENTS" >torn
    exits 0 tfdump-prof --list --fields step torn
    prints 100 200
    says 'torn: warning: the last record is torn'
    cat "$EVENTS" >spoiled
    flip spoiled "$(($(offset_of run200 spoiled) + 200))"
    exits 2 tfdump-prof --list --fields step spoiled
    prints 100 300
    says 'spoiled: record ' 'checksum is wrong'
}

@test "options that do not go together are refused" {
    refuses 'no TRACE' tfdump-prof
    refuses 'takes no view' tfdump-prof --memory --min-bytes 1K x
    refuses '--depth needs' tfdump-prof --depth 1 x
    refuses '--list goes with neither' tfdump-prof --list --chrome x
    refuses 'is not a size' tfdump-prof --min-bytes much x
}

#!/usr/bin/env bats
# What tfdump-serve stores of streams that TensorFlow once sent.
# shellcheck disable=SC2154 # serving.bash sets them.

load helpers
load serving

# ---- Storing

@test "each run is a root, and steps count across them" {
    serve
    calls plain
    answers 0 replay "${steps[@]}"
    prints 'status 0, 2 replies' 'status 0, 1 replies' 'status 0, 1 replies'
    stop_quietly
    prints_json 'select(.event == "run") | [.run, .step, .session_run_index]' \
        '["run_000000",0,1]' '["run_000001",1,2]' '["run_000002",2,3]'
    answers 0 tfdump-validate --strict dump
    answers 0 tfdump-find --fields ref,step,op dump
    prints 'logs:0@1|1|Log' 'terms:0@1|1|Mul' 'total:0@1|1|Sum'
    answers 0 tfdump-cat --json dump/run_000002 halves
    prints_json '[.op, .step, .values]' '["Mul",0,[1,2]]'
    same "$(stat -c %h "$(file_in dump/run_000002 '_tfdbg_graph_*')")" 3
}

@test "a tensor's event is the row that tfdump-ls prints for it" {
    serve
    plays wrapper
    stop_quietly
    jq -cS 'select(.event == "tensor") | del(.event, .key)' stdout | sort >announced
    answers 0 tfdump-ls --json --stats dump
    jq -cS . stdout | sort | diff - announced
}

@test "events as text" {
    output=--node=logs serve
    plays plain 0 1
    printf '%s\n' "break $LOGS" list continue >&"$commands"
    await error
    stop_quietly
    sed -i -E "s/:$port\$/:PORT/; s/\t[0-9]{16}\t127.0.0.1:[0-9]+//" stdout
    prints 'listening|grpc://127.0.0.1:PORT' \
        'run|run_000000|0|-|-|1' "tensor|logs:0@0|0|Log|float32|[2]|0|0|0|$LOGS|-" \
        'run|run_000001|1|-|-|2' "tensor|logs:0@1|1|Log|float32|[2]|0|0|1|$LOGS|-" \
        ok "watch|$LOGS|break|false" ok 'error|no client is held at a breakpoint'
}

@test "chunks of a graph, of numbers and of strings are joined" {
    serve
    plays chunks
    stop_quietly
    answers 0 tfdump-validate --strict dump
    answers 0 tfdump-ls --sort name --fields ref,op,shape,min,max dump
    prints 'wide:0@0|ConcatV2|[2000,1100]|-2.0|2.0' 'words:0@0|Tile|[9]|-|-'
    answers 0 tfdump-cat --json dump 'wide[1999,1098:]'
    prints_json .values '[-0.25,-2]'
    answers 0 tfdump-cat --json dump words
    prints_json '[.values[] | length / 1e6], ([.values[][-1:]] | add)' '[1,0,1,1,0,1,1,0,1]' '"ababab"'
}

@test "chunks of two tensors may interleave, and equal times keep their order" {
    serve
    answers 0 replay call SendEvents ones a 7 0:1/3 2 ones b 7 0:2/2 5 ones a 7 1:3/3 2 \
        ones a 7 0:1/1 1 ones a 7 0:1/1 3 end
    prints 'status 0, 0 replies'
    stop_quietly
    answers 0 tfdump-ls --fields ref,shape,time_us,mean dump
    prints 'a:0@0|[6]|7|1.0' 'b:0@0|[10]|7|1.0' 'a:0@1|[1]|7|1.0' 'a:0@2|[3]|7|1.0'
}

@test "a task's own stream finds its runs by time, also after they have ended" {
    serve
    task=$(grep -La session_run_index "$STREAMS"/cluster/*)
    for stream in $(grep -la session_run_index "$STREAMS"/cluster/*) "$task"; do
        answers 0 replay call SendEvents play "$stream" end
    done
    stop_quietly
    answers 0 tfdump-validate --strict dump
    answers 0 tfdump-cat --json dump
    prints_json '[.ref, .step, .op, .device[5:7], .values[0]]' \
        '["left:0@0",0,"Identity","ps",1]' '["share:0@0",0,"Reciprocal","wo",1]' \
        '["left:0@1",1,"Identity","ps",0]' '["share:0@1",1,"Reciprocal","wo","Infinity"]' \
        '["left:0@2",2,"Identity","ps",-1]' '["share:0@2",2,"Reciprocal","wo",-1]'
    same "$(files_of '_tfdbg_graph_*')" 6
}

@test "two sessions that take turns each keep their own graph" {
    serve
    plays plain 0
    plays chunks
    plays plain 1 2
    stop_quietly
    answers 0 tfdump-validate --strict dump
    same "$(files_of '_tfdbg_graph_*')" 4
    answers 0 tfdump-ls --run run_000003 --fields op dump
    prints Mul Log Mul Sum
}

@test "a tensor that two graphs have does not decide between them" {
    serve
    sed s/terms/other/g "$STREAMS/plain/0.SendEvents" >rival
    plays plain 0
    answers 0 replay call SendEvents play rival end
    plays plain 1
    stop_quietly
    same "$(files_of '_tfdbg_graph_*')" 3
    [[ $(file_in dump/run_000002 '_tfdbg_graph_*') -ef $(file_in dump/run_000000 '_tfdbg_graph_*') ]]
}

@test "a graph is not replaced by one that lacks the tensors so far" {
    serve
    sed s/terms/other/g "$STREAMS/plain/0.SendEvents" >rival
    sed s/halves/others/g "$STREAMS/plain/0.SendEvents" >stranger
    answers 0 replay call SendEvents play rival end call SendEvents play stranger end
    messages "$STREAMS/plain/0.SendEvents"
    answers 0 replay call SendEvents play message.0 play message.1 play message.2 \
        ones others 4000000000000000 0:1/1 1 end
    stop_quietly
    answers 0 tfdump-ls --run run_000002 --fields node,op dump
    prints 'halves|Mul' 'others|Mul'
}

@test "the order of a run's feeds and fetches does not matter to its graph" {
    serve
    sed 's/"shares:0"/"a:0","bc"/' "$STREAMS/plain/0.SendEvents" >first
    sed 's/"shares:0"/"bc","a:0"/' "$STREAMS/plain/1.SendEvents" >second
    answers 0 replay call SendEvents play first end call SendEvents play second end
    stop_quietly
    same "$(files_of '_tfdbg_graph_*')" 2
}

@test "a later run has its graph though the user has removed the earlier roots" {
    serve
    plays plain 0
    rm -r dump/run_000000
    plays plain 1
    stop_quietly
    answers 0 tfdump-validate --strict dump
}

# bats test_tags=release
@test "memory does not grow with a tensor, or with a message" {
    serve
    answers 0 replay call SendEvents ones chunked 1 0:40/40 1024000 ones whole 2 0:1/1 40960000 end
    peak=$(awk '/^VmHWM/ { print $2 }' "/proc/$server/status")
    stop_quietly
    ((peak < 32000)) || fail "it took $peak kB"
    answers 0 tfdump-ls --fields shape,min,max dump
    prints '[40960000]|1.0|1.0' '[40960000]|1.0|1.0'
}

# ---- Bounds on what is stored

@test "a selection bounds what is stored, and keeps the steps" {
    serve --op 'Log|Mul' --exclude-node halves --step 1: --dtype float
    plays plain
    stop_quietly
    stored 'logs:0@0|1' 'terms:0@0|1' 'logs:0@1|2' 'terms:0@1|2'
    answers 0 tfdump-validate --strict dump
}

@test "--where sees statistics, also of a tensor in chunks" {
    serve --where 'nan > 0 || min == -2'
    plays plain
    plays chunks
    stop_quietly
    stored 'terms:0@0|1' 'total:0@0|1' 'wide:0@0|3'
    answers 0 tfdump-why --fields node,verdict dump
    prints 'terms|unseen'
}

@test "past --max-bytes nothing is stored, and clients go on and still stop" {
    serve --max-bytes 100K --break "$LOGS"
    answers 0 replay call SendEvents ones small 1 0:2/2 1000 ones large 2 0:2/2 20000 ones late 3 0:1/1 1 end
    prints 'status 0, 0 replies'
    start_client "${RUN[@]}" end
    await '"event":"break"'
    same "$(jq -c '[.key, .ref]' <<<"$line")" "[\"$LOGS\",null]"
    order continue
    client_prints 'status 0, 3 replies'
    stop
    same "$(<stderr)" 'tfdump-serve: dump: the next file would take the dump past 102400 bytes; nothing more is stored, and the clients go on'
    is_incomplete small:0@0 dump
    same "$(files_of '*_Debug*')" 1
}

@test "a dump that --max-bytes cut short of its NaNs never passes as clean" {
    serve --max-bytes 3800
    plays plain
    stop
    tfdump-pack dump whole.tar.zst
    tfdump-pack --step 0 dump part.tar.zst
    for dump in dump whole.tar.zst part.tar.zst; do
        for command in find why; do
            refuses 'cannot tell: some tensors were not stored' "tfdump-$command" "$dump"
        done
        exits 1 tfdump-validate --fields severity,kind "$dump"
        same "$(grep ^error stdout)" $'error\tincomplete'
        exits 2 tfdump-diff "$dump" "$dump"
    done
    copy dump unmarked
    find unmarked -name _tfdbg_incomplete -delete
    refuses 'dump: cannot tell' tfdump-diff --common unmarked dump
    refuses 'cannot tell' tfdump-find --follow --idle 0 dump
}

@test "a graph that roots share counts once towards --max-bytes" {
    serve
    plays plain
    stop_quietly
    same "$(find dump -name '_tfdbg_graph_*' -links 3 | wc -l)" 3
    size=$(find dump -type f -printf '%i %s\n' | sort -u | awk '{ sum += $2 } END { print sum }')
    files=$(files_of '*_Debug*')
    for short in 0 1; do
        rm -r dump
        serve --max-bytes $((size - short))
        plays plain
        stop
        same "$(wc -l <stderr) $(files_of '*_Debug*') $(files_of _tfdbg_incomplete)" "$short $((files - short)) $short"
    done
}

@test "a disk that takes no more closes the connection, and leaves no part of a file" {
    launcher='prlimit --fsize=100000' serve
    exits 1 replay "${RUN[@]}" ones large 1 0:4/4 10000 end
    prints closed
    plays plain 1
    stop
    says 'connection closed: dump: File too large'
    lost_some 12
    exits 1 tfdump-validate --strict --fields kind dump
    prints incomplete
}

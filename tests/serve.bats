#!/usr/bin/env bats
# tfdump-serve, with streams that TensorFlow once sent and a client that replays them.
# shellcheck disable=SC2154 # serving.bash sets them.

load helpers
load serving

LOGS=logs:0:DebugIdentity TERMS=terms:0:DebugIdentity
SERVED=$ROOT/tests/data/served/1

# A call that is open, in the run that plain's first stream starts.
RUN=(call SendEvents play "$STREAMS/plain/0.SendEvents")

files_of() {
    find dump -type f -name "$1" -printf . | wc -c
}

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

# ---- Source lines

line_of() {
    grep -n "name=\"$1\"" "$ROOT/tests/data/make/programs/debugged.py" | cut -d: -f1
}

# shows_source DUMP LINE TEXT: of the op that makes the -Inf.
shows_source() {
    answers 0 tfdump-why --json "$1"
    prints_json '[.node, .verdict, .source.file, .source.line, .source_text]' \
        "$(jq -nc --argjson line "$2" --argjson text "$3" '["logs", "origin", "/home/user/project/debugged.py", $line, $text]')"
    answers 0 tfdump-graph --json --source "$1" logs
    prints_json 'select(.function == "entropy") | [.line, .user, .text]' "[$2,true,$3]"
}

LOGS_TEXT='"logs = tf.log(halves, name=\"logs\")  # of 0 in the second run"'

@test "tracebacks give the user's line, in each root, a pack and a tar" {
    serve
    plays wrapper
    stop_quietly
    answers 0 tfdump-pack dump dump.tar.zst
    tar -cf links.tar dump
    for dump in dump dump/run_000001 dump.tar.zst links.tar; do
        shows_source "$dump" "$(line_of logs)" "$LOGS_TEXT"
    done
    answers 0 tfdump-ls --step 2 --node '^halves$' --fields line dump
    prints "$(line_of halves)"
}

@test "without source files, TensorFlow 1's tracebacks have the text, which --no-source removes" {
    serve
    plays wrapper-1.14
    stop_quietly
    rm dump/*/_tfdbg_source_files_*
    shows_source dump "$(line_of logs)" "$LOGS_TEXT"
    answers 0 tfdump-pack --no-source dump bare.tar.zst
    shows_source bare.tar.zst "$(line_of logs)" null
    zstd -dcf bare.tar.zst >bare.tar
    exits 1 grep -a 'tf\.log' bare.tar
}

@test "tfdump-find --follow has the line as the runs arrive" {
    serve
    plays wrapper 0 1 2
    exec {found}< <(timeout "$PATIENCE" tfdump-find --follow -m 2 --node logs \
        --fields ref,op,line dump 3>&-)
    for _ in 1 2; do
        plays wrapper 3
        read -r -u "$found" _ op number
        same "$op $number" "Log $(line_of logs)"
    done
    stop_quietly
}

@test "another session with the same names does not get those lines" {
    serve
    plays wrapper
    plays gated 0
    sed 's/"session_run_index":1/"session_run_index":9/' "$STREAMS/plain/0.SendEvents" >later
    answers 0 replay call SendEvents play later end
    stop_quietly
    answers 0 tfdump-ls --run run_000003 --run run_000004 --node logs --fields source dump
    prints - -
}

@test "what the first release stored is still read" {
    answers 0 tfdump-validate --strict "$SERVED"
    shows_source "$SERVED" 29 "$LOGS_TEXT"
}

@test "--no-source leaves no line's text in a pack, whole or partial" {
    for part in --level=1 --step=1; do
        answers 0 tfdump-pack --force --verify --no-source "$part" "$SERVED" bare.tar.zst
        shows_source bare.tar.zst 29 null
        zstd -dcf bare.tar.zst >bare.tar
        exits 1 grep -a -e 'tf\.log' -e 'session\.run' -e 'import ' bare.tar
    done
}

@test "damaged tracebacks are named, hide no record, and stay out of a pack without source" {
    copy "$SERVED"
    for file in dump/*/_tfdbg_tracebacks_*; do
        truncate -s -9 "$file"
    done
    exits 2 tfdump-find --fields ref,source --node logs dump
    prints 'logs:0@1|-'
    says _tfdbg_tracebacks_hash 'runs past the end'
    exits 0 tfdump-pack --no-source dump bare.tar.zst
    zstd -dcf bare.tar.zst >bare.tar
    exits 1 grep -a 'session\.run' bare.tar
}

# ---- Gates and breakpoints

@test "gates are listed, and open and close between runs" {
    serve --enable "$LOGS"
    start_client gated call SendEvents play "$STREAMS/gated/0.SendEvents" end pause \
        call SendEvents play "$STREAMS/gated/1.SendEvents" end pause \
        call SendEvents play "$STREAMS/gated/2.SendEvents" end
    client_prints 'status 0, 2 replies' paused
    order "enable $TERMS" "disable $LOGS" "disable total:0:DebugIdentity" list
    same "$(jq -c '.watches[] | [.key, .state, .gated]' <<<"$line")" \
        "$(printf '["%s:0:DebugIdentity","%s",true]\n' halves disabled logs disabled terms enabled total disabled)"
    resume_client
    client_prints 'status 0, 1 replies' paused
    order "disable $TERMS" "enable halves:0:DebugIdentity"
    resume_client
    client_prints 'status 0, 1 replies'
    stop_quietly
    stored 'logs:0@0|0' 'terms:0@0|1' 'halves:0@0|2'
    answers 0 tfdump-validate --strict dump
}

@test "a gated tensor that the user closed is dropped, though its task cannot be told" {
    serve
    order "disable $LOGS"
    plays gated 0
    plays plain 0
    stop_quietly
    answers 0 tfdump-ls --node logs --fields run dump
    prints run_000001
}

@test "a breakpoint holds its client, with the tensor on disk, and stalls no other" {
    serve --break "$LOGS" --node nothing
    start_client gated call SendEvents play "$STREAMS/gated/0.SendEvents" end
    await '"event":"break"'
    answers 0 tfdump-cat --json dump "$(jq -r .ref <<<"$line")"
    prints_json '[.ref, .values]' '["logs:0@0",[0,0]]'
    plays chunks
    order "break $TERMS" continue
    await '"event":"break"'
    stored 'logs:0@0|0' 'terms:0@0|0'
    order continue
    client_prints 'status 0, 4 replies'
    stop_quietly
}

@test "a breakpoint that is cleared holds no task, though it could not be told" {
    serve --break left:0:DebugIdentity
    messages "$(grep -La session_run_index "$STREAMS"/cluster/*)"
    start_client call SendEvents play message.0 pause play message.1 play message.2 play message.3 end
    client_prints paused
    order 'enable left:0:DebugIdentity'
    resume_client
    client_prints 'status 0, 4 replies'
    stop_quietly
    exits 1 grep '"event":"break"' events
}

@test "a breakpoint that is cleared in a run is still answered, and costs no later one" {
    serve --break "$LOGS" --break "$TERMS" --break total:0:DebugIdentity
    start_client gated call SendEvents play "$STREAMS/gated/0.SendEvents" end \
        call SendEvents play "$STREAMS/gated/1.SendEvents" end
    await '"event":"break"'
    order "disable $LOGS" "disable $TERMS" continue
    await '"event":"break","key":"total'
    order 'enable total:0:DebugIdentity' continue
    client_prints 'status 0, 5 replies' 'status 0, 1 replies'
    stop_quietly
    stored 'logs:0@0|0' 'total:0@0|0' 'total:0@1|1'
}

@test "continue lets go the client that stopped first" {
    serve --break "$LOGS"
    start_client gated call SendEvents play "$STREAMS/gated/0.SendEvents" end
    first=$from_client
    await '"event":"break"'
    start_client gated call SendEvents play "$STREAMS/gated/1.SendEvents" end
    await '"event":"break"'
    order continue
    from_client=$first client_prints 'status 0, 3 replies'
    order continue
    client_prints 'status 0, 2 replies'
    stop_quietly
}

@test "the end of the commands lets breakpoints go, and serving goes on" {
    serve --break "$LOGS"
    calls gated
    start_client gated "${steps[@]}"
    await '"event":"break"'
    end_commands
    client_prints 'status 0, 3 replies' 'status 0, 1 replies' 'status 0, 1 replies'
    stop_quietly
    stored 'logs:0@0|0' 'logs:0@1|1' 'logs:0@2|2'
}

@test "a client killed at a breakpoint leaves none to continue" {
    serve --break "$LOGS"
    start_client gated call SendEvents play "$STREAMS/gated/0.SendEvents" end
    await '"event":"break"'
    kill -KILL "$client"
    await 'it ended at a breakpoint'
    echo continue >&"$commands"
    await '{"event":"error","message":"no client is held at a breakpoint"}'
    stop
}

@test "a client that waits at an earlier server's breakpoint is let go" {
    serve
    calls gated 1 2
    answers 0 replay gated open "$LOGS" "${steps[@]}"
    prints 'status 0, 2 replies' 'status 0, 1 replies'
    stop
    says "letting go of what may be an earlier server's breakpoint: $LOGS"
    stored 'logs:0@0|0'
}

@test "a URL's path is told; with gates it gets one warning, and is not held" {
    serve --break "$LOGS"
    sed 's|"global_step":-1|"unknown":-1|; s|"grpc_path":""|"grpc_path":"/../"|' "$STREAMS/gated/1.SendEvents" >stream
    answers 0 replay call SendEvents raw stream raw stream end
    prints 'status 0, 2 replies'
    stop
    prints_json 'select(.event == "run") | [.run, .path]' '["run_000000","/../"]' '["run_000001","/../"]'
    same "$(cut -d: -f4- stderr)" ' warning: TensorFlow obeys no gate or breakpoint while its URL has a path: /../'
}

@test "each command has one answer, and a blank line none" {
    serve
    plays gated 0
    printf '%s\n' 'enable logs' 'break logs:0:Identity' '' 'frobnicate' 'list all' \
        "enable $(printf %020000d 0)" $' enable  lgos:0:DebugIdentity\r' >&"$commands"
    await '"event":"ok"'
    stop
    prints_json 'select(.event == "ok" or .event == "error") | .message[:20]' \
        "\"'logs' is not NODE:S\"" "\"'logs:0:Identity' is\"" '"the commands are ena"' \
        '"the commands are ena"' '"the line is too long"' null
    says 'lgos:0:DebugIdentity: warning: no graph so far has this watch'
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
    stored 'small:0@0|0'
    same "$(files_of '*')" 1
}

@test "a disk that takes no more closes the connection, and leaves no part of a file" {
    launcher='prlimit --fsize=100000' serve
    exits 1 replay "${RUN[@]}" ones large 1 0:4/4 10000 end
    prints closed
    plays plain 1
    stop
    says 'connection closed: dump: File too large'
    same "$(files_of '*')" 12
    answers 0 tfdump-validate --strict dump
}

# ---- Clients that go wrong

@test "a client killed in a tensor leaves no file, and stalls no other meanwhile" {
    serve
    bytes cut 00000010000900
    start_client "${RUN[@]}" ones cut 1 0:2/3 1000 raw cut pause
    client_prints paused
    plays plain 1
    answers 0 tfdump-validate --strict dump
    kill -KILL "$client"
    await 'stream dropped: it ended in the middle of a message or a tensor'
    stop
    same "$(files_of '*')" 12
}

@test "either signal ends the server with status 0, and nothing half-written" {
    for signal in INT TERM; do
        rm -rf dump
        serve
        start_client "${RUN[@]}" ones cut 1 0:2/3 1000 pause wait
        client_prints paused
        stop "$signal"
        resume_client
        client_prints closed
        same "$(files_of '*')" 6
    done
}

# drops TEXT STEP...: the stream fails for that cause, and the next on the connection is served.
drops() {
    answers 0 replay call SendEvents "${@:2}" end call SendEvents end
    prints 'status 3, 0 replies' 'status 0, 0 replies'
    await "stream dropped: $1"
}

# drops_bytes TEXT HEX
drops_bytes() {
    bytes message "$2"
    drops "$1" raw message
}

@test "a malformed message costs its stream only" {
    serve
    drops_bytes 'a message is compressed' 0100000000
    drops_bytes 'a message of 1073741825 bytes is past the limit of 1 GiB' 0040000001
    drops_bytes 'it ended in the middle' 000000000509
    drops_bytes 'a field runs past the end' 00000000022a7f
    drops_bytes 'not a protobuf message' 000000000107
    drops_bytes 'an event has an impossible time' 000000000909000000000000f87f
    drops_bytes "a run's metadata is not a JSON object" 0000000005320312015b
    drops_bytes 'a graph does not start with' 0000000003220178
    drops_bytes 'a field runs past the end' "000000000e220c$(printf '1,d,1|0|1|' | hex)0a7f"
    drops_bytes "'x' is not NODE:SLOT:DEBUGOP" 00000000072a050a033a0178
    drops 'a chunk has an impossible number' ones a 1 2:3/2 1
    drops 'a chunk of a:0:DebugIdentity' ones a 1 0:1/3 1 ones a 1 2:3/3 1
    drops 'the chunks of a:0:DebugIdentity do not make one tensor' ones a 1 0:1/2 1 ones a 1 1:2/2 2
    drops 'it ended in the middle' ones a 1 0:1/2 1
    stop
    same "$(files_of '*')" 0
}

@test "so do malformed tracebacks and source files, and a call that does not exist" {
    serve
    bytes message 00000000020a7f
    answers 0 replay call SendTracebacks raw message end call SendSourceFiles raw message end call Other end
    prints 'status 3, 0 replies' 'status 3, 0 replies' 'status 12, 0 replies'
    stop
    says 'it is no call of tensorflow.EventListener'
}

@test "no damage to a recorded stream harms the server" {
    serve
    cp "$STREAMS/plain/0.SendEvents" stream
    for ((offset = 0; offset < $(stat -c %s stream); offset += 101)); do
        flip stream "$offset"
        answers 0 replay call SendEvents raw stream end
        flip stream "$offset"
        order list
    done
    stop
    answers 0 tfdump-ls --stats dump
}

# speaks HEX: sends bytes on a bare connection, which the server must close.
speaks() {
    bytes spoken "$1"
    exec {socket}<>"/dev/tcp/127.0.0.1/$port"
    cat spoken >&"$socket"
    timeout "$PATIENCE" cat <&"$socket" >/dev/null 2>&1 || (($? != 124))
    exec {socket}>&-
}

@test "what is not HTTP/2 costs its connection only" {
    serve
    start_client "${RUN[@]}" pause end
    client_prints paused
    speaks "$(printf 'GET / HTTP/1.1\r\nHost: server\r\n\r\n' | hex)"
    await 'connection closed: it does not speak HTTP/2 in clear text'
    speaks "$(printf 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n' | hex)000000040000000000ffffff000000000001"
    await 'connection closed: it broke the rules of HTTP/2'
    resume_client
    client_prints 'status 0, 2 replies'
    stop
}

@test "no name leads outside the folder, or steers a terminal" {
    mkdir inner && cd inner
    serve
    steps=()
    for node in ../../../../out a/../../../../../out "$BATS_TEST_TMPDIR/out" _tfdbg_graph_x \
        "$(printf %0300d 0)" $'bell\a\n' 'two//slashes' ..; do
        steps+=(ones "$node" 1 0:2/2 1)
    done
    answers 0 replay call SendEvents "${steps[@]}" end
    prints 'status 0, 0 replies'
    sed 's|/job:localhost/replica:0|/../../../../../../../..|g' "$STREAMS/plain/1.SendEvents" >devices
    answers 0 replay call SendEvents play devices end
    stop
    same "$(grep -c 'skipped: no file can have that name' stderr)" 5
    exits 1 grep $'\a' events
    same "$(find .. -name '*_DebugIdentity_*' ! -path '../inner/dump/run_00000[01]/_tfdbg_device_*/*')" ''
    answers 0 tfdump-ls --step 0 --fields node dump
    prints .. 'bell\x07\n' two//slashes
    same "$(files_of '*_DebugIdentity_*')" 7
}

# ---- Limits

@test "a tensor past 2 GiB is skipped, and too many unfinished ones drop the stream" {
    serve
    start_client call SendEvents ones huge 1 0:1/1000000 1000 ones next 2 0:1/1 1 pause
    client_prints paused
    await 'huge:0: warning: skipped: a file of a dump holds at most 2 GiB'
    steps=()
    for time in {0..256}; do
        steps+=(ones a "$time" 0:1/2 1)
    done
    drops 'more than 256 tensors are unfinished' "${steps[@]}"
    stop
    stored 'next:0@0|0'
}

# repeated COUNT FILE [TEXT]: the file so many times, with a number of its own in place of TEXT.
repeated() {
    od -An -v -tx1 "$2" | tr -d '\n' |
        awk -v count="$1" -v text="$(printf %s "${3-}" | od -An -tx1)" '{
            while (count--) {
                copy = $0
                number = sprintf("%0" length(text) / 3 "d", count)
                gsub(/./, " 3&", number)
                if (text) gsub(text, number, copy)
                print toupper(copy)
            }
        }' | tr -d ' \n' | basenc --base16 -d
}

@test "past 512 graphs the least used is forgotten, and past 64 tracebacks the oldest" {
    serve --node logs
    plays wrapper 0 1 2
    repeated 64 "$STREAMS/wrapper/0.SendTracebacks" >tracebacks
    head -c "$((5 + 0x$(head -c 5 "$STREAMS/plain/0.SendEvents" | hex)))" "$STREAMS/plain/0.SendEvents" >graph
    repeated 512 graph total >graphs
    answers 0 replay call SendTracebacks play tracebacks end call SendEvents play graphs end
    prints 'status 0, 64 replies' 'status 0, 512 replies'
    plays wrapper 3
    stop_quietly
    answers 0 tfdump-ls --fields op,line dump
    prints "Log|$(line_of logs)" '-|-'
}

@test "a rare kind of run keeps its graph across thousands of others" {
    serve --node nothing
    plays plain 0
    plays wrapper 4
    metadata=$STREAMS/wrapper/3.SendEvents
    head -c "$((5 + 0x$(head -c 5 "$metadata" | hex)))" "$metadata" | sed 's/total:0/other:0/' >run
    repeated 4200 run >many
    start_client call SendEvents play many end
    sed '/run_004201/q' <&"$from_server" >/dev/null
    client_prints 'status 0, 4200 replies'
    plays plain 1
    stop_quietly
    file_in dump/run_004202 '_tfdbg_graph_*'
}

@test "metadata past 4 MiB drops the stream" {
    serve
    bytes message 000040000b32868080021281808002
    truncate -s +4194305 message
    drops "a run's metadata is past the limit of 4 MiB" raw message
    stop
}

@test "a connection past --max-connections is refused until another ends" {
    serve --max-connections 1
    start_client "${RUN[@]}" pause end
    client_prints paused
    exits 1 replay call SendEvents end
    await 'refusing connections: as many are open as --max-connections allows'
    resume_client
    client_prints 'status 0, 2 replies'
    wait "$client"
    order list
    plays plain 1
    stop
}

@test "--timeout drops a silent stream and a silent connection, but no breakpoint" {
    serve --timeout 2 --break "$LOGS"
    start_client "${RUN[@]}" end
    await '"event":"break"'
    answers 0 replay call SendEvents wait
    prints 'status 4, 0 replies'
    speaks ''
    order continue
    client_prints 'status 0, 3 replies'
    stop
    says 'stream dropped: it was silent for longer than --timeout'
}

@test "what cannot be served is refused at the start" {
    refuses '-o DIR is needed' tfdump-serve
    refuses "unexpected operand 'dump'" tfdump-serve dump
    start=(tfdump-serve -o dump --listen 0)
    refuses 'is not a numeric address' "${start[@]}" --listen name:1
    refuses 'does not end in a port' "${start[@]}" --listen 127.0.0.1:65536
    refuses 'is not NODE:SLOT:DEBUGOP' "${start[@]}" --break loss:0
    refuses 'has no end to count from' "${start[@]}" --step -1
    refuses 'each run that arrives is a step' "${start[@]}" --step-at 'slot == 0'
    refuses 'not known as a tensor arrives' "${start[@]}" --where 'change > 1'
    [[ ! -e dump ]]
    serve
    refuses "127.0.0.1:$port: Address already in use" tfdump-serve -o other --listen "$port"
    plays plain 0
    refuses 'dump: it is not empty' "${start[@]}"
    stop_quietly
}

#!/usr/bin/env bats
# How tfdump-serve stands up to bad clients, and its limits.
# shellcheck disable=SC2154 # serving.bash sets them.

load helpers
load serving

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
    lost_some 12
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
        lost_some 6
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
    lost_some 0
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
    exits 0 tfdump-ls --stats dump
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
    exits 0 tfdump-ls --step 0 --fields node dump
    prints .. 'bell\x07\n' two//slashes
    same "$(files_of '*_DebugIdentity_*')" 7
}

# ---- Limits

@test "a tensor past 2 GiB is skipped" {
    serve
    start_client call SendEvents ones huge 1 0:1/1000000 1000 ones next 2 0:1/1 1 pause
    client_prints paused
    await 'huge:0: warning: skipped: a file of a dump holds at most 2 GiB'
    stop
    is_incomplete next:0@0 dump/run_000000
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

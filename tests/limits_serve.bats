#!/usr/bin/env bats
# The limits of tfdump-serve, at each and one past it.
# shellcheck disable=SC2154 # serving.bash sets them.

load helpers
load limits
load serving

serve_capped() {
    launcher=$(caps) serve "$@"
}

# takes_but_drops TEXT: the message "at" is taken, and "past" costs its stream.
takes_but_drops() {
    serve_capped
    answers 0 replay call SendEvents raw at end call SendEvents raw past end
    same "$(cut -d, -f1 stdout | xargs)" 'status 0 status 3'
    stop
    says "stream dropped: $1"
}

@test "The metadata of a run that is served" {
    limit=$(stated)
    both metadata_message
    takes_but_drops "a run's metadata is past the limit of $((limit >> 20)) MiB"
    same "$(files_of '_tfdbg_core_metadata*')" 1
}

@test "Bytes in a device's name" {
    limit=$(stated)
    both device_message
    takes_but_drops "a device's name is missing, or longer than $limit bytes"
    exits 0 tfdump-ls --fields device,max dump
    prints "$(repeat d "$limit")|7.0"
}

# A whole one would take 2 GiB of disk, so it is only begun.
@test "A message" {
    limit=$(stated)
    serve_capped
    for size in "$limit" $((limit + 1)); do
        bytes message "$(printf 00%08x "$size")"
        answers 0 replay call SendEvents raw message end
    done
    stop
    says 'it ended in the middle' "a message of $((limit + 1)) bytes is past the limit of $((limit >> 30)) GiB"
    same "$(grep -c 'past the limit' stderr)" 1
}

@test "Unfinished tensors on a stream" {
    limit=$(stated)
    serve_capped
    firsts=() lasts=()
    for ((time = 0; time < limit; time++)); do
        firsts+=(ones a "$time" 0:1/2 1) lasts+=(ones a "$time" 1:2/2 1)
    done
    start_client call SendEvents "${firsts[@]}" "${lasts[@]}" end \
        call SendEvents "${firsts[@]}" ones b 0 0:1/2 1 end
    await "stream dropped: more than $limit tensors are unfinished"
    client_prints 'status 0, 0 replies' 'status 3, 0 replies'
    stop
    same "$(files_of 'a_0_*')" "$limit"
}

# The client keeps to it, so the server's part is to announce it.
@test "Streams at once on a connection" {
    limit=$(stated)
    serve_capped
    exec {socket}<>"/dev/tcp/127.0.0.1/$port"
    printf 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0' >&"$socket"
    same "$(head -c 15 <&"$socket" | tail -c 6 | hex)" "$(printf 0003%08x "$limit")"
    stop
}

# after_others GRAPHS TRACEBACKS: a session's second run, after so many of each from other clients.
after_others() {
    rm -rf dump
    serve_capped --node logs
    plays wrapper 0 1 2
    repeated "$2" "$STREAMS/wrapper/0.SendTracebacks" >tracebacks
    messages "$STREAMS/plain/0.SendEvents"
    repeated "$1" message.0 total >graphs
    answers 0 replay call SendTracebacks play tracebacks end call SendEvents play graphs end
    prints "status 0, $2 replies" "status 0, $1 replies"
    plays wrapper 3
    stop_quietly
}

@test "Graphs kept for later runs" {
    limit=$(stated)
    for others in $((limit - 1)) "$limit"; do
        after_others "$others" 0
        same "$(find dump/run_000001 -name '_tfdbg_graph_*' | wc -l)" $((others < limit))
    done
}

@test "Tracebacks kept for later runs" {
    limit=$(stated)
    after_others 0 $((limit - 1))
    same "$(stat -c %h dump/run_000000/_tfdbg_tracebacks_*)" 2
    after_others 0 "$limit"
    same "$(stat -c %h dump/run_000000/_tfdbg_tracebacks_*)" 1
}

@test "Bytes in a line of commands" {
    limit=$(stated)
    serve_capped
    order "$(printf '%*s' "$limit" 'enable x:0:DebugIdentity')"
    printf '%*s\n' $((limit + 1)) 'enable x:0:DebugIdentity' >&"$commands"
    await 'the line is too long'
    stop
}

@test "Bytes in a debug op's name" {
    limit=$(stated)
    serve_capped
    order "enable x:0:Debug$(repeat a $((limit - 5)))"
    echo "enable x:0:Debug$(repeat a $((limit - 4)))" >&"$commands"
    await '"event":"error"'
    stop
}

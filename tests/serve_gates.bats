#!/usr/bin/env bats
# tfdump-serve's gates, breakpoints and commands.
# shellcheck disable=SC2154 # serving.bash sets them.

load helpers
load serving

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

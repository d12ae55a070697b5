#!/usr/bin/env bats
# The user's source lines, from the tracebacks that tfdump-serve keeps.
# shellcheck disable=SC2154 # serving.bash sets them.

load helpers
load serving

SERVED=$ROOT/tests/data/served/1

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

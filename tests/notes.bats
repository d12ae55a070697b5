#!/usr/bin/env bats
# Reading the notes that tfdump-record leaves beside a dump.

load helpers

CAUGHT=$ROOT/tests/data/notes/1/caught
EAGER=$ROOT/tests/data/notes/1/eager
LOG=sequential_1/block_1/brightness_1/Log:0@0

# blames STATUS DUMP FINDING
blames() {
    exits "$1" tfdump-why --json "$2"
    prints_json '[.verdict, .op, .step, .layer, .source.line]' "$3"
}

# has_steps STATUS DUMP 'STEP...' [OPTION]...
has_steps() {
    exits "$1" tfdump-ls --fields step "$2" "${@:4}"
    same "$(uniq stdout | xargs)" "$3"
}

# edit DUMP SCRIPT: "dump" becomes a copy whose notes sed has edited.
edit() {
    rm -rf dump
    copy "$1"
    sed -i "$2" dump/*.notes
}

@test "version 1 gives the true step and the innermost layer" {
    for dump in "$CAUGHT" "$EAGER"; do
        blames 0 "$dump" '["origin","Log",150,"brightness",18]'
        [[ ! -s stderr ]]
        answers 0 tfdump-validate --strict "$dump"
    done
}

@test "a terminal gets the layer, the epoch and the loss scale" {
    exits 0 on_terminal tfdump-why --color=never "$CAUGHT"
    same "$(sed -n '1p; 3p' stdout)" \
        'origin: bad values are made by Log in step 150, layer brightness
  when    epoch 2, batch 22, counting from 0; the loss scale is 128'
}

@test "selection goes by the true steps, unless --step-at overrules them" {
    has_steps 0 "$EAGER" '149 150'
    has_steps 0 "$EAGER" 149 --step 149
    has_steps 0 "$EAGER" 150 --step -1
    has_steps 1 "$EAGER" '' --step 0
    has_steps 0 "$EAGER" '0 1' --step-at 'op == "Log"'
}

@test "the recorder's frames are never the source, with the notes or without" {
    answers 0 tfdump-graph --source "$CAUGHT" "${LOG%:*}"
    grep -q tfdump_record/catch.py stdout
    copy "$CAUGHT"
    rm dump/*.notes
    for dump in "$CAUGHT" "$EAGER" dump; do
        exits 0 tfdump-ls --json "$dump"
        same "$(jq -r .source.file stdout | sort -u)" /home/user/project/brightness.py
    done
}

@test "without the notes, steps and layers are inferred" {
    copy "$CAUGHT"
    rm dump/*.notes
    blames 0 dump '["origin","Log",0,"block",18]'
}

@test "they hold in a pack, a part of one, what it unpacks to, and for a named file" {
    tfdump-pack "$CAUGHT" whole.tar.zst
    tfdump-pack --upstream "$LOG" "$CAUGHT" part.tar.zst
    tfdump-pack "$CAUGHT"/*.graphs named.tar.zst
    tfdump-pack --step 150 "$EAGER" step.tar.zst
    tfdump-unpack step.tar.zst unpacked
    for dump in {whole,part,named,step}.tar.zst "$CAUGHT"/*.{notes,execution}; do
        blames 0 "$dump" '["origin","Log",150,"brightness",18]'
    done
    has_steps 0 unpacked 150
}

@test "each run in a folder has its own" {
    copy "$CAUGHT"
    cp "$EAGER"/* v2/healthy/* dump
    has_steps 0 dump '0 1 150 149 150'
}

@test "keys and kinds of a later release are passed over" {
    edit "$CAUGHT" 's/}$/,"later":[{}]}/; 1a {"kind":"later","step":7}'
    blames 0 dump '["origin","Log",150,"brightness",18]'
    [[ ! -s stderr ]]
}

@test "a newer version is a warning, and none of it is used" {
    edit "$CAUGHT" 's/"version":1/"version":2/; 2a not JSON'
    blames 0 dump '["origin","Log",0,"block",18]'
    says '.notes: warning: these notes are of version 2' 'steps are inferred'
    exits 0 tfdump-validate --fields severity,kind dump
    prints 'warning|newer_notes'
}

@test "a bad header is damage, and hides no record" {
    for script in '1s/tfdump-notes/other/' '1s/"version":1/"version":0/' '1s/{/[/' 1d; do
        edit "$EAGER" "$script"
        has_steps 2 dump '0 1'
        says '.notes: ' '(line 1); steps are inferred'
    done
}

@test "a bad line is named, and the others are used" {
    local line
    while IFS='|' read -r line message; do
        edit "$EAGER" "2a $line"
        has_steps 2 dump '149 150'
        says "$message" '(line 3)'
    done <<'END'
{"kind":"step"|it is not a JSON object
[1]|it is not a JSON object
{"kind":"eager","time_us":1} more|it is not a JSON object
{"kind":1}|it has no kind
{"kind":"step","step":200}|it has no time
{"kind":"step","time_us":1,"step":-1}|it has no step
{"kind":"step","time_us":1,"step":4294967446}|it has no step
{"kind":"step","time_us":1,"step":149}|step 149 is out of order
{"kind":"nodes","layer":"a","nodes":[]}|it needs a graph_id
{"kind":"nodes","graph_id":"a","layer":"a","nodes":[null]}|a node's name is not a string
END
    exits 1 tfdump-validate --fields severity,kind dump
    prints 'error|malformed'
}

@test "a torn last line is a warning, and so is an empty file" {
    copy "$EAGER"
    truncate -s -5 dump/*.notes
    has_steps 0 dump '149 150'
    says 'warning: the file ends within a line (line 7)'
    truncate -s 0 dump/*.notes
    has_steps 0 dump '0 1'
    says 'warning: the file ends within a line (line 1)'
}

@test "a long file is read to its end" {
    copy "$EAGER"
    local notes=(dump/*.notes)
    { head -n 1 "$EAGER"/*.notes && seq -f '{"kind":"eager","time_us":%g}' 20000 &&
        tail -n +2 "$EAGER"/*.notes; } >"${notes[0]}"
    blames 0 dump '["origin","Log",150,"brightness",18]'
}

@test "a layer's name stays text" {
    edit "$CAUGHT" 's/"layer":"brightness"/"layer":"a\\u001b[2J\\nb"/'
    blames 0 dump '["origin","Log",150,"a\u001b[2J\nb",18]'
    exits 0 on_terminal tfdump-why --color=never dump
    same "$(grep -c $'\e' stdout)" 0
}

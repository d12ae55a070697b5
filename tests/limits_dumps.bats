#!/usr/bin/env bats
# The limits on dumps and models, at each and one past it.

load helpers
load limits

@test "Bytes in a name or a source path" {
    limit=$(stated)
    both op_name
    answers 0 tfdump-cat --fields node,values at "$(repeat n "$limit")"
    prints "$(repeat n "$limit")|7.0"
    exits 2 tfdump-ls past
    says past/tfdbg_events "a name is longer than $limit bytes"
    refuses "a name is longer than $limit bytes" tfdump-cat at "$(repeat n $((limit + 1)))"
    make_input source full "$limit" 1
    answers 0 tfdump-ls --fields file full
    prints "$(repeat p "$limit")"
    make_input source over $((limit + 1)) 1
    exits 2 tfdump-ls --fields ref,file over
    prints 'x:0@0|-'
    says .source_files "a name is longer than $limit bytes"
}

@test "Axes of a tensor or a slice" {
    limit=$(stated)
    both axes
    suffix=.npy both npy_axes
    for dump in at at.npy; do
        answers 0 tfdump-cat --fields rank,values "$dump"
        prints "$limit|7.0"
    done
    refuses "more than $limit axes" tfdump-ls past
    refuses "more than $limit axes" tfdump-ls past.npy
    make_input axes vector 1
    answers 0 tfdump-cat --fields rank,values vector "x[None$(repeat ,None $((limit - 2)))]"
    prints "$limit|7.0"
    refuses "the slice has more than $limit axes" tfdump-cat vector "x[None$(repeat ,None $((limit - 1)))]"
}

@test "Elements of a tensor" {
    limit=$(stated)
    make_input unset at "$limit"
    answers 0 tfdump-ls --fields shape at
    prints "[$limit]"
    make_input unset past $((limit / 2 + 1)) 2
    refuses 'a tensor has an impossible shape' tfdump-ls past
}

@test "Elements of a tensor stored as a list of values" {
    limit=$(stated)
    make_input listed at 1 "$limit" 0
    answers 0 tfdump-ls --fields size,zero,min at
    prints "$limit|$((limit - 1))|-1.0"
    make_input listed past 1 $((limit + 1)) 0
    refuses "a listed tensor has more than $limit elements" tfdump-ls past
}

@test "Elements of a tensor stored as a list of values: those that repeat take no time" {
    limit=$(stated)
    make_input listed twos 100 "$limit" 2
    make_input listed threes 100 "$limit" 3
    answers 1 tfdump-find twos
    exits 0 tfdump-diff twos twos
    exits 1 tfdump-diff --json twos threes
    prints_json 'select(.ref == "x7:0@0") | [.mismatched, .max_abs_diff]' "[$((limit - 1)),1]"
    exits 0 tfdump-diff --suggest-map twos twos
    says '100 pairs: 100 by values'
    answers 0 tfdump-pack --verify twos twos.tar.zst
}

@test "Nesting of variants, when printed" {
    limit=$(stated)
    both variants
    answers 0 tfdump-cat --json at
    same "$(grep -o '"box"' stdout | wc -l) $(grep -c '"values":\[7.0\]' stdout)" "$limit 1"
    exits 2 tfdump-cat --json past
    says past/x_0 "variants are nested more than $limit deep"
}

@test "A v1 run's metadata" {
    limit=$(stated)
    both v1_metadata
    exits 0 tfdump-validate at
    exits 1 tfdump-validate --fields kind,message past
    grep -qF "the run's metadata is larger than $((limit >> 20)) MiB" stdout
}

@test "A tfdbg2 metadata, frame, op or graph record" {
    limit=$(stated)
    both op_record
    answers 0 tfdump-ls --fields ref,op at
    prints 'x:0@0|Neg'
    exits 2 tfdump-ls --fields ref,op past
    prints 'x:0@0|-'
    says .graphs "it is larger than $((limit >> 20)) MiB"
}

@test "Nesting of tfdbg2 graphs" {
    limit=$(stated)
    both nested_graphs
    answers 0 tfdump-ls --op Log --fields graph at
    prints "f$limit"
    exits 2 tfdump-ls --op Log --fields graph past
    prints "f$((limit + 1))"
    says .graphs "graphs are nested more than $limit deep"
}

@test "Inputs of an eager op" {
    limit=$(stated)
    make_input eager_op at "$limit" 1
    selects IdentityN:0@0 at
    make_input eager_op past $((limit + 1)) 1
    refuses "an op has more than $limit inputs" tfdump-ls past
}

# bats test_tags=release
@test "Outputs of an eager op" {
    limit=$(stated)
    both eager_op 0
    answers 0 tfdump-cat --fields values at "IdentityN:$((limit - 1))"
    prints "$((limit - 1)).0"
    refuses "an op has more than $limit outputs" tfdump-ls past
}

@test "Values in one event" {
    limit=$(stated)
    suffix=.tfevents.1 both event_values
    answers 0 tfdump-ls at.tfevents.1
    prints_lines "$limit"
    exits 2 tfdump-ls past.tfevents.1
    says past.tfevents.1 "an event has more than $limit values"
}

@test "An .npy header" {
    limit=$(stated)
    suffix=.npy both npy_header
    answers 0 tfdump-cat --fields values at.npy
    prints 7.0
    refuses "its header is longer than $limit bytes" tfdump-ls past.npy
}

@test "A string of an array in Fortran order" {
    limit=$(stated)
    suffix=.npy both fortran_strings
    answers 0 tfdump-cat --json at.npy
    prints_json '.values | flatten' '["a","b","c","d"]'
    refuses "strings of over $((limit >> 20)) MiB" tfdump-cat past.npy
}

# bats test_tags=release
@test "Slices of a variable" {
    limit=$(stated)
    both slices
    answers 0 tfdump-cat --fields values at.index 'x[-1]'
    prints "$((limit - 1)).0"
    refuses "it has more than $limit slices" tfdump-ls past.index
}

@test "Nesting of messages in a model" {
    limit=$(stated)
    suffix=.pb both nested_messages
    answers 0 tfdump-graph --fields node,attrs at.pb
    same "$(grep -o attr stdout | wc -l)" $((limit / 3))
    exits 2 tfdump-graph --fields node,attrs past.pb
    says "past.pb: 'a': messages nest more than $limit deep"
    for depth in "$limit" $((limit + 1)); do
        echo "node { name: 'a' op: 'A' } debug_info {$(repeat 'a{' $((depth - 1)))$(repeat '}' "$depth")" >"$depth.pbtxt"
    done
    answers 0 tfdump-graph --fields node "$limit.pbtxt"
    prints a
    exits 2 tfdump-graph "$((limit + 1)).pbtxt"
    says "$((limit + 1)).pbtxt:1:" "messages nest more than $limit deep"
}

# with_note STATUS STEP LINE...: the last step of a recorded dump, whose notes get these lines.
with_note() {
    rm -rf dump
    copy "$ROOT/tests/data/notes/1/caught"
    { head -n 1 dump/*.notes && printf '%s\n' "${@:3}"; } >notes
    mv notes dump/*.notes
    exits "$1" tfdump-ls --fields step dump
    same "$(tail -n 1 stdout)" "$2"
}

step_note() {
    echo "{\"kind\":\"step\",\"time_us\":1,\"step\":$1}"
}

@test "A line of the recorder's notes" {
    limit=$(stated)
    with_note 0 7 "$(printf "%$((limit - 1))s" "$(step_note 7)")"
    with_note 2 0 "$(printf "%${limit}s" "$(step_note 7)")"
    says .notes "a line is longer than $((limit >> 10)) KiB"
}

@test "Nesting in a line of the notes" {
    limit=$(stated)
    with_note 0 7 "$(step_note "7,\"x\":$(repeat '[' $((limit - 1)))$(repeat ']' $((limit - 1)))")"
    with_note 2 0 "$(step_note "7,\"x\":$(repeat '[' "$limit")$(repeat ']' "$limit")")"
    says .notes 'it is not a JSON object'
}

@test "A step's number in the notes" {
    limit=$(stated)
    with_note 0 "$limit" "$(step_note "$limit")"
    with_note 2 0 "$(step_note $((limit + 1)))"
    says .notes "it has no step from 0 to $limit"
}

@test "Bad lines before the rest of the notes is left" {
    limit=$(stated)
    with_note 2 7 "$(seq $((limit - 1)))" "$(step_note 7)"
    with_note 2 0 "$(seq "$limit")" "$(step_note 7)"
    says 'the rest is not read'
}

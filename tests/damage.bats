#!/usr/bin/env bats
# Damage is named, and never hides the rest of a dump.

load helpers

# record_at FILE N: the offset of a TFRecord.
record_at() {
    local offset=0 i
    for ((i = 0; i < $2; i++)); do
        offset=$((offset + 16 + $(od -An -tu8 -j "$offset" -N 8 "$1")))
    done
    echo "$offset"
}

# offset_of FILE TEXT: of its first occurrence.
offset_of() {
    local found
    found=$(grep -aobF "$2" "$1")
    echo "${found%%:*}"
}

# is_found KIND FILE: validate's only error.
is_found() {
    answers 1 tfdump-validate --json dump
    prints_json 'select(.severity == "error") | [.kind, .file]' "[\"$1\",\"$2\"]"
}

@test "a cut or empty v1 file is named and skipped" {
    copy v1/chain
    file=$(file_in dump 'share_*')
    tfdump-cat v1/chain | grep -v ^share >expected
    for size in -1 100 20 9 1 0; do
        truncate -s "$size" "$file"
        exits 2 tfdump-cat dump
        prints_file expected
        says "tfdump-cat: $file: "
    done
    is_found torn "$file"
}

@test "a v1 file of garbage is named and skipped" {
    copy v1/chain
    file=$(file_in dump 'share_*')
    printf '\xff%.0s' {1..100} >"$file"
    exits 2 tfdump-find -c dump
    prints 4
    says "$file"
    is_found malformed "$file"
}

@test "the last v1 file in time, when cut, is a torn tail" {
    copy v1/chain
    file=$(file_in dump 'sum_*')
    for size in 50 0; do
        truncate -s "$size" "$file"
        exits 0 tfdump-find -c dump
        prints 3
        says "$file: warning: " 'killed'
    done
    is_found torn "$file"
}

@test "a damaged record keeps its number, so the refs after it stay" {
    copy v1/training
    truncate -s 10 "$(file_in dump/run_*_1 'Mean_*')"
    exits 2 tfdump-ls --fields ref,step --node loss/Mean dump
    prints 'loss/Mean:0@0|0' 'loss/Mean:0@2|2' 'loss/Mean:0@3|3' 'loss/Mean:0@4|4'
}

@test "find gives no count of 0 when the NaN may be in the damage" {
    copy v1/chain
    truncate -s 10 "$(file_in dump 'terms_*')"
    refuses terms_0_DebugIdentity tfdump-find -c --nan --node 'terms|share' dump
}

@test "a damaged v1 graph or metadata file costs no tensor" {
    tfdump-cat --fields ref,values v1/chain >expected
    for name in '_tfdbg_graph_*' '_tfdbg_core_metadata_*'; do
        copy v1/chain
        file=$(file_in dump "$name")
        truncate -s 50 "$file"
        exits 2 tfdump-cat --fields ref,values dump
        prints_file expected
        says "$file"
        is_found torn "$file"
        rm -r dump
    done
}

@test "a dangling link is a missing file" {
    copy v1/chain
    file=$(file_in dump 'share_*')
    ln -sf gone "$file"
    exits 2 tfdump-ls dump
    prints_lines 7
    says "$file: No such file"
    is_found missing_file "$file"
}

@test "an unreadable file is named and skipped" {
    ((EUID != 0)) || skip 'root reads any file'
    copy v1/chain
    file=$(file_in dump 'share_*')
    chmod 0 "$file"
    exits 2 tfdump-ls dump
    prints_lines 7
    says "$file: Permission denied"
}

@test "stray files are passed over" {
    for dump in v1/chain v2/demo; do
        copy "$dump"
        find dump -type f -printf '%h/._%f\n' >doubles
        while read -r double; do
            printf '\0\5\26\7\0\2\0\0Mac OS X        ' >"$double"
        done <doubles
        for name in .DS_Store train.log events.out.tfevents.1700000000.host model_1_final.txt; do
            echo stray >"dump/$name"
        done
        mkdir dump/empty
        mkfifo dump/fifo
        tfdump-ls --stats "$dump" >expected
        answers 0 tfdump-ls --stats dump
        prints_file expected
        answers 0 tfdump-validate --strict dump
        rm -r dump
    done
}

@test "a killed job's dump is read up to its torn tails, with warnings" {
    exits 0 tfdump-ls v2/killed
    prints_lines 91
    says '.execution: warning: the last record is torn' '.graph_execution_traces: warning: '
    exits 1 tfdump-find --inf v2/killed
    says warning
}

@test "a tfdbg2 file cut anywhere in its last record loses only that" {
    copy v2/full-health
    file=$(file_in dump '*.graph_execution_traces')
    start=$(record_at "$file" 15) end=$(stat -c %s "$file")
    tfdump-ls --fields ref v2/full-health | grep -vx mul:0@3 >expected
    for size in $((end - 1)) $((end - 4)) $((start + 13)) $((start + 12)) $((start + 8)) $((start + 1)); do
        truncate -s "$size" "$file"
        exits 0 tfdump-ls --fields ref dump
        prints_file expected
        says "$file: warning: the last record is torn, at byte $start"
    done
    is_found torn "$file"
}

@test "a flipped byte in a record's length, data or checksums loses only that record" {
    original=$(file_in v2/full-health '*.graph_execution_traces')
    start=$(record_at "$original" 14) end=$(record_at "$original" 15)
    tfdump-ls --stats v2/full-health | grep -v ^mul/y:0@3 >expected
    copy v2/full-health
    file=dump/${original##*/}
    for offset in "$start" $((start + 7)) $((start + 8)) $((start + 12)) $((end - 5)) $((end - 1)); do
        flip "$file" "$offset"
        exits 2 tfdump-ls --stats dump
        prints_file expected
        says "$file: record 14 at byte $start" checksum
        is_found checksum "$file"
        flip "$file" "$offset"
    done
}

@test "a flip inside a large payload is found by all that read values" {
    copy v2/large
    file=$(file_in dump '*.graph_execution_traces')
    flip "$file" 100000
    exits 2 tfdump-find --fields ref dump
    prints Sqrt:0@0 __inference_negation_and_root_10:1@0
    says "$file" checksum
    exits 2 tfdump-ls --stats dump
    prints_lines 4
    for mode in --json --raw --hist --locate=nan --npy=out.npy --export=out; do
        refuses checksum tfdump-cat "$mode" dump 'Neg[0,0]'
    done
    same "$(find . -name '*.npy*')" ''
    is_found checksum "$file"
}

@test "a flip in a large eager record loses each of its outputs, and no other" {
    copy v2/large
    file=$(file_in dump '*.execution')
    flip "$file" 100000
    exits 2 tfdump-ls --stats --fields ref,nan dump
    prints 'Neg:0@0|0' 'Sqrt:0@0|1' 'Less:0@0|0'
    says "$file: __inference_negation_and_root_10:"{0,1}'@0: its checksum is wrong'
}

@test "a flip in a large record's op name does not make a selection say no" {
    copy v2/large
    file=$(file_in dump '*.execution')
    flip "$file" "$(offset_of "$file" __inference)"
    refuses 'its checksum is wrong' tfdump-find --op __inference dump
    says "$file"
}

@test "damage to a large record's dtype does not make a selection say no" {
    copy v2/large
    file=$(file_in dump '*.graph_execution_traces')
    # After the name come the mode, the tensor's tag and length, and the dtype's tag. 3 is int32.
    offset=$(($(offset_of "$file" Sqrt) + 4 + 2 + 4 + 1))
    same "$(hex -j "$((offset - 1))" -N 2 "$file")" 0801
    printf '\3' | dd of="$file" bs=1 seek="$offset" conv=notrunc status=none
    refuses "$file: Sqrt:0@0: its checksum is wrong" tfdump-find --dtype float32 --node Sqrt dump
}

@test "each missing tfdbg2 file is named, and the others are read" {
    for case in metadata:37 source_files:37 stack_frames:37 graphs:37 execution:16 graph_execution_traces:21; do
        copy v2/full-health
        file=$(file_in dump "*.${case%:*}")
        rm "$file"
        exits 2 tfdump-ls --stats dump
        prints_lines "${case#*:}"
        says "$file"
        is_found missing_file "$file"
        rm -r dump
    done
}

@test "an empty metadata file is named, and the dump is read" {
    copy v2/full-health
    file=$(file_in dump '*.metadata')
    : >"$file"
    exits 2 tfdump-find -c dump
    prints 7
    says "$file"
}

@test "an empty graphs file is a warning to ls, and an error to validate" {
    copy v2/full-health
    file=$(file_in dump '*.graphs')
    : >"$file"
    exits 0 tfdump-ls dump
    prints_lines 37
    says "$file: warning: the file is empty"
    is_found empty "$file"
}

@test "a flip in the graphs or the stacks hides no NaN" {
    for suffix in graphs stack_frames; do
        copy v2/full-health
        file=$(file_in dump "*.$suffix")
        flip "$file" 20
        exits 2 tfdump-find -c dump
        prints 7
        says "$file"
        is_found checksum "$file"
        rm -r dump
    done
}

@test "a flip in the source text is a finding" {
    copy v2/full-health
    file=$(file_in dump '*.source_files')
    flip "$file" 20
    is_found checksum "$file"
}

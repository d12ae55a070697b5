#!/usr/bin/env bats
# Partial packs: selections, --upstream and --no-source.

load helpers

FAULTS=$BATS_TEST_DIRNAME/data/faults

@test "a selection keeps each record's ref, step and statistics, and validates" {
    for dump in v1/{training,loop} v2/{demo,full-health,filter-dtypes,two-workers,steps-eager}; do
        for selection in '--step -1' '--op ^[A-M]' '--exclude-op Const --step 0:3'; do
            # shellcheck disable=SC2086 # It is several words.
            tfdump-ls --stats --json $selection "$dump" | jq -c 'del(.dump, .bytes)' >expected
            # shellcheck disable=SC2086
            exits 0 tfdump-pack -f --verify $selection "$dump" p.tar.zst
            exits 0 tfdump-ls --stats --json p.tar.zst
            prints_json 'del(.dump, .bytes)' "$(<expected)"
            exits 0 tfdump-validate p.tar.zst
        done
    done
}

@test "nth and change draw a warning where what is left out may alter them" {
    tfdump-pack --where 'nth == 1' ports/eager some.tar.zst
    exits 0 tfdump-ls --fields nth some.tar.zst
    says "some.tar.zst: warning: 'nth' counts only the records in this part"
    echo 'Tanh if nth==1, Tanh if nth==0' >map
    exits 0 tfdump-diff --map map ports/eager some.tar.zst
    says "some.tar.zst: warning: 'nth' counts only"

    tfdump-pack --step 0 --step 2 v1/training steps.tar.zst
    answers 0 tfdump-ls --fields nth steps.tar.zst
    exits 0 tfdump-ls --where 'change >= 0' steps.tar.zst
    says "steps.tar.zst: warning: 'change' goes only by the records in this part"
}

@test "a map's ref that was left out is told from one that never was" {
    tfdump-pack --step 2 v2/demo p.tar.zst
    echo 'loss/Log@1, loss/Log@1' >map
    refuses "no record 'loss/Log@1': only some of that tensor's are here" tfdump-diff --map map p.tar.zst v2/demo
    echo 'loss/Log@3, loss/Log@3' >map
    refuses 'the last of that tensor is loss/Log:0@2' tfdump-diff --map map p.tar.zst v2/demo
}

@test "it is marked as partial, also once it is unpacked" {
    tfdump-pack --step 2 v2/demo p.tar.zst
    answers 0 tfdump-ls --summary --json p.tar.zst v2/demo
    prints_json .partial true false
    exits 1 tfdump-find --nan p.tar.zst
    says 'only a part of a dump'
    exits 0 tfdump-unpack p.tar.zst out
    says 'counted anew'
    exits 0 tfdump-ls --summary --json out
    prints_json .partial true
}

@test "without its index, it says that its numbers are not the dump's" {
    tfdump-pack --step 3 v2/demo p.tar.zst
    head -c -5 p.tar.zst >lost.tar.zst
    zstd -dq p.tar.zst
    for archive in lost.tar.zst p.tar; do
        exits 0 tfdump-find -m 1 --fields ref,step "$archive"
        prints 'loss/Log:0@0|0'
        says 'the refs and steps of this part are counted anew'
    done
}

@test "rows on standard input choose the records" {
    tfdump-find -m 2 --json v2/demo | tfdump-pack - p.tar.zst
    selects 'loss/Log:0@3 loss/mul:0@3' p.tar.zst
    tfdump-find -m 1 v2/demo | tfdump-pack -f --upstream - --depth 1 v2/demo p.tar.zst
    selects 'dense/Softmax:0@3 loss/Log:0@3' p.tar.zst
}

@test "with nothing selected, nothing is written" {
    exits 1 tfdump-pack --node absent v2/demo p.tar.zst
    says 'no record is selected'
    answers 1 tfdump-pack --upstream - v2/demo p.tar.zst </dev/null
    refuses loss/mul tfdump-pack --upstream loss/mull v2/demo p.tar.zst
    refuses "only a debugger's dump" tfdump-pack --step 0 sources/training p.tar.zst
    refuses '--depth needs --upstream' tfdump-pack --depth 1 v2/demo p.tar.zst
    [[ ! -e p.tar.zst ]]
}

@test "a part of a damaged dump is trouble, since it may lack what was selected" {
    copy v1/chain
    truncate -s 0 "$(file_in dump 'total_0_*')"
    noise "$(file_in dump 'log_0_*')" 100
    exits 2 tfdump-pack --node '^log$' dump none.tar.zst
    says log_0_
    [[ ! -e none.tar.zst ]]
    exits 2 tfdump-pack --step 0 dump p.tar.zst
    exits 0 tfdump-ls p.tar.zst
    prints_lines 6
}

@test "--upstream keeps what a tensor was made of" {
    answers 0 tfdump-pack --upstream loss/Log:0@3 v2/demo p.tar.zst
    selects "$(echo dense/{matmul/ReadVariableOp,matmul,add/ReadVariableOp,add,Softmax}:0@3) \
        loss/Log:0@3" p.tar.zst
}

@test "after --upstream, tfdump-why answers as on the whole dump, also on a pack of the pack" {
    for dump in v1/{training,two-devices,loop} v2/{demo,ring} "$FAULTS"/*; do
        for ref in $(tfdump-find --fields ref "$dump" 2>/dev/null | sed -n '1p;$p'); do
            exits 0 tfdump-pack -f --upstream "$ref" "$dump" p.tar.zst
            reads_as "$dump" p.tar.zst why_of "$ref"
            answers 0 tfdump-pack -f --verify p.tar.zst again.tar.zst
            reads_as "$dump" again.tar.zst why_of "$ref"
            reads_as p.tar.zst again.tar.zst tfdump-ls --stats --json
        done
    done
}

why_of() {
    tfdump-why "$2" "$1"
}

@test "a cause that a part may hide is unseen" {
    tfdump-pack --node '^loss/mul$' v2/demo node.tar.zst
    tfdump-pack --upstream loss/Log:0@3 --depth 0 v2/demo depth.tar.zst
    tfdump-pack --node IteratorGetNext "$FAULTS/dataset-map" batch.tar.zst
    for pack in node depth batch; do
        exits 0 tfdump-why --fields verdict "$pack.tar.zst"
        prints unseen
    done
}

@test "a whole step still shows its origin" {
    tfdump-pack --step 3 v2/demo p.tar.zst
    exits 0 tfdump-why --fields ref,verdict p.tar.zst
    prints 'loss/Log:0@3|origin'
}

@test "tfdump-diff pairs some turns of a loop with those same turns" {
    tfdump-pack --upstream while/Identity:0@2 --depth 0 v1/loop p.tar.zst
    exits 0 tfdump-diff --common --all --fields ref,ref_b,status v1/loop p.tar.zst
    prints 'while/Identity:0@2|while/Identity:0@2|equal'
    exits 0 tfdump-diff --common --all --fields ref,ref_b,status p.tar.zst v1/loop
    prints 'while/Identity:0@2|while/Identity:0@2|equal'
}

@test "a part of a part keeps the first numbers" {
    tfdump-pack --step 2:5 v2/demo first.tar.zst
    tfdump-pack --step 3 --op Log first.tar.zst second.tar.zst
    answers 0 tfdump-ls --fields ref,step second.tar.zst
    prints 'loss/Log:0@3|3'
}

@test "--no-source leaves out the text, and keeps the lines" {
    tfdump-pack v2/demo - | zstd -d | grep -ac 'tf.math.log(probs)' >/dev/null
    answers 0 tfdump-pack --no-source --verify v2/demo p.tar.zst
    same "$(zstd -dc p.tar.zst | grep -ac 'tf.math.log(probs)')" 0
    answers 0 tfdump-validate p.tar.zst
    reads_as v2/demo p.tar.zst tfdump-why
}

@test "a selection that the dump cannot judge is trouble, not an empty one" {
    refuses 'cannot tell' tfdump-pack --where 'nan>0' v2/no-tensor p.tar.zst
    refuses 'cannot tell' tfdump-pack --op Log v1/no-graph p.tar.zst
    [[ ! -e p.tar.zst ]]
}

@test "a dump that grows while a part of it is packed draws a warning" {
    copy v2/demo
    noise dump/_tfdbg_ballast 300000
    local records=(dump/*.execution)
    # The pipe holds the writer back until the dump has grown.
    tfdump-pack --step 0: dump - 2>stderr |
        { dd bs=1 count=1 status=none && echo more >>"${records[0]}" && cat; } >p.tar.zst
    says '.execution: warning: it is still being written'
}

@test "an eager op that keeps only some outputs keeps them in their slots when it is packed again" {
    for part in 'dtypes slot>0' 'dtypes slot==2||slot==5' 'full-tensor slot==1' 'full-tensor slot==0'; do
        answers 0 tfdump-pack -f --where "${part#* }" "v2/${part% *}" first.tar.zst
        answers 0 tfdump-pack -f --verify first.tar.zst second.tar.zst
        reads_as first.tar.zst second.tar.zst tfdump-ls --stats --json
        reads_as first.tar.zst second.tar.zst tfdump-cat --json
        answers 0 tfdump-validate second.tar.zst
    done
}

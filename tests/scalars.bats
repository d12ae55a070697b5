#!/usr/bin/env bats
# The scalars of TensorBoard event files.

load helpers

NEW=sources/events/events.out.tfevents.1.trainer
OLD=sources/events-1.14/events.out.tfevents.1.trainer

@test "both encodings have TensorFlow's tags, steps, times and values" {
    for case in events events-1.14; do
        matches_key $case sources/$case/events.*
        answers 0 tfdump-ls --json sources/$case/events.*
        prints_json '[.time_us, .index]' "$(jq -c '[.time_us, .index]' keys/sources/$case.jsonl)"
    done
}

@test "steps may go back" {
    selects 'train/loss:0@1 train/loss:0@3' --node loss --step 10 $OLD
    selects 'train/loss:0@2 train/loss:0@4' --node loss --step -1 $OLD
    answers 0 tfdump-ls --node loss --step-at 'node == "train/loss"' --fields step $OLD
    prints 0 1 2 3 4
}

@test "an event file is read only if it is named, under any name" {
    refuses 'name the file itself' tfdump-ls sources/events
    copy v2/healthy
    tfdump-ls dump >expected
    cp $NEW dump
    answers 0 tfdump-ls dump
    prints_file expected
    cp $NEW renamed
    matches_key events renamed
}

@test "find, validate, why and graph" {
    answers 0 tfdump-find --inf --fields ref,step $OLD
    prints 'train/loss:0@2|20' 'doubled:0@2|20'
    answers 0 tfdump-validate $OLD $NEW
    answers 0 tfdump-why --json $OLD doubled
    prints_json '[.ref, .dtype, .pos_inf, .verdict]' '["doubled:0@2","float64",1,"unseen"]'
    answers 0 tfdump-why --fields ref,step $NEW
    prints 'loss:0@2|5000000000'
    exits 2 tfdump-graph $NEW
    says 'there is no graph in this format (TensorBoard events)'
}

@test "a torn tail is a warning" {
    head -c -1 $NEW >torn.tfevents
    exits 0 tfdump-ls --node accuracy --fields step torn.tfevents
    prints 0 1
    says 'the last record is torn'
    exits 1 tfdump-validate --fields kind torn.tfevents
    prints torn
}

@test "a wrong checksum loses one event, small or large" {
    cat $NEW >spoiled.tfevents
    flip spoiled.tfevents "$(offset_of loss $NEW)"
    flip spoiled.tfevents 10000
    exits 2 tfdump-ls --fields node,step spoiled.tfevents
    prints 'eval/accuracy|0' {loss,eval/accuracy}'|1' {loss,eval/accuracy}'|5000000000'
    says 'record 1 at byte' 'record 5 at byte' 'its checksum is wrong'
}

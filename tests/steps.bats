#!/usr/bin/env bats
# Steps: counted in v1, inferred in tfdbg2, and set by --step-at.

load helpers

# selects_steps 'STEP...' ARGUMENT...
selects_steps() {
    answers 0 tfdump-ls --fields step "${@:2}"
    same "$(uniq stdout | paste -sd ' ')" "$1"
}

@test "inferred steps are the turns of the program's main loop" {
    local dumps=(v2/steps-*)
    same "$(wc -l <keys/steps.tsv)" "${#dumps[@]}"
    while read -r name turns; do
        selects_steps "$(seq -s ' ' 0 $((turns - 1)))" "v2/steps-$name"
    done <keys/steps.tsv
}

@test "steps do not depend on the mode or the release" {
    for mode in no-tensor curt-health concise-health full-health full-health-2.9 shape full-tensor; do
        answers 0 tfdump-ls --fields ref,step --node '^(Sub|truediv|Sum)$' "v2/$mode"
        prints {Sub,truediv,Sum}':0@0|0' {Sub,truediv,Sum}':0@1|1' \
            {Sub,truediv,Sum}':0@2|2' {Sub,truediv,Sum}':0@3|3'
    done
}

@test "a step holds a whole turn: eager ops, the function's traces and its results" {
    selects "Sub:0@1 Abs:0@1 truediv:0@1 mul/y:0@1 mul:0@1 __inference_normalize_27:0@1 \
        __inference_normalize_27:1@1 ReadVariableOp:0@1 Sum:0@1" --step 1 v2/full-health
}

@test "a function's traces are in the step of its call" {
    answers 0 tfdump-ls --fields ref --step 3 v2/demo
    same "$(cut -d@ -f2 stdout | uniq -c | xargs)" '36 3'
}

@test "what comes before the loop is in step 0" {
    answers 0 tfdump-ls --fields step --op VarHandleOp v2/demo
    prints 0 0
}

@test "each step of an eager loop has one update, and evaluation starts none" {
    answers 0 tfdump-ls --fields step --where 'op == "L2Loss"' v2/steps-eager
    prints 0 1 2 2 2 3 4 5 5 5
}

@test "the loop over batches makes the steps, not the one over layers" {
    answers 0 tfdump-ls --fields step --op Tanh v2/steps-inference
    prints 0 0 0 1 1 1 2 2 2 3 3 3
}

@test "each run of a tfdbg2 folder counts from 0" {
    selects_steps '0 1 0 1 2 3' v2/two-runs
}

@test "--step takes a number or a half-open range" {
    for dump in v1/training v2/demo; do
        selects_steps '2' --step 2 "$dump"
        selects_steps '1 2' --step 1:3 "$dump"
        selects_steps '0 1' --step :2 "$dump"
        selects_steps '3 4' --step 3: "$dump"
        selects_steps '3 4' --step 3:99 "$dump"
        selects_steps '0 1 2 3 4' --step : "$dump"
        selects_steps '0 3' --step 3 --step 0 "$dump"
    done
}

@test "a negative step counts from the end" {
    for dump in v1/training v2/demo; do
        selects_steps '4' --step -1 "$dump"
        selects_steps '3' --step=-2 "$dump"
        selects_steps '3 4' --step -2: "$dump"
        selects_steps '1 2 3' --step 1:-1 "$dump"
        selects_steps '2 3' --step -3:-1 "$dump"
        selects_steps '0 1' --step -99:2 "$dump"
    done
}

@test "the last step is the dump's, whatever else is selected" {
    selects '' --step -1 --node '^root$' v1/one-root
    selects 'root:0@0' --step -3 --node '^root$' v1/one-root
}

@test "the last step is each tfdbg2 run's own, but v1 counts across run folders" {
    selects_steps '1 3' --step -1 v2/two-runs
    selects 'loss/Mean:0@4' --step -1 --node loss/Mean v1/training
}

@test "steps that are not there select nothing" {
    for range in 5 -6 2:2 3:1 9223372036854775807; do
        selects '' --step "$range" v2/demo
    done
}

@test "a bad range is refused" {
    for range in '' x 1.5 1:2:3 1-2 - 1,2; do
        refuses "--step: '$range' is neither a step nor a range" tfdump-ls --step "$range" v2/demo
    done
}

@test "--step-at starts a step at each record that matches" {
    selects_steps "$(seq -s ' ' 0 11)" --step-at 'op == "Tanh"' v2/steps-inference
    selects 'Abs:0@3 truediv:0@3 mul/y:0@3' --step-at 'node == "Abs"' --step -1 \
        --node 'Abs|truediv|/y|Sub' v2/full-health
}

@test "--step-at also overrides the steps of v1" {
    selects_steps '0 1 2' --step-at 'node == "dense/kernel"' v1/one-root
    selects 'norm:0@0' --step-at 'node == "dense/kernel"' --step 1 --op Sum v1/one-root
}

@test "--step-at sees records that are not selected" {
    answers 0 tfdump-find --fields ref,step --step-at 'node == "loss/Log"' --node dense/Softmax v2/demo
    prints 'dense/Softmax:0@4|3'
}

@test "--step-at cannot depend on steps or statistics" {
    refuses 'steps cannot depend on' tfdump-ls --step-at 'step > 1' v2/demo
    refuses 'steps cannot depend on' tfdump-ls --step-at 'nan > 0' v2/demo
}

@test "the marker of --summary gives --step-at as many steps" {
    while read -r name turns; do
        # These run the marker's line once for each layer.
        [[ $name != eager && $name != inference ]] || continue
        answers 0 tfdump-ls --summary --json "v2/steps-$name"
        marker=$(jq -r '.by_run[0].marker' stdout)
        selects_steps "$(seq -s ' ' 0 $((turns - 1)))" --step-at "$marker" "v2/steps-$name"
    done <keys/steps.tsv
}

@test "the marker of --summary gives --step-at the same boundaries" {
    for dump in v2/{demo,full-health,steps-fit,steps-fit-validation,steps-session}; do
        marker=$(tfdump-ls --summary --json "$dump" | jq -r '.by_run[0].marker')
        tfdump-ls --fields ref,step "$dump" >expected
        answers 0 tfdump-ls --fields ref,step --step-at "$marker" "$dump"
        prints_file expected
    done
}

#!/usr/bin/env bats
# tfdump-why: the planted faults, the rules, and the forms of the answer.

load helpers

FAULTS=$BATS_TEST_DIRNAME/data/faults

# blames DUMP 'VERDICT OP LINE STEP'...: the harmful findings. LINE is where a user would look.
blames() {
    exits 0 tfdump-why --json "$1"
    same "$(jq -r 'select(.verdict != "harmless") |
        "\(.verdict) \((.writer // .).op) \((.forward // .writer // .).source.line) \(.step)"' stdout)" \
        "$(printf '%s\n' "${@:2}")"
}

# reason DUMP TEXT: of the first finding.
reason() {
    exits 0 tfdump-why --fields reason "$1"
    same "$(head -n 1 stdout)" "$2"
}

# Where the dump cannot lead to the planted op, line and step, what is said in their place.
declare -gA NEAREST=(
    [late-batch]='input IteratorGetNext 24 9'   # planted in numpy code
    [dataset-map]='origin Log1p 15 1'           # prefetched a step early
    [adam-fused]='unseen ResourceApplyAdam 16 1' # first read a step later
    [keras-builtin-layer]='origin Rsqrt 16 2'   # the line of fit
    [masked-row]='input Const 17 2'             # softmax was given the infinities
    [divergence]='origin Square 18 3'           # planted in the learning rate
    [two-faults]='unseen Log 16 1'              # it reads an argument, which has no record
    [zero-temperature-curt]='unseen Const 16 2' # the mask; the mode hides what adds to it
    [hidden-by-dtype]='unseen Cast 16 2'
    [hidden-by-regex]='unseen Mul 17 2'
    [hidden-by-ring]='unseen __inference_advantage_49 20 0'
    [session-partial-watch]='unseen MatMul null 2'
)

@test "each planted fault is the first finding, and each clean program has none" {
    local seen=' ' cases=0
    while IFS=$'\t' read -r name expectation op line step _; do
        [[ $name != case && $seen != *" $name "* ]] || continue
        seen+="$name "
        cases=$((cases + 1))
        if [[ $expectation == clean ]]; then
            exits 1 tfdump-why --json "$FAULTS/$name"
            same "$name $(jq -s 'map(select(.verdict != "harmless")) | length' stdout)" "$name 0"
            continue
        fi
        exits 0 tfdump-why --json "$FAULTS/$name"
        same "$name $(jq -rs 'first |
            "\(.verdict) \((.writer // .).op) \((.forward // .writer // .).source.line) \(.step)"' stdout)" \
            "$name ${NEAREST[$name]:-$expectation $op ${line/-/null} $step}"
    done <keys/faults.tsv
    same "$cases" "$(find "$FAULTS" -mindepth 1 -maxdepth 1 -type d | wc -l)"
}

@test "two independent faults are two findings, and an op and its gradient are one" {
    blames "$FAULTS/two-faults" 'unseen Log 16 1' 'unseen Sqrt 19 3'
    blames v2/demo 'origin Log 16 3'
}

@test "every mode that tells health finds the same op" {
    for mode in curt-health concise-health full-health full-health-2.9 full-tensor filter-dtypes; do
        blames "v2/$mode" 'origin RealDiv 23 2'
    done
}

@test "the rule says no more than the mode shows" {
    reason v2/full-tensor '0/0: at [0,0], RealDiv(0, 0) = NaN'
    reason v2/full-health '0/0: dividend has 1 zero, divisor has 1 zero'
    reason v2/concise-health '0/0'
    reason v2/curt-health '0/0, or division by zero (x/0), or overflow of a quotient'
}

@test "rules show the first offending element" {
    reason v2/demo 'log of zero: at [6,0], Log(0) = -inf'
    reason "$FAULTS/half-cast" 'overflow of a cast to float16: at [1,0], Cast(86400) = inf'
    reason "$FAULTS/softmax-overflow" 'overflow of exp: at [0,0], Exp(128.089) = inf'
    reason "$FAULTS/negative-power" \
        'a negative base in a power with a fractional exponent: at [0], Pow(-0.0320433, 2.2) = NaN'
}

@test "a finding has its inputs, its path, its line's text and where it became NaN" {
    answers 0 tfdump-why --json v2/demo
    prints_json '.inputs, .path, .source_text, .to_nan, .count' '["dense/Softmax:0@3"]' \
        '["loss/Log:0@3","loss/mul:0@3","loss/Sum:0@3","loss/Neg:0@3","__inference_train_step_85:0@3"]' \
        '"loss = -tf.reduce_sum(labels * tf.math.log(probs))"' '{"ref":"loss/mul:0@3","reason":"0*inf"}' 1
}

@test "a masked row names the softmax that it spoils" {
    exits 0 tfdump-why --json "$FAULTS/masked-row"
    prints_json 'select(.verdict == "input").to_nan' '{"ref":"Softmax:0@2","reason":"inf-inf: a whole row is -inf"}'
}

@test "an op that adds bad values to a mask is the origin, if the mode counts them" {
    answers 0 tfdump-why --fields verdict,op,step "$FAULTS/zero-temperature"
    prints 'origin|RealDiv|2' 'harmless|Const|0'
    answers 0 tfdump-why --fields verdict,step,remedy "$FAULTS/zero-temperature-curt"
    prints 'unseen|2|record with tensor_debug_mode="FULL_HEALTH"' 'harmless|0|-'
}

@test "an overflow comes before the log that makes a mask" {
    answers 0 tfdump-why --fields op,reason "$FAULTS/overflow-beside-log-mask"
    same "$(head -n 1 stdout)" $'Exp\toverflow of exp'
}

@test "a cast from a type that is not recorded is not taken for an input" {
    answers 0 tfdump-why --fields verdict,op,reason "$FAULTS/hidden-by-dtype"
    prints 'unseen|Cast|the earliest record with NaN; its inputs are of a type that is not recorded'
}

@test "a mask stays harmless through an eager division and a v1 loop, and their gradients" {
    answers 1 tfdump-why --fields verdict,reason "$FAULTS/clean-eager-temperature"
    prints 'harmless|an infinity, absorbed by Softmax'
    answers 1 tfdump-why --fields verdict,reason "$FAULTS/session-clean-running-max-1.14"
    prints 'harmless|an infinity in a constant, absorbed by Maximum'
}

@test "a fault is one finding when Keras runs several steps to a call" {
    blames "$FAULTS/keras-grouped-steps" 'origin Sqrt 12 3'
}

@test "a gradient names its forward op, in a graph, eagerly and in v1" {
    for expected in 'norm-gradient Sqrt' 'eager-gradient Acos' 'session-gradient Sqrt'; do
        answers 0 tfdump-why --json "$FAULTS/${expected% *}"
        prints_json .forward.op "\"${expected#* }\""
    done
}

@test "a Keras layer goes by the name that the user gave it" {
    answers 0 tfdump-why --fields layer "$FAULTS/keras-builtin-layer"
    prints norm
}

@test "an overflow says where the growth began" {
    answers 0 tfdump-why --fields ref,growth "$FAULTS/exploding-rnn"
    prints 'while/MatMul:0@25|while/MatMul:0@11'
    answers 0 tfdump-why --fields growth v2/demo
    prints -
}

@test "what is set aside says what absorbed it" {
    answers 1 tfdump-why --fields verdict,reason,count "$FAULTS/clean-clip-where"
    prints 'harmless|an infinity in a constant, absorbed by Minimum|3' 'harmless|NaN in a constant, absorbed by SelectV2|3'
    answers 1 tfdump-why --fields reason "$FAULTS/session-clean-square-1.1"
    prints 'log of zero, absorbed by Select'
    answers 0 tfdump-why --fields verdict,op "$FAULTS/fault-meets-mask"
    prints 'origin|RealDiv' 'harmless|Const'
}

@test "what the dump hides comes with the setting that would show it" {
    answers 0 tfdump-why --fields remedy "$FAULTS/hidden-by-regex"
    prints 'record without op_regex and tensor_dtypes'
    exits 0 tfdump-why --fields verdict,remedy v2/ring
    prints 'unseen|record from the start of the program, with circular_buffer_size=-1'
    answers 0 tfdump-why --fields verdict,remedy v1/nan-count
    prints 'unseen|watch with DebugNumericSummary or DebugIdentity'
}

@test "v1 dumps of every release, across devices and round a loop" {
    for dump in chain chain-1.1 chain-1.14; do
        answers 0 tfdump-why --fields verdict,node "v1/$dump"
        prints 'origin|entropy/log'
    done
    answers 0 tfdump-why --fields verdict,node v1/two-devices
    prints 'origin|root'
    answers 0 tfdump-why --fields verdict v1/loop
    prints origin
}

@test "with no graph, the earliest bad record is unseen and the cause is given" {
    answers 0 tfdump-why --fields verdict,node,reason v1/no-graph
    prints 'unseen|entropy/log|the earliest record with an infinity; the dump lacks the graph that would give its inputs'
}

@test "a TENSOR is explained across steps, and its path ends there" {
    answers 0 tfdump-why --json v2/full-health Sum:0@3
    prints_json '[.ref, .verdict, .path[-1]]' '["truediv:0@2","origin","Sum:0@3"]'
    answers 1 tfdump-why v2/full-health Sum:0@0
    prints
    refuses 'the nearest are Sub:0, Sum:0' tfdump-why v2/full-health Sun
    refuses 'takes no slice' tfdump-why v2/full-health 'Sum[0]'
}

@test "refs and rows come in through a pipe" {
    tfdump-find --op Neg --step 3 -m 1 v2/demo >text
    answers 0 tfdump-why --fields ref,path v2/demo - <text
    prints 'loss/Log:0@3|loss/Log:0@3 loss/mul:0@3 loss/Sum:0@3 loss/Neg:0@3'
    cp stdout expected
    tfdump-find --op Neg --step 3 -m 1 --json v2/demo >rows
    answers 0 tfdump-why --fields ref,path - <rows
    prints_file expected
    answers 1 tfdump-why v2/demo - </dev/null
    prints
}

@test "a healthy dump is status 1, and one that cannot tell is trouble" {
    answers 1 tfdump-why v2/healthy
    prints
    refuses 'cannot tell' tfdump-why v2/shape
    refuses 'cannot tell' tfdump-why v2/no-tensor
}

@test "damage is named, and the cause is still found" {
    copy v2/demo
    flip "$(file_in dump '*.graph_execution_traces')" 20
    exits 2 tfdump-why --fields ref,verdict dump
    prints 'loss/Log:0@3|origin'
    says 'its checksum is wrong'
}

@test "the report on a terminal" {
    NO_COLOR=1 exits 0 on_terminal tfdump-why "$FAULTS/norm-gradient"
    same "$(head -n 5 stdout)" "$(
        cat <<'END'
origin: bad values are made by SqrtGrad in step 2
  line    norm_gradient.py:19  projection.assign_sub(0.1 * tape.gradient(loss,
          projection))
  forward Sqrt
          norm_gradient.py:17  distances = tf.sqrt(squares)  # planted
END
    )"
}

@test "every report fits a screen of 80 by 24" {
    for dump in "$FAULTS"/*/; do
        NO_COLOR=1 on_terminal tfdump-why "$dump" >report || (($? == 1))
        same "$dump $(grep -v ^tfdump-why report | awk 'length > 80 || NR > 24' | wc -l)" "$dump 0"
    done
}

@test "--dot draws the inputs and the path, and nothing else" {
    answers 0 tfdump-why --dot v2/demo
    same "$(head -c 7 stdout) $(grep -c -e '->' stdout) $(grep -c 'origin: log of zero' stdout)" 'digraph 5 1'
    refuses 'does not go with' tfdump-why --dot --json v2/demo
}

@test "threads change nothing" {
    tfdump-why --json -j 1 "$FAULTS/divergence" >expected
    answers 0 tfdump-why --json -j 5 "$FAULTS/divergence"
    prints_file expected
}

@test "the fields that need earlier records are refused, not null" {
    refuses "'change' and 'nth' are no columns here" tfdump-why --fields ref,nth v2/full-tensor
    refuses "'change' and 'nth' are no columns here" tfdump-why --fields change v2/full-tensor
}

#!/usr/bin/env bats
# tfdump-run: --check-numerics, --until, --keep and --max-memory.

load helpers
load graphs

# The variable falls by 1 each step, so its logarithm is -inf in step 3, and NaN after that.
COUNTDOWN=(g.pbtxt --init w/init --fetch loss --target fall)

countdown() {
    { variable w 3 9 && reals one 1 1 && node log Log w/read && node loss Neg log &&
        node fall AssignSubVariableOp w one ^loss; } >g.pbtxt
}

# dumped_steps FOLDER 'STEP...'
dumped_steps() {
    same "$(tfdump-ls --fields step "$1" | uniq | xargs)" "$2"
}

@test "--check-numerics stops at the op, with its rule and its operands" {
    countdown
    exits 1 tfdump-run "${COUNTDOWN[@]}" --steps 9 --check-numerics --fields step
    prints 0 1 2
    same "$(<stderr)" 'tfdump-run: origin: bad values are made by Log in step 3
  tensor    log:0, float32 [2], 1 -inf, min 1.792, max 1.792
  why       log of zero: at [0], Log(0) = -inf
  operand   w/read:0, float32 [2], 1 zero, min 0, max 6
  fix       add an epsilon to the input or clip it; for a softmax, use tf.nn.log_softmax'
    answers 0 tfdump-run "${COUNTDOWN[@]}" --steps 3 --check-numerics
}

@test "its dump ends with the bad tensor, and tfdump-why agrees" {
    countdown
    exits 1 tfdump-run "${COUNTDOWN[@]}" --steps 9 --check-numerics -o dump
    same "$(tfdump-ls --fields ref dump | tail -n 1)" log:0@3
    answers 0 tfdump-validate --strict dump
    answers 0 tfdump-why --fields step,node,reason dump
    prints '3|log|log of zero: at [0], Log(0) = -inf'
}

@test "it has the operands of an op that would write over them" {
    { reals a 50 1 && node b AddV2 a a && node y Exp b; } >g.pbtxt
    exits 1 tfdump-run g.pbtxt --fetch y --check-numerics
    says 'overflow of exp: at [0], Exp(100) = inf'
}

@test "a feed, a constant or a variable is an input, and an op that moves it is passed over" {
    { placeholder x DT_FLOAT && reals mask 0 -inf && variable w nan && node y Neg x; } >g.pbtxt
    exits 1 tfdump-run g.pbtxt --feed 'x=["NaN"]' --fetch y --check-numerics
    says 'input: bad values come in at _Arg' 'the data came in with NaN'
    answers 0 tfdump-run g.pbtxt --feed 'x=["NaN"]' --fetch y --check-numerics --exclude-node '^x$'
    exits 1 tfdump-run g.pbtxt --fetch mask --check-numerics
    says 'a constant holds an infinity' --exclude-node
    exits 1 tfdump-run g.pbtxt --init w/init --fetch w/read --check-numerics
    says 'a variable holds NaN'
}

@test "an update that spoils its variable is at fault, though it has no output" {
    { variable w 2e38 && node grow AssignAddVariableOp w w/first; } >g.pbtxt
    exits 1 tfdump-run g.pbtxt --init w/init --target grow --check-numerics
    says 'origin: bad values are made by AssignAddVariableOp in step 0' 'node      grow' \
        'variable  w, float32 [1], 1 +inf'
}

@test "so is a scatter into a reference" {
    { node w VariableV2 "$(attr dtype 'type: DT_FLOAT')" && reals first 1 2 && node init Assign w first &&
        constant places 0 1 && reals by 0 1 && node divide ScatterDiv w places by; } >g.pbtxt
    exits 1 tfdump-run g.pbtxt --init init --target divide --check-numerics
    says 'origin: bad values are made by ScatterDiv in step 0' 'variable  w, float32 [2], 1 +inf'
}

@test "of a batch normalization's gradient, every output is checked" {
    { placeholder x DT_FLOAT && placeholder dy DT_FLOAT && reals one 1 &&
        node y FusedBatchNormGrad dy x one one one "$(attr is_training 'b: false')"; } >g.pbtxt
    exits 1 tfdump-run g.pbtxt --feed 'x=[[[[3e38]]]]' --feed 'dy=[[[[9]]]]' --target y --check-numerics
    says 'made by FusedBatchNormGrad' 'y:1, float32 [1], 1 +inf'
}

@test "an excluded mask goes through, until an op makes worse of it" {
    { placeholder x DT_FLOAT && reals mask 0 -inf && node masked AddV2 x mask &&
        node weights Softmax masked && node product Mul masked x && node power Exp masked &&
        node double AddV2 masked masked; } >g.pbtxt
    run=(tfdump-run g.pbtxt --check-numerics --exclude-node '^mask$' --fields values)
    answers 0 "${run[@]}" --feed 'x=[1,2]' --fetch={weights,product,double}
    prints '1.0 0.0' '1.0 -Infinity' '2.0 -Infinity'
    exits 1 "${run[@]}" --feed 'x=[1,0]' --fetch product
    says 'made by Mul' '0*inf: at [1], Mul(-inf, 0) = NaN'
    exits 1 "${run[@]}" --feed 'x=[3e38,0]' --fetch double
    says 'overflow of a sum: at [0]'
}

@test "it finds an op in a branch in a loop, and changes no result" {
    exits 1 tfdump-run runs/served --signature loop --feed turns=6 --check-numerics
    says 'made by Sqrt' 'square root of a negative number'
    train=(runs/train/model.meta --init init --feed-steps x=runs/train/x.npy --steps 3 --fetch loss
        --target train)
    tfdump-run "${train[@]}" >expected
    answers 0 tfdump-run "${train[@]}" --check-numerics --max-memory 1M --trace trace.pb
    prints_file expected
}

@test "--until finishes the step that matches, and keeps only that one" {
    countdown
    exits 1 tfdump-run "${COUNTDOWN[@]}" --steps 50 --until bad -o dump --fields step
    prints 0 1 2 3
    says 'a record of Log matches in step 3' 'log:0, float32 [2], 1 -inf'
    dumped_steps dump 3
    selects loss:0@0 --step -1 --node loss dump
    answers 0 tfdump-validate --strict dump
    answers 0 tfdump-why --fields step,op,verdict dump
    prints '3|Log|origin'
    tfdump-pack dump dump.tar.zst
    dumped_steps dump.tar.zst 3
}

@test "its conditions have all of a live record's fields, and any one will do" {
    countdown
    local -A steps=(['nan > 0']=4 ['step == 2 && op == "Neg"']=2 ['ref == "log:0@5"']=5
        ['node == "w/read" && min < -3.5']=7 ['node == "log" && change > 0.5']=2
        ['shape == "[2]" && dtype == "float32" && nth == 0']=0)
    for condition in "${!steps[@]}"; do
        exits 1 tfdump-run "${COUNTDOWN[@]}" --steps 9 --until 'size > 99' --until "$condition"
        says "in step ${steps[$condition]}"
    done
}

@test "only what is watched and not excluded is a record" {
    countdown
    exits 1 tfdump-run "${COUNTDOWN[@]}" --steps 9 --until bad -o dump --watch loss
    says 'a record of Neg'
    exits 0 tfdump-run "${COUNTDOWN[@]}" --steps 9 --until bad --exclude-node 'lo[gs]'
    says 'no record matches --until in 9 steps'
}

@test "a condition that no record can answer is trouble, and so is a wrong one" {
    countdown
    exits 2 tfdump-run "${COUNTDOWN[@]}" --until 'line == 3'
    says 'cannot tell'
    refuses 'column 1' tfdump-run "${COUNTDOWN[@]}" --until 'bda'
    refuses 'needs --check-numerics or --until' tfdump-run "${COUNTDOWN[@]}" --exclude-node log
    refuses 'need -o DIR' tfdump-run "${COUNTDOWN[@]}" --keep 2
}

@test "--keep has the last steps, and only they count towards --max-bytes" {
    countdown
    exits 1 tfdump-run "${COUNTDOWN[@]}" --steps 9 --until 'nan > 0' --keep 3 -o three
    dumped_steps three '2 3 4'
    answers 0 tfdump-run "${COUNTDOWN[@]}" --steps 2000 --keep 2 --max-bytes 8K -o last
    dumped_steps last '1998 1999'
}

@test "also when they are too large to wait in memory" {
    { constant one 1 && constant size 6000000 1 && node y Fill size one; } >g.pbtxt
    answers 0 tfdump-run g.pbtxt --target y --steps 5 --keep 3 -o dump
    dumped_steps dump '2 3 4'
    same "$(find dump -type f | wc -l)" $((1 + 3 * 4))
    answers 0 tfdump-validate --strict dump
}

@test "a signal leaves the kept step whole" {
    countdown
    mkfifo rows
    for signal in TERM HUP USR1; do
        env --default-signal tfdump-run "${COUNTDOWN[@]}" --steps 200000000 --keep 1 -o "$signal" >rows &
        { read -r _ && kill -"$signal" $! && tail -n 1 | cut -f1 >last; } <rows
        exits $((128 + $(kill -l "$signal"))) wait $!
        dumped_steps "$signal" "$(<last)"
        selects loss:0@0 --node loss "$signal"
    done
}

@test "so does an output that is full, or that nobody reads" {
    countdown
    endless() { tfdump-run "${COUNTDOWN[@]}" --steps 200000000 --keep 1 -o "$1"; }
    into_full() { endless full >/dev/full; }
    into_head() { endless unread | head -n 1; }
    refuses 'standard output: No space left' into_full
    answers 141 into_head
    for dump in full unread; do
        selects loss:0@0 --node loss "$dump"
        answers 0 tfdump-validate --strict "$dump"
    done
}

@test "the stepper's kept step is on disk while it waits" {
    countdown
    mkfifo commands rows
    tfdump-run "${COUNTDOWN[@]}" --interactive --keep 1 -o dump <commands >rows &
    { echo 'continue loss' >&5 && read -r _ && kill -TERM $! && exits 143 wait $!; } 5>commands <rows
    selects log:0@0 --node log dump
}

@test "dumps in one folder each keep their own steps" {
    countdown
    tfdump-run "${COUNTDOWN[@]}" --steps 4 -o both/a >/dev/null
    tfdump-run "${COUNTDOWN[@]}" --steps 4 -o both/b --feed 'one=[0,0]' >/dev/null
    dumped_steps both '0 1 2 3 0 1 2 3'
    selects 'loss:0@0 loss:0@4' --step 0 --node loss both
    answers 0 tfdump-validate --strict both
    answers 0 tfdump-why --fields run,step,inputs both
    prints 'a|3|w/read:0@3'
}

@test "--max-memory fails at the op, and lists the live tensors by size" {
    { reals one 1 && constant none && node unit Reshape one none && constant wide 500 1000 &&
        constant narrow 100 1000 && node w VarHandleOp "$(attr dtype 'type: DT_FLOAT')" &&
        node first Fill narrow unit && node init AssignVariableOp w first &&
        node a Fill wide unit && node b Neg a && node y AddV2 a b; } >g.pbtxt
    refuses 'step 0: b (Neg): no memory for a tensor: [500,1000]: it needs 2000000 bytes more' \
        tfdump-run g.pbtxt --init init --target y --max-memory 4M
    same "$(sed -n 2,4p stderr)" 'tfdump-run: 2.4 MB are in use:
     2.0 MB  a:0, float32 [500,1000]
     400 kB  w, a variable, float32 [100,1000]'
    answers 0 tfdump-run g.pbtxt --init init --target y --max-memory 5M
    refuses 'first (Fill): no memory' tfdump-run g.pbtxt --init init --target y --max-memory 100K
    says 'are in use'
}

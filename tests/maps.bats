#!/usr/bin/env bats
# tfdump-diff's map files, as they are written and as they are suggested.

load helpers
load graphs

# suggests A B [OPTION]...: leaves the map in the file "map".
suggests() {
    exits 0 tfdump-diff --suggest-map "${@:3}" "ports/$1" "ports/$2"
    cp stdout map
}

@test "a map gives the same result however it was typed or saved" {
    local tanh='Tanh if line==69 && shape=="[5,4]" && nth==1'
    printf 'loss:0\tMean:0\nsecond/out:0\t%s\n' "$tanh" >map
    exits 1 tfdump-diff --all --map map ports/session ports/eager-sigmoid
    prints_lines 6
    mv stdout expected
    for form in \
        "\xef\xbb\xbfloss,Mean\r\nsecond/out,$tanh\r\n" \
        "loss;Mean\rsecond/out ; $tanh" \
        "# pairs\n\n  loss \t\t Mean  # the loss\n,,\nsecond/out\t$tanh\t\nloss\tMean\n" \
        "sep=;\nname (TF 1/session);TF 2\n\"loss\";\"Mean\"\n\"second/out\";\"${tanh//\"/\"\"}\"\n" \
        "a,b\n'loss', 'Mean',\n\"# the second, of three\",\nsecond/out,$tanh\n" \
        "loss:0   Mean:0\nsecond/out\xc2\xa0\t$tanh\n"; do
        printf '%b' "$form" >map
        exits 1 tfdump-diff --all --map map ports/session ports/eager-sigmoid
        prints_file expected
    done
}

@test "a name that matches nothing is trouble, with its line and the nearest names" {
    printf 'loss,Mean\n\nlos,Meen\nloss,Mean if line==1\n' >map
    refuses "map: line 3: ports/session: no tensor 'los'; the nearest are loss:0" \
        tfdump-diff --map map ports/session ports/eager
    says "line 3: ports/eager: no tensor 'Meen'; the nearest are Mean:0" \
        "line 4: ports/eager: no record meets 'Mean if line==1'"
}

@test "a first line is no header if it is alone, or half right, or has a slot" {
    for text in 'los,Meen' 'loss,Meen\nloss,Mean' 'los:0,Meen:0\nloss,Mean'; do
        printf '%b\n' "$text" >map
        refuses 'line 1' tfdump-diff --map map ports/session ports/eager
    done
}

@test "a map that cannot be read says why" {
    while IFS='|' read -r text message; do
        printf '%b' "$text" >map
        refuses "$message" tfdump-diff --map map ports/session ports/eager
    done <<'CASES'
# nothing\n|map: it names no pair
loss,Mean\nloss\n|line 2: it has 1 column
loss,Mean,Sum\n|line 1: it has 3 columns
"loss,Mean\n|line 1: a quote is not closed
loss,Mean if lien==1\n|unknown field 'lien'
loss[0],Mean\n|not slices
\xff\xfel\x00o\x00|UTF-16
CASES
    refuses 'absent: No such file' tfdump-diff --map absent ports/session ports/eager
}

@test "a map compares only its pairs, and a tensor may be in several" {
    printf 'logits/add\tBiasAdd if nth==3\nlogits/out\tBiasAdd if nth==3\n' >map
    exits 0 tfdump-diff --all --step 1 --fields ref,ref_b --map <(cat map) ports/session ports/eager
    prints 'logits/add:0@1|BiasAdd:0@7' 'logits/out:0@1|BiasAdd:0@7'
}

@test "nth counts a name's records on one line of one step" {
    answers 0 tfdump-ls --node 'Tanh$' --step 1: --where 'nth==2' --fields ref,step,nth ports/eager
    prints 'Tanh:0@5|1|2' 'Tanh:0@8|2|2'
}

@test "a session against eager Keras: every tensor is paired, aliases too" {
    suggests session eager
    prints_lines 21
    same "$(grep -e /out -e logits/add -e loss map)" "$(printf '%s\t%s\n' \
        first/out:0 'Tanh:0 if line==69 && nth==0' second/out:0 'Tanh:0 if line==69 && nth==1' \
        third/out:0 'Tanh:0 if line==69 && nth==2' logits/add:0 'BiasAdd:0 if line==69 && nth==3' \
        logits/out:0 'BiasAdd:0 if line==69 && nth==3' loss:0 Mean:0)"
    exits 0 tfdump-diff --map map ports/session ports/eager
    says '63 pairs compared: 63 equal'
}

@test "a function's result is an alias of the op that it returns" {
    suggests session function --node '^loss'
    prints 'loss:0|loss:0'
    suggests function session --node 'inference|^loss'
    same "$(sed 's/_[0-9]*:/:/' map)" $'loss:0\tloss:0\n__inference_train:0\tloss:0'
}

@test "a wrong layer leaves the earlier ones paired by value, and is paired by place" {
    suggests session function-sigmoid --json --node 'out|loss'
    prints_json '[.a, .b, .evidence] | join(" ")' \
        '"first/out:0 sequential_1/dense_1/Tanh:0 values"' \
        '"second/out:0 sequential_1/dense_1_2/Tanh:0 values"' \
        '"third/out:0 sequential_1/dense_2_1/Sigmoid:0 place"' \
        '"logits/out:0 sequential_1/dense_3_1/BiasAdd:0 place"' '"loss:0 loss:0 place"'
}

@test "an inserted layer is passed over, though it takes another's name" {
    suggests function function-inserted --node '^sequential.*MatMul$'
    same "$(sed 's|sequential_1/||g; s|/MatMul:0||g' map | tr '\t\n' '= ')" \
        'dense_1=dense_1 dense_1_2=dense_1_2 dense_2_1=dense_3_1 dense_3_1=dense_4_1 '
}

@test "under mixed precision the layers are paired, and gradients once they are unscaled" {
    suggests function function-mixed --node 'dense_1_2/(Tanh|MatMul/MatMul_1)$|^loss'
    prints 'sequential_1/dense_1_2/Tanh:0|sequential_1/dense_1_2/Tanh:0' 'loss:0|loss:0' \
        'gradient_tape/sequential_1/dense_1_2/MatMul/MatMul_1:0|truediv_2:0'
}

@test "what is ambiguous is left out" {
    npy a/x.npy float32 '[3]' '[1.5,2,3]'
    npy a/y.npy float32 '[2]' '[7,8]'
    npy a/zeros.npy float32 '[]' '[0]'
    npy b/p.npy float32 '[3]' '[1.5,2,3]'
    npy b/q.npy float32 '[3]' '[1.5,2,3]'
    npy b/r.npy float32 '[2]' '[7,8.0001]'
    npy b/s.npy float32 '[]' '[0]'
    exits 0 tfdump-diff --suggest-map a b
    prints 'y:0|r:0'
    rm b/r.npy
    exits 1 tfdump-diff --suggest-map a b
    prints
    refuses 'cannot tell' tfdump-diff --suggest-map v2/no-tensor v2/no-tensor
}

@test "the map that is suggested for a dump and itself shows no difference" {
    for dump in v1/{training,loop,summaries} v2/{demo,frozen,two-runs} ports/{eager,function-mixed} \
        "$ROOT"/tests/data/faults/{keras-builtin-layer,session-clean-running-max-1.14}; do
        exits 0 tfdump-diff --suggest-map "$dump" "$dump"
        cp stdout map
        exits 0 tfdump-diff --map map "$dump" "$dump"
    done
}

@test "an eager line in a loop is paired whole with the op in a while loop" {
    suggests loop loop-eager --node '^while/Tanh$'
    prints 'while/Tanh:0|Tanh:0 if line==23'
    suggests loop-eager loop
    exits 0 tfdump-diff --map map ports/loop-eager ports/loop
}

@test "Adam's updates, which agree whatever the gradient, do not hide the wrong op" {
    suggests loop loop-softsign
    exits 1 tfdump-diff -q --map map ports/loop ports/loop-softsign
    says 'first difference, and it is new: while/Tanh:0@0 against while/Softsign:0@0'
}

@test "a learning rate is paired by its name, and what is left out is named" {
    npy a/w.npy float32 '[2]' '[7,8]'
    npy a/Adam/learning_rate.npy float32 '[]' '[0.01]'
    npy b/lr.npy float32 '[]' '[0.2]'
    npy b/kernel.npy float32 '[2]' '[7,8]'
    npy b/logits.npy float32 '[3]' '[1,2,3]'
    exits 0 tfdump-diff --suggest-map a b
    prints 'Adam/learning_rate:0|lr:0' 'w:0|kernel:0'
    says 'b: the map leaves out 1 of 3 tensors; look first at logits:0'
}

@test "a comparison warns of the results and arrays that its map leaves out" {
    tfdump-cat --npy hidden.npy ports/session third/out:0@0
    mkdir port
    mv hidden.npy port
    npy port/logits.npy float32 '[1]' '[7]'
    echo third/out,hidden >map
    exits 0 tfdump-diff --common --map map ports/session port
    says 'port: warning: not compared, as the map leaves it out: logits:0@0' \
        'ports/session: warning: not compared, as the map leaves them out: logits/MatMul:0@2, logits/add:0@2, '
    echo loss,loss >map
    exits 0 tfdump-diff --map map ports/session ports/session
    same "$(grep -c warning stderr)" 0
}

@test "a new difference comes with the ops that the map skips on the way to it" {
    printf '%s\n' 'second/out,Tanh if line==69 && nth==1' 'logits/MatMul,MatMul if line==69 && nth==3' >map
    exits 1 tfdump-diff --map map ports/session ports/eager-sigmoid
    says 'it is new: logits/MatMul:0@0' 'or it began in what the map skips in A: third/out:0@0, third/' \
        'or it began in what the map skips in B: Sigmoid:0@0, BiasAdd:0@2, MatMul:0@2'
    suggests session eager-sigmoid
    exits 1 tfdump-diff --map map ports/session ports/eager-sigmoid
    same "$(grep -c skips stderr)" 0
}

@test "a fused op is paired with the last of its parts, from either side" {
    for fault in epsilon swapped; do
        suggests norm-fused "norm-$fault"
        exits 1 tfdump-diff --json --map map ports/norm-{fused,"$fault"}
        prints_json 'select(.cause == "new") | [.a, .b]' '["norm:0","norm/add_1:0"]'
        suggests "norm-$fault" norm-fused
        exits 1 tfdump-diff --json --map map ports/norm-{"$fault",fused}
        prints_json 'select(.cause == "new") | [.a, .b]' '["norm/add_1:0","norm:0"]'
    done
}

@test "parts that give the fused op's result are no difference" {
    suggests norm-fused norm-parts
    says ' 0 by place'
    exits 0 tfdump-diff --atol 1e-4 --map map ports/norm-{fused,parts}
    same "$(grep -c warning stderr)" 0
}

@test "an op with another slipped in before it is paired, and so is all after it" {
    suggests norm-fused norm-transposed
    same "$(tail -n 3 map)" "$(printf '%s\t%s\n' flat:0{,} logits:0{,} shares:0{,})"
    exits 1 tfdump-diff --map map ports/norm-{fused,transposed}
    says 'it is new: flat:0@0' 'what the map skips in B: transpose:0@0'
}

@test "a wrong array is paired with the likest op after the last that agrees" {
    local name number=0
    mkdir port
    for name in conv norm/add_1 relu logits; do
        tfdump-cat --npy "port/$((++number)).npy" ports/norm-epsilon "$name"
    done
    exits 0 tfdump-diff --suggest-map ports/norm-fused port
    prints 'conv:0|1:0' 'norm:0|2:0' 'relu:0|3:0' 'logits:0|4:0'
    rm port/*
    tfdump-cat --npy port/hidden.npy ports/norm-transposed relu
    tfdump-cat --npy port/output.npy ports/norm-transposed logits
    exits 0 tfdump-diff --suggest-map port ports/norm-fused
    prints 'hidden:0|relu:0' 'output:0|logits:0'
    rm port/output.npy
    npy port/output.npy float32 '[2,4]' '[9001,9002,9003,9004,9005,9006,9007,9008]'
    exits 0 tfdump-diff --suggest-map port ports/norm-fused
    prints 'hidden:0|relu:0'
}

@test "a map that is suggested from counts comes with a warning" {
    exits 0 tfdump-diff --suggest-map v2/full-tensor v2/full-health
    says 'v2/full-health: warning: it has counts in place of values'
    same "$(grep -c warning stderr)" 1
}

@test "a saturated result that agrees does not vouch for what it is made of" {
    mkdir port
    tfdump-cat --npy port/1.npy ports/norm-fused relu
    tfdump-cat --npy port/2.npy ports/norm-epsilon logits
    tfdump-cat --npy port/3.npy ports/norm-fused shares
    exits 0 tfdump-diff --suggest-map ports/norm-fused port
    prints 'relu:0|1:0' 'logits:0|2:0' 'shares:0|3:0'
}

@test "an op that only moves values is no twin of what a loop makes of them" {
    suggests loop-eager loop-softsign
    same "$(grep -c 'Square' map)" 0
}

@test "a constant that is named after a gradient does not keep what reads it from a place" {
    for port in a:Tanh b:Sigmoid; do
        name=${port%:*}
        {
            placeholder x DT_FLOAT
            constant gradients/shape 2 3
            node "$name/in" Sin x
            node "$name/rows" Reshape "$name/in" gradients/shape
            node "$name/hidden" Exp "$name/rows"
            node "$name/wrong" "${port#*:}" "$name/hidden"
        } >graph.pbtxt
        exits 0 tfdump-run graph.pbtxt --feed 'x=[1,2,3,4,5,6]' --fetch "$name/wrong" -o "$name"
    done
    exits 0 tfdump-diff --suggest-map a b
    mv stdout map
    exits 1 tfdump-diff --map map --fields a,b a b
    prints 'a/wrong:0|b/wrong:0'
}

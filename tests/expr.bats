#!/usr/bin/env bats
# EXPR, the language of --where.

load helpers

# These test the record share:0@0, which is [0.8, 0, 0.2] and has no line.
holds() {
    local expr
    for expr; do
        selects share:0@0 --node share --where "$expr" v1/chain
    done
}

is_false() {
    local expr
    for expr; do
        selects '' --node share --where "$expr" v1/chain
        holds "!($expr)"
    done
}

is_unknown() {
    local expr
    for expr; do
        refuses 'cannot tell' tfdump-ls --node share --where "($expr) || !($expr)" v1/chain
    done
}

# is_refused EXPR COLUMN TEXT
is_refused() {
    refuses "column $2: $3" tfdump-ls --where "$1" v1/chain
}

@test "comparisons" {
    holds 'size < 4' 'size <= 3' 'size == 3' 'size != 4' 'size >= 3' 'size > 2'
    is_false 'size < 3' 'size <= 2' 'size == 4' 'size != 3' 'size >= 4' 'size > 3'
}

@test "arithmetic has the usual precedence and goes from the left" {
    holds '1 + 2 * 3 == 7' '(1 + 2) * 3 == 9' '8 - 2 - 1 == 5' '8 / 4 / 2 == 1' '1 / 2 == .5' \
        '-size * -2 == 6' '1 - -1 == 2' 'size-1==2' '1e3 == 1000' '25E-1 == 2.5' '1 / 0 > 1e308'
}

@test "! comes before &&, and && before ||" {
    holds 'true || true && false' 'false && false || true' '!false && true' '!bad' '!!size' 'initialized'
    is_false '(true || true) && false' '!true && false' 'bad' 'nan'
}

@test "strings take either quote and compare by bytes" {
    holds 'op == "RealDiv"' "op == 'RealDiv'" 'op != "Real"' 'op < "a"' 'op != node' \
        '"a\"b" == '"'a\"b'" 'shape == "[3]"' 'ref == "share:0@0"' 'dump == "v1/chain"'
}

@test "=~ searches, and its backslashes need no doubling" {
    holds 'op =~ "alD"' 'dtype =~ "^float\d+$"' 'device =~ "CPU:0$"'
    is_false 'op =~ "^Div"' 'node =~ "\."'
}

@test "spaces, tabs and line breaks are free" {
    holds $' \tsize==3\n&&rank==1 '
}

@test "statistics" {
    selects ints:0@0 --where 'dtype == "int32" && rank == 3 && size == 24 && zero == 1 && min == 0 &&
        max == 23 && mean == 11.5 && std > 6.922 && std < 6.923' v1/shapes
    selects wide:0@0 --where 'nan == 1 && pos_inf == 1 && neg_inf == 1 && bad' v1/shapes
}

@test "absmax, absmean and l2 are over the finite elements" {
    row x float32 '[4]' '[3,-4,"NaN","-Infinity"]' >rows
    answers 0 tfdump-ls --fields absmax,absmean,l2 --where 'absmax == 4 && absmean == 3.5 && l2 == 5' - <rows
    prints '4.0|3.5|5.0'
}

@test "a float32 equals the number that is printed for it" {
    holds 'max == 0.8' 'max <= 0.8' '0.8 == max'
    is_false 'max > 0.8'
    selects entropy/log:0@0 --where 'min == -1.609438' v1/chain
}

@test "the fields of tfdbg2" {
    selects 'loss/Log:0@0' --where 'kind == "graph" && graph == "train_step" && index == 5 &&
        file =~ "/train.py$" && line == 16 && step == 0 && slot == 0' v2/demo
}

@test "a null makes a comparison unknown, and so its negation" {
    is_unknown 'line == 1' 'line != 1' 'line + 1 > 0' '-line' 'file == "x"' 'file =~ ""' '0 / 0 == 0'
}

@test "&& and || give an answer if the known side settles it" {
    holds 'line == 1 || true' 'true || line == 1'
    is_false 'line == 1 && false' 'false && line == 1'
    is_unknown 'line == 1 && true' 'line == 1 || false'
}

@test "records that are unknown are left out when others match" {
    selects 'counts:0@0 total:0@0' --where 'max > 2' v1/chain
}

@test "a tensor with no finite element, or of strings, does not turn none into trouble" {
    selects '' --where 'max > 100' v1/chain
    selects '' --where 'absmean > 1e9' v1/shapes
    selects '' --where 'absmax > 1e39' v2/demo
}

@test "zero / size finds dead units" {
    selects 'hidden/Relu:0@0' --node ^hidden --step 0 --where 'zero / size > 0.5' v1/training
}

@test "absmean finds small gradients" {
    selects 'gradients/hidden/MatMul_grad/MatMul_1:0@0' --node 'gradients/hidden/MatMul' --step 0 \
        --where 'absmean < 0.1' v1/training
}

@test "change finds a frozen variable" {
    selects 'hidden/bias:0@1 hidden/bias:0@2 hidden/bias:0@3' --op Variable --step :4 \
        --where 'change == 0' v1/training
}

@test "change looks back at a record that is not selected" {
    selects 'hidden/bias:0@2' --op Variable --step 2 --where 'change == 0' v1/training
    selects 'output/bias:0@1' --op Variable --step 1 --where 'change > 0.06486 && change < 0.06487 &&
        size == 1' v1/training
}

@test "change is the largest absolute one, and null at first or for another shape" {
    {
        row x float32 '[2]' '[1,5]'
        row y float32 '[2]' '[0,0]'
        row x float32 '[2]' '[2,2]'
        row x float32 '[1]' '[2]'
    } >rows
    answers 0 tfdump-ls --fields ref,change - <rows
    prints 'x:0@0|-' 'y:0@0|-' 'x:0@1|3.0' 'x:0@2|-'
}

@test "change keeps apart the variables and the layers that share an eager line" {
    answers 0 tfdump-ls --fields change --op ReadVariableOp v2/frozen
    prints - - - - 0.0 0.0 0.0 0.0 0.0 0.0 0.0 0.0
    answers 0 tfdump-ls --fields change --op MatMul v2/frozen
    prints - - 0.0 0.0 0.0 0.0
}

@test "change of a function's output is known from its second call" {
    answers 0 tfdump-ls --fields slot,step,change --op __inference --step :2 v2/full-tensor
    prints '0|0|-' '1|0|-' '0|1|0.0' '1|1|0.0'
}

@test "no large change is a plain no, though first records have none" {
    selects '' --op Variable --step :4 --where 'change > 1000' v1/training
}

@test "change cannot be told from summaries" {
    refuses 'cannot tell' tfdump-ls --where 'change == 0' v2/full-health
}

@test "a repeated --where means both" {
    selects 'entropy/sum:0@0' --where bad --where 'rank == 0' v1/chain
}

@test "an unknown field is refused, with its column and the nearest" {
    is_refused 'size > 1 && absmen < 1' 13 "unknown field 'absmen'; the nearest is 'absmean'"
    is_refused 'op == Relu' 7 "unknown field 'Relu'"
}

@test "a syntax error is refused, with its column" {
    is_refused '' 1 'expected a field'
    is_refused 'size >' 7 'expected a field'
    is_refused 'size = 3' 6 'expected an operator'
    is_refused 'bad and nan' 5 'expected an operator'
    is_refused '(size > 1' 10 "expected ')'"
    is_refused 'size > 1)' 9 'expected an operator'
    is_refused 'op == "Log' 7 'this string has no closing quote'
    is_refused 'size > 1k' 8 'this is not a number'
    is_refused '1 < size < 5' 10 'comparisons do not chain'
    is_refused 'op =~ "("' 4 'bad regex'
}

@test "a type error is refused, with its column" {
    is_refused 'op == 1' 4 "'==' compares text with a number"
    is_refused 'op + 1' 4 "'+' cannot take text"
    is_refused '!op == "Log"' 1 "'!' cannot take text"
    is_refused 'size =~ "1"' 6 "'=~' takes text"
    is_refused 'op' 1 'this is text, not a condition'
}

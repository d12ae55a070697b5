#!/usr/bin/env bats
# tfdump-graph.

load helpers

MODELS=$ROOT/tests/data/models

# node NAME OP [INPUT]...: a line of a text graph.
node() {
    local input
    printf 'node { name: "%s" op: "%s"' "$1" "$2"
    for input in "${@:3}"; do
        printf ' input: "%s"' "$input"
    done
    echo ' }'
}

# attr_is VALUE JSON: how an attribute that is written so is shown.
attr_is() {
    printf 'node { name: "n" op: "Op" attr { key: "k" value { %s } } }\n' "$1" >attr.pbtxt
    answers 0 tfdump-graph --json --fields attrs attr.pbtxt
    prints "{\"attrs\":{\"k\":$2}}"
    tfdump-graph --pbtxt attr.pbtxt >again.pbtxt
    answers 0 tfdump-graph --json --fields attrs again.pbtxt
    prints "{\"attrs\":{\"k\":$2}}"
}

# syntax_error TEXT MESSAGE: the text is the second line of a graph.
syntax_error() {
    { node first Const && printf '%s\n' "$1"; } >bad.pbtxt
    exits 2 tfdump-graph --fields node bad.pbtxt
    prints first
    same "$(<stderr)" "tfdump-graph: bad.pbtxt:$2"
}

@test "a row for each node, with its edges" {
    answers 0 tfdump-graph --fields node,op,inputs,control_inputs,consumers "$MODELS/layer.pb"
    prints 'x|Placeholder|-|-|dense/product' \
        'dense/kernel|Const|-|-|dense/product' \
        'dense/product|MatMul|x:0,dense/kernel:0|-|halves' \
        'greeting|Const|-|-|-' \
        'halves/split_dim|Const|-|-|halves' \
        'halves|Split|halves/split_dim:0,dense/product:0|-|y' \
        'y|AddV2|halves:1,halves:1|greeting|-'
}

@test "the columns of a pipe, and the fields of JSON" {
    answers 0 tfdump-graph "$MODELS/layer.pb" y
    prints 'y|AddV2|-|-|halves:1,halves:1|greeting|-|{"T":"float32"}'
    answers 0 tfdump-graph --json "$MODELS/layer.pb" x
    prints '{"node":"x","op":"Placeholder","device":null,"graph":null,"graph_id":null,"source":null,"inputs":[],"control_inputs":[],"sender":null,"consumers":["dense/product"],"control_consumers":[],"attrs":{"dtype":"float32","shape":[null,2]}}'
    answers 0 tfdump-graph --json "$MODELS/layer.pb" dense/kernel greeting
    prints_json '[.attrs.value.values, .control_consumers]' \
        '[[1.5,-2,"Infinity",0.1],[]]' '[["say \"hi\"\n"],["y"]]'
}

@test "every kind of attribute, also after --pbtxt" {
    attr_is 'i: -9223372036854775808' -9223372036854775808
    attr_is 'i: 0x10' 16
    attr_is 'f: 1e-3f' 0.001
    attr_is 'f: -inf' '"-Infinity"'
    attr_is 'b: False' false
    attr_is 's: "\303\251\x41\u00e9" '\''\000'\' '"éAé\u0000"'
    attr_is 'type: DT_HALF_REF' '"float16_ref"'
    attr_is 'shape { unknown_rank: true }' null
    attr_is 'shape {}' '[]'
    attr_is 'list {}' '[]'
    attr_is 'list { type: [DT_BOOL, 9] }' '["bool","int64"]'
    attr_is 'placeholder: "T"' '{"placeholder":"T"}'
    attr_is 'func { name: "f" attr { key: "a" value { i: 1 } } attr { key: "a" value { i: 2 } } }' \
        '{"function":"f","attrs":{"a":2}}'
    attr_is 'tensor { dtype: DT_HALF tensor_shape { dim { size: 2 } } half_val: 15360 }' \
        '{"dtype":"float16","shape":[2],"values":[1.0,1.0]}'
    attr_is 'tensor { dtype: DT_INT32 tensor_shape { dim { size: 2 } } }' \
        '{"dtype":"int32","shape":[2],"values":[0,0]}'
    attr_is 'tensor { dtype: DT_INT32 tensor_shape { dim { size: 33 } } int_val: 1 }' \
        '{"dtype":"int32","shape":[33],"values":null}'
}

@test "text gives what binary does, however it is saved" {
    tfdump-graph --json "$MODELS/layer.pb" >expected
    cp "$MODELS/layer.pbtxt" clean
    sed 's/$/\r/' clean >crlf
    { printf '\xef\xbb\xbf' && cat clean; } >bom
    sed 's/$/ # a "comment" {/' clean >comments
    tr '{}' '<>' <clean >angles
    sed 's/ {$/: {/; s/}$/},/; s/: / /' clean >colons
    tr -d '\n' <clean >one-line
    sed -z 's/input: \("[^"]*"\)\n *input: \("[^"]*"\)/input: [\1, \2]/g' clean >lists
    for file in clean crlf bom comments angles colons one-line lists; do
        answers 0 tfdump-graph --json "$file"
        prints_file expected
    done
}

@test "a syntax error has its line and column, after the nodes before it" {
    syntax_error 'node { nme: "a" }' "2:8: NodeDef has no field 'nme'"
    syntax_error 'node { name: "é" op: Add }' "2:22: expected a quoted string, not 'Add'"
    syntax_error 'node { name: "a }' '2:14: the string does not end on its line'
    syntax_error 'node { name: "a" op: "Add"' "2:6: the file ends before this '{' is closed"
    syntax_error 'node { name: "a" name: "b" }' "2:18: 'name' is given twice"
    syntax_error 'node { input: ["a" }' "2:20: expected ',' or ']', not '}'"
    syntax_error 'node { attr { value { type: FLOAT } } }' \
        "2:29: expected a type such as DT_FLOAT, not 'FLOAT'"
    syntax_error 'versions { producer: 2147483648 }' \
        "2:22: expected an integer that fits the field, not '2147483648'"
    syntax_error 'node { name: "a" }' '2:6: the node has no name or no op'
    syntax_error '}' "2:1: expected a field's name, not '}'"
}

@test "a SavedModel's functions, with named outputs as slots" {
    answers 0 tfdump-graph --fields node,op,inputs --function __inference_best_44 "$MODELS/ranks"
    prints 'scores|_Arg|-' 'top/k|Const|-' 'top|TopKV2|scores:0,top/k:0' 'Identity|Identity|top:1' \
        'identity_RetVal|_Retval|Identity:0'
    tfdump-graph --json "$MODELS/ranks" >expected
    tfdump-graph --pbtxt "$MODELS/ranks" >bare.pbtxt
    for model in "$MODELS"/{ranks/saved_model.pb,ranks-text} bare.pbtxt; do
        answers 0 tfdump-graph --json "$model"
        prints_file expected
    done
    refuses "no function 'best_44'; the nearest are __inference_best_44" \
        tfdump-graph --function best_44 "$MODELS/ranks"
}

@test "--summary" {
    answers 0 tfdump-graph --summary "$MODELS/layer.pb"
    prints 'total|GraphDef|7|-' 'graph|-|7|-' 'op|Const|3|-' 'op|'{AddV2,MatMul,Placeholder,Split}'|1|-'
    answers 0 tfdump-graph --summary --json "$MODELS/ranks"
    prints_json 'select(.kind == "input") | [.name, .tensor]' \
        '["serving_default/scores","serving_default_scores:0"]'
}

@test "a v1 dump has no debug nodes, in any release" {
    for dump in v1/chain{,-1.1,-1.14}; do
        answers 0 tfdump-graph --fields op,inputs,control_inputs,consumers "$dump" entropy/terms
        prints 'Mul|share:0,entropy/surprise:0|-|entropy/sum'
        same "$(tfdump-graph --json "$dump" entropy/terms | jq -r .attrs.T)" float32
        same "$(tfdump-graph --pbtxt "$dump" | grep -c '__dbg_\|__copy_\|name: "_')" 0
    done
}

@test "tfdbg2 has sources, and null for what it does not record" {
    answers 0 tfdump-graph --json v2/demo loss/Log:0@3
    prints_json '[.graph, .source.line, .inputs, .control_inputs, .attrs]' \
        '["train_step",16,["dense/Softmax:0"],null,null]'
    answers 0 tfdump-graph v2/steps-fit
    refuses 'tfdbg2 records no attributes' tfdump-graph --pbtxt v2/demo
}

@test "--inputs and --outputs, with --depth and --control" {
    answers 0 tfdump-graph --inputs --depth 1 --control "$MODELS/layer.pb" y
    prints 'y|AddV2|-|-|0|-|-|-|false' 'halves|Split|-|-|1|y|data|1|false' \
        'halves|Split|-|-|1|y|data|1|true' 'greeting|Const|-|-|1|y|control|-|false'
    answers 0 tfdump-graph --outputs --fields depth,node "$MODELS/layer.pb" x
    prints '0|x' '1|dense/product' '2|halves' '3|y' '3|y'
    answers 0 tfdump-graph --outputs --fields node "$MODELS/layer.pb" greeting
    prints greeting
}

@test "a node is opened where it is nearest, so --depth hides nothing within it" {
    { node a Const && node b Neg a && node c Neg b && node d Add c b; } >diamond
    answers 0 tfdump-graph --inputs --depth 2 --fields depth,node,repeat diamond d
    prints '0|d|false' '1|c|false' '2|b|true' '1|b|false' '2|a|false'
}

@test "a _Recv leads to its _Send" {
    answers 0 tfdump-graph --inputs --depth 3 --fields node,edge v1/two-devices root
    prints 'root|-' 'shifted/_1|data' 'shifted/_0|transfer' 'shifted|data'
    tfdump-graph --pbtxt v1/two-devices root >root.pbtxt
    answers 0 tfdump-graph --fields node,op,inputs root.pbtxt
    prints 'start|Const|-' 'shifted/y|Const|-' 'shifted|Sub|start:0,shifted/y:0' \
        'shifted/_1|Identity|shifted:0' 'root|Sqrt|shifted/_1:0'
}

@test "a terminal shows a node, and a cycle as a tree" {
    answers 0 on_terminal tfdump-graph --color never "$MODELS/layer.pb" y
    prints 'y  AddV2' '  inputs     halves:1  Split' '             halves:1  Split' \
        '             ^greeting  Const' '  attrs      T = "float32"'
    answers 0 on_terminal tfdump-graph --color never --inputs --depth 5 "$MODELS/counter.meta" loop/add
    # shellcheck disable=SC2016 # the backticks are drawn, not run
    same "$(head -n 5 stdout)" 'loop/add  AddV2
|-loop/Identity  Identity
| `-loop/Switch:1  Switch
|   |-loop/Merge  Merge
|   | |-loop/Enter  Enter'
    same "$(grep -F '(*)' stdout | grep -o 'loop/[A-Za-z]*')" $'loop/add\nloop/Merge'
}

@test "a cycle of 100,000 nodes gives output in proportion" {
    awk 'BEGIN { for (i = 0; i < 100000; i++)
        printf "node { name: \"n%d\" op: \"Neg\" input: \"n%d\" }\n", i, (i + 1) % 100000 }' >ring
    answers 0 tfdump-graph --inputs --fields node,depth,repeat ring n0
    same "$(tail -n 1 stdout)" $'n0\t100000\ttrue'
    answers 0 on_terminal tfdump-graph --outputs ring n0
    prints_lines 100001
    (($(wc -c <stdout) < 6000000))
}

@test "--source" {
    answers 0 tfdump-graph --source --json v2/demo loss/Log
    prints_json 'select(.user) | [.line, .function, .text]' \
        '[26,"<module>","print(step, float(train_step(pixels, labels)))"]' \
        '[16,"train_step","loss = -tf.reduce_sum(labels * tf.math.log(probs))"]'
    refuses "no stack is recorded for 'share'" tfdump-graph --source v1/chain share
}

@test "--dot has scopes, and colours bad tensors" {
    answers 0 tfdump-graph --dot v1/chain
    same "$(grep -o 'cluster.*label=.*' stdout | cut -d'"' -f4)" entropy
    same "$(grep 'in step.*fillcolor' stdout | cut -d'"' -f2)" 'log\nLog\nInf in step 0
sum\nSum\nNaN in step 0
surprise\nNeg\nInf in step 0
terms\nMul\nNaN in step 0'
    same "$(grep -c -- '->' stdout)" 9
    answers 0 tfdump-graph --dot --step 3 v2/demo loss/Log
    same "$(grep -c '^  n[0-9]* \[' stdout)" 4
    same "$(grep penwidth stdout | cut -d'"' -f2)" 'Log\nLog\nInf in step 3'
    same "$(grep Softmax stdout | cut -d'"' -f2)" 'dense/Softmax\nSoftmax'
}

@test "a name stays text everywhere" {
    node 'a\"];\n\033[2J\\N&lt;\377' Op >odd
    answers 0 tfdump-graph --fields node odd
    prints 'a"];\n\x1b[2J\\N&lt;\xff'
    answers 0 tfdump-graph --json --fields node odd
    prints '{"node":"a\"];\n\u001b[2J\\N&lt;\ufffd"}'
    answers 0 tfdump-graph --dot odd
    same "$(grep '^  n0' stdout)" '  n0 [label="a\"];\\n\\x1b[2J\\N&amp;lt;\\xff\nOp"];'
    answers 0 tfdump-graph --pbtxt odd
    prints 'node {' '  name: "a\"];\012\033[2J\\N&lt;\377"' '  op: "Op"' '}'
}

@test "a feed answers to its own name, and is a Placeholder again in --pbtxt" {
    { node _arg_x_0_1 _Arg && node y Neg _arg_x_0_1 && node _retval_y_0_0 _Retval y; } >ran
    answers 0 tfdump-graph --fields node ran x
    prints _arg_x_0_1
    tfdump-graph --pbtxt ran >restored
    answers 0 tfdump-graph --fields node,op,inputs restored
    prints 'x|Placeholder|-' 'y|Neg|x:0'
}

@test "rows and refs on standard input name the nodes" {
    tfdump-find -m 1 --json v2/demo >rows
    answers 0 tfdump-graph --fields node,op - <rows
    prints 'loss/Log|Log'
    answers 0 tfdump-graph --fields node,op v2/demo - <rows
    prints 'loss/Log|Log'
    answers 1 tfdump-graph - </dev/null
    answers 1 tfdump-graph v2/demo - </dev/null
    prints
}

@test "an unknown node gets the nearest names" {
    refuses "no node 'los/log'; the nearest are loss/Log, " tfdump-graph v2/demo los/log
}

@test "a dangling input is named, and the rest is shown" {
    { node a Const && node b Add a gone:1; } >dangling
    exits 2 tfdump-graph --inputs --fields node,op dangling b
    prints 'b|Add' 'a|Const' 'gone|-'
    says "'b' has an input from 'gone', which is not a node of the graph"
}

@test "a name that two nodes have is trouble" {
    { node a Const && node a Neg; } >twice
    exits 2 tfdump-graph --fields node,op twice
    prints 'a|Const'
    says "two nodes are named 'a'"
}

@test "a dump with no graph still has names" {
    exits 2 tfdump-graph --json v1/no-graph share
    prints_json '[.node, .op, .inputs]' '["share",null,null]'
    says 'v1/no-graph: the dump has no graph'
    refuses 'only for a tf.function' tfdump-graph v2/steps-eager
}

@test "a cut model shows the nodes before the cut" {
    head -c 200 "$MODELS/layer.pb" >cut.pb
    exits 2 tfdump-graph --fields node cut.pb
    prints x dense/kernel
    says 'cut.pb: ' 'cut short'
    for size in $(seq 1 197 7600); do
        head -c "$size" "$MODELS/ranks/saved_model.pb" >cut.pb
        exits 2 tfdump-graph --json cut.pb
    done
}

@test "what is no model is refused" {
    : >empty
    printf '\xff\xfen\0o\0' >wide
    refuses 'empty: neither a GraphDef' tfdump-graph empty
    refuses 'save it as UTF-8' tfdump-graph wide
    refuses 'missing: No such file' tfdump-graph missing
    refuses 'no DUMP or MODEL is given' tfdump-graph
    refuses '--inputs needs a NODE' tfdump-graph --inputs v1/chain
    refuses 'exclude each other' tfdump-graph --dot --pbtxt v1/chain
    refuses '--depth and --control need' tfdump-graph --depth 1 v1/chain share
}

@test "tfdump-validate --graph takes any model" {
    tfdump-graph --pbtxt v1/no-graph.graph.pb >graph.pbtxt
    answers 0 tfdump-validate --strict --graph graph.pbtxt v1/no-graph
    for model in ranks counter.meta; do
        answers 1 tfdump-validate --fields kind --graph "$MODELS/$model" v1/no-graph
        same "$(sort -u stdout)" unknown_node
    done
}

@test "a SavedModel with no variables is read from an archive too" {
    tar -C "$MODELS" -czf ranks.tar.gz ranks
    tfdump-graph --json "$MODELS/ranks" >expected
    answers 0 tfdump-graph --json ranks.tar.gz
    prints_file expected
}

@test "the outputs of a sequence example's parser are told apart" {
    cat >g.pbtxt <<'END'
library { function { signature { name: "f" }
  node_def { name: "p" op: "ParseSequenceExampleV2"
    attr { key: "Ncontext_sparse" value { i: 2 } }
    attr { key: "context_sparse_types" value { list { type: [DT_FLOAT, DT_INT64] } } }
    attr { key: "Tcontext_dense" value { list { type: DT_FLOAT } } } }
  node_def { name: "y" op: "IdentityN" input: ["p:context_dense_values:0", "p:feature_list_dense_values:0"] }
} }
END
    answers 0 tfdump-graph --fields inputs g.pbtxt y
    prints p:6,p:7
}

@test "a drawing says so if its lack of marks proves nothing" {
    exits 0 tfdump-graph --dot v2/shape
    says 'warning: no node is marked as bad; cannot tell'
    exits 0 tfdump-graph --dot --step 99 v2/demo
    says 'warning: no record is selected'
    answers 0 tfdump-graph --dot --step 0 v2/demo
}

# Writes the nodes of a text GraphDef.

# shellcheck disable=SC2034 # The tests use it.
MODELS=$ROOT/tests/data/models

# node NAME OP [INPUT | ATTR]...
node() {
    local part
    printf 'node { name: "%s" op: "%s"' "$1" "$2"
    for part in "${@:3}"; do
        if [[ $part == attr\ * ]]; then printf ' %s' "$part"; else printf ' input: "%s"' "$part"; fi
    done
    echo ' }'
}

# attr KEY VALUE
attr() {
    printf 'attr { key: "%s" value { %s } }' "$@"
}

# placeholder NAME DTYPE
placeholder() {
    node "$1" Placeholder "$(attr dtype "type: $2")"
}

# constant NAME [INT32]...: one is a scalar, and any other number a vector.
constant() {
    local shape='' IFS=,
    (($# == 2)) || shape="dim { size: $(($# - 1)) }"
    node "$1" Const "$(attr value "tensor { dtype: DT_INT32 tensor_shape { $shape } int_val: [${*:2}] }")"
}

# reals NAME FLOAT32...: a vector.
reals() {
    local IFS=,
    node "$1" Const "$(attr value "tensor { dtype: DT_FLOAT tensor_shape { dim { size: $(($# - 1)) } } float_val: [${*:2}] }")" \
        "$(attr dtype 'type: DT_FLOAT')"
}

# variable NAME FLOAT32...: a resource, with the nodes NAME/init and NAME/read.
variable() {
    node "$1" VarHandleOp "$(attr dtype 'type: DT_FLOAT')"
    reals "$1/first" "${@:2}"
    node "$1/init" AssignVariableOp "$1" "$1/first"
    node "$1/read" ReadVariableOp "$1" "$(attr dtype 'type: DT_FLOAT')"
}

# text NAME STRING
text() {
    node "$1" Const "$(attr value "tensor { dtype: DT_STRING string_val: \"$2\" }")"
}

# calling NAME OP...: a function that passes its argument through each op or function in turn.
calling() {
    local source=x op count=0
    printf 'function { signature { name: "%s" input_arg { name: "x" } output_arg { name: "y" } }' "$1"
    for op in "${@:2}"; do
        printf ' node_def { name: "n%d" op: "%s" input: "%s" }' $((++count)) "$op" "$source"
        source=n$count:y:0
    done
    echo " ret { key: \"y\" value: \"$source\" } }"
}

# calls_into: a graph whose node "y" calls f0, among the functions on standard input.
calls_into() {
    constant a 1 && node y f0 a && echo "library { $(cat) }"
}

#!/usr/bin/env bats
# The limits of tfdump-run, at each and one past it.

load helpers
load limits
load graphs

# gives VALUES GRAPH: for its node y.
gives() {
    answers 0 tfdump-run "$2" --fetch y --fields values
    prints "$1"
}

# both_graphs FUNCTION: writes at.pbtxt for $limit, and past.pbtxt for one more.
both_graphs() {
    "$1" "$limit" >at.pbtxt
    "$1" $((limit + 1)) >past.pbtxt
}

refuses_past() {
    refuses "$1" tfdump-run past.pbtxt --fetch y
}

nested_calls() {
    local i
    { calling "f$(($1 - 1))" Neg && for ((i = 0; i < $1 - 1; i++)); do calling "f$i" "f$((i + 1))"; done; } |
        calls_into
}

@test "Nesting of calls" {
    limit=$(stated)
    both_graphs nested_calls
    gives -1 at.pbtxt
    refuses_past "calls are nested over $limit deep"
}

nested_loops() {
    constant in0 7
    seq "$1" | awk -v depth="$1" '{
        printf "node { name: \"in%d\" op: \"Enter\" input: \"in%d\"", $1, $1 - 1
        printf " attr { key: \"frame_name\" value { s: \"loop%d\" } } }\n", $1
        printf "node { name: \"out%d\" op: \"Exit\" input: \"%s\" }\n", $1, $1 == depth ? "in" $1 : "out" $1 + 1
    }'
    node y Neg out1
}

@test "Nesting of loops" {
    limit=$(stated)
    both_graphs nested_loops
    gives -7 at.pbtxt
    refuses_past "loops are nested over $limit deep"
}

# As gradients under control dependencies do, each counter starts after its own loop's update.
waiting_counters() {
    constant a 7
    seq "$1" | awk '{
        frame = "attr { key: \"frame_name\" value { s: \"loop" $1 "\" } }"
        print "node { name: \"in" $1 "\" op: \"Enter\" input: \"a\" " frame " }"
        print "node { name: \"out" $1 "\" op: \"Exit\" input: \"in" $1 "\" }"
        print "node { name: \"zero" $1 "\" op: \"Const\" input: \"^out" $1 "\""
        print "  attr { key: \"value\" value { tensor { dtype: DT_INT32 int_val: 1 } } } }"
        print "node { name: \"counter" $1 "\" op: \"Enter\" input: \"zero" $1 "\" " frame " }"
        print "node { name: \"count" $1 "\" op: \"Exit\" input: \"counter" $1 "\" }"
    }'
    echo "node { name: 'y' op: 'AddN' $(seq -f 'input: "count%g"' "$1") }"
}

@test "Values that enter a loop and wait for it" {
    limit=$(stated)
    both_graphs waiting_counters
    gives "$limit" at.pbtxt
    refuses_past "over $limit values that enter loops wait for those loops"
}

empty_tensor() {
    node y Const "$(attr value "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 0 } dim { size: $1 } } }")"
}

@test "The product of a tensor's extents, zeros aside" {
    limit=$(stated)
    both_graphs empty_tensor
    answers 0 tfdump-run at.pbtxt --fetch y --fields shape
    prints "[0,$limit]"
    refuses_past "the shape [0,$((limit + 1))] is too large"
}

@test "Axes of a tensor or a slice: in a feed" {
    limit=$(stated)
    placeholder y DT_INT32 >g.pbtxt
    run=(tfdump-run g.pbtxt --fetch y --fields shape --feed)
    answers 0 "${run[@]}" "y=$(repeat '[' "$limit")7$(repeat ']' "$limit")"
    prints "[1$(repeat ,1 $((limit - 1)))]"
    for innermost in '[7]' '[]'; do
        refuses "more than $limit axes" "${run[@]}" "y=$(repeat '[' "$limit")$innermost$(repeat ']' "$limit")"
    done
}

@test "Percent of the machine's memory, for tensors" {
    limit=$(stated)
    allowed=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) * limit / 100))
    { constant one 1 && constant size $((allowed / 2 ** 22 + 1)) $((2 ** 20)) && node y Fill size one; } >past.pbtxt
    refuses_past "in use of $allowed"
    { constant one 1 && constant size 10 $((2 ** 20)) && constant axes 0 1 && node all Fill size one &&
        node y Sum all axes; } >below.pbtxt
    gives $((10 << 20)) below.pbtxt
}

nested_lists() {
    local i dtype=DT_INT32
    constant unknown -1 && constant none 0 && constant list0 7
    for ((i = 1; i <= $1; i++)); do
        node "empty$i" EmptyTensorList unknown unknown "$(attr element_dtype "type: $dtype")"
        node "list$i" TensorListPushBack "empty$i" "list$((i - 1))" "$(attr element_dtype "type: $dtype")"
        dtype=DT_VARIANT
    done
    node sum AddN "list$1" "list$1"
    node y TensorListLength sum
}

@test "Nesting of tensor lists that are added or zeroed" {
    limit=$(stated)
    both_graphs nested_lists
    gives 1 at.pbtxt
    refuses_past "lists are nested more than $limit deep"
    sed -i -E 's/"AddN" input: "[a-z0-9]+"/"ZerosLike"/' at.pbtxt past.pbtxt
    gives 1 at.pbtxt
    refuses_past "lists are nested more than $limit deep"
}

ngram() {
    node words Const "$(attr value 'tensor { dtype: DT_STRING tensor_shape { dim { size: 1 } } string_val: "w" }')"
    constant splits 0 1
    node grams StringNGrams words splits "$(attr ngram_widths "list { i: $1 }")" "$(attr pad_width 'i: -1')"
    node y Size grams
}

@test "The width of an n-gram" {
    limit=$(stated)
    both_graphs ngram
    gives "$limit" at.pbtxt
    refuses_past "it needs widths from 1 to $limit"
}

digits() {
    reals x 0.5
    node text AsString x "$(attr precision "i: $1")"
    node y StringLength text
}

@test "The precision of AsString" {
    limit=$(stated)
    both_graphs digits
    gives $((limit + 2)) at.pbtxt
    refuses_past "the precision is over $limit"
}

fusion() {
    reals two 2 && constant square 1 1 && node x Reshape two square
    node y _FusedMatMul x x "$(attr fused_ops "list { $(repeat 's: "Relu" ' "$1") }")"
}

@test "Ops in a fused one" {
    limit=$(stated)
    both_graphs fusion
    gives 4.0 at.pbtxt
    refuses_past "it has over $limit fused ops"
}

long_pattern() {
    text x a
    text pattern "[$(repeat a $(($1 - 2)))]"
    node y RegexFullMatch x pattern
}

@test "Bytes in an op's regex" {
    limit=$(stated)
    both_graphs long_pattern
    gives true at.pbtxt
    refuses_past "the pattern is longer than $limit bytes"
}

# dumps_only_first NAME NAME
dumps_only_first() {
    { constant "$1" 7 && node "$2" Neg "$1"; } >g.pbtxt
    exits 0 tfdump-run g.pbtxt --target "$2" -o dump
    says 'warning: skipped: no file can have that name'
    is_incomplete "$1:0@0" dump
}

@test "Bytes in the name of a node that is dumped" {
    limit=$(stated)
    name=$(repeat scope/ $((limit / 6 - 1)))
    name+=$(repeat n $((limit - ${#name})))
    dumps_only_first "$name" "${name}n"
}

@test "Bytes in a scope of that name" {
    limit=$(stated)
    dumps_only_first "$(repeat s "$limit")/x" "$(repeat s $((limit + 1)))/x"
}

@test "Bytes in its last part" {
    limit=$(stated)
    dumps_only_first "$(repeat n "$limit")" "$(repeat n $((limit + 1)))"
}

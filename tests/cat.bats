#!/usr/bin/env bats
# tfdump-cat: naming tensors, values, slices, --locate and --hist.

load helpers

# slices SLICE SHAPE VALUES: of numpy.arange(24).reshape(2, 3, 4).
slices() {
    answers 0 tfdump-cat --fields shape,values v1/shapes "ints$1"
    prints "$2|$3"
}

@test "a row is ref, step, op, dtype, shape and values" {
    answers 0 tfdump-cat v1/chain share
    prints 'share:0@0|0|RealDiv|float32|[3]|0.8 0.0 0.2'
}

@test "TENSOR is a node, a node and slot, or a ref" {
    answers 0 tfdump-cat --fields ref v2/demo loss/Sum
    prints loss/Sum:0@{0..4}
    answers 0 tfdump-cat --fields ref v2/large __inference_negation_and_root_10:1
    prints __inference_negation_and_root_10:1@0
    answers 0 tfdump-cat --fields ref v2/demo loss/Sum:0@3 loss/Sum@1
    prints loss/Sum:0@{1,3}
}

@test "a record that is named twice is shown once" {
    answers 0 tfdump-cat --fields ref v1/chain share share:0 share:0@0
    prints share:0@0
}

@test "a fed placeholder answers to its own name" {
    answers 0 tfdump-cat --fields ref v1/one-root features
    prints _arg_features_0_0:0@{0..3}
    answers 0 tfdump-cat --fields ref v1/one-root features:0@2
    prints _arg_features_0_0:0@2
}

@test "odd names can be named" {
    for node in tower//x tower/./y a_0_DebugIdentity_17 .hidden/.leaf ._x 'left->right-1' 7; do
        answers 0 tfdump-cat --fields ref v1/odd-names "$node"
        prints "$node:0@0"
    done
}

@test "the selection narrows named tensors" {
    answers 0 tfdump-cat --fields ref --step -1 v2/demo loss/Sum
    prints loss/Sum:0@4
    answers 1 tfdump-cat --step 2 v2/demo loss/Sum:0@1
    prints
}

@test "an unknown tensor gets the nearest names" {
    refuses "tfdump-cat: v1/chain: no tensor 'entropy/lgo'; the nearest are entropy/log:0" \
        tfdump-cat v1/chain entropy/lgo
    refuses 'the nearest are share:0' tfdump-cat v1/chain share:1
    refuses 'the nearest are loss/Log:0' tfdump-cat v2/demo loss/log
    refuses 'the last of that tensor is loss/Log:0@4; @ counts its records, and is not the step' \
        tfdump-cat v2/demo loss/Log:0@5
    refuses 'the nearest are entropy/' tfdump-cat v1/chain entropy
    refuses 'name is missing' tfdump-cat v1/chain ''
}

@test "a name without its scope gets the full one" {
    refuses 'the nearest are dense/Softmax:0' tfdump-cat v2/demo Softmax
    refuses 'the nearest are entropy/log:0' tfdump-cat v1/chain log
}

@test "an unknown tensor does not hide the known ones" {
    exits 2 tfdump-cat --fields ref v1/chain nothing share
    prints share:0@0
    says "no tensor 'nothing'"
}

@test "a dump without values says what records them" {
    refuses 'tensor_debug_mode="FULL_TENSOR"' tfdump-cat v2/full-health Sum
    refuses 'tensor_debug_mode="FULL_TENSOR"' tfdump-cat --locate nan v2/curt-health
    refuses 'DebugIdentity' tfdump-cat v1/summaries mixed
}

@test "records without values are counted in a warning" {
    exits 0 tfdump-cat --fields ref --step 0 --node 'VarHandleOp|^loss/Sum' v2/demo
    prints loss/Sum:0@0
    says 'warning: VarHandleOp:0@0 has no values' '1 more record is left out'
}

@test "a pipe gets every value" {
    answers 0 tfdump-cat --fields values v1/shapes wide
    seq -f %.1f 0 5999 | sed '2c Infinity' | sed '1732c NaN' | sed '$c -Infinity' | paste -sd ' ' >expected
    prints_file expected
}

@test "floats are as short as gives them back, and integers exact" {
    answers 0 tfdump-cat --fields node,values v1/dtypes float{16,32,64} {,u}int64 bool complex64 scalar empty
    sort -o stdout stdout
    prints 'bool|true false true' \
        'complex64|(1.5-2.0j) (0.0+0.0j) (1.0+NaNj) (Infinity+0.0j) (0.0-Infinityj)' \
        'empty|' \
        'float16|0.0 -1.5 0.099975586 12.0 NaN Infinity -Infinity' \
        'float32|0.0 -1.5 0.1 12.0 NaN Infinity -Infinity' \
        'float64|0.0 -1.5 0.1 12.0 NaN Infinity -Infinity' \
        'int64|-9223372036854775808 0 1 9223372036854775807' \
        'scalar|2.5' \
        'uint64|0 0 1 18446744073709551615'
}

@test "JSON has exact integers too" {
    answers 0 tfdump-cat --json --fields values v1/dtypes uint64
    prints '{"dump":"v1/dtypes","ref":"uint64:0@0","values":[0,0,1,18446744073709551615]}'
}

@test "strings are quoted, with control characters and stray bytes escaped" {
    answers 0 tfdump-cat --fields values v1/dtypes binary utf8 control
    prints '"ok" "\xff\x00\xc3("' '"plain" "" "naïve 日本語 🙂"' \
        '"tab\tline\n" "\"quoted\" \\" "\x1b[2J\x00\x7f"'
}

@test "JSON has strings in base64 only if one is not UTF-8" {
    answers 0 tfdump-cat --json v1/dtypes binary utf8
    prints_json '[.encoding, .values]' '["base64",["b2s=","/wDDKA=="]]' '[null,["plain","","naïve 日本語 🙂"]]'
    answers 0 tfdump-cat --json v1/dtypes 'binary[0]'
    prints_json '[.encoding, .values]' '[null,["ok"]]'
}

@test "resources and variants are shown by their parts" {
    answers 0 tfdump-cat --json v1/dtypes variant resource
    prints_json '.values[] | .name // [.type_name, .tensors[].values]' \
        '["tensorflow::TensorList",[1,2],["NaN",4]]' '"weights"'
}

@test "an uninitialized tensor has null for values" {
    answers 0 tfdump-cat v1/uninitialized weights
    prints 'weights:0@0|0|VariableV2|float32|[2,2]|-'
    answers 0 tfdump-cat --json v1/uninitialized weights
    prints_json '[.initialized, .values]' '[false,null]'
}

@test "an index drops its axis" {
    slices '[1]' '[3,4]' "$(seq -s ' ' 12 23)"
    slices '[1,2]' '[4]' '20 21 22 23'
    slices '[ 1, 2, 3 ]' '[]' 23
    slices '[-1,-3,-4]' '[]' 12
    slices '[:,1]' '[2,4]' '4 5 6 7 16 17 18 19'
    slices '[0,1,]' '[4]' '4 5 6 7'
}

@test "ranges are half-open and clipped" {
    slices '[0,0,1:3]' '[2]' '1 2'
    slices '[0,0,-2:]' '[2]' '2 3'
    slices '[0,0,:-1]' '[3]' '0 1 2'
    slices '[0,0,-99:99]' '[4]' '0 1 2 3'
    slices '[1:,2:,3:]' '[1,1,1]' 23
    slices '[:,2:1]' '[2,0,4]' ''
    slices '[5:]' '[0,3,4]' ''
}

@test "ranges take a step, backward too" {
    slices '[0,::2,1::2]' '[2,2]' '1 3 9 11'
    slices '[0,0,::-1]' '[4]' '3 2 1 0'
    slices '[::-1,::-2,::-3]' '[2,2,2]' '23 20 15 12 11 8 3 0'
    slices '[0,0,2:0:-1]' '[2]' '2 1'
    slices '[0,0,99:-99:-1]' '[4]' '3 2 1 0'
    slices '[0,0,0:2:-1]' '[0]' ''
    slices '[0,0,::9223372036854775807]' '[1]' 0
    slices '[::-9223372036854775808,0,0]' '[1]' 12
}

@test "... stands for the other axes, and None adds one" {
    slices '[...,1]' '[2,3]' '1 5 9 13 17 21'
    slices '[1,...,0]' '[3]' '12 16 20'
    slices '[1,2,...,3]' '[]' 23
    slices '[None,0,0]' '[1,4]' '0 1 2 3'
    slices '[0,0,...,None]' '[4,1]' '0 1 2 3'
}

@test "strings, scalars, empty tensors and large payloads can be sliced" {
    answers 0 tfdump-cat --fields values v1/shapes 'strings[::-1,1:]'
    prints '"ee" "fff" "bb" "ccc"'
    answers 0 tfdump-cat --fields shape,values v1/dtypes 'empty[1]' 'scalar[...]'
    prints '[0]|' '[]|2.5'
    answers 0 tfdump-cat --fields values v2/large 'Sqrt:0@0[149,240]'
    prints NaN
}

@test "a list of bools reads the same backward" {
    tfdump-cat --fields values v2/large Less | tr ' ' '\n' | tac | paste -sd ' ' >expected
    answers 0 tfdump-cat --fields values v2/large 'Less[::-1,::-1]'
    prints_file expected
}

@test "a slice has its own size, and none of the whole tensor's statistics" {
    answers 0 tfdump-cat --fields size,min,max v1/shapes 'ints[0,1]'
    prints '4|-|-'
}

@test "one record can be sliced twice" {
    answers 0 tfdump-cat --fields values v1/shapes 'ints[1,0,0]' 'ints[0,0,1]'
    prints 12 1
}

@test "a slice that does not fit is refused" {
    refuses 'ints:0@0: index 2 is out of range for axis 0, of size 2' tfdump-cat v1/shapes 'ints[2]'
    refuses 'index -5 is out of range for axis 2, of size 4' tfdump-cat v1/shapes 'ints[...,-5]'
    refuses 'too many indices: 4 for a tensor of rank 3' tfdump-cat v1/shapes 'ints[0,0,0,0]'
    refuses 'too many indices' tfdump-cat v1/dtypes 'scalar[0]'
}

@test "a malformed slice is refused" {
    for slice in '[' '[0' '[]' '[a]' '[1.5]' '[0 1]' '[,]' '[1:2:3:4]'; do
        refuses 'bad slice' tfdump-cat v1/shapes "ints$slice"
    done
    refuses "no tensor 'ints[0]x'" tfdump-cat v1/shapes 'ints[0]x'
    refuses "no tensor 'ints[0]'" tfdump-cat v1/shapes 'ints[0][1]'
    refuses 'cannot be 0' tfdump-cat v1/shapes 'ints[::0]'
    refuses "only one '...'" tfdump-cat v1/shapes 'ints[...,...]'
}

@test "--summarize keeps N from each end of each axis" {
    answers 0 tfdump-cat --summarize 1 --fields shape,values v1/shapes wide
    prints '[60,100]|0.0 ... 99.0 ... 5900.0 ... -Infinity'
    answers 0 tfdump-cat --summarize 1 --json v1/shapes ints
    prints_json '[.shape, .summarized, .values]' '[[2,3,4],1,[0,3,8,11,12,15,20,23]]'
}

@test "--summarize leaves what is short enough, and everything with 0" {
    for edge in 2 0 9223372036854775807; do
        answers 0 tfdump-cat --summarize "$edge" --json v1/shapes ints
        prints_json '[.summarized, .values == [range(24)]]' '[null,true]'
    done
}

@test "--locate gives the coordinates of NaNs and infinities" {
    answers 0 tfdump-cat --locate nan v1/shapes wide
    prints 'wide:0@0|0|Const|float32|[60,100]|[17,31]|NaN'
    answers 0 tfdump-cat --locate inf --json v1/shapes wide
    prints_json '[.coordinates, .value]' '[[0,1],"Infinity"]' '[[59,99],"-Infinity"]'
    answers 0 tfdump-cat --locate nan --fields coordinates v2/large Sqrt
    prints '[149,240]'
    answers 0 tfdump-cat --locate nan --fields coordinates v1/chain entropy/sum
    prints '[]'
    answers 0 tfdump-cat --locate inf --fields coordinates v1/dtypes complex64
    prints '[3]' '[4]'
}

@test "--locate takes a closed range, with either end left open" {
    answers 0 tfdump-cat --locate 11:12 --fields coordinates,value v1/shapes ints
    prints '[0,2,3]|11' '[1,0,0]|12'
    answers 0 tfdump-cat --locate 1e1: --fields value v1/dtypes float32
    prints 12.0 Infinity
    answers 0 tfdump-cat --locate :-1 --fields value v1/dtypes float32
    prints -1.5 -Infinity
    answers 0 tfdump-cat --locate 0.1:0.1 --fields value v1/dtypes float32
    prints 0.1
}

@test "--locate in a slice gives coordinates in the whole tensor" {
    answers 0 tfdump-cat --locate nan --fields shape,coordinates v1/shapes 'wide[17,::-1]'
    prints '[60,100]|[17,31]'
    answers 1 tfdump-cat --locate nan v1/shapes 'wide[18:]'
    prints
}

@test "--locate refuses a bad range, and strings" {
    for range in x 1 1:x nan:1 ''; do
        refuses 'is not nan, inf or a range' tfdump-cat --locate "$range" v1/shapes
    done
    refuses 'ends before it starts' tfdump-cat --locate 2:1 v1/shapes
    refuses 'is of type string' tfdump-cat --locate 0:1 v1/shapes strings
}

@test "--locate says no for healthy steps of a dump with every value" {
    exits 1 tfdump-cat --locate nan --step 0 v2/demo
    prints
}

@test "--hist has numpy's bins" {
    answers 0 tfdump-cat --hist --fields count v1/shapes ints
    prints 3 2 2 3 2 2 3 2 2 3
    answers 0 tfdump-cat --hist --bins 2 v1/shapes 'ints[0,0]'
    prints 'ints:0@0|0|Const|int32|[4]|'{'0.0|1.5|2','1.5|3.0|2'}
}

@test "--hist counts what is not finite apart" {
    answers 0 tfdump-cat --hist --bins 2 --json v1/dtypes float32
    prints_json '[.low, .high, .count]' '[-1.5,5.25,3]' '[5.25,12,1]' '["-Infinity","-Infinity",1]' \
        '["Infinity","Infinity",1]' '["NaN","NaN",1]'
}

@test "--hist of one value, of no finite one, of none, and of the widest range" {
    answers 0 tfdump-cat --hist --fields low,high,count v1/chain total entropy/sum
    prints '5.0|5.0|1' 'NaN|NaN|1'
    answers 1 tfdump-cat --hist v1/dtypes empty
    prints
    row x float64 '[3]' '[-1.7e308,1,1.7e308]' >rows
    answers 0 tfdump-cat --hist --bins 2 --fields low,count - <rows
    prints '-1.7e+308|1' '0.0|2'
}

@test "options that do not go together are refused" {
    refuses 'does not go with --hist' tfdump-cat --hist --raw v1/chain
    refuses '--summarize does not go with --locate' tfdump-cat --locate nan --summarize 1 v1/chain
    refuses '--raw does not go with --json' tfdump-cat --raw --json v1/chain
    refuses '--bins needs --hist' tfdump-cat --bins 3 v1/chain
    refuses 'at least 1' tfdump-cat --hist --bins 0 v1/chain
    refuses 'at most' tfdump-cat --hist --bins 99999999999 v1/chain
    refuses 'is of type complex64' tfdump-cat --hist v1/dtypes complex64
}

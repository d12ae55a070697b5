#!/usr/bin/env bats
# One command reading another: - as DUMP and as TENSOR.

load helpers

@test "- as DUMP reopens the rows' dump for values" {
    tfdump-find --nan --json v1/shapes >rows
    answers 0 tfdump-cat --locate nan --fields dump,ref,coordinates - <rows
    prints 'v1/shapes|wide:0@0|[17,31]'
}

@test "rows pass through ls unchanged" {
    for dump in v1/{odd-names,loop,training} v2/{demo,two-runs,filter-dtypes}; do
        tfdump-ls --json --stats "$dump" >rows
        answers 0 tfdump-ls --json --stats - <rows
        prints_file rows
    done
}

@test "a chain narrows at each stage" {
    tfdump-ls --json --fields step --node ^loss/ v2/demo | tfdump-find --nan --json --step 3 - >rows
    answers 0 tfdump-cat --fields ref,values --where 'rank == 0' - <rows
    prints 'loss/Sum:0@3|NaN' 'loss/Neg:0@3|NaN'
}

@test "rows of several dumps go back to their own" {
    tfdump-find -m 1 --json v1/chain v2/demo >rows
    answers 0 tfdump-cat --locate inf --fields ref,dump - <rows
    prints 'entropy/log:0@0|v1/chain' 'loss/Log:0@3|v2/demo' 'loss/Log:0@3|v2/demo'
}

@test "- as DUMP takes tensors and slices" {
    tfdump-ls --json v1/shapes >rows
    answers 0 tfdump-cat --fields values - 'ints[1,2]' <rows
    prints '20 21 22 23'
}

@test "validate checks the dumps that rows name" {
    tfdump-find -m 1 --json v1/no-graph >rows
    answers 1 tfdump-validate --strict --fields kind,dump - <rows
    prints 'unchecked|v1/no-graph'
}

@test "- as TENSOR reads refs from text or JSON" {
    for format in --json --color=never --fields=ref; do
        tfdump-find --nan "$format" v1/chain >rows
        answers 0 tfdump-cat --fields ref v1/chain total - <rows
        prints total:0@0 entropy/{terms,sum}:0@0
    done
}

@test "refs from one dump can be looked up in another" {
    tfdump-find -m 1 --json v2/curt-health >rows
    answers 0 tfdump-cat --fields dump,ref v2/full-tensor - <rows
    prints 'v2/full-tensor|truediv:0@2'
}

@test "a ref on standard input may have a slice" {
    answers 0 tfdump-cat --fields values v1/shapes - <<<'ints:0@0[1, 2, :2]'
    prints '20 21'
}

@test "empty input is a silent status 1" {
    printf '\n \r\n' >blank
    for input in /dev/null blank; do
        for command in ls find cat validate; do
            answers 1 "tfdump-$command" - <"$input"
            prints
        done
        answers 1 tfdump-cat v1/chain - <"$input"
        prints
    done
}

@test "a byte order mark, CRLF, blank lines and no last newline do no harm" {
    printf '\xef\xbb\xbfcounts:0@0\r\n\r\n  total:0@0 \r\nshare' >refs
    answers 0 tfdump-cat --fields node v1/chain - <refs
    prints counts total share
    printf '\xef\xbb\xbf%s\r\n\n%s' '{"dump":"v1/chain","ref":"'{counts,total}':0@0"}' >rows
    selects 'counts:0@0 total:0@0' - <rows
}

@test "bad input is refused, with its line" {
    tfdump-ls v1/chain >text
    refuses 'standard input: line 1: not a JSON row; give the command before this one --json' \
        tfdump-find - <text
    refuses 'line 2: bad JSON' tfdump-ls - <<<$'{"dump":"v1/chain","ref":"total:0@0"}\n{"dump":'
    refuses 'line 1: the row has neither' tfdump-ls - <<<'{"ref":"total:0@0"}'
    refuses 'line 1: the row has neither' tfdump-ls - <<<'{"dump":7,"ref":null}'
    refuses 'line 1: the row has no "ref"' tfdump-cat v1/chain - <<<'{"dump":"v1/chain"}'
    printf 't\0o\0\n\0' >utf16
    refuses 'UTF-16' tfdump-cat v1/chain - <utf16
    refuses 'cannot both be standard input' tfdump-cat - - </dev/null
}

@test "a row whose dump or record is gone is trouble" {
    refuses 'gone: No such file or directory' tfdump-ls - <<<'{"dump":"gone","ref":"total:0@0"}'
    refuses "no record 'total:0@1'" tfdump-ls - <<<'{"dump":"v1/chain","ref":"total:0@1"}'
}

@test "rows that carry values need no dump, and lose nothing" {
    for dump in v1/dtypes v2/dtypes; do
        copy "$dump"
        exits 0 tfdump-cat --json --dtype '^(?!resource|variant)' dump
        mv stdout rows
        rm -r dump
        answers 0 tfdump-cat --json - <rows
        prints_file rows
    done
}

@test "statistics of carried values are those of the dump" {
    tfdump-find --json v1/training >expected
    tfdump-cat --json v1/training >rows
    answers 0 tfdump-find --json - <rows
    prints_file expected
}

@test "a row that carries a slice stands for the slice" {
    tfdump-cat --json v1/shapes 'ints[0,0]' >rows
    answers 0 tfdump-ls --fields shape,max - <rows
    prints '[4]|3'
}

@test "a summarized row stands for the whole tensor" {
    tfdump-cat --json --summarize 1 v1/shapes wide >rows
    answers 0 tfdump-find --fields size,nan - <rows
    prints '6000|1'
}

@test "a dump is counted once when only some of its rows are summarized" {
    exits 0 tfdump-cat --json --summarize 1 v2/full-tensor
    mv stdout rows
    answers 0 tfdump-find -c - <rows
    prints 7
}

@test "rows may be named by fetch" {
    printf '{"step":%d,"fetch":"loss","dtype":"float32","shape":[],"values":[%s]}\n' 0 1.5 1 '"NaN"' >rows
    answers 0 tfdump-find --fields ref,step - <rows
    prints 'loss:0@1|1'
}

@test "values that do not fit their dtype or shape are refused" {
    for bad in 'float32 [2] [1]' 'float32 [1] ["x"]' 'float32 [1] [null]' 'int8 [1] [128]' \
        'uint8 [1] [-1]' 'int32 [1] [1.5]' 'string [1] [1]' 'complex64 [1] [[1]]' 'float33 [1] [1]' \
        'float32 [-1] []' 'float32 ["x"] []' 'float32 [1.5] [1]' \
        'int64 [1] [-9223372036854775809]' 'uint64 [1] [18446744073709551616]'; do
        read -r dtype shape values <<<"$bad"
        row x "$dtype" "$shape" "$values" >rows
        refuses 'standard input: line 1' tfdump-cat - <rows
    done
}

@test "control characters in names are escaped, and read back" {
    row 'a\tb\n\u001b\\:0@0' int8 '[]' '[1]' >rows
    answers 0 tfdump-ls --fields ref - <rows
    prints 'a\tb\n\x1b\\:0@0'
    answers 0 tfdump-ls --json --fields ref - <rows
    prints '{"dump":"-","ref":"a\tb\n\u001b\\:0@0"}'

    copy v1/no-graph
    file=$(file_in dump 'total_*')
    LC_ALL=C sed 's/total/t\t\x1b\\l/g' "$file" >"${file/total/$'t\t\e\\l'}"
    rm "$file"
    tfdump-ls --node '^t' dump >refs
    answers 0 tfdump-cat --fields ref,values dump - <refs
    prints 't\t\x1b\\l:0@0|5.0'
}

@test "floats that jq has spelled as integers keep their values" {
    row 'x\"-0' float32 '[4]' '[74564100000000000000,-20000000000000000000,-0,1e-0]' >rows
    answers 0 tfdump-cat --json - <rows
    prints_json '[.node, .values[0] / 1e19, .values[1] / 1e19, .values[2], .values[3]]' '["x\"-0",7.45641,-2,-0,1]'
    answers 0 tfdump-cat --json - < <(row x int32 '[2]' '[-0,-1]')
    prints_json .values '[0,-1]'
    tfdump-cat --json --dtype float v2/demo | jq -c . >rows
    exits 0 tfdump-diff --common --rtol 0 --atol 0 v2/demo - <rows
}

@test "rows that carry values have the dump's order and steps, however they come" {
    tfdump-cat --json v1/training | tac >rows
    exits 0 tfdump-diff v1/training - <rows
    exits 0 tfdump-diff sources/training - < <(tfdump-cat --json sources/training | tac)
    tfdump-ls --fields ref --step -2 v1/training >expected
    answers 0 tfdump-ls --fields ref --step -2 - <rows
    prints_file expected
    jq -c 'del(.step)' rows >stepless
    refuses 'line 1: the row has no "step"' tfdump-find --step 3 - <stepless
}

@test "the row of a variable's handle does not send the others back to their dump" {
    tfdump-run runs/served --feed 'x=[[0,1]]' -o dump >/dev/null
    tfdump-cat --json dump >rows
    grep -q '"dtype":"resource"' rows
    exits 0 tfdump-diff - dump <rows
    answers 1 tfdump-find --dtype resource - <rows
    tfdump-find --fields ref dump >expected
    rm -r dump
    tfdump-run runs/served --feed 'x=[[2,5]]' -o dump >/dev/null
    answers 0 tfdump-find --fields ref - <rows
    prints_file expected
    exits 1 tfdump-diff - dump <rows
}

@test "rows with values are not explained by a dump that has replaced theirs" {
    tfdump-run runs/served --feed 'x=[[0,1]]' -o dump >/dev/null
    tfdump-cat --json dump >rows
    tfdump-ls --json --node '^scale$' dump >valueless
    exits 0 tfdump-why - <rows
    rm -r dump
    tfdump-run runs/served --feed 'x=[[2,5]]' -o dump >/dev/null
    refuses 'dump: it is not the dump that the rows came from' tfdump-why - <rows
    refuses 'it is not the dump' tfdump-find - < <(cat rows valueless)
    exits 2 tfdump-diff - dump < <(cat rows valueless)
    refuses 'it is not the dump' tfdump-pack - p.tar.zst <rows
    [[ ! -e p.tar.zst ]]
}

@test "rows with values find their nodes in their dump's graph" {
    tfdump-cat --json v2/demo loss/mul:0@3 >rows
    answers 0 tfdump-graph --fields node,op - <rows
    prints 'loss/mul|Mul'
}

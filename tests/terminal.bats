#!/usr/bin/env bats
# Output on a terminal, and colour.

load helpers

RED=$'\e[1;31m' BOLD=$'\e[1m' RESET=$'\e[0m'

plain() {
    NO_COLOR=1 on_terminal "$@"
}

@test "ls has a header and aligned columns, without those that are empty" {
    exits 0 plain tfdump-ls v1/shapes
    prints 'REF          STEP  OP     DTYPE    SHAPE' \
        'floats:0@0      0  Const  float32  [2,3,4]' \
        'ints:0@0        0  Const  int32    [2,3,4]' \
        'strings:0@0     0  Const  string   [2,3]' \
        'wide:0@0        0  Const  float32  [60,100]'
}

@test "find shortens numbers and file names" {
    exits 0 plain tfdump-find -m 1 v2/demo
    prints 'REF           STEP  OP   DTYPE    SHAPE  NAN  POS_INF  NEG_INF     MIN        MAX  SOURCE' \
        'loss/Log:0@3     3  Log  float32  [8,3]    0        0        2  -86.14  -5.96e-08  train.py:16'
}

@test "no rows, no header" {
    exits 1 plain tfdump-ls --node nothing v1/chain
    prints
}

@test "a long listing loses no row" {
    exits 0 plain tfdump-ls --fields ref v2/steps-eager v2/steps-fit v2/demo
    sed -i '/^REF/d' stdout
    tfdump-ls --fields ref v2/steps-eager v2/steps-fit v2/demo >expected
    prints_file expected
}

@test "--json is the same as in a pipe, and never coloured" {
    tfdump-find --json v1/chain >expected
    exits 0 on_terminal tfdump-find --json --color=always v1/chain
    prints_file expected
}

@test "the header is bold, and bad records and counts are red" {
    exits 0 on_terminal tfdump-ls --fields node,nan --node 'floats|wide' v1/shapes
    prints "${BOLD}NODE$RESET    ${BOLD}NAN$RESET" 'floats    0' "${RED}wide$RESET      ${RED}1$RESET"
}

@test "NO_COLOR, TERM=dumb and --color=never turn colour off" {
    for way in 'NO_COLOR=1 tfdump-find' 'TERM=dumb tfdump-find' 'tfdump-find --color=never'; do
        read -r -a words <<<"$way"
        exits 0 on_terminal env "${words[@]}" --fields node v1/shapes
        prints NODE wide
    done
}

@test "an empty NO_COLOR counts for nothing, and --color=always wins over one that is set" {
    NO_COLOR='' exits 0 on_terminal tfdump-find --fields node v1/shapes
    prints "${BOLD}NODE$RESET" "${RED}wide$RESET"
    exits 0 plain tfdump-find --color=always --fields node v1/shapes
    prints "${BOLD}NODE$RESET" "${RED}wide$RESET"
}

@test "a pipe has colour only with --color or --color always" {
    answers 0 tfdump-find --color always --fields node,step v1/shapes
    prints "${RED}wide$RESET|0"
    answers 0 tfdump-find --color auto --fields node v1/shapes
    prints wide
    answers 0 tfdump-find --fields node --color v1/shapes
    prints "${RED}wide$RESET"
    refuses 'is not one of auto|always|never' tfdump-find --color=sometimes v1/shapes
}

@test "cat lays a tensor out as numpy does" {
    exits 0 plain tfdump-cat v1/shapes 'ints[:,:2,:2]' strings
    prints 'ints:0@0  step 0  Const  int32  [2,2,2]' \
        '[[[ 0  1]' \
        '  [ 4  5]]' \
        '' \
        ' [[12 13]' \
        '  [16 17]]]' \
        '' \
        'strings:0@0  step 0  Const  string  [2,3]' \
        '[[  "a"  "bb" "ccc"]' \
        ' [  "d"  "ee" "fff"]]'
}

@test "cat shows scalars, empty and uninitialized tensors, and bad elements in red" {
    exits 0 plain tfdump-cat v1/dtypes empty scalar
    prints 'empty:0@0  step 0  Const  float32  [2,0]' '[]' '' 'scalar:0@0  step 0  Const  float32  []' 2.5
    exits 0 plain tfdump-cat v1/uninitialized weights
    prints 'weights:0@0  step 0  VariableV2  float32  [2,2]' uninitialized
    exits 0 on_terminal tfdump-cat v1/dtypes 'float32[3:5]'
    prints "${BOLD}float32:0@0  step 0  Const  float32  [2]$RESET" "[12.0  ${RED}NaN$RESET]"
}

@test "cat wraps at the terminal's width" {
    TERMINAL_WIDTH=20 exits 0 plain tfdump-cat v1/shapes 'wide[1,:7]'
    prints 'wide:0@0  step 0  Const  float32  [7]' '[100.0 101.0 102.0' ' 103.0 104.0 105.0' ' 106.0]'
}

@test "cat shows a large tensor by its edges, and says how to see it all" {
    exits 0 plain tfdump-cat v1/shapes 'wide[1:17]'
    prints 'wide:0@0  step 0  Const  float32  [16,100]' \
        '[[ 100.0  101.0  102.0 ...  197.0  198.0  199.0]' \
        ' [ 200.0  201.0  202.0 ...  297.0  298.0  299.0]' \
        ' [ 300.0  301.0  302.0 ...  397.0  398.0  399.0]' \
        ' ...' \
        ' [1400.0 1401.0 1402.0 ... 1497.0 1498.0 1499.0]' \
        ' [1500.0 1501.0 1502.0 ... 1597.0 1598.0 1599.0]' \
        ' [1600.0 1601.0 1602.0 ... 1697.0 1698.0 1699.0]]' \
        'tfdump-cat: a pipe or --summarize 0 shows every value'
    exits 0 plain tfdump-cat --summarize 0 v1/shapes 'wide[1:17]'
    same "$(tail -n +2 stdout | tr -d '[]' | xargs)" "$(seq -s ' ' -f %.1f 100 1699)"
}

@test "a string cannot send the terminal an escape sequence" {
    exits 0 plain tfdump-cat v1/dtypes 'control[2]'
    prints 'control:0@0  step 0  Const  string  []' '"\x1b[2J\x00\x7f"'
    refuses 'no\x1b[2Jdump: No such file' tfdump-ls $'no\e[2Jdump'
}

@test "--locate is a table, and --hist has bars" {
    exits 0 plain tfdump-cat --locate nan v1/shapes wide
    prints 'REF       STEP  SHAPE     COORDINATES  VALUE' 'wide:0@0     0  [60,100]  [17,31]      NaN'
    exits 0 plain tfdump-cat --hist --bins 2 v1/chain counts
    prints 'REF         LOW  HIGH  COUNT  BAR' \
        'counts:0@0    0     2      2  ########################################' \
        'counts:0@0    2     4      1  ####################'
}

@test "bytes are not written to a terminal" {
    for mode in --raw --npy=-; do
        exits 2 plain tfdump-cat "$mode" v1/chain total
        prints 'tfdump-cat: will not write binary data to a terminal; redirect it'
    done
}

@test "--summary is a report" {
    exits 0 plain tfdump-ls --summary v1/shapes
    prints 'dump     v1/shapes' 'format   tfdbg v1' 'records  4, in 24.9 kB' 'runs     1' 'steps    1' \
        'devices  /job:localhost/replica:0/task:0/device:CPU:0' '' \
        'SCOPE    RECORDS    BYTES  SHARE' \
        'wide           1  24.2 kB  97.0%' \
        'floats         1    280 B   1.1%' \
        'ints           1    276 B   1.1%' \
        'strings        1    204 B   0.8%'
}

@test "validate ends with its verdict" {
    exits 0 plain tfdump-validate v1/chain
    prints 'tfdump-validate: v1/chain: valid: 8 records, 0 errors, 0 warnings'
    exits 1 plain tfdump-validate --strict --fields severity,kind v2/ring
    prints 'SEVERITY  KIND' 'error     truncated' \
        'tfdump-validate: v2/ring: not valid: 40 records, 1 error, 0 warnings'
}

@test "the chart of a difference has bars for subnormal errors too" {
    echo 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_DOUBLE } } }' >g.pbtxt
    npy zero.npy float64 '[1]' '[0]'
    mkdir zeros
    for step in 0 1; do
        exits 0 tfdump-run g.pbtxt --feed x=zero.npy --fetch x -o "zeros/$step"
    done
    printf '{"ref":"x:0@%d","step":%d,"dtype":"float64","shape":[1],"values":[%s]}\n' \
        0 0 5e-324 1 1 1e-323 >rows
    exits 1 on_terminal bash -c 'ulimit -t 2; tfdump-diff -q --atol 0 - zeros <rows'
    same "$(tail -n 2 stdout | tr -s ' #')" "$(printf ' %s\n' '0 1 1 4.94e-324 #' '1 1 1 9.88e-324 #')"
}

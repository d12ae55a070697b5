#!/usr/bin/env bats
# tfdump-run: loading, feeds, steps, and what is refused. tests/unit/ops_test.c has the ops.

load helpers
load graphs

TRAIN=(runs/train/model.meta --feed-steps x=runs/train/x.npy --steps 3 --fetch loss --target train)

# agrees_with KEY ARGUMENT...: the rows are TensorFlow's, to rounding.
agrees_with() {
    answers 0 tfdump-run --json "${@:2}"
    prints_json 'del(.values)' "$(jq -c 'del(.values)' "$1")"
    same "$(jq -s --slurpfile wanted "$1" '[[.[].values[]], [$wanted[].values[]]] | transpose |
        all((.[0] - .[1] | fabs) <= 1e-5 * (.[1] | fabs))' stdout)" true
}

@test "training from seeded initializers, with dropout, gives TensorFlow's losses" {
    agrees_with runs/train/initialized.jsonl "${TRAIN[@]}" --init init
}

@test "so does training from a checkpoint with a sliced variable" {
    agrees_with runs/train/restored.jsonl "${TRAIN[@]}" --checkpoint runs/train/model
    agrees_with runs/train/restored.jsonl "${TRAIN[@]}" --checkpoint runs/train/model.index
}

@test "a slice is not taken from a saved variable of another shape" {
    restoring() {
        text save/Const '' && text name first && text slice "$1"
        node y RestoreV2 save/Const name slice "$(attr dtypes 'list { type: DT_FLOAT }')"
        variable v 0 && node save/restore_all AssignVariableOp v y
    }
    restoring '3 4 1,2:-' >g.pbtxt
    answers 0 tfdump-run g.pbtxt --checkpoint runs/train/model --fetch v/read --fields shape
    prints '[2,4]'
    for slice in '3 3 -:0,2' '2 4 0,2:-' '3 0,2' '3 4 1 -:-:-' '3 4 2,2:-' '3 4 -'; do
        restoring "$slice" >g.pbtxt
        refuses "the slice '$slice' does not fit the saved shape [3,4]" \
            tfdump-run g.pbtxt --checkpoint runs/train/model --fetch v/read
    done
}

@test "a SavedModel gives its signature's outputs, by its folder or by its file" {
    agrees_with runs/served.jsonl runs/served --feed 'x=[[0.25,3],[1,1]]'
    agrees_with runs/served.jsonl runs/served/saved_model.pb --feed 'serving_default_x:0=[[0.25,3],[1,1]]'
}

@test "its tables are loaded from its assets, and what it prints goes to stderr" {
    exits 0 tfdump-run runs/served --signature lookup --feed 'words=["blue","\u001b[0m"]'
    prints '0|ids|int64|[2]|2 -1'
    same "$(<stderr)" 'looking up ["blue" "\033[0m"]'
}

@test "two assets of one name each fill their own table, in a SavedModel of TensorFlow 1" {
    for model in runs/namesakes/saved_model.{pb,pbtxt}; do
        agrees_with runs/namesakes.jsonl "$model" --feed 'word="red"'
    done
}

# with_asset TEXT: that model as text, with one more value in its list of assets.
with_asset() {
    local model
    model=$(<runs/namesakes/saved_model.pbtxt)
    echo "${model/any_list \{/"any_list { value { $1 }"}" >dump/saved_model.pbtxt
}

@test "an asset may be spelled out in text, or have lost its node; a malformed one is refused" {
    copy runs/namesakes
    sed -i 's/value: ".*asset_path_1:0.*words.*/}  value { [a.b\/tensorflow.AssetFileDef] { tensor_info { name: "asset_path_1:0" } filename: "words.txt_1" }/' \
        dump/saved_model.pbtxt
    agrees_with runs/namesakes.jsonl dump/saved_model.pbtxt --feed 'word="red"'
    with_asset '[a.b/tensorflow.AssetFileDef] { tensor_info { name: "gone:0" } filename: "x" }'
    agrees_with runs/namesakes.jsonl dump/saved_model.pbtxt --feed 'word="red"'
    with_asset '[a.b/other.Type] { filename: 1 }'
    agrees_with runs/namesakes.jsonl dump/saved_model.pbtxt --feed 'word="red"'
    with_asset 'value: "\n\x7f"'
    refuses 'dump/saved_model.pbtxt: an asset: ' tfdump-run dump/saved_model.pbtxt --feed 'word="red"'
}

@test "a graph is read as binary or as text" {
    for model in "$MODELS"/layer.{pb,pbtxt}; do
        answers 0 tfdump-run "$model" --feed 'x=[[1,2]]' --fetch halves:0 --fetch y --fetch greeting
        prints '0|halves:0|float32|[1,1]|-2.5' '0|y|float32|[1,1]|Infinity' \
            '0|greeting|string|[]|"say \"hi\"\n"'
    done
}

@test "its rows are records for the other commands" {
    tfdump-run --json runs/served --feed 'x=[[0,1]]' >rows
    answers 0 tfdump-find --fields node,nan - <rows
    prints 'entropy|1'
}

@test "a feed replaces any tensor, cuts off what is behind it, and can be fetched" {
    answers 0 tfdump-run "$MODELS/layer.pb" --feed 'halves:1=[3]' --fetch y --fetch halves:1
    prints '0|y|float32|[1]|6.0' '0|halves:1|float32|[1]|3.0'
}

@test "a feed is converted to its tensor's dtype, unless that changes an integer" {
    { placeholder f DT_HALF && placeholder i DT_UINT8 && placeholder b DT_BOOL &&
        placeholder s DT_STRING && placeholder u DT_UINT64; } >g.pbtxt
    npy wide.npy float64 '[2]' '[1,255]'
    answers 0 tfdump-run g.pbtxt --feed 'f=[1,"-Infinity",0.5]' --feed i=wide.npy --feed b=true \
        --feed 's=[["NaN"],[""]]' --feed u=18446744073709551615 --fetch={f,i,b,s,u}
    prints '0|f|float16|[3]|1.0 -Infinity 0.5' '0|i|uint8|[2]|1 255' '0|b|bool|[]|true' \
        '0|s|string|[2,1]|"NaN" ""' '0|u|uint64|[]|18446744073709551615'
    refuses 'cannot hold the fed value 256' tfdump-run g.pbtxt --feed i=256 --fetch i
    refuses 'cannot hold the fed value 0.5' tfdump-run g.pbtxt --feed i=0.5 --fetch i
    refuses 'it is string of any shape, and is fed int64 []' tfdump-run g.pbtxt --feed s=1 --fetch s
    refuses 'put a string in double quotes' tfdump-run g.pbtxt --feed s=word --fetch s
    refuses 'different lengths' tfdump-run g.pbtxt --feed 'f=[[1],[2,3]]' --fetch f
    refuses 'all numbers, all bools or all strings' tfdump-run g.pbtxt --feed 'f=[1,null]' --fetch f
    refuses 'absent.npy' tfdump-run g.pbtxt --feed f=absent.npy --fetch f
    refuses 'f:0 is fed twice' tfdump-run g.pbtxt --feed f=1 --feed f:0=2 --fetch f
    refuses 'NAME=FILE.npy or NAME=JSON' tfdump-run g.pbtxt --feed f --fetch f
}

@test "indices are fed as indices, and a guess changes no file's kind of number" {
    local floats
    floats=$(attr T 'type: DT_FLOAT')
    { node top TopKV2 "$floats" && node where Where "$(attr T 'type: DT_INT32')" &&
        node unique Unique "$floats" "$(attr out_idx 'type: DT_INT64')" && node other Other "$floats" &&
        node cast Cast other:1 "$(attr SrcT 'type: DT_INT32')" "$(attr DstT 'type: DT_INT64')"; } >g.pbtxt
    npy ints.npy int32 '[1]' '[16777217]' && npy wide.npy float64 '[1]' '[0.5]'
    for value in ints.npy '[16777217]'; do
        answers 0 tfdump-run g.pbtxt --feed={top:1,unique:1,where}="$value" --fetch={top:1,unique:1,where}
        prints '0|top:1|int32|[1]|16777217' '0|unique:1|int64|[1]|16777217' '0|where|int64|[1]|16777217'
    done
    answers 0 tfdump-run g.pbtxt --feed=other:{0,1}=ints.npy --fetch={other,cast}
    prints '0|other|int32|[1]|16777217' '0|cast|int64|[1]|16777217'
    answers 0 tfdump-run g.pbtxt --feed=other:{0,1}=wide.npy --feed-steps other:2=[1] --fetch=other:{0,1,2}
    prints '0|other:0|float32|[1]|0.5' '0|other:1|float64|[1]|0.5' '0|other:2|float32|[]|1.0'
    refuses "its attribute 'SrcT' is int32" tfdump-run g.pbtxt --feed other:1=16777217 --fetch cast
}

@test "a shape, a position or a truth is fed as what it is, and not as its op's operand" {
    local float
    float=$(attr T 'type: DT_FLOAT')
    { placeholder x DT_FLOAT && node shape Shape x "$float" && node most ArgMax x x "$float" &&
        node less Less x x "$float"; } >g.pbtxt
    answers 0 tfdump-run g.pbtxt --feed={shape,most,less}=1 --fetch={shape,most,less}
    prints '0|shape|int32|[]|1' '0|most|int64|[]|1' '0|less|bool|[]|true'
}

@test "an integer in JSON is never clamped to 64 bits, nor rounded for an integer tensor" {
    { placeholder f DT_DOUBLE && placeholder i DT_INT64 && placeholder u DT_UINT64; } >g.pbtxt
    answers 0 tfdump-run g.pbtxt --fetch f --fields values \
        --feed $'f=[ [100000000000000000000,"NaN"],\n\t[0.5, -100000000000000000000]]'
    prints '1e+20 NaN 0.5 -1e+20'
    answers 0 tfdump-run g.pbtxt --feed 'i=[-9223372036854775808,9007199254740993]' --fetch i --fields values
    prints '-9223372036854775808 9007199254740993'
    refuses 'no integer type holds -9223372036854775809' tfdump-run g.pbtxt --feed i=-9223372036854775809 --fetch i
    refuses 'no integer type holds 18446744073709551616' tfdump-run g.pbtxt --feed u=18446744073709551616 --fetch u
    refuses 'no integer type holds all' tfdump-run g.pbtxt --feed 'u=[18446744073709551615,-1]' --fetch u
    refuses '9007199254740993 may be rounded' tfdump-run g.pbtxt --feed 'i=[9007199254740993,1.0]' --fetch i
}

@test "an .npz gives the array that has the feed's name" {
    placeholder x DT_FLOAT >g.pbtxt
    npy x.npy float32 '[]' '[7]' && npy y.npy float32 '[]' '[8]' && npy z.npy float32 '[]' '[9]'
    zip -q with.npz y.npy x.npy && zip -q without.npz y.npy z.npy
    answers 0 tfdump-run g.pbtxt --feed x:0=with.npz --fetch x --fields values
    prints 7.0
    refuses 'it holds 2 tensors' tfdump-run g.pbtxt --feed x=without.npz --fetch x
}

@test "--feed-steps needs a slice for each step" {
    placeholder x DT_INT32 >g.pbtxt
    answers 0 tfdump-run g.pbtxt --feed-steps 'x=[[1,2],[3,4],[5,6]]' --steps 2 --fetch x
    prints '0|x|int32|[2]|1 2' '1|x|int32|[2]|3 4'
    refuses 'too few slices for 3 steps' tfdump-run g.pbtxt --feed-steps 'x=[1,2]' --steps 3 --fetch x
    exits 0 tfdump-run g.pbtxt --feed-steps 'x=[1,2]' --fetch x
    says 'without --steps only the first is run'
}

@test "a missing or misshapen feed is told with its dtype and shape" {
    refuses 'a feed is missing for serving_default_x (float32 [?,2]); the signature serving_default takes x' \
        tfdump-run runs/served
    refuses 'x: it is float32 [?,2], and is fed float64 [2]' tfdump-run runs/served --feed 'x=[1,2]'
}

@test "a wrong name gets the right ones" {
    refuses 'the nearest are loss' tfdump-run runs/train/model.meta --fetch los
    refuses 'its signatures are' tfdump-run runs/served --signature lookp
    says lookup serving_default
    refuses 'runs/train: the folder has no saved_model.pb' tfdump-run runs/train
    refuses 'nothing to do' tfdump-run runs/train/model.meta
    refuses 'make it a target' tfdump-run runs/train/model.meta --fetch init
    refuses 'inside a loop' tfdump-run "$MODELS/counter.meta" --fetch loop/Merge
}

@test "variables need --init or a checkpoint that is whole and has them" {
    refuses 'is not initialized' tfdump-run "${TRAIN[@]}"
    says 'give --init or --checkpoint'
    refuses 'absent.index is missing' tfdump-run "${TRAIN[@]}" --checkpoint absent
    refuses 'has no tensor' tfdump-run "${TRAIN[@]}" --checkpoint sources/training/ckpt-1
    refuses 'no saver' tfdump-run "$MODELS/layer.pb" --fetch greeting --checkpoint runs/train/model
    copy runs/train
    flip dump/model.data-00000-of-00001 20
    refuses checksum tfdump-run "${TRAIN[@]}" --checkpoint dump/model
}

@test "unsupported ops are named at once, and only if they are needed" {
    { constant a 1 && node b Frobnicate a && node c SaveV2 b && node d WriteFile a &&
        node e Frobnicate a; } >g.pbtxt
    refuses 'unsupported ops: Frobnicate (at b), SaveV2 (at c), WriteFile (at d)' \
        tfdump-run g.pbtxt --init d --target c -o dump
    [[ ! -e dump ]]
    answers 0 tfdump-run g.pbtxt --fetch a
}

@test "a failed op is named with its step and its inputs, after the rows before it" {
    { placeholder x DT_INT32 && constant one 1 && node share FloorDiv one x; } >g.pbtxt
    exits 2 tfdump-run g.pbtxt --feed-steps 'x=[[1],[0]]' --steps 2 --fetch share -o dump
    prints '0|share|int32|[1]|1'
    says 'g.pbtxt: step 1: share (FloorDiv): ' 'its inputs are int32 [], int32 [1]'
    answers 0 tfdump-validate --strict dump
    selects 'share:0@0' --node share dump
}

@test "a malformed graph is an error that names the node" {
    local -A faults=(
        ['it is part of a cycle']="$(node y Neg z && node z Neg y)"
        ["its input 'gone' is no node"]=$(node y Neg gone)
        ['it has 2 inputs, and takes 1']=$(node y Neg a a)
        ["it reads output 1 of 'a', which has 1"]=$(node y Neg a:1)
        ["its attribute 'T' is float32"]=$(node y Neg a "$(attr T 'type: DT_FLOAT')")
        ["its attribute 'keep_dims' is of the wrong kind"]=$(node y Sum a none "$(attr keep_dims 'i: 1')")
        ['is too large']=$(node y Fill huge a)
        ['no memory for a tensor']=$(node y Fill large a)
        ['it is in no loop']=$(node y Exit a)
        ['is of another frame']="$(node in Enter a "$(attr frame_name 's: "f"')" && node y Add in a)"
        ["the model has no function 'gone'"]=$(node y PartitionedCall a "$(attr f 'func { name: "gone" }')")
        ['it has no value']=$(node y Const)
    )
    for cause in "${!faults[@]}"; do
        { constant a 1 && constant none && constant huge 2000000000{,,} &&
            constant large 2000000{,} && echo "${faults[$cause]}"; } >g.pbtxt
        refuses "$cause" tfdump-run g.pbtxt --fetch y
        [[ $(<stderr) =~ \ [yz]\ \([A-Za-z]+\): ]] || fail "$(<stderr)"
    done
}

@test "functions may neither recur, nor multiply without bound" {
    { calling f0 f1 && calling f1 f0; } | calls_into >recursive.pbtxt
    refuses "the function 'f0' is recursive" tfdump-run recursive.pbtxt --fetch y
    { calling f60 Neg && for ((i = 0; i < 60; i++)); do calling "f$i" "f$((i + 1))"{,}; done; } |
        calls_into >bomb.pbtxt
    refuses 'the graph has over' tfdump-run bomb.pbtxt --fetch y
}

@test "an update that nothing waits for happens in just those functions where TensorFlow runs it" {
    mapfile -t fetches < <(jq -r '"--fetch=" + .fetch' runs/effects.jsonl)
    agrees_with runs/effects.jsonl runs/effects.pb --init init "${fetches[@]}"
}

@test "a graph reads no file but its own checkpoint and assets" {
    { text prefix runs/train/model && text name second && text slice '' && text path secret &&
        node y RestoreV2 prefix name slice "$(attr dtypes 'list { type: DT_FLOAT }')" &&
        node z ReadFile path; } >g.pbtxt
    echo red >secret
    refuses "is not the model's own checkpoint" tfdump-run g.pbtxt --fetch y
    refuses 'z (ReadFile)' tfdump-run g.pbtxt --fetch z
    copy runs/served
    ln -sf "$PWD/secret" dump/assets/colours.txt
    refuses colours.txt tfdump-run dump --signature lookup --feed 'words=["red"]'
}

@test "a trace replaces no file that the run reads, by any name" {
    copy runs/served
    npy x.npy float32 '[1,2]' '[1,1]' && cp x.npy x.before
    ln dump/variables/variables.data-* linked
    local -A roles=([dump/saved_model.pb]='the model' [dump/variables/variables.index]='the checkpoint'
        [linked]='the checkpoint' [dump/assets/colours.txt]='an asset' [./x.npy]='a feed')
    for file in "${!roles[@]}"; do
        refuses "$file: the trace would replace ${roles[$file]}" tfdump-run dump --feed x=x.npy --trace "$file"
    done
    same_files dump runs/served
    cmp x.npy x.before
    cp runs/train/model.{index,data-*} .
    refuses 'would replace the checkpoint' tfdump-run "${TRAIN[@]}" --checkpoint model --trace model.data-*
    touch dump/trace.pb
    answers 0 tfdump-run dump --feed x=x.npy --trace dump/trace.pb
}

# The sanitizer holds freed memory back.
# bats test_tags=release
@test "a long loop runs in constant memory" {
    for turns in 10 300000; do
        command time -f %M -o "$turns.kB" tfdump-run runs/served --signature loop --feed "turns=$turns" >/dev/null
    done
    (($(<300000.kB) < $(<10.kB) + 2000))
}

@test "a terminal shows a large value by its edges" {
    placeholder x DT_INT32 >g.pbtxt
    exits 0 on_terminal tfdump-run g.pbtxt --color never --feed "x=[$(seq -s, 20)]" --fetch x
    prints 'STEP  FETCH  DTYPE  SHAPE  VALUES' '   0  x      int32  [20]   1 2 3 ... 18 19 20'
}

@test "--list-ops takes no model, and a run takes one" {
    answers 0 tfdump-run --list-ops --json
    prints_json 'select(.op == "MatMul")' '{"op":"MatMul","family":"Matrix products"}'
    refuses 'takes no MODEL' tfdump-run --list-ops runs/served
    refuses 'one MODEL is needed' tfdump-run
}

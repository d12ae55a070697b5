#!/usr/bin/env bats
# Inputs large enough to keep four threads at work, for `make test-threads`. Each command must give
# with them just what it gives with one.

load ../helpers
load ../graphs
load ../follow

# random NAME EXTENT...
random() {
    constant "$1/shape" "${@:2}"
    node "$1" RandomUniform "$1/shape" "$(attr dtype 'type: DT_FLOAT')" "$(attr seed 'i: 1')"
}

# In each of 12 steps: 60 small tensors, some large ones that repeat, and NaNs.
v1_graph() {
    local i
    random large 300 300 && node twin Identity large && random n0 9 9
    for ((i = 1; i < 60; i++)); do node "n$i" Sin "n$((i - 1))"; done
    node below Neg twin && node bad Log below
}

# The dumps are v1, other (which differs in one node), v2 and large, and a pack of each.
setup_file() {
    local dump file
    cd "$BATS_FILE_TMPDIR" || return
    v1_graph >g.pbtxt
    tfdump-run g.pbtxt --target n59 --target bad --steps 12 -o v1
    sed 's/"n40" op: "Sin"/"n40" op: "Cos"/' g.pbtxt >other.pbtxt
    tfdump-run other.pbtxt --target n59 --target bad --steps 12 -o other
    for dump in demo:v2:100 large:large:20; do
        IFS=: read -r -a dump <<<"$dump"
        copy "$ROOT/tests/data/v2/${dump[0]}" "${dump[1]}"
        for file in "${dump[1]}"/*.{execution,graph_execution_traces}; do
            yes "$file" | head -n "${dump[2]}" | xargs cat >longer
            mv longer "$file"
        done
    done
    for dump in v1 other v2 large; do tfdump-pack -j1 "$dump" "$dump.tar.zst"; done
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    ln -s "$BATS_FILE_TMPDIR"/* .
}

# alike STATUS COMMAND ARGUMENT...
alike() {
    exits "$1" "tfdump-$2" -j1 "${@:3}"
    mv stdout expected
    mv stderr expected-stderr
    exits "$1" "tfdump-$2" -j4 "${@:3}"
    prints_file expected
    cmp expected-stderr stderr
}

@test "a scan of each kind of dump" {
    for dump in {v1,v2,large}{,.tar.zst}; do
        alike 0 ls --stats --json "$dump"
        alike 0 ls --fields ref,change --where 'node =~ "." && step > 0 || size > 0' "$dump"
    done
    for dump in v1 v2; do
        alike 0 find "$dump"
        alike 0 why --json "$dump"
        alike 1 validate --finite "$dump"
    done
}

@test "a scan of archives, arrays and checkpoints, whose values are staged" {
    tfdump-cat --export arrays --step 0:9 v1
    (cd arrays && zip -q1 ../arrays.npz ./*.npy)
    tar -C v1 -cf - . | zstd -q1 >plain.tar.zst
    mkdir checkpoints
    for number in {1..100}; do copy "$ROOT/tests/data/sources/sharded" "checkpoints/$number"; done
    for dump in arrays arrays.npz plain.tar.zst checkpoints; do
        alike 0 ls --fields ref,mean,change "$dump"
    done
}

@test "a scan that is left early, and one that meets damage" {
    for dump in v1 v2 v2.tar.zst; do alike 0 find -m 3 "$dump"; done
    copy v2
    flip "$(file_in dump '*.graph_execution_traces')" 900000
    alike 2 find dump
    cp v1.tar.zst spoiled.tar.zst
    flip spoiled.tar.zst $(($(stat -c %s v1.tar.zst) / 2))
    alike 1 validate spoiled.tar.zst
}

@test "diff" {
    alike 1 diff --all v1 other
    alike 1 diff --all v1.tar.zst other.tar.zst
    alike 0 diff --all large large.tar.zst
    alike 0 diff --all v2 v2.tar.zst
    alike 0 diff --suggest-map v1 other
}

@test "pack and unpack" {
    for dump in v1 v2 large; do
        alike 0 pack "$dump" -
        answers 0 tfdump-pack -j4 --verify "$dump.tar.zst" "again-$dump.tar.zst"
        answers 0 tfdump-unpack "again-$dump.tar.zst" "restored-$dump"
        same_files "$dump" "restored-$dump"
    done
    alike 0 pack --step 3:9 v1.tar.zst -
    alike 0 pack --upstream loss/mul:0@3 v2 -
}

@test "following dumps as they grow" {
    tfdump-find v1 >expected
    tfdump-find v2 >>expected
    mkdir growing
    cp v2/*.{metadata,source_files,stack_frames,graphs} growing
    follow -j4 --fields ref growing dump
    tfdump-run g.pbtxt --target n59 --target bad --steps 12 -o dump
    for file in v2/*.{execution,graph_execution_traces}; do
        dd if="$file" of="growing/${file#*/}" bs=1001 status=none
    done
    await has_lines "$(wc -l <expected)"
    ends 0 TERM
    same "$(cut -f1 stdout | sort)" "$(cut -f1 expected | sort)"
}

# An op of each family that splits its work.
ops_graph() {
    local window strides same shift
    window=$(attr ksize 'list { i: [1, 3, 3, 1] }') strides=$(attr strides 'list { i: [1, 1, 1, 1] }')
    same=$(attr padding 's: "SAME"') shift=$(attr interpolation 's: "BILINEAR"')
    random image 8 64 64 16 && random filter 3 3 16 16 && random thin 3 3 16 1 && random scale 16
    random matrix 700 700 && random boxes 8 4 && random maps 8 8 && random rate
    constant axis 0 && constant last 1 && constant size 48 48 && constant order 0 3 1 2
    constant which 0 1 2 3 4 5 6 7 && constant k 5
    node out/sum AddV2 image scale
    node out/tanh Tanh image
    node out/total Sum matrix axis
    node out/mean Mean matrix last
    node out/product MatMul matrix matrix
    node out/softmax Softmax matrix
    node out/entropy SoftmaxCrossEntropyWithLogits matrix out/softmax
    node out/top TopKV2 matrix k
    node out/turned Transpose image order
    node out/joined ConcatV2 matrix matrix last
    node out/gathered GatherV2 image which axis
    node out/conv Conv2D image filter "$strides" "$same"
    node out/conv_input Conv2DBackpropInput image/shape filter out/conv "$strides" "$same"
    node out/conv_filter Conv2DBackpropFilter image filter/shape out/conv "$strides" "$same"
    node out/depthwise DepthwiseConv2dNative image thin "$strides" "$same"
    node out/pool MaxPool image "$window" "$strides" "$same"
    node out/pool_input MaxPoolGrad image out/pool out/pool "$window" "$strides" "$same"
    node out/average_input AvgPoolGrad image/shape image "$window" "$strides" "$same"
    node out/normal FusedBatchNormV3 image scale scale scale scale
    node out/response LRN image
    node out/resized ResizeBilinear image size
    node out/crops CropAndResize image boxes which size
    node out/warped ImageProjectiveTransformV2 image maps size "$shift"
    node complex Complex matrix matrix && node out/spectrum FFT complex
    node weights VarHandleOp "$(attr dtype 'type: DT_FLOAT')"
    node start AssignVariableOp weights matrix
    node update ResourceApplyGradientDescent weights rate out/softmax ^start
    node out/weights ReadVariableOp weights ^update "$(attr dtype 'type: DT_FLOAT')"
}

@test "the engine" {
    ops_graph >ops.pbtxt
    mapfile -t targets < <(grep -o 'name: "out/[a-z_]*' ops.pbtxt | sed 's/.*"/--target=/')
    for threads in 1 4; do
        answers 0 tfdump-run -j$threads ops.pbtxt "${targets[@]}" --steps 2 --watch out/ -o "$threads"
    done
    exits 0 tfdump-diff --rtol 0 --atol 0 1 4
    answers 0 tfdump-ls --fields node 4
    same "$(sort -u stdout | wc -l)" "${#targets[@]}"
}

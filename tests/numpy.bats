#!/usr/bin/env bats
# .npy and .npz files, and folders of them.

load helpers

@test "every dtype, order and header version has numpy's values" {
    matches_key arrays sources/numpy/arrays
    matches_key arrays sources/numpy/stored.npz
    matches_key arrays sources/numpy/deflated.npz
}

@test "zips written to a pipe, as zip64 or with other files in them" {
    for kind in '' -deflated -piped -piped-deflated -zip64 -littered; do
        matches_key few "sources/numpy/few$kind.npz"
    done
}

@test "nodes are paths from the operand, with digits in numeric order" {
    mkdir -p dump/{sub,__MACOSX}
    cp sources/numpy/few.npz dump/sub/a.npz
    for name in x10 x9 x09 ._x9 __MACOSX/x9; do
        cp sources/numpy/arrays/odd/scalar.npy "dump/$name.npy"
    done
    selects 'sub/a/layer2:0@0 sub/a/layer10:0@0 sub/a/step:0@0 x09:0@0 x9:0@0 x10:0@0' dump
    selects x10:0@0 dump/x10.npy
    mv dump/x10.npy bare
    answers 0 tfdump-ls --fields ref,step,run,time_us,op,bytes bare
    prints 'bare:0@0|0|-|-|-|136'
}

@test "arrays beside a dump or a checkpoint are no part of it" {
    for source in v1/chain v2/healthy sources/training; do
        rm -rf dump
        copy "$source"
        tfdump-ls dump >expected
        cp sources/numpy/few.npz sources/numpy/arrays/odd/scalar.npy dump
        answers 0 tfdump-ls dump
        prints_file expected
    done
    selects scalar:0@0 dump/scalar.npy
}

@test "what cannot be read is named with its cause, and hides nothing" {
    exits 2 tfdump-ls --fields ref sources/numpy/refused.npz
    prints fine:0@0
    says "refused.npz: bfloat16.npy: its dtype '<V2' does not say" "dates.npy: its dtype '<M8[s]'" \
        "longdouble.npy: its dtype '<f16' is longdouble" "objects.npy: its dtype '|O' is pickled" \
        'structured.npy: its dtype is structured'
    exits 2 tfdump-find sources/numpy/refused.npz
    answers 1 tfdump-find --node fine sources/numpy/refused.npz
}

@test "what tfdump-cat writes is read back" {
    for node in floats ints strings wide; do
        tfdump-cat --npy "$node.npy" v1/shapes "$node"
        answers 0 tfdump-cat --json "$node.npy"
        prints_json '[.dtype, .shape, .values]' \
            "$(tfdump-cat --json v1/shapes "$node" | jq -c '[.dtype, .shape, .values]')"
    done
}

@test "find, cat, validate, why and graph" {
    local zip=sources/numpy/few-deflated.npz
    answers 0 tfdump-find --fields ref,nan,neg_inf $zip
    prints 'layer2:0@0|1|1'
    answers 0 tfdump-cat --json sources/numpy/deflated.npz 'odd/fortran[1,:,0,-1]'
    prints_json .values '[41,53,65]'
    answers 0 tfdump-validate $zip
    answers 0 tfdump-why --json $zip
    prints_json '[.ref, .verdict]' '["layer2:0@0","unseen"]'
    exits 2 tfdump-graph --fields node $zip
    prints layer2 layer10 step
    says 'there is no graph in this format (numpy)'
}

@test "a zip's checksum is tested when values are read" {
    for kind in '' -deflated; do
        cp "sources/numpy/few$kind.npz" a.npz
        chmod u+w a.npz
        flip a.npz $(($(offset_of layer10.npy a.npz) + 1500))
        selects 'layer2:0@0 layer10:0@0 step:0@0' a.npz
        exits 2 tfdump-ls --where 'nan >= 0' --fields ref a.npz
        prints layer2:0@0 step:0@0
        says 'a.npz: layer10:0@0: its checksum is wrong'
        refuses 'its checksum is wrong' tfdump-cat --raw a.npz layer10
    done
}

@test "a cut zip gives the arrays before the cut" {
    for kind in '' -deflated -piped -piped-deflated; do
        head -c "$(offset_of step.npy "sources/numpy/few$kind.npz")" "sources/numpy/few$kind.npz" >a.npz
        exits 2 tfdump-ls --where 'nan >= 0' --fields ref a.npz
        prints layer2:0@0 layer10:0@0
        says 'a.npz: it has no zip directory'
    done
}

@test "a cut array is damage, and bytes after one are a warning" {
    mkdir dump
    cp sources/numpy/arrays/little/f4.npy dump/whole.npy
    head -c -4 dump/whole.npy >dump/cut.npy
    echo 'not an array' >dump/text.npy
    exits 2 tfdump-ls --fields ref dump
    prints whole:0@0
    says 'dump/cut.npy: it is cut: it has 20 of its 24 bytes' 'text.npy: it is not in the .npy format'
    cat dump/whole.npy dump/whole.npy >twice.npy
    exits 0 tfdump-ls --fields ref twice.npy
    prints twice:0@0
    says "152 bytes after the array 'twice' are not read"
}

@test "only the values of a large array that needs converting need TMPDIR" {
    printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' \
        "{'descr': '>f4', 'fortran_order': False, 'shape': (2000000,)}" >a.npy
    head -c 8000000 /dev/zero >>a.npy
    TMPDIR=spool selects a:0@0 a.npy
    TMPDIR=spool answers 1 tfdump-find sources/numpy/deflated.npz
    TMPDIR=spool refuses 'cannot use a temporary file in spool' tfdump-find a.npy
    mkdir spool
    TMPDIR=spool answers 1 tfdump-find a.npy
    same "$(ls -A spool)" ''
}

@test "the arrays of an .npz come in the order that they were saved" {
    for name in z a m; do
        npy "$name.npy" float32 '[]' '[1]'
    done
    zip -q saved.npz z.npy a.npy m.npy
    selects 'z:0@0 a:0@0 m:0@0' saved.npz
}

@test "an array whose name has brackets can be named, piped and mapped" {
    mkdir a b
    tfdump-cat --npy "a/['params']['w'].npy" v1/shapes wide
    tfdump-cat --npy 'a/layers[0].npy' v1/shapes floats
    cp 'a/layers[0].npy' b/first.npy
    tfdump-cat --fields values v1/shapes wide >expected
    answers 0 tfdump-cat --fields values a "['params']['w']"
    prints_file expected
    answers 0 tfdump-cat --fields values a 'layers[0]:0[0, 0, 1]'
    prints 1.0
    selects "['params']['w']:0@0 layers[0]:0@0" - < <(tfdump-ls --json a)
    exits 0 tfdump-diff --suggest-map a b
    mv stdout map
    exits 0 tfdump-diff --map map --all --fields ref,status a b
    prints 'layers[0]:0@0|equal'
}

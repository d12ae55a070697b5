#!/usr/bin/env bats
# Checkpoints, and the variables of a SavedModel.

load helpers

@test "every dtype has TensorFlow's values" {
    matches_key dtypes sources/dtypes
    answers 0 tfdump-cat --json sources/dtypes variant
    prints_json '.values[0].tensors[0].values' '[1,2]'
}

@test "slices in several shards are joined" {
    matches_key session-1.14 sources/session-1.14
    matches_key sharded sources/sharded
}

@test "a SavedModel stands for its variables" {
    matches_key saved-model sources/saved-model
}

@test "a prefix, an index or a shard stands for just its checkpoint" {
    for operand in ckpt-1 ckpt-1.index ckpt-1.data-00000-of-00001; do
        answers 0 tfdump-ls --node kernel --fields dump,run,step,mean "sources/training/$operand"
        prints "sources/training/$operand|ckpt-1|0|1.5"
    done
    refuses 'ckpt-3: No such file' tfdump-ls sources/training/ckpt-3
    tfdump-find --json sources/training/ckpt-10 >rows
    answers 0 tfdump-cat --json - <rows
    prints_json .values '["NaN","NaN"]'
}

@test "a folder's checkpoints are runs and steps, in numeric order" {
    matches_key training sources/training
    answers 0 tfdump-ls --node kernel --fields run,step,change sources/training
    prints 'ckpt-1|0|-' 'ckpt-2|1|4.0' 'ckpt-10|2|Infinity'
    local bias=model/bias/.ATTRIBUTES/VARIABLE_VALUE:0
    selects "$bias@2" --node bias --step -1 sources/training
    selects "$bias@1" --node bias --run ckpt-2 sources/training
    answers 0 tfdump-ls --node bias --step-at 'node =~ "kernel"' --fields step sources/training
    prints 0 0 1
}

@test "a checkpoint beside a dump is no part of it" {
    copy v2/healthy
    tfdump-ls dump >expected
    cp sources/training/* dump
    answers 0 tfdump-ls dump
    prints_file expected
}

@test "find, validate, why and graph" {
    answers 0 tfdump-find --fields run,nan sources/training
    prints 'ckpt-10|2'
    answers 1 tfdump-find sources/saved-model
    answers 0 tfdump-validate sources/{dtypes,sharded,session-1.14}
    answers 0 tfdump-why --json sources/training
    prints_json '[.run, .verdict, .nan]' '["ckpt-10","unseen",2]'
    exits 2 tfdump-graph sources/training/ckpt-1
    says 'there is no graph in this format (checkpoint)'
    answers 0 tfdump-graph --fields op sources/saved-model Variable
    prints VarHandleOp
}

@test "a missing or cut shard loses only what was in it" {
    copy sources/session-1.14
    truncate -s -1 dump/*00001-of*
    exits 2 tfdump-ls --where 'nan >= 0' --fields node dump
    prints columns long rows scope/whole
    says 'dump/model.ckpt.data-00001-of-00002: words: the shard is cut'
    rm dump/*00001-of*
    exits 2 tfdump-ls --fields node dump
    prints columns scope/whole
    says 'dump/model.ckpt.data-00001-of-00002: long: the shard is missing'
    exits 1 tfdump-validate --fields kind,node dump
    prints 'missing_file|'{long,rows,words}
}

@test "checksums of values are tested when they are read" {
    copy sources/session-1.14
    flip dump/*00000-of* 0
    flip dump/*00000-of* 75
    answers 0 tfdump-ls dump
    exits 2 tfdump-ls --where 'nan >= 0' --fields node dump
    prints long rows words
    says 'columns:0@0: model.ckpt.data-00000-of-00002: its checksum is wrong' \
        'data-00000-of-00002: scope/whole:0@0: its checksum is wrong'
    refuses 'its checksum is wrong' tfdump-cat --raw dump columns
    refuses 'its checksum is wrong' tfdump-cat --raw dump scope/whole
}

@test "a spoiled, cut or missing index loses only its checkpoint" {
    copy sources/training
    flip dump/ckpt-1.index 20
    truncate -s -1 dump/ckpt-2.index
    cp dump/ckpt-{10,3}.data-00000-of-00001
    exits 2 tfdump-ls --node bias --fields run,step dump
    prints 'ckpt-10|3'
    says "ckpt-1.index: the checksum of the index's block at byte 0 is wrong" \
        'ckpt-2.index: it is cut' "ckpt-3.index: the checkpoint's index is missing"
}

@test "another program's .index file is passed over" {
    copy sources/saved-model
    echo words >dump/search.index
    matches_key saved-model dump
}

@test "formats that are not read are named, with a remedy" {
    refuses 'old single-file (V1) format' tfdump-ls sources/session-1.14/old/model.ckpt
    refuses "'model.ckpt' is a checkpoint in the old" tfdump-ls sources/session-1.14/old
    touch model.weights.h5 model.keras
    refuses 'a Keras HDF5 file' tfdump-ls model.weights.h5
    refuses 'a Keras .keras archive' tfdump-ls model.keras
    says 'save it with tf.train.Checkpoint'
}

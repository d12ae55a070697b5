#!/usr/bin/env bats
# tfdump-ls.

load helpers

CPU=/job:localhost/replica:0/task:0/device:CPU:0

@test "a row is ref, step, op, dtype, shape, time, device and source" {
    file=$(file_in v1/chain 'share_*')
    answers 0 tfdump-ls --node share v1/chain
    prints "share:0@0|0|RealDiv|float32|[3]|${file##*_}|$CPU|-"
    answers 0 tfdump-ls --node '^loss/Log' --step 3 v2/demo
    same "$(cut -f1-5,7- --output-delimiter ' ' stdout)" \
        "loss/Log:0@3 3 Log float32 [8,3] $CPU /home/user/project/train.py:16"
}

@test "--stats adds statistics, with - for those that there are not" {
    answers 0 tfdump-ls --stats --node 'total|sum' v1/chain
    prints 'total:0@0|0|Const|float32|[]|1|0|0|0|0|false|5.0|5.0|5.0|0.0|-' \
        'entropy/sum:0@0|0|Sum|float32|[]|1|1|0|0|0|true|-|-|-|-|-'
}

@test "--json has every field of the record, and null for what the dump does not tell" {
    answers 0 tfdump-ls --json --node share v1/chain
    prints_json 'del(.time_us)' "$(jq -c . <<EOT
{"dump":"v1/chain","ref":"share:0@0","node":"share","slot":0,"op":"RealDiv","device":"$CPU","run":null,
 "step":0,"dtype":"float32","shape":[3],"initialized":true,"debug_op":"DebugIdentity","kind":null,
 "graph":null,"graph_id":null,"index":null,"source":null}
EOT
    )"
    answers 0 tfdump-ls --json --stats --node truediv --step 2 v2/curt-health
    prints_json '[.kind, .graph, .source, .debug_op, .dtype, .shape, .nan, .bad]' \
        '["graph","normalize",{"file":"/home/user/project/countdown.py","line":23},null,null,null,null,true]'
}

@test "an uninitialized tensor is marked, and healthy" {
    answers 0 tfdump-ls --fields ref,initialized,bad --op Variable v1/uninitialized
    prints {title,counter,weights}':0@0|false|false'
}

@test "--fields chooses and orders columns, and computes what they need" {
    answers 0 tfdump-ls --fields max,node,rank --node floats v1/shapes
    prints '23.0|floats|3'
}

@test "--fields in JSON keeps dump and ref, and no key twice" {
    answers 0 tfdump-ls --json --fields max,ref,max --node floats v1/shapes
    prints '{"dump":"v1/shapes","ref":"floats:0@0","max":23.0}'
}

@test "--fields refuses what it does not know" {
    refuses "unknown field 'shpae'; the nearest is 'shape'" tfdump-ls --fields ref,shpae v1/chain
    refuses 'no field is named' tfdump-ls --fields , v1/chain
}

@test "--sort orders by its key, and ties by time" {
    selects 'floats:0@0 ints:0@0 strings:0@0 wide:0@0' --sort time v1/shapes
    selects 'strings:0@0 floats:0@0 ints:0@0 wide:0@0' --sort size v1/shapes
    selects 'counts:0@0 share:0@0 total:0@0' --sort name --exclude-node / v1/chain
    selects 'counts:0@0 total:0@0 entropy/log:0@0 share:0@0' --sort op --node '^[^/]*$|log' v1/chain
}

@test "-r reverses any order" {
    selects 'wide:0@0 strings:0@0 ints:0@0 floats:0@0' -r v1/shapes
    selects 'wide:0@0 ints:0@0 floats:0@0 strings:0@0' --reverse --sort size v1/shapes
}

@test "sorting loses no field" {
    for dump in v1/{dtypes,uninitialized,summaries} v2/{filter-dtypes,full-health}; do
        tfdump-ls --stats --json "$dump" | sort >expected
        answers 0 tfdump-ls --stats --json --sort name "$dump"
        sort -o stdout stdout
        prints_file expected
    done
}

@test "sorting loses none of the fields that are printed only when asked for" {
    for field in file line bytes rank absmax absmean l2 change nth; do
        tfdump-ls --fields "ref,$field" ports/loop-eager | tac >expected
        [[ $(cut -f2 expected | sort -u) != - ]]
        answers 0 tfdump-ls -r --fields "ref,$field" ports/loop-eager
        prints_file expected
    done
}

@test "--summary counts a step once, however often the records come back to it" {
    for step in 0 7 0 7 1 7; do
        row x int32 [] [1] | jq -c ".step = $step"
    done >rows
    answers 0 tfdump-ls --summary --json - <rows
    prints_json '[.steps, .by_run[0].steps, .records]' '[3,3,6]'
}

@test "several dumps are sorted together" {
    answers 0 tfdump-ls --sort size --fields ref,dump --node 'wide|counts|floats' v1/shapes v1/chain
    prints 'counts:0@0|v1/chain' 'floats:0@0|v1/shapes' 'wide:0@0|v1/shapes'
}

@test "--summary of v1 counts the bytes of the tensor files by scope" {
    bytes() { find v1/chain/ -path "$1" -printf '%s\n' | jq -s add; }
    answers 0 tfdump-ls --summary --node 'entropy|total' v1/chain
    entropy=$(bytes '*/entropy/*') total=$(bytes '*/total_*')
    prints 'format|tfdbg v1' 'runs|1' 'steps|1' 'records|6' "bytes|$((entropy + total))" "device|$CPU" \
        'run|-|1|-' "scope|entropy|5|$entropy" "scope|total|1|$total"
}

@test "--summary --json" {
    answers 0 tfdump-ls --summary --json v2/two-runs v1/two-devices v1/training
    prints_json '[.dump, .format, .runs, .steps, .records, (.devices | length), .bytes == ([.scopes[].bytes] | add)]' \
        '["v2/two-runs","tfdbg2",2,6,56,1,true]' '["v1/two-devices","tfdbg v1",1,1,7,2,true]' \
        '["v1/training","tfdbg v1",5,5,140,1,true]'
    prints_json '[.versions[][:4]]' '["2.19"]' '[]' '[]'
}

@test "--summary names the dump on each line if there are several" {
    answers 0 tfdump-ls --summary v1/chain v1/shapes
    same "$(grep ^records stdout)" $'records\t8\tv1/chain\nrecords\t4\tv1/shapes'
}

@test "--depth splits scopes further, the largest first" {
    answers 0 tfdump-ls --summary --json --depth 2 --node ^gradients v1/training
    prints_json '.scopes[] | [.scope, .records]' '["gradients/hidden",20]' '["gradients/output",15]' \
        '["gradients/grad_ys_0",5]'
}

@test "--summary of nothing is status 1" {
    answers 1 tfdump-ls --summary --node nothing v1/chain
    prints
}

@test "options that do not go together are refused" {
    for option in --stats -r --sort=op --fields=ref; do
        refuses '--summary does not go with' tfdump-ls --summary "$option" v1/chain
    done
    refuses '--depth needs --summary' tfdump-ls --depth 2 v1/chain
    refuses 'at least 1' tfdump-ls --summary --depth 0 v1/chain
    refuses "'colour' is not one of time|size|op|name" tfdump-ls --sort colour v1/chain
}

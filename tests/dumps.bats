#!/usr/bin/env bats
# What can be given as DUMP.

load helpers

@test "with several dumps each row ends in its own, in the order given" {
    answers 0 tfdump-cat --node '^total$' v1/chain
    prints 'total:0@0|0|Const|float32|[]|5.0'
    answers 0 tfdump-find -m 1 v2/demo v1/chain
    same "$(cut -f1,17- stdout)" $'loss/Log:0@3\tv2/demo\nentropy/log:0@0\tv1/chain'
}

@test "one dump with a match is status 0" {
    answers 0 tfdump-find --nan --fields ref v2/healthy v1/shapes v1/odd-names
    prints wide:0@0
}

@test "dump is the operand as it was typed" {
    answers 0 tfdump-ls --json --node total ./v1//chain/
    prints_json .dump '"./v1//chain/"'
}

@test "a log folder gives the dumps below it, of both formats, in order of time" {
    mkdir -p logs/{a/deep,b,train}
    copy v2/healthy logs/a/deep/new
    copy v1/chain logs/b/old
    echo text >logs/train/events.out.tfevents.1700000000.host
    answers 0 tfdump-ls --fields time_us logs
    prints_lines $((19 + 8))
    sort -nc stdout
    answers 0 tfdump-ls --summary --json logs
    prints_json '[(.format | split(", ") | sort), .runs]' '[["tfdbg v1","tfdbg2"],2]'
    answers 0 tfdump-find -m 1 --fields ref,run logs
    prints 'entropy/log:0@0|b/old'
    answers 0 tfdump-validate --strict logs
    prints
}

@test "one run folder is a dump of its own" {
    answers 0 tfdump-ls --fields ref,step --node loss/Mean v1/training/run_*_3
    prints 'loss/Mean:0@0|0'
}

@test "any file of a tfdbg2 set stands for the set" {
    tfdump-ls v2/demo >expected
    for file in v2/demo/*; do
        answers 0 tfdump-ls "$file"
        prints_file expected
    done
}

@test "a file stands for its own run, not for the others in the folder" {
    local sets=(v2/two-runs/*.metadata)
    answers 1 tfdump-find "${sets[0]}"
    answers 0 tfdump-find -m 1 --fields ref "${sets[1]}"
    prints truediv:0@2
}

@test "a file can be named from inside its folder" {
    cp v2/healthy/* .
    selects 'Sum:0@0 Sum:0@1' --op Sum ./*.execution
    selects 'Sum:0@0 Sum:0@1' --op Sum tfdbg_events.*.execution
}

@test "links to a dump, to its folders and to its files are followed" {
    tfdump-ls v1/chain >expected
    ln -s v1/chain link
    mkdir parts
    ln -s "$PWD"/v1/chain/* parts
    cp -Rs "$PWD/v1/chain/" files
    for dump in link parts files; do
        answers 0 tfdump-ls "$dump"
        prints_file expected
    done
}

@test "a loop of links, or a second way to a run, repeats nothing" {
    mkdir logs
    copy v1/chain logs/run
    ln -s .. logs/run/up
    ln -s run logs/latest
    answers 0 tfdump-ls --fields ref,run --node total logs
    prints 'total:0@0|run'
}

@test "paths may hold spaces, dashes, tabs and any script" {
    copy v1/chain $'./-my dümp\t1'
    answers 0 tfdump-ls --fields dump --node total -- $'-my dümp\t1'
    prints '-my dümp\t1'
    tfdump-ls --json --node total -- $'-my dümp\t1' >rows
    answers 0 tfdump-cat --fields values - <rows
    prints 5.0
}

@test "a wrong path, or one with no dump, is trouble for every command" {
    mkdir empty
    echo text >notes.txt
    for command in ls find cat validate; do
        refuses "tfdump-$command: missing: No such file or directory" "tfdump-$command" missing
        refuses "tfdump-$command: empty: no dump in this folder" "tfdump-$command" empty
        refuses "tfdump-$command: notes.txt: not a file of a dump" "tfdump-$command" notes.txt
    done
}

@test "a wrong path does not hide the other dumps" {
    exits 2 tfdump-find -c v1/chain missing v1/shapes
    prints '4|v1/chain' '1|v1/shapes'
    says 'missing: No such file'
}

@test "a dump with no records is no to ls, and cannot tell for find and --locate" {
    copy v1/chain v1-dump
    find v1-dump -name '*_DebugIdentity_*' -delete
    copy v2/healthy v2-dump
    truncate -s 0 v2-dump/*.execution v2-dump/*.graph_execution_traces
    for dump in v1-dump v2-dump; do
        exits 1 tfdump-ls "$dump"
        prints
        refuses 'cannot tell: the dump has no records' tfdump-cat --locate nan "$dump"
        refuses 'cannot tell' tfdump-find "$dump"
    done
    says circular_buffer_size=-1
}

@test "reading changes nothing in a dump" {
    copy v2/demo
    for command in ls find cat validate; do
        exits 0 "tfdump-$command" dump
    done
    diff -r v2/demo/ dump
}

@test "a pack in a folder, and a link to a folder that is not there, are passed over with a warning" {
    mkdir logs
    copy v2/healthy logs/first
    ln -s first logs/latest
    ln -s gone logs/debug.log
    tar -cf logs.tar logs
    answers 1 tfdump-find logs logs.tar
    ln -s ../scratch/second logs/model.v2
    tfdump-pack v2/demo logs/third.tar.zst
    tar -cf logs.tar logs
    for dump in logs logs.tar; do
        exits 1 tfdump-find "$dump"
        says 'logs/model.v2: warning: this link cannot be followed' \
            'logs/third.tar.zst: warning: a pack in a folder is not read'
        exits 1 tfdump-validate --strict --json "$dump"
        prints_json .kind '"passed_over"' '"passed_over"'
    done
    rm -r logs/{first,latest}
    refuses "'third.tar.zst' is an archive; name the file itself" tfdump-find logs
}

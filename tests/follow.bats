#!/usr/bin/env bats
# tfdump-find --follow, on copies of dumps that grow piece by piece.

load helpers
load follow

# files_of DUMP: a v1 dump's files, from its top, in order of time.
files_of() {
    find "$1/" -type f -name '*[0-9]' -printf '%P\n' | awk -F_ '{ print $NF "\t" $0 }' | sort -n | cut -f2
}

# arrive DUMP [FOLDER]: copies the files that standard input names, one by one.
arrive() {
    local file
    while IFS= read -r file; do
        install -D -m 644 "$1/$file" "${2:-dump}/$file"
    done
}

# grow DUMP SUFFIX [BYTES]: appends to the copy of a tfdbg2 file, up to that size or its whole.
grow() {
    local file copy
    file=$(file_in "$1" "*.$2")
    copy=dump/${file##*/}
    mkdir -p dump
    touch "$copy"
    head -c "${3:-1G}" "$file" | tail -c "+$(($(stat -c %s "$copy") + 1))" >piece
    cat piece >>"$copy"
}

# end_of DUMP SUFFIX INDEX: the offset after that record.
end_of() {
    local file offset=0 index
    file=$(file_in "$1" "*.$2")
    for ((index = 0; index <= $3; index++)); do
        offset=$((offset + 16 + $(od -An -tu8 -j "$offset" -N 8 "$file")))
    done
    echo "$offset"
}

# agrees ARGUMENT...: the follower has printed what a search does now, and no message.
agrees() {
    tfdump-find "$@" >expected
    prints_file expected
    same "$(<stderr)" ''
}

@test "a finished dump gives the rows and the status of a search" {
    for dump in v1/{training,one-root,odd-names,chain-1.1,loop,no-graph} \
        v2/{demo,two-runs,two-workers,filter-dtypes,large,killed,ring,healthy,no-tensor}; do
        status=0
        tfdump-find --json "$dump" >expected 2>messages || status=$?
        exits "$status" tfdump-find --follow --idle 0 --json "$dump"
        same "$(<stdout)" "$(<expected)"
        same "$(sort stderr)" "$(sort messages)"
    done
}

@test "-m, -q and -c" {
    answers 0 tfdump-find --follow -m 2 --fields ref v2/demo
    prints loss/{Log,mul}:0@3
    answers 0 tfdump-find --follow -q v2/healthy v1/chain
    prints
    answers 0 tfdump-find --follow -c --idle 0.01 v1/chain v2/healthy
    prints '4|v1/chain' '0|v2/healthy'
    answers 1 tfdump-find --follow -m 0 nowhere
}

@test "a folder that does not exist yet, then its run folders" {
    follow --json logs/dump v1/chain-1.14
    await has_lines 4
    files_of v1/training | arrive v1/training logs/dump
    await has_lines "$(tfdump-find v1/chain-1.14 v1/training | wc -l)"
    ends 0 TERM
    agrees --json v1/chain-1.14 logs/dump
}

@test "new scopes and new runs in one root" {
    files_of v1/chain >files
    sed '/entropy.log_/q' files | arrive v1/chain
    follow --json dump
    await has_lines 1
    sed '1,/entropy.log_/d' files | arrive v1/chain
    await has_lines 4
    files_of v1/two-devices | arrive v1/two-devices
    await has_lines "$(tfdump-find v1/chain v1/two-devices | wc -l)"
    ends 0 INT
    same "$(jq -c '[.node, .op]' stdout)" "$(tfdump-find --json v1/{chain,two-devices} | jq -c '[.node, .op]')"
    same "$(jq .step stdout | uniq)" $'0\n1'
}

@test "a half-written file is waited for, keeps its ref, and holds up no other" {
    copy v1/training
    ref=$(tfdump-find -m 1 --fields ref dump)
    same "$ref" input/log:0@3
    file=$(find dump -path '*/input/log_0_*' | sort | sed -n 4p)
    truncate -s 40 "$file"
    follow --fields ref,step dump
    tfdump-find --fields ref,step v1/training >whole
    await has_lines "$(($(wc -l <whole) - 1))"
    tail -c +41 "v1/training/${file#dump/}" >>"$file"
    await has_lines "$(wc -l <whole)"
    ends 0 TERM
    same "$(<stdout)" "$(tail -n +2 whole && head -n 1 whole)"
    same "$(<stderr)" ''
}

@test "a file that stays half-written is a torn tail, or damage if later steps follow" {
    copy v1/chain
    truncate -s 40 "$(file_in dump 'log_0_*')"
    exits 0 tfdump-find --follow --idle 0 -c dump
    prints 3
    says 'warning: the job was killed or is still writing'
    copy v1/one-root other
    truncate -s 0 "other/$(files_of other | grep -m 1 _Debug)"
    exits 2 tfdump-find --follow --idle 0 other
    says 'the file is empty'
}

@test "a half-written tfdbg2 record is waited for" {
    for suffix in metadata source_files stack_frames graphs; do grow v2/demo $suffix; done
    index=$(tfdump-find -m 1 --nan --fields index v2/demo)
    grow v2/demo graph_execution_traces $(($(end_of v2/demo graph_execution_traces "$index") - 9))
    follow --fields ref,step,op,source --where 'kind == "graph"' dump
    await has_lines 1
    prints 'loss/Log:0@3|3|Log|/home/user/project/train.py:16'
    grow v2/demo graph_execution_traces
    grow v2/demo execution
    ends 0 TERM
    agrees --fields ref,step,op,source --where 'kind == "graph"' dump
}

@test "the recorder's steps are read as they are noted, and half a line is waited for" {
    recorded=$ROOT/tests/data/notes/1/eager
    read -r index time < <(tfdump-find -m 1 --fields index,time_us "$recorded")
    for suffix in metadata source_files stack_frames graphs graph_execution_traces notes; do
        grow "$recorded" $suffix
    done
    notes=$(file_in dump '*.notes')
    printf '{"kind":"step",' >>"$notes"
    grow "$recorded" execution "$(end_of "$recorded" execution "$index")"
    follow --fields ref,step dump
    await has_lines 1
    echo "\"time_us\":$((time + 1)),\"step\":151}" >>"$notes"
    grow "$recorded" execution
    await has_lines "$(tfdump-find -c dump)"
    ends 0 TERM
    agrees --fields ref,step dump
    same "$(cut -f2 stdout | uniq | xargs)" '150 151'
}

@test "a trace that comes before its op has none, and later ones do" {
    index=$(tfdump-find -m 1 --fields index v2/demo)
    grow v2/demo metadata
    grow v2/demo graph_execution_traces "$(end_of v2/demo graph_execution_traces "$index")"
    follow --fields ref,step,op,line --node '^loss/Log$' dump
    await has_lines 1
    for suffix in graphs stack_frames source_files execution graph_execution_traces; do grow v2/demo $suffix; done
    ends 0 TERM
    prints 'loss/Log:0@3|3|-|-' 'loss/Log:0@4|4|Log|16'
}

@test "a match that is selected by its op waits for the op" {
    copy v2/demo
    : >"$(file_in dump '*.graphs')"
    follow --fields ref --where 'op == "Log" || node == "loss/mul"' --step-at 'node == "none"' dump
    await has_lines 2
    grow v2/demo graphs
    await has_lines 4
    ends 0 TERM
    prints loss/mul:0@{3,4} loss/Log:0@{3,4}
}

@test "a worker's file set joins its run, and another run is apart" {
    sets=(v2/two-workers/*.metadata)
    mkdir dump
    cp "${sets[0]%metadata}"* v2/demo/* dump
    follow --fields node,op,run dump
    await has_lines "$(tfdump-find dump | wc -l)"
    cp "${sets[1]%metadata}"* dump
    await has_lines "$(tfdump-find dump | wc -l)"
    ends 0 TERM
    same "$(sort stdout)" "$(tfdump-find --fields node,op,run dump | sort)"
    same "$(<stderr)" ''
}

@test "files that were read may go, and so may the folder itself" {
    copy v1/chain
    follow --fields node dump
    await has_lines 4
    rm -r dump
    files_of v1/two-devices | arrive v1/two-devices
    await has_lines "$(tfdump-find v1/chain v1/two-devices | wc -l)"
    ends 0 TERM
    agrees --fields node v1/{chain,two-devices}
}

@test "a file that goes unread is a warning, and then none is no answer" {
    copy v1/chain
    for node in log terms; do ln -sf nowhere "$(file_in dump "${node}_0_*")"; done
    exits 0 tfdump-find --follow --idle 0 -c dump
    prints 2
    same "$(grep -c 'warning: it was removed before it could be read' stderr)" 1
    refuses 'cannot tell: files were removed' tfdump-find --follow --idle 0 --node log dump
}

@test "damage is reported once, and hides nothing" {
    copy v2/demo
    flip "$(file_in dump '*.graph_execution_traces')" 40
    exits 2 tfdump-find --follow --idle 0.3 -c dump
    prints "$(tfdump-find -c v2/demo)"
    same "$(grep -c 'checksum is wrong' stderr)" 1
}

@test "a link neither loops nor repeats a run" {
    mkdir dump
    copy v1/chain dump/run
    ln -s run dump/latest
    ln -s .. dump/run/up
    answers 0 tfdump-find --follow --idle 0 --fields run dump
    prints run run run run
}

@test "a reader that goes away ends the wait" {
    exits 141 bash -o pipefail -c 'tfdump-find --follow v2/healthy | true'
}

@test "what cannot be followed" {
    mkdir empty
    refuses 'nowhere: No such file or directory' tfdump-find --follow --idle 0 nowhere
    refuses 'cannot tell: the dump has no records' tfdump-find --follow --idle 0 -c empty
    refuses 'only a folder can be followed' tfdump-find --follow v1/no-graph.graph.pb
    refuses 'only a folder can be followed' tfdump-find --follow -
    refuses 'cannot count from the end' tfdump-find --follow --step -1 v1/chain
    refuses '--idle needs --follow' tfdump-find --idle 1 v1/chain
    for seconds in -1 nan inf 1s ''; do
        refuses 'is not a number of seconds' tfdump-find --follow --idle "$seconds" v1/chain
    done
}

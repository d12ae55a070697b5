#!/usr/bin/env bats
# The limits of finding steps, causes and partners, at each and one past it.
# shellcheck disable=SC2034 # limits.bash reads $memory.

load helpers
load limits

@test "Nesting of calls, for why" {
    limit=$(stated)
    both nested_graphs
    answers 0 tfdump-why --fields verdict,ref,graph at
    prints "origin|log:0@0|f$limit"
    refuses "functions are nested more than $limit deep" tfdump-why past
}

# bats test_tags=release
@test "Tensors of one graph, for why" {
    limit=$(stated) memory=1200
    both wide_graph
    answers 0 tfdump-why --fields verdict,ref at
    prints 'origin|log:0@0'
    refuses "a graph has more than $limit tensors" tfdump-why past
}

# Each record looks through all the chain above it.
# bats test_tags=release
@test "Passes through ops with no records, for diff or pack" {
    limit=$(stated) seconds=90
    length=$(awk -v limit="$limit" 'BEGIN { print int((sqrt(8 * limit + 1) - 1) / 2) }')
    for count in "$length" $((length + 1)); do
        make_input unrecorded "good$count" "$count" 0
        make_input unrecorded "bad$count" "$count" 1
    done
    exits 1 tfdump-diff --fields cause {good,bad}"$length"
    same "$(uniq -c stdout | xargs)" "1 new $length inherited"
    refuses "more than $limit times through ops with no records" tfdump-diff {good,bad}$((length + 1))
}

@test "Calls of an eager line in a step that have a change" {
    limit=$(stated)
    make_input eager_loop at "$limit" 2
    selects "Mul:0@$((2 * limit - 1))" at --where 'change > 0'
    selects '' at --where 'change > 1'
    make_input eager_loop past $((limit + 1)) 2
    refuses "cannot tell: an eager line runs more than $limit times in a step" \
        tfdump-ls past --where 'change > 0'
    selects '' past --where 'max > 99'
}

@test "Tensors that are nearly one tensor's equal" {
    limit=$(stated)
    make_input near_twins lone 1
    both near_twins
    exits 0 tfdump-diff --suggest-map lone at
    prints 'x0:0|x0:0'
    exits 2 tfdump-diff --suggest-map lone past
    says "lone: cannot tell the partner of 1 tensor, such as x0:0: more than $limit others"
}

@test "Calls of an eager line in a step that a map names" {
    limit=$(stated)
    for calls in "$limit" $((limit + 1)); do
        make_input eager_loop "$calls" "$calls" 2
    done
    exits 0 tfdump-diff --suggest-map "$limit" "$limit"
    same "$(<stderr)" "tfdump-diff: $limit pairs: $limit by values, 0 by place"
    exits 0 tfdump-diff --suggest-map $((limit + 1)) $((limit + 1))
    says "$limit pairs" "the map leaves out 1 of $((limit + 1)) tensors"
}

@test "Inputs or consumers of an op that give a place" {
    limit=$(stated)
    for count in "$limit" $((limit + 1)); do
        make_input consumers "a$count" "$count" 1
        make_input consumers "b$count" "$count" 2
    done
    exits 0 tfdump-diff --suggest-map "a$limit" "b$limit" --node wrong
    prints 'wrong1:0|wrong2:0'
    exits 1 tfdump-diff --suggest-map {a,b}$((limit + 1)) --node wrong
    says 'the map leaves out 1 of 1 tensors; look first at wrong1:0'
}

@test "Ops searched for the like of a fused op or an array" {
    limit=$(stated)
    make_input parts fused 1
    both parts
    exits 0 tfdump-diff --suggest-map fused at --node last
    prints "last1:0|last$limit:0"
    exits 1 tfdump-diff --suggest-map fused past --node last
    says 'the map leaves out 1 of 1 tensors; look first at last1:0'
}

# bats test_tags=release
@test "Eager calls searched for the training loop" {
    limit=$(stated)
    make_input late_training at $((limit - 4))
    answers 0 tfdump-ls --fields step at
    prints 0 1 2
    make_input late_training past $((limit - 3))
    answers 0 tfdump-ls --fields step past
    prints 0 0 1
}

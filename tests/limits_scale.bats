#!/usr/bin/env bats
# What has no limit: it is answered exactly, on a small stack, in time that a square would exceed.
# bats file_tags=release
# shellcheck disable=SC2034 # limits.bash reads $seconds.

load helpers
load limits

COUNT=50000 seconds=10

# withstands CASE ORIGINS: each command that follows edges, on COUNT ops of that form.
withstands() {
    make_input "$1" good "$COUNT" 0
    make_input "$1" bad "$COUNT" 1
    answers 0 tfdump-validate --strict bad
    exits 0 tfdump-why --fields ref bad
    prints_lines "$2"
    exits 1 tfdump-diff --fields cause good bad
    same "$(grep -c new stdout)" "$2"
    exits 0 tfdump-diff --suggest-map good good
    exits 0 tfdump-graph --dot bad
    answers 0 tfdump-graph --outputs --depth "$COUNT" --fields node bad n0
    cp stdout downstream
    answers 0 tfdump-pack --upstream "$(tail -n 1 downstream)" bad part.tar.zst
}

@test "a long chain" {
    withstands chain 1
    same "$(wc -l <downstream)" "$COUNT"
}

@test "an op with very many consumers, and one with as many inputs" {
    withstands star "$COUNT"
}

@test "a long chain with no records, that many records hang from" {
    make_input unrecorded dump "$COUNT" 1
    answers 0 tfdump-why --fields verdict,ref dump
    prints 'origin|n0:0@0'
}

@test "very many tensors of one size are all paired" {
    make_input one_size a 30000 1
    make_input one_size b 30000 2
    exits 0 tfdump-diff --suggest-map a b
    says '90000 pairs: 60000 by values, 30000 by place'
    same "$(sed -E 's/s[12]\/([12]-)?//g' stdout | awk '$1 != $2' | wc -l)" 0
}

@test "an input is found past any number of its namesakes" {
    make_input namesakes a 1000 1
    make_input namesakes b 1000 2
    exits 1 tfdump-diff --fields ref,cause a b
    prints 'x:0@0|new' 'y:0@0|inherited'
}

@test "a write reaches its variable through any number of ops" {
    make_input far_handle good 30000 0
    make_input far_handle bad 30000 1
    exits 1 tfdump-diff --json good bad
    prints_json '[.ref, .cause]' '["log:0@0","new"]' '["read:0@0","inherited"]'
    answers 0 tfdump-why --fields verdict,ref bad read
    prints 'origin|log:0@0'
}

@test "an op that makes more bad values is found past any number that only pass a mask on" {
    make_input masked_chain dump 20000
    exits 0 tfdump-why --fields verdict,ref dump
    prints 'origin|last:0@0' 'harmless|n0:0@0'
}

@test "an eager op with a very deep stack" {
    make_input deep_stack dump 100000
    selects Neg:0@0 dump
}

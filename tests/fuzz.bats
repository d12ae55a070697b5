#!/usr/bin/env bats
# The fuzz targets, without libFuzzer: on what they once found, and on their seeds.

load helpers

setup() {
    set -o pipefail
    PATH=$BUILD/tests:$PATH
    export TMPDIR=$BATS_TEST_TMPDIR
    cd "$BATS_TEST_TMPDIR" || return
}

# replays TARGET INPUT...
replays() {
    local status=0
    (cd "$ROOT" && fuzz-input replay "$@") 2>log || status=$?
    ((status == 0)) || fail "status $status" "$(grep -a '^replaying' log | tail -n 1)" "$(tail -n 60 log)"
}

@test "no find of the fuzzer comes back" {
    for folder in "$ROOT"/tests/fuzz/finds/*; do
        replays "${folder##*/}" "$folder"/*
    done
}

@test "every target has seeds, and passes on the first of them" {
    local targets seeds
    targets=$(fuzz-input targets)
    for target in $targets; do
        (cd "$ROOT" && fuzz-input seed "$target" "$BATS_TEST_TMPDIR/$target")
        seeds=("$PWD/$target"/*)
        replays "$target" "${seeds[@]:0:20}"
    done
}

@test "a seed stands for the very files that it was made of" {
    (cd "$ROOT" && fuzz-input seed trace "$BATS_TEST_TMPDIR/seeds")
    for seed in seeds/*; do
        path=$(fuzz-input write "$seed" "files/${seed##*/}")
        md5sum <"$path"
    done | sort -u >got
    for path in "$ROOT"/tests/data/{traces/*/{trace.pb,events.*},sources/events*/*}; do
        md5sum <"$path"
    done | sort -u | diff - got
}

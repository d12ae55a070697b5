#!/usr/bin/env bats
# The man pages keep up with the commands, the fields and the public header.
# bats file_tags=release

setup() {
    cd "$BATS_TEST_DIRNAME/.." || return
    bin=${TFDUMP_BUILD:-build}/bin
    mapfile -t commands < <("$bin/tfdump" --list-commands | cut -f1)
    ((${#commands[@]} > 0))
    set -o pipefail
    export LC_ALL=C
}

# section PAGE TITLE: its source.
section() {
    sed -n "/^\.Sh $2\$/,/^\.Sh /p" "man/$1"
}

# Turns mdoc lines such as ".It Fl m , Fl -max-count Ar N" into "max-count m".
option_names() {
    sed -nE -e 's/^\.(It )?Fl (.) , Fl -([a-z-]+).*/\3 \2/p' \
        -e 's/^\.(It )?Fl -([a-z-]+).*/\2 -/p' | sort
}

described_options() {
    section "$1" OPTIONS | grep '^\.It Fl' | option_names
}

shared_options() {
    section "$1" OPTIONS | sed -n '/^\.Ss Shared options/,$p' | option_names
}

# The names that a page's lists define, one a line.
defined_names() {
    grep '^\.It Cm' | tr ' ' '\n' | grep -E '^[a-z][a-z0-9_]*$' | sort -u
}

@test "the pages lint clean" {
    run mandoc -T lint -W warning man/*
    [ "$output" = '' ]
    [ "$status" -eq 0 ]
}

@test "tfdump(1) lists exactly the commands" {
    listed=$(section tfdump.1 DESCRIPTION | defined_names)
    diff <(printf '%s\n' "${commands[@]}" | sort) - <<<"$listed"
}

@test "each command's page lists exactly its options" {
    for name in "${commands[@]}"; do
        real=$("$bin/tfdump-$name" --list-options | cut -f1,2 | tr '\t' ' ' | sort)
        listed=$({ described_options "tfdump-$name.1" && shared_options "tfdump-$name.1"; } | sort)
        diff --label "tfdump-$name" --label "its page" -u <(echo "$real") - <<<"$listed"
    done
}

@test "tfdump(7) describes exactly the options that the pages leave to it" {
    shared=$(for name in "${commands[@]}"; do shared_options "tfdump-$name.1"; done | sort -u)
    described=$(described_options tfdump.7)
    diff <(echo "$shared") - <<<"$described"
}

@test "tfdump-json(5) defines exactly the fields" {
    fields=$(grep -oP '\[FIELD_\w+\] = \{"\K\w+' lib/analysis/fields.c | sort)
    defined=$(section tfdump-json.5 FIELDS | defined_names)
    diff <(echo "$fields") - <<<"$defined"
}

@test "tfdump-run(1) lists exactly the ops, by family" {
    listed=$(section tfdump-run.1 OPS | sed -n '/^\.Bl/,/^\.El/p' |
        awk '/^\.It/ { family = substr($0, 5) } !/^\./ { for (i = 1; i <= NF; i++) print $i "\t" family }')
    diff <("$bin/tfdump-run" --list-ops) - <<<"$listed"
}

@test "the pages of section 3 declare and describe exactly the header's functions" {
    functions=$(grep -oP '^TFDUMP_API .*\b\Ktfdump_\w+(?=\()' lib/tfdump.h | sort)
    for title in SYNOPSIS DESCRIPTION; do
        named=$({ section libtfdump.3 "$title" && section tfdump-model.3 "$title"; } |
            grep -oP '^\.Fn \K\w+' | sort -u)
        diff <(echo "$functions") - <<<"$named"
    done
}

# compile_example PAGE: as "example" in the test's folder.
compile_example() {
    local lib
    lib=$(realpath "$bin/../lib")
    section "$1" EXAMPLES | sed -n '/^#include/,/^\.Ed/p' | sed -e '$d' -e 's/\\e/\\/g' |
        "${CC:-cc}" -std=c11 -Wall -Wextra -Werror -Ilib -x c - -L"$lib" -Wl,-rpath,"$lib" \
            -ltfdump -o "$BATS_TEST_TMPDIR/example"
}

@test "the example in libtfdump(3) compiles, and prints what the page shows" {
    compile_example libtfdump.3
    run "$BATS_TEST_TMPDIR/example" tests/data/v2/demo
    [ "$status" -eq 0 ]
    [ "${lines[0]}"$'\n'"${lines[1]}" = "$(grep -x '.* has [0-9]* NaN' man/libtfdump.3)" ]
}

@test "the example in tfdump-model(3) does too" {
    compile_example tfdump-model.3
    run "$BATS_TEST_TMPDIR/example" tests/data/models/layer.pb
    [ "$status" -eq 0 ]
    [ "${lines[-1]}" = "$(grep -x 'y:0 is .*' man/tfdump-model.3)" ]
}

@test "references between the pages resolve" {
    pages=$(grep -hoP '^\.Xr \K\S*tfdump\S* \d' man/* | tr ' ' . | sort -u)
    diff <(cd man && printf '%s\n' *) - <<<"$pages"
}

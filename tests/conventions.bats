#!/usr/bin/env bats
# What all commands have in common, and the tfdump dispatcher.

load helpers

COMMANDS=(ls find why cat validate)

version() {
    sed -n 's/.*define TFDUMP_VERSION "\(.*\)"/\1/p' "$ROOT/lib/tfdump.h"
}

into_full_disk() {
    "$@" >/dev/full
}

with_closed_output() {
    "$@" >&-
}

# The pipe's only reader is gone before the command starts.
into_closed_pipe() {
    mkfifo fifo
    (
        exec 8<>fifo
        exec >fifo 8<&-
        rm fifo
        exec "$@"
    )
}

@test "-h and --help show usage and examples" {
    for command in "${COMMANDS[@]}"; do
        answers 0 "tfdump-$command" --help
        mv stdout expected
        same "$(grep -c -e "^Usage: tfdump-$command " -e '^Examples:' expected)" 2
        answers 0 "tfdump-$command" missing -h
        prints_file expected
    done
}

@test "--version" {
    for program in tfdump "${COMMANDS[@]/#/tfdump-}"; do
        answers 0 "$program" --version
        prints "$program $(version)"
    done
}

@test "options may follow operands, take = or a space, and end at --" {
    selects total:0@0 v1/chain --node total
    selects total:0@0 --node=total v1/chain -j1
    copy v1/chain ./--stats
    selects total:0@0 --node total -- --stats
}

@test "a mistake in the command line is refused, with a pointer to --help" {
    for command in "${COMMANDS[@]}"; do
        refuses "tfdump-$command: no DUMP is given; see 'tfdump-$command --help'" "tfdump-$command"
        refuses "option '--bogus'" "tfdump-$command" --bogus v1/chain
        refuses "option '-z'" "tfdump-$command" -z v1/chain
        refuses '--fields needs an argument' "tfdump-$command" v1/chain --fields
        refuses '--json takes no argument' "tfdump-$command" --json=yes v1/chain
        refuses 'at least 1' "tfdump-$command" -j 0 v1/chain
        refuses "'2x' is not a whole number" "tfdump-$command" --threads 2x v1/chain
    done
}

@test "a closed pipe ends a command by SIGPIPE, in silence" {
    for command in 'ls' 'find' 'cat' 'cat --raw' 'validate --finite'; do
        read -r -a words <<<"tfdump-$command"
        answers 141 into_closed_pipe env --default-signal=PIPE "${words[@]}" v2/large
    done
}

@test "a closed pipe does so even if the parent ignores SIGPIPE" {
    answers 141 into_closed_pipe env --ignore-signal=PIPE tfdump-ls v2/large
}

@test "any other failed write is trouble" {
    for command in 'ls' 'ls --summary' 'ls --help' 'ls --version' 'find' 'find -c' 'cat' 'cat --raw' \
        'cat --npy - --op Sqrt' 'validate --finite'; do
        read -r -a words <<<"tfdump-$command"
        refuses 'No space left on device' into_full_disk "${words[@]}" v2/large
    done
    refuses 'No space left on device' into_full_disk tfdump
    refuses 'Bad file descriptor' with_closed_output tfdump-ls v1/chain
}

@test "the number of threads changes no byte" {
    mkdir logs
    for dump in v1/{training,loop,shapes} v2/{demo,large,killed,two-workers,steps-eager}; do
        copy "$dump" "logs/${dump#*/}"
    done
    flip "$(file_in logs/demo '*.graph_execution_traces')" 5000
    for case in '2 ls --stats --json' '2 ls --fields ref,change' '2 find' '2 cat' '1 validate --finite'; do
        read -r -a words <<<"$case"
        exits "${words[0]}" tfdump "${words[@]:1}" -j 1 logs
        mv stdout expected
        mv stderr expected-stderr
        for threads in 2 7; do
            exits "${words[0]}" tfdump "${words[@]:1}" --threads "$threads" logs
            prints_file expected
            cmp expected-stderr stderr
        done
    done
}

@test "the locale and the time zone change no byte" {
    for command in 'ls --stats --sort name --where max>0.5' 'ls --summary' 'cat' 'find --json'; do
        read -r -a words <<<"tfdump-$command"
        TZ=UTC0 "${words[@]}" v1/dtypes >expected
        for locale in C.UTF-8 de_DE.UTF-8; do
            answers 0 env LC_ALL="$locale" TZ=NPT-5:45 "${words[@]}" v1/dtypes
            prints_file expected
        done
    done
}

@test "bare tfdump lists every command that was built" {
    answers 0 tfdump
    same "$(sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/tfdump-\1/p' stdout | sort)" \
        "$(find "$BUILD/bin" -name 'tfdump-*' -printf '%f\n' | sort)"
    mv stdout expected
    for word in help -h --help; do
        answers 0 tfdump "$word"
        prints_file expected
    done
}

@test "tfdump COMMAND has the command's input, output and status" {
    answers 0 tfdump cat --fields values v1/chain - <<<total
    prints 5.0
    answers 1 tfdump find v2/healthy
    refuses 'tfdump-ls: missing: ' tfdump ls missing
}

@test "tfdump help COMMAND" {
    tfdump-cat --help >expected
    answers 0 tfdump help cat
    prints_file expected
}

@test "tfdump prefers the command beside it, also through a link, and then looks on PATH" {
    mkdir other
    printf '#!/bin/sh\necho "other $*"\n' | tee other/tfdump-ls >other/tfdump-extra
    chmod +x other/*
    ln -s "$BUILD/bin/tfdump" other/tfdump
    answers 0 env PATH="$PWD/other" tfdump ls --version
    prints "tfdump-ls $(version)"
    answers 0 env PATH="$PWD/other" tfdump extra a b
    prints 'other a b'
}

@test "tfdump refuses what is no command" {
    for name in bogus '' v1/chain; do
        refuses "tfdump: unknown command '$name'" env PATH="$BUILD/bin" tfdump "$name"
    done
    refuses "unknown command 'bogus'" env PATH="$BUILD/bin" tfdump help bogus
    refuses "unknown option '--bogus'" tfdump --bogus
}

@test "a folder on PATH that cannot be searched does not hide that a command is unknown" {
    ((EUID != 0)) || skip 'root searches any folder'
    mkdir -m 600 private
    refuses "unknown command 'bogus'" env PATH="$BUILD/bin:$PWD/private" tfdump bogus
}

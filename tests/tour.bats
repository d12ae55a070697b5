#!/usr/bin/env bats
# The examples of tfdump(7), on stored dumps. tests/tensorflow/tour.bats records them anew.

load helpers
load tour

# What the command would write is copied from tests/data/tour.
needs_python() {
    local made=port.npz
    [[ ! $2 =~ \ -o\ ([a-z]+) ]] || made=${BASH_REMATCH[1]}
    cp -R "$ROOT/tests/data/tour/$made" .
    chmod -R u+w "$made"
}

@test "the tour goes as the page shows" {
    follow TOUR
    [[ -f ci.tar.zst && ! -e ci ]]
}

@test "so do the examples after it" {
    ln -s v2/demo .
    for section in EXPR STEPS PIPES; do
        follow "$section"
    done
}

@test "output or a status that the page does not show fails" {
    shows 1 'echo "a [1] b c"; false' 'a [1] ... c'
    for case in '0|echo a 1|a [1]' '0|echo a b|a' '0|echo a; false|a' '0|echo ab|*'; do
        IFS='|' read -r -a words <<<"$case"
        run bash -o pipefail -ec "$(declare -f); shows ${words[*]@Q}"
        same "$case $status" "$case 1"
    done
}

# For the tests of man/tfdump-limits.7. A test is named after its row, perhaps with ": " and more,
# and takes its figures from there. So the page cannot differ from what the commands do.

LIMITS_PAGE=$ROOT/man/tfdump-limits.7

# Every command runs under these caps, in MiB and CPU seconds. They are for a blow-up, not for
# speed. A test that needs more memory says so.
memory=400 seconds=30

# rows: "WHAT|LIMIT" for each.
rows() {
    sed -nE '/^\.It Sy /d; s/^\.It (.*) Ta (.*)/\1|\2/p' "$LIMITS_PAGE" | sed 's/\\-/-/g; s/\\(ha/**/g'
}

# figure ROW [N]: the first figure of its limit, or the N-th, as a number.
figure() {
    local sum
    sum=$(rows | awk -F '|' -v row="$1" '$1 == row { print $2 }' | tr -d , |
        grep -oE '[0-9]+(\*\*[0-9]+)?( [KMG]iB)?( - [0-9]+)?' |
        sed -n "${2:-1}{s/KiB/* 2**10/; s/MiB/* 2**20/; s/GiB/* 2**30/; p}")
    [[ $sum ]] || fail "the page has no such figure for: $1" || return
    echo $((sum))
}

# stated [N]: the same, for this test's row.
stated() {
    figure "${BATS_TEST_DESCRIPTION%%: *}" "$@"
}

# make_input CASE PATH [NUMBER]...: see tests/limits/make.py.
make_input() {
    python3 -B "$ROOT/tests/limits/make.py" "$@"
}

# both CASE [NUMBER]...: makes "at" and "past", whose last number is $limit and one more.
# shellcheck disable=SC2154 # The test sets it.
both() {
    make_input "$1" "at${suffix-}" "${@:2}" "$limit"
    make_input "$1" "past${suffix-}" "${@:2}" $((limit + 1))
}

# repeat TEXT COUNT
repeat() {
    text=$1 awk -v count="$2" 'BEGIN { while (count-- > 0) printf "%s", ENVIRON["text"] }'
}

# caps: the words that go before a command. Threads take address space, so it sees one processor.
# The sanitizer takes terabytes of it, and has larger frames.
caps() {
    local processor bytes=$((${TFDUMP_CAP_FACTOR:-1} * memory << 20))
    processor=$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    echo taskset -c "$processor" prlimit --cpu="$seconds"
    grep -q __asan_init "$BUILD/bin/tfdump" || echo --as="$bytes" --stack=$((1 << 20))
}

for name in cat diff find graph ls pack prof run unpack validate why; do
    eval "tfdump-$name() { \$(caps) tfdump-$name \"\$@\"; }"
done

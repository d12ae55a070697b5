# What every file of command tests shares. A test starts in an empty folder of its own, with links
# to the folders of tests/data. `exits` runs a command, and the other checks look at what it left
# in the files "stdout" and "stderr".

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "${TFDUMP_BUILD:-$ROOT/build}" && pwd)
PATH=$BUILD/bin:$PATH

# A sanitizer's report must never pass for the answer "no".
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
export LC_ALL=C TERM=xterm
unset NO_COLOR POSIXLY_CORRECT

setup() {
    set -o pipefail
    [[ -x $BUILD/bin/tfdump ]] || fail "no commands in $BUILD/bin; run make"
    cd "$BATS_TEST_TMPDIR" || return
    ln -s "$ROOT"/tests/data/{v1,v2,sources,ports,keys,packs,runs} .
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# ---- Running

# exits STATUS COMMAND...
exits() {
    local expected=$1 actual=0
    shift
    last_command=$*
    "$@" >stdout 2>stderr || actual=$?
    ((actual == expected)) ||
        fail "$last_command" "status $actual, expected $expected" "$(head -n 5 stdout)" "$(<stderr)"
}

# answers STATUS COMMAND...: with nothing on standard error.
answers() {
    exits "$@"
    [[ ! -s stderr ]] || fail "$last_command" "unexpected on stderr: $(<stderr)"
}

# refuses TEXT COMMAND...: status 2, no output, and a message that holds TEXT.
refuses() {
    exits 2 "${@:2}"
    prints
    says "$1"
}

# on_terminal COMMAND...: for `exits`. Both of the command's streams arrive on standard output.
on_terminal() {
    SHELL=$BASH script -qec "stty cols ${TERMINAL_WIDTH:-80}; ${*@Q}" /dev/null </dev/null | tr -d '\r'
}

# ---- Checking

# same ACTUAL EXPECTED
same() {
    [[ $1 == "$2" ]] || fail "${last_command-}" "$(diff -u <(echo "$2") <(echo "$1"))"
}

# prints [LINE]...: exactly these lines, with | for a tab.
prints() {
    local actual expected=
    if IFS= read -r -d '' actual <stdout; then
        fail "$last_command" "unexpected on stdout: a NUL byte"
    fi
    (($# == 0)) || printf -v expected '%s\n' "$@"
    same "$actual" "${expected//|/$'\t'}"
}

# prints_file FILE: the same bytes, and some.
prints_file() {
    [[ -s $1 ]] || fail "$1 is empty"
    cmp -s "$1" stdout || fail "$last_command" "$(diff -u "$1" stdout | head -n 20)"
}

# prints_lines COUNT
prints_lines() {
    same "$(wc -l <stdout)" "$1"
}

# prints_json FILTER [LINE]...: what jq makes of the rows.
prints_json() {
    local actual
    actual=$(jq -c "$1" stdout)
    same "$actual" "$(printf '%s\n' "${@:2}")"
}

# says TEXT...: standard error holds each.
says() {
    local text
    for text; do
        [[ $(<stderr) == *"$text"* ]] || fail "$last_command" "stderr lacks: $text" "$(<stderr)"
    done
}

# selects 'REF...' ARGUMENT...: tfdump-ls lists just these. None is status 1.
selects() {
    local refs
    read -r -a refs <<<"$1"
    answers "$((${#refs[@]} == 0))" tfdump-ls --fields ref "${@:2}"
    prints "${refs[@]}"
}

# is_incomplete 'REF...' DUMP: it lists just these, with a warning, and cannot be found clean.
is_incomplete() {
    local refs
    read -r -a refs <<<"$1"
    refuses 'cannot tell: some tensors were not stored' tfdump-find "$2"
    exits 0 tfdump-ls --fields ref "$2"
    prints "${refs[@]}"
    says 'warning: some tensors were computed and not stored'
}

# matches_key CASE DUMP: the records, in order, and all their values are those of keys/sources.
matches_key() {
    local key=keys/sources/$1.jsonl facts='[.node, .step, .dtype, .shape]' expected
    answers 0 tfdump-ls --json --stats "$2"
    prints_json "$facts + [.slot]" "$(jq -c "$facts + [0]" "$key")"
    answers 0 tfdump-cat --raw --dtype 'float|int|bool|complex' "$2"
    same "$(hex stdout)" "$(jq -j '.hex // empty' "$key")"
    expected=$(jq -c '.strings // empty' "$key")
    [[ $expected ]] || return 0
    answers 0 tfdump-cat --json --dtype string --exclude-node OBJECT_GRAPH "$2"
    prints_json .values "$expected"
}

# hex [FILE]
hex() {
    od -An -v -tx1 "$@" | tr -d ' \n'
}

# ---- Making and spoiling dumps

# copy DUMP [FOLDER]: a copy to spoil, named "dump" by default.
copy() {
    cp -R "$1/" "${2:-dump}"
    chmod -R u+w "${2:-dump}"
}

# file_in FOLDER PATTERN: the one file below FOLDER with such a name.
file_in() {
    local found
    found=$(find "$1/" -type f -name "$2")
    [[ $found && $found != *$'\n'* ]] || fail "not one $2 in $1: $found" || return
    echo "$found"
}

# flip FILE OFFSET: inverts one byte.
flip() {
    local byte
    byte=$(od -An -tu1 -j "$2" -N 1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 255)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# offset_of TEXT FILE: where it first occurs.
offset_of() {
    grep -aboF -- "$1" "$2" | sed -n '1s/:.*//p'
}

# npy FILE DTYPE SHAPE VALUES
npy() {
    mkdir -p "$(dirname "$1")"
    row x "${@:2}" | tfdump-cat --npy "$1" -
}

# row REF DTYPE SHAPE VALUES: a JSON row that carries a tensor.
row() {
    printf '{"ref":"%s","dtype":"%s","shape":%s,"values":%s}\n' "$@"
}

# noise FILE BYTES: the same bytes each time, which do not compress.
noise() {
    mkdir -p "$(dirname "$1")"
    awk -v size="$2" 'BEGIN { srand(size); while (size--) printf "%c", 1 + int(rand() * 255) }' >"$1"
}

# ---- Comparing dumps

# reads_as DUMP OTHER COMMAND...: it prints and exits alike for both, but for their names.
reads_as() {
    local status=0
    "${@:3}" "$1" >expected 2>/dev/null || status=$?
    exits "$status" "${@:3}" "$2"
    same "$(sed "s|$2|$1|g" stdout)" "$(<expected)"
}

# same_files FOLDER FOLDER
same_files() {
    diff -r "$1/" "$2/"
}

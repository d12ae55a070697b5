#!/usr/bin/env bats
# The limits on what a command is given and on what it shows, at each and one past it.
# shellcheck disable=SC2034 # limits.bash reads $memory.

load helpers
load limits
load graphs

@test "Nesting in an EXPR" {
    limit=$(stated)
    npy x.npy float32 '[1]' '[7]'
    selects x:0@0 x.npy --where "$(repeat '(' "$limit")max == 7$(repeat ')' "$limit")"
    selects x:0@0 x.npy --where "$(repeat - "$limit")max == $((limit % 2 ? -7 : 7))"
    for opening in '(' '!' -; do
        refuses "nested more than $limit deep" tfdump-ls x.npy --where "$(repeat "$opening" $((limit + 1)))1"
    done
}

@test "Terms in one chain of operators" {
    limit=$(stated)
    npy x.npy float32 '[1]' '[7]'
    selects x:0@0 x.npy --where "max$(repeat +1 $((limit - 2))) == $((limit + 5))"
    refuses "more than $limit terms" tfdump-ls x.npy --where "max$(repeat +1 $((limit - 1))) == 0"
}

# Each further letter doubles the steps that it takes, and they are about 2^(letters + 1).
BACKTRACKS='^(a+)+$'

# name_that_takes STEPS: about so many of BACKTRACKS.
name_that_takes() {
    local letters=0
    while ((2 << letters < $1)); do letters=$((letters + 1)); done
    echo "$(repeat a "$letters")z"
}

@test "Steps of a regex, from one place in a text" {
    limit=$(stated)
    short=$(name_that_takes $((limit / 4))) long=$(name_that_takes "$limit")
    for name in "$short" "$long"; do
        { constant one 1 && node "$name" Neg one; } >"$name.pbtxt"
        tfdump-run "$name.pbtxt" --fetch "$name" -o "$name" --trace "$name.pb" >/dev/null
    done
    selects "one:0@0 $short:0@0" "$short" --exclude-node "$BACKTRACKS"
    selects '' "$short" --where "node =~ '$BACKTRACKS'"

    cause="cannot tell whether the regex '$BACKTRACKS' matches '$long': it takes more than $limit steps"
    condition="node =~ '$BACKTRACKS'"
    echo "$long if $condition, $long" >map
    run=(tfdump-run "$long.pbtxt" --fetch "$long")
    refuses "$cause" tfdump-ls "$long" --node "$BACKTRACKS"
    refuses "$cause" tfdump-find "$long" --exclude-node "$BACKTRACKS"
    refuses "$cause" tfdump-ls "$long" --where "$condition"
    refuses "$cause" tfdump-ls "$long" --where "min < 0 && $condition"
    refuses "$cause" tfdump-ls "$long" --step-at "$condition"
    refuses "$cause" tfdump-diff "$long" "$long" --tolerance "rtol=1 if $condition"
    refuses "$cause" tfdump-diff "$long" "$long" --map map
    refuses "$cause" "${run[@]}" -o dump --watch "$BACKTRACKS"
    refuses "$cause" "${run[@]}" --until "$condition"
    refuses "$cause" "${run[@]}" --check-numerics --exclude-node "$BACKTRACKS"
    exits 2 tfdump-prof "$long.pb" --exclude-node "$BACKTRACKS"
    says "$cause"
}

@test "Memory of a regex" {
    limit=$(stated)
    # A frame for each letter, and 16 bytes in it for each group.
    regex="$(repeat '()' 1000)^(?:n|x)*\$"
    make_input op_name short $((limit / 16000 / 8))
    answers 0 tfdump-ls short --fields op --node "$regex"
    prints Neg
    make_input op_name long $((limit / 16000))
    refuses "it takes more than $((limit >> 20)) MiB" tfdump-ls long --node "$regex"
}

@test "Columns in --fields" {
    limit=$(stated)
    npy x.npy float32 '[1]' '[7]'
    answers 0 tfdump-ls x.npy --fields "max$(repeat ,size $((limit - 1)))"
    prints "7.0$(repeat '|1' $((limit - 1)))"
    refuses "more than $limit columns" tfdump-ls x.npy --fields "max$(repeat ,size "$limit")"
}

# bats test_tags=release
@test "Bins of a histogram" {
    limit=$(stated)
    npy x.npy float32 '[2]' '[0,1]'
    answers 0 tfdump-cat x.npy --hist --bins "$limit" --fields count
    same "$(uniq -c stdout | xargs)" "1 1 $((limit - 2)) 0 1 1"
    refuses "at most $limit" tfdump-cat x.npy --hist --bins $((limit + 1))
}

# bats test_tags=release
@test "A map file" {
    limit=$(stated) memory=700
    npy dump/x.npy float32 '[1]' '[7]'
    { printf 'x, x\n#' && head -c $((limit - 6)) /dev/zero | tr '\0' -; } >map
    exits 0 tfdump-diff --all --fields ref,status --map map dump dump
    prints 'x:0@0|equal'
    echo >>map
    refuses "a map is at most $((limit >> 20)) MiB" tfdump-diff --map map dump dump
}

@test "Rules of --tolerance" {
    limit=$(stated)
    npy a.npy float32 '[1]' '[7]'
    npy b.npy float32 '[1]' '[8]'
    mapfile -t rules < <(yes -- '--tolerance=atol=0 if size > 0' | head -n $((limit - 1)))
    exits 1 tfdump-diff "${rules[@]}" a.npy b.npy
    rules+=('--tolerance=atol=1 if size > 0')
    exits 0 tfdump-diff "${rules[@]}" a.npy b.npy
    refuses "more than $limit rules" tfdump-diff "${rules[@]}" "${rules[0]}" a.npy b.npy
}

@test "Nesting in a JSON row on standard input" {
    limit=$(stated)
    for depth in $((limit - 1)) "$limit"; do
        row x float32 '[1]' "[7],\"more\":$(repeat '[' "$depth")1$(repeat ']' "$depth")" >"$depth.json"
    done
    answers 0 tfdump-cat --fields values - <$((limit - 1)).json
    prints 7.0
    refuses "line 1: it is nested more than $limit deep" tfdump-cat - <"$limit.json"
    refuses 'line 1: it holds a NUL byte' tfdump-cat - </dev/zero
}

# ---- What is shown

@test "Bytes of a line of source" {
    limit=$(stated)
    both source 1
    for dump in at past; do
        answers 0 tfdump-graph --source --fields text "$dump" x
        prints "$(repeat t "$limit")"
    done
}

@test "Unknown tensors explained one by one" {
    limit=$(stated)
    mapfile -t names < <(seq -f 'absent%g' "$limit")
    exits 2 tfdump-cat v1/chain "${names[@]}"
    same "$(grep -c absent stderr) $(wc -l <stderr)" "$limit $limit"
    exits 2 tfdump-cat v1/chain "${names[@]}" absent
    same "$(grep -c absent stderr)" "$limit"
    says '1 more tensors are not there'
}

@test "Last bytes of a node's name, in an exported file's" {
    limit=$(stated)
    both op_name
    for dump in at past; do
        answers 0 tfdump-cat --export "$dump.out" "$dump"
        same "$(cd "$dump.out" && echo *.npy)" "000000-$(repeat n "$limit").0@0.npy"
    done
}

@test "Scopes in a summary on a terminal" {
    limit=$(stated)
    for count in "$limit" $((limit + 1)); do
        for ((i = 0; i < count; i++)); do row "scope$i/x" float32 '[1]' '[7]'; done >rows
        exits 0 on_terminal bash -c "$(caps | xargs) tfdump-ls --summary - <rows"
        same "$(grep -c 'scope[0-9]' stdout) $(grep -c 'and 1 smaller' stdout)" "$limit $((count - limit))"
    done
}

#!/usr/bin/env bats
# Every test dump against its key, which TensorFlow's protos and numpy computed.

load helpers

# Prints each field of the key that a row gets wrong. A float32 is printed in fewer digits than the
# key has, so it may be half a unit in its last place away.
# shellcheck disable=SC2016
DIFFERENCES='
def near($key; $tolerance):
    if type == "number" and ($key | type) == "number" then (. - $key | fabs) <= $tolerance
    else . == $key end;
def element_near($key; $narrow):
    if type == "array" and ($key | type) == "array" and length == ($key | length)
    then . as $row | all(range(length); . as $i | $row[$i] | element_near($key[$i]; $narrow))
    else near($key; if $narrow and ($key | type) == "number" then ($key | fabs) * 6e-8 else 0 end) end;
def agrees($field; $key):
    if $field | IN("min", "max", "values")
    then element_near($key[$field]; $key.dtype | test("float(8|16|32)|complex64"))
    elif $field | IN("mean", "std")
    then near($key[$field]; [$key.min, $key.max | values | fabs] | max * 1e-12)
    else . == $key[$field] end;

($values | map({key: .ref, value: .values}) | from_entries) as $by_ref
| if ($rows | length) != ($keys | length) then "\($rows | length) rows, expected \($keys | length)"
  else range($keys | length) as $i
    | $keys[$i] as $key
    | ($rows[$i] | .line = .source.line | .values = $by_ref[.ref]) as $row
    | ($key | keys[]) as $field
    | select($row[$field] | agrees($field; $key) | not)
    | "\($row.ref) \($field): \($row[$field] | tojson), expected \($key[$field] | tojson)"
  end'

# compare_with_key DUMP [KEY [OPTION]...]: writes the file "differences".
compare_with_key() {
    local key=${2:-keys/$1.jsonl}
    : >values.json
    if grep -q '"values"' "$key"; then
        exits 0 tfdump-cat --json "$1" "${@:3}"
        mv stdout values.json
    fi
    exits 0 tfdump-ls --stats --json "$1" "${@:3}"
    jq -nr --slurpfile keys "$key" --slurpfile rows stdout --slurpfile values values.json \
        "$DIFFERENCES" >differences
}

matches_key() {
    compare_with_key "$@"
    same "$(<differences)" ""
}

@test "every v1 dump matches its key" {
    for dump in v1/*/; do
        matches_key "${dump%/}"
    done
}

@test "every tfdbg2 dump matches its key" {
    for dump in v2/*; do
        [[ $dump == v2/steps-* || $dump == v2/filter-dtypes ]] || matches_key "$dump"
    done
}

@test "a tensor whose slot the dump cannot tell has none" {
    # The last four records are of TopKV2 and SparseReorder; the dump holds one tensor for each op.
    head -n -4 keys/v2/filter-dtypes.jsonl >key.json
    matches_key v2/filter-dtypes key.json --exclude-op 'TopKV2|SparseReorder'
    exits 0 tfdump-cat --json --op 'TopKV2|SparseReorder' v2/filter-dtypes
    prints_json '[.op, .slot, .values]' '["TopKV2",null,[16,-1]]' '["SparseReorder",null,[8,7]]'
}

@test "a wrong key does not match" {
    jq -c 'if .node == "share" then .values[0] = 0.8000001 | .nan = 1 else . end' keys/v1/chain.jsonl >key.json
    compare_with_key v1/chain key.json
    same "$(cut -d: -f1,2 differences)" $'share:0@0 nan\nshare:0@0 values'
}

@test "find gives the bad records of the key, in order" {
    for dump in v1/{chain-1.1,dtypes,loop,summaries,training} v2/{demo,dtypes,concise-health,two-runs}; do
        jq -r 'select(.nan + .pos_inf + .neg_inf > 0) | "\(.node)\t\(.slot)"' "keys/$dump.jsonl" >expected
        answers 0 tfdump-find --fields node,slot "$dump"
        prints_file expected
    done
}

@test "a ref counts its tensor's records from 0" {
    for dump in v1/loop v2/two-runs; do
        jq -nr 'foreach (inputs | "\(.node):\(.slot)") as $name ({}; .[$name] += 1; "\($name)@\(.[$name] - 1)")' \
            "keys/$dump.jsonl" >expected
        answers 0 tfdump-ls --fields ref "$dump"
        prints_file expected
    done
}

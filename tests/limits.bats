#!/usr/bin/env bats
# Holds man/tfdump-limits.7 to the tests in limits_*.bats, and to the code where no test can reach.
# bats file_tags=release

load helpers
load limits

# Rows whose input would take gigabytes or minutes, or whose effect no command shows exactly. Each
# has the file that sets it, and a regex whose group is its figure there.
declare -gA UNREACHED=(
    ['Files, and folders, under a DUMP']='lib/store/store.c count < (UINT32_MAX)'
    ["A pack's frame, decoded"]='lib/store/decoder.h LARGEST_FRAME = ([^,]+)'
    ["Times that a pack's files may exceed its frames"]='lib/store/pack.c room = ([0-9]+) \* opening'
    ["A pack's index, as written"]='lib/pack/trailer.c size > (UINT32_MAX - INDEX_HEADER)'
    ["Times that a checkpoint's keys may exceed their block"]='lib/checkpoint/table.c MOST_KEY_GROWTH = ([0-9]+)'
    ['A JSON row on standard input']='cmd/cli/inputs.c count == (INT_MAX - 1)'
    ['Records sorted']='cmd/ls/sorter.c count == (UINT32_MAX)'
    ['Threads']='lib/base/pool.h MAX_THREADS = ([0-9]+)'
    ['Records of one run, for why']='lib/why/history.c count >= (INT32_MAX)'
    ['Bad values followed by why']='lib/why/flow.c vertices.count >= (INT32_MAX)'
    ['Ops replayed by why']='lib/why/replay.c MOST_WORK \(UINT64_C(.*)\)'
    ['Records of one dump, for diff']='lib/lineage/listing.c item == (INT32_MAX)'
    ['Inputs of all eager ops, for diff']='lib/lineage/listing.c count > (UINT32_MAX)'
    ['Records that --follow holds until their op is known']='lib/analysis/scan.c MOST_POSTPONED = ([^}]+)'
    ['Rounds of pairing by values']='lib/diff/match_values.c MOST_ROUNDS = ([0-9]+)'
    ['Records searched for a better end of a path']='lib/why/blame.c PATH_SEARCH = ([0-9]+)'
    ['Elements passed over for an example']='lib/why/evidence.c MOST_PASSED_OVER = ([0-9]+)'
    ['Ops of a gradient searched for its forward op']='lib/why/context.c MOST_GRADIENT_OPS = ([0-9]+)'
    ['Eager records searched for it']='lib/why/context.c MOST_CALLS_BACK = ([0-9]+)'
    ['Nodes, with the functions inlined']='lib/engine/plan.h MOST_TASKS = ([^,]+)'
    ['Outputs, with the functions inlined']='lib/engine/plan.h MOST_OUTPUTS = ([^,]+)'
    ['Steps in a dump']='lib/dump/v1/layout.h V1_MOST_STEPS = ([^}]+)'
    ['A trace']='lib/engine/observers/tracer.c LARGEST_HEAD < (INT32_MAX)'
    ['A string that an op makes']='lib/engine/ops/draft.c LONGEST_DRAFT = ([^}]+)'
    ["Steps of an op's regex, beyond what its texts need"]='lib/engine/ops/pattern.c FREE_STEPS = ([0-9]+)'
    ["KiB of memory for an op's regex"]='lib/engine/ops/pattern.c MOST_KIBIBYTES = ([^}]+)'
    ['Terms of a series in Betainc or Igamma']='lib/engine/ops/elementwise_special.c MOST_STEPS = ([0-9]+)'
    ['Sweeps of Svd or SelfAdjointEig']='lib/engine/ops/linalg_orthogonal.c MOST_SWEEPS = ([0-9]+)'
    ["A tensor's or a graph's file"]='lib/dump/v1_writer.c size <= (INT32_MAX)'
    ['Replies that a client has not read']='lib/grpc/service.c MOST_UNREAD_BYTES = ([^,]+)'
    ['Breakpoints that a stream has not waited at']='lib/grpc/service.c MOST_HOLDS = ([0-9]+)'
    ['Nodes of the graphs kept']='lib/grpc/partitions.c MOST_NODES = ([^}]+)'
    ['Runs kept']='lib/grpc/roots.c MOST_RECENT = ([0-9]+)'
)

tested_rows() {
    awk -F '"' '/^@test/ { row = $2; sub(/: .*/, "", row) } /\$\(stated|both_excesses / && row { print row } /^}/ { row = "" }' \
        "$ROOT"/tests/limits_*.bats | sort -u
}

@test "each row of the page has a test that takes its figure, or is known to be out of reach" {
    same "$({ tested_rows && printf '%s\n' "${!UNREACHED[@]}"; } | sort)" "$(rows | cut -d '|' -f 1 | sort)"
}

@test "the rows that are out of reach have the code's figures" {
    # shellcheck disable=SC2034 # The figures name them.
    local INT_MAX=$((2 ** 31 - 1)) INT32_MAX=$((2 ** 31 - 1)) UINT32_MAX=$((2 ** 32 - 1)) INDEX_HEADER=24
    for row in "${!UNREACHED[@]}"; do
        read -r file regex <<<"${UNREACHED[$row]}"
        [[ $(grep -E "$regex" "$ROOT/$file") =~ $regex ]] || fail "$file has no $regex"
        same "$row: $(figure "$row")" "$row: $((BASH_REMATCH[1]))"
    done
}

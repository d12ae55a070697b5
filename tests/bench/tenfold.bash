# For `run --tenfold`: each command at the benchmark's size and at ten times that.
# shellcheck disable=SC2154,SC2016 # `run` sets the variables, and the backquotes are Markdown.

# sample ROW COLUMN COMMAND...: notes its best time of three and its memory. Each run finds
# nothing at $out.
sample() {
    local seconds=() start
    for _ in 1 2 3; do
        rm -rf "$out"
        sync
        start=$EPOCHREALTIME
        command time -f %M -o "$scratch/memory" "${@:3}" >/dev/null 2>"$scratch/log" ||
            fail "${*:3}: $(<"$scratch/log")"
        seconds+=("$start $EPOCHREALTIME")
    done
    printf '%s\t%s\t%s\t%s\n' "$1" "$2" "$(<"$scratch/memory")" \
        "$(printf '%s\n' "${seconds[@]}" | awk '{ print $2 - $1 }' | sort -g | sed -n 1p)" \
        >>"$scratch/samples"
}

# sample_command COLUMN 'COMMAND OPTION...' OPERAND...
sample_command() {
    local words
    read -r -a words <<<"$2"
    sample "\`$2\`" "$1" "$bin_dir/tfdump" "${words[@]}" "${@:3}"
}

sample_dump() {
    local kind=$1 dump=$2 pack=$scratch/pack.tar.zst words
    sample 'bare read' "$kind" "$bare_read" "$dump"
    for words in ls 'ls --stats --json' 'ls --sort size' 'ls --summary' find why validate graph; do
        sample_command "$kind" "$words" "$dump"
    done
    [[ $kind == v2-health ]] || sample_command "$kind" 'cat --raw --dtype float' "$dump"
    sample_command "$kind" diff "$dump" "$dump"
    sample_command "$kind" pack "$dump" "$out"
    mv "$out" "$pack"
    sample '`find` on the pack' "$kind" "$bin_dir/tfdump-find" "$pack"
    sample_command "$kind" unpack "$pack" "$out"
    rm -r "$pack" "$out"
}

# sample_others FACTOR. No trace can be ten times as long, so there are ten of them.
sample_others() {
    local factor=$1 column='Ten times the work' mlp=$scratch/mlp traces=$scratch/traces$1 i words
    local model=("$mlp/graph.pb" --init init --fetch loss --target train
        --feed "x=$mlp/x.npy" --feed "y=$mlp/y.npy")
    sample_command "$column" run "${model[@]}" --steps $((300 * factor))
    sample_command "$column" 'run -o' "$out" "${model[@]}" --steps $((60 * factor))
    mkdir "$traces"
    for ((i = 0; i < factor; i++)); do
        ln "$data_dir/trace/trace.pb" "$traces/$i.pb"
    done
    for words in prof 'prof --view graph' 'prof --memory' 'prof --chrome'; do
        sample_command "$column" "$words" "$traces"
    done
    sample_command "$column" 'record -o' "$out" -- \
        "$python" "$bench_dir/keras_step.py" conv $((12 * factor))
}

# print_samples 3|4: a table of memory or of time. A cell's second sample is the tenfold one.
print_samples() {
    awk -F '\t' -v field="$1" '
        !($1 in has_row) { has_row[$1]; rows[++row_count] = $1 }
        !($2 in has_column) { has_column[$2]; columns[++column_count] = $2 }
        !(($1, $2) in first) { first[$1, $2] = $field; next }
        field == 3 { cells[$1, $2] = sprintf("%.0f → %.0f MB", first[$1, $2] * 1024 / 1e6, $3 * 1024 / 1e6) }
        field == 4 { cells[$1, $2] = sprintf("%.2f s (%.1f×)", $4, $4 / first[$1, $2]) }
        END {
            printf "\n| %s |", field == 3 ? "Peak memory" : "Time"
            for (c = 1; c <= column_count; c++) { printf " %s |", columns[c]; rule = rule "--:|" }
            print "\n|---|" rule
            for (r = 1; r <= row_count; r++) {
                printf "| %s |", rows[r]
                for (c = 1; c <= column_count; c++) printf " %s |", cells[rows[r], columns[c]]
                print ""
            }
        }' "$scratch/samples"
}

print_and_forget_samples() {
    print_samples 4
    print_samples 3
    rm "$scratch/samples"
}

measure_tenfold() {
    local kind out=$scratch/out
    mkdir -p "$data_dir/tenfold"
    for kind in "${DUMPS[@]}"; do
        make_dump_if_missing "$kind" "$data_dir/tenfold" 10
    done
    describe_setup "$data_dir/tenfold"
    for kind in "${DUMPS[@]}"; do
        sample_dump "$kind" "$data_dir/$kind"
        sample_dump "$kind" "$data_dir/tenfold/$kind"
    done
    print_and_forget_samples
    make_trace_if_missing
    "$python" "$bench_dir/tensorflow_run.py" mlp "$scratch/mlp" 1 >/dev/null 2>"$scratch/log" ||
        fail "$(<"$scratch/log")"
    sample_others 1
    sample_others 10
    print_and_forget_samples
    measure_server '20 50' '20 500'
}

#!/usr/bin/env bash
# run.bash BIN CORPUS SECONDS [TARGET]...
# Fuzzes each target in turn, or all. The status is 1 if any found something.
set -euo pipefail

bin=$1 corpus=$2 seconds=$3
shift 3
targets=("$@")
((${#targets[@]})) || mapfile -t targets < <("$bin/fuzz-input" targets)

# A target that crashes leaves its files.
TMPDIR=$(mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
export TMPDIR OPENBLAS_NUM_THREADS=1
export ASAN_OPTIONS=malloc_context_size=2:${ASAN_OPTIONS-} UBSAN_OPTIONS=print_stacktrace=1

failed=()
for target in "${targets[@]}"; do
    mkdir -p "$corpus/$target" "$corpus/finds/$target"
    "$bin/fuzz-input" seed "$target" "$corpus/$target"
    # Slow inputs get fewer turns. The usual threshold spends a third of the time on counting.
    FUZZ_TARGET=$target "$bin/fuzzer" -max_total_time="$seconds" -max_len=100000 -timeout=30 \
        -entropic_scale_per_exec_time=1 -entropic_feature_frequency_threshold=8 \
        -malloc_limit_mb=256 -close_fd_mask=2 -print_funcs=0 -print_final_stats=1 \
        -artifact_prefix="$corpus/finds/$target/" "$corpus/$target" ||
        failed+=("$target")
done

if ((${#failed[@]})); then
    echo "finds are in $corpus/finds for: ${failed[*]}" >&2
    exit 1
fi

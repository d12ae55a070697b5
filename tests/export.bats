#!/usr/bin/env bats
# tfdump-cat --raw, --npy and --export.

load helpers

# is_npy FILE DESCR SHAPE HEX: byte for byte what numpy.save writes.
is_npy() {
    local header
    header=$(printf "\\x93NUMPY\\x01\\x00\\x76\\x00%-117s\\n" \
        "{'descr': '$2', 'fortran_order': False, 'shape': $3, }" | hex)
    same "$(hex "$1")" "$header$4"
}

# saves TENSOR DESCR SHAPE HEX: of v1/dtypes.
saves() {
    answers 0 tfdump-cat --npy out.npy v1/dtypes "$1"
    prints
    is_npy out.npy "${@:2}"
}

@test "--raw writes little-endian bytes, record after record" {
    answers 0 tfdump-cat --raw v1/chain counts total
    same "$(hex stdout)" 00008040000000000000803f0000a040
    answers 0 tfdump-cat --raw v1/dtypes 'int16[::-1]'
    same "$(hex stdout)" ff7f010000000080
    answers 0 tfdump-cat --raw v1/dtypes 'bfloat16[1]'
    same "$(hex stdout)" c0bf
}

@test "--raw writes all of a large payload" {
    answers 0 tfdump-cat --raw v2/large Less
    same "$(od -An -v -tu1 -w1 stdout | sort | uniq -c | xargs)" '22500 0 7500 1'
    answers 0 tfdump-cat --raw v2/large Sqrt
    same "$(od -An -v -tf4 -w4 stdout | sed -n '/nan/=; $=' | xargs)" "$((149 * 250 + 240 + 1)) 37500"
}

@test "--raw refuses what has no bytes of its own" {
    refuses 'is of type string, which --raw cannot take' tfdump-cat --raw v1/shapes strings
    refuses 'is uninitialized' tfdump-cat --raw v1/uninitialized weights
}

@test "--npy writes numpy's types" {
    saves scalar '<f4' '()' 00002040
    saves empty '<f4' '(2, 0)' ''
    saves bool '|b1' '(3,)' 010001
    saves int8 '|i1' '(4,)' 8000017f
    saves quint16 '<u2' '(4,)' 000000000100ffff
    saves 'uint64[-1:]' '<u8' '(1,)' ffffffffffffffff
    saves 'float16[:2]' '<f2' '(2,)' 000000be
    saves 'float64[1]' '<f8' '()' 000000000000f8bf
    saves 'complex64[0]' '<c8' '()' 0000c03f000000c0
    saves binary '|S4' '(2,)' 6f6b0000ff00c328
}

@test "--npy widens the types that numpy lacks" {
    saves 'bfloat16[:2]' '<f4' '(2,)' 000000000000c0bf
    saves 'float8_e5m2[1]' '<f4' '()' 0000c0bf
    saves int4 '|i1' '(4,)' f8000107
}

@test "--npy - writes to standard output" {
    answers 0 tfdump-cat --npy - v1/shapes 'ints[:,0,:1]'
    is_npy stdout '<i4' '(2, 1)' 000000000c000000
}

@test "--npy takes one record, and a failure leaves the old file and no other" {
    mkdir out
    echo old >out/x.npy
    refuses 'name one by its ref, or use --export' tfdump-cat --npy out/x.npy v2/demo loss/Sum
    refuses 'no tensor' tfdump-cat --npy out/x.npy v2/demo nothing
    refuses 'is of type resource' tfdump-cat --npy out/x.npy v1/dtypes resource
    answers 1 tfdump-cat --npy out/x.npy --node nothing v2/demo
    same "$(ls -A out) $(<out/x.npy)" 'x.npy old'
}

@test "--npy names a file that it cannot write" {
    refuses 'missing/x.npy: No such file or directory' tfdump-cat --npy missing/x.npy v1/chain total
    mkdir folder
    refuses 'folder: Is a directory' tfdump-cat --npy folder v1/chain total
    ln -s /dev/full full
    refuses 'full: No space left on device' tfdump-cat --npy full v1/chain total
}

@test "--export writes a file for each record, and an index" {
    answers 0 tfdump-cat --export new/out v1/chain total 'entropy/Const'
    prints
    same "$(ls -A new/out)" $'000000-total.0@0.npy\n000001-entropy_Const.0@0.npy\nindex.jsonl'
    is_npy new/out/000000-total.0@0.npy '<f4' '()' 0000a040
    is_npy new/out/000001-entropy_Const.0@0.npy '<i4' '(1,)' 00000000
    same "$(jq -r '"\(.npy) \(.dump) \(.ref)"' new/out/index.jsonl)" \
        $'000000-total.0@0.npy v1/chain total:0@0\n000001-entropy_Const.0@0.npy v1/chain entropy/Const:0@0'
}

@test "--export passes over resources and variants with a warning" {
    exits 0 tfdump-cat --export out v1/dtypes
    says 'warning: variant:0@0 is of type variant'
    same "$(find out -name '*.npy' | wc -l) $(wc -l <out/index.jsonl)" '35 35'
}

@test "--export keeps every name inside the folder, and apart" {
    for node in ../../up "$PWD/a/absolute" .. -rf 'new\nline' a/b a_b "$(printf %0300d 0)"; do
        row "$node:0@0" int8 '[]' '[1]'
    done >rows
    answers 0 tfdump-cat --export a/b/out - <rows
    same "$(find a -type f -printf '%h\n' | uniq -c | xargs)" '9 a/b/out'
    same "$(find a -type f -printf '%f\n' | grep -Ev '^[0-9]{6}-[A-Za-z0-9_-]+\.0@0\.npy$')" index.jsonl
}

@test "--export never overwrites" {
    answers 0 tfdump-cat --export out v1/chain total
    cp -R out before
    refuses 'export to a new folder' tfdump-cat --export out v1/chain counts
    diff -r before out

    mkdir linked
    echo precious >target
    ln -s ../target linked/000000-total.0@0.npy
    refuses 'File exists' tfdump-cat --export linked v1/chain total
    same "$(<target)" precious
}

@test "--export of nothing makes no folder" {
    answers 1 tfdump-cat --export out --node nothing v1/chain
    refuses 'no tensor' tfdump-cat --export out v1/chain nothing
    refuses 'FULL_TENSOR' tfdump-cat --export out v2/full-health
    [[ ! -e out ]]
}

@test "--export names a folder that it cannot make" {
    touch file
    refuses 'Not a directory' tfdump-cat --export file v1/chain
    refuses 'Not a directory' tfdump-cat --export file/out v1/chain
}

@test "a limit on the size of files is an error that leaves no part of an array" {
    mkdir out
    for mode in --npy=out/a.npy --export=out; do
        refuses 'File too large' prlimit --fsize=8192 \
            tfdump-cat "$mode" v2/large '__inference_negation_and_root_10:1@0'
        same "$(find out -type f -size +0)" ''
    done
}

@test "an array on its way to a pipe waits in TMPDIR" {
    TMPDIR=nowhere refuses 'nowhere: No such file' tfdump-cat --npy - v1/chain total
}

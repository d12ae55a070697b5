#!/usr/bin/env bats
# The limits on archives and packs, at each and one past it.
# shellcheck disable=SC2034 # limits.bash reads $memory.

load helpers
load limits

# both_excesses CASE: "at" takes all that this row's two figures allow, and "past" a byte more.
both_excesses() {
    make_input "$1" at "$(stated)" "$(stated 2)" 0
    make_input "$1" past "$(stated)" "$(stated 2)" 1
}

# bats test_tags=release
@test "A decoded tar or zip" {
    both_excesses expanding
    allowed=$(($(stated) + $(stated 2) * $(stat -c %s at)))
    answers 0 tfdump-ls --fields size at
    prints $((allowed - 512 - 128))
    refuses "past: it expands to more than $allowed bytes" tfdump-ls past
    refuses "it expands to more than $allowed bytes" tfdump-unpack past out
}

@test "An array of an .npz, inflated" {
    limit=$(stated)
    suffix=.npz both inflating
    answers 0 tfdump-ls --fields size at.npz
    prints $((limit - 128))
    refuses "over $((limit >> 30)) GiB and over $(stated 2) times its size" tfdump-ls past.npz
}

@test "The window of an xz stream" {
    limit=$(stated) memory=1400
    both xz_window
    selects x:0@0 at
    refuses "its xz window is too large: the most is $((limit >> 30)) GiB for xz" tfdump-ls past
}

@test "The window of a zstd frame" {
    limit=$(stated) memory=2400
    both zstd_window
    selects x:0@0 at
    refuses "and $((limit >> 30)) GiB for zstd" tfdump-ls past
}

@test "Bytes in the path of an entry" {
    limit=$(stated)
    both long_path
    answers 0 tfdump-ls at
    prints_lines 2
    exits 2 tfdump-ls --fields ref past
    prints x:0@0
    says 'is no usable name'
}

@test "The paths of all folders" {
    both_excesses deep_paths
    selects x:0@0 at
    refuses "past: the paths of its folders take more than $(($(stated) >> 20)) MiB and $(stated 2) times" \
        tfdump-ls past
}

# A pack is read by its index, which lists no file here; or else, with a warning, as a tar.
@test "A pack's index, decoded" {
    both_excesses large_index
    refuses 'no dump' tfdump-ls at
    exits 0 tfdump-ls --fields ref past
    prints x:0@0
    says 'its index expands to more than' 'it is read as a plain archive'
}

@test "The paths in a pack's index" {
    both_excesses repeated_paths
    refuses 'no dump' tfdump-ls at
    exits 0 tfdump-ls --fields ref past
    prints x:0@0
    says 'the paths in its index take more than' 'it is read as a plain archive'
}

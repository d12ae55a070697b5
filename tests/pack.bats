#!/usr/bin/env bats
# tfdump-pack: whole packs, how they are written, and how every command reads them.

load helpers

@test "tar and tfdump-unpack restore every kind of dump byte for byte" {
    for dump in v1/{training,odd-names,dtypes} v2/{demo,large,two-workers} sources/{sharded,numpy}; do
        rm -rf by-tar by-us && mkdir by-tar
        exits 0 tfdump-pack -f --verify "$dump" p.tar.zst
        tar --zstd -xf p.tar.zst -C by-tar
        same_files "$dump" by-tar
        answers 0 tfdump-unpack p.tar.zst by-us
        same_files "$dump" by-us
    done
}

@test "other files, empty ones, empty folders and long or odd names are kept" {
    copy v1/chain
    mkdir -p dump/empty/below "dump/$(printf 'long%.0s' {1..50})"
    : >dump/nothing
    echo text >"$(echo dump/long*)/"$'gr\xc3\xb6\xff\n"'
    answers 0 tfdump-pack dump p.tar.zst
    answers 0 tfdump-unpack p.tar.zst out
    same_files dump out
}

@test "every command prints for a pack what it prints for the folder" {
    for dump in v1/{training,summaries,two-devices,shapes} v2/{demo,large,ring,killed,two-runs} \
        sources/{training,saved-model}; do
        exits 0 tfdump-pack -f "$dump" p.tar.zst
        for command in 'ls --json --stats' 'ls --summary' find 'why --json' 'cat --json' validate \
            'graph --json' 'graph --summary' "diff --all --json $dump"; do
            # shellcheck disable=SC2086 # It is several words.
            reads_as "$dump" p.tar.zst tfdump $command
        done
    done
}

@test "the pack is the same whatever -j, the locale, the files' times or the destination" {
    copy v1/training
    answers 0 tfdump-pack -j1 v1/training one.tar.zst
    LC_ALL=C.UTF-8 TZ=Asia/Tokyo answers 0 tfdump-pack -j5 dump -
    prints_file one.tar.zst
}

@test "it streams both ways" {
    tfdump-pack v2/large - | tfdump-unpack - out
    same_files v2/large out
}

@test "a pack of a pack, or of a plain archive, is that of the folder" {
    tfdump-pack v2/large direct.tar.zst
    tar -czf plain.tgz -C v2 large
    for archive in direct.tar.zst plain.tgz; do
        answers 0 tfdump-pack "$archive" -
        prints_file direct.tar.zst
    done
}

@test "a higher level is smaller, and one out of range is refused" {
    (($(tfdump-pack --level 19 v2/demo - | wc -c) < $(tfdump-pack v2/demo - | wc -c)))
    refuses 'at most 19' tfdump-pack --level 20 v2/demo p.tar.zst
}

@test "equal tensors are stored once, however far apart in time" {
    noise one 400000
    noise between 2000000
    for name in one:a between:b one:c; do
        { printf '\x93NUMPY\1\0\x76\0%-117s\n' \
            "{'descr':'|u1','fortran_order':False,'shape':($(stat -c %s "${name%:*}"),)}" &&
            cat "${name%:*}"; } >"${name#*:}.npy"
    done
    mkdir dump && mv ./*.npy dump
    answers 0 tfdump-pack dump p.tar.zst
    (($(stat -c %s p.tar.zst) < 2450000))
    reads_as dump p.tar.zst tfdump-ls --stats
}

@test "one file of a tfdbg2 set stands for the set" {
    answers 0 tfdump-pack "$(file_in v2/demo '*.execution')" p.tar.zst
    answers 0 tfdump-unpack p.tar.zst out
    same_files v2/demo out
}

@test "nothing is overwritten without --force, and a file of the dump never" {
    copy v2/demo
    echo precious >p.tar.zst
    refuses 'p.tar.zst: it exists; --force' tfdump-pack dump p.tar.zst
    same "$(<p.tar.zst)" precious
    answers 0 tfdump-pack --force dump p.tar.zst
    refuses 'it is a file of dump' tfdump-pack -f dump "$(file_in dump '*.graphs')"
    refuses 'it is a file of p.tar.zst' tfdump-pack -f p.tar.zst p.tar.zst
    same_files v2/demo dump
}

@test "--verify on a pack that exists compares it with the dump" {
    copy v1/chain
    tfdump-pack dump p.tar.zst
    exits 0 tfdump-pack --verify dump p.tar.zst
    says 'it exists, and holds what dump does'
    flip "$(file_in dump 'log_0_*')" 3
    refuses 'verification failed' tfdump-pack --verify dump p.tar.zst
    says log_0_
    refuses 'a FILE that can be read back' tfdump-pack --verify dump -
}

@test "a full disk leaves no file" {
    mkdir out
    refuses 'out/p.tar.zst: File too large' \
        bash -c 'ulimit -f 8; exec tfdump-pack v2/large out/p.tar.zst'
    same "$(ls -A out)" ''
    refuses 'No space left' tfdump-pack v2/large /dev/full
}

@test "a kill while it writes leaves no file" {
    copy v1/chain
    truncate -s 20G dump/ballast
    mkdir out
    tfdump-pack dump out/p.tar.zst 3>&- &
    until (($(sed -n 's/^wchar: //p' "/proc/$!/io") > 0)); do sleep 0.01; done
    kill -KILL $!
    exits 137 wait $!
    same "$(ls -A out)" ''
}

@test "a damaged dump is packed as it is, with a warning" {
    copy v2/demo
    flip "$(file_in dump '*.graph_execution_traces')" 500
    exits 0 tfdump-pack --verify dump p.tar.zst
    says warning checksum
    answers 0 tfdump-unpack p.tar.zst out
    same_files dump out
    reads_as dump p.tar.zst tfdump-ls --stats
    reads_as dump p.tar.zst tfdump-validate
}

@test "a dump that grows meanwhile is packed as it was, with a warning" {
    copy v1/chain
    noise dump/log 300000
    copy dump before
    # The pipe holds the writer back until the dump has grown.
    tfdump-pack dump - 2>stderr |
        { dd bs=1 count=1 status=none && echo more | tee -a dump/log >dump/new && cat; } >p.tar.zst
    says 'dump/log: warning: it is still being written' 'its newest files are not packed'
    answers 0 tfdump-unpack p.tar.zst out
    same_files before out
}

@test "--verify does not vouch for a dump that grows meanwhile" {
    copy v1/chain
    truncate -s 200M dump/ballast
    tfdump-pack --verify dump p.tar.zst 2>stderr 3>&- &
    until (($(sed -n 's/^wchar: //p' "/proc/$!/io") > 0)); do :; done
    : >dump/new
    status=0
    wait $! || status=$?
    same "$status" 2
    says 'dump: not verified: it is still being written'
    reads_as v1/chain p.tar.zst tfdump-ls --stats
}

@test "--verify does not vouch for a dump with a file that cannot be read" {
    copy v1/chain
    tfdump-pack dump p.tar.zst
    ln -s nowhere dump/dangling
    exits 2 tfdump-pack --verify dump p.tar.zst
    same "$(<stderr)" 'tfdump-pack: dump/dangling: not packed: No such file or directory'
}

@test "a damaged archive is packed with status 2, since its pack shows no damage" {
    tar -czf changed.tgz -C v1 training
    flip changed.tgz $(($(stat -c %s changed.tgz) - 6))
    exits 2 tfdump-pack --verify changed.tgz p.tar.zst
    says 'changed.tgz: its gzip data is damaged'
    [[ -s p.tar.zst ]]
}

@test "a path with no dump, and a terminal, are refused" {
    mkdir empty
    exits 2 tfdump-pack empty p.tar.zst
    [[ ! -e p.tar.zst ]]
    exits 2 on_terminal tfdump-pack v1/chain -
    grep -q 'not written to a terminal' stdout
}

@test "each released version of the format opens whole" {
    for contents in packs/*/contents.tsv; do
        while read -r name digest records; do
            pack=${contents%/*}/$name.tar.zst
            answers 0 tfdump-validate "$pack"
            prints
            exits 0 tfdump-ls --stats "$pack"
            prints_lines "$records"
            rm -rf out
            exits 0 tfdump-unpack "$pack" out
            same "$(cd out && find . -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum |
                cut -c1-16)" "$digest"
        done <"$contents"
    done
    answers 0 tfdump-why --fields ref,step,verdict packs/1/upstream.tar.zst loss/mul:0@3
    prints 'loss/Log:0@3|3|origin'
    answers 0 tfdump-find -m 1 --fields ref,step packs/1/step.tar.zst
    prints 'input/log:0@3|3'
}

@test "a name that promises another format is warned of" {
    exits 0 tfdump-pack v1/chain dump.zip
    says 'dump.zip: warning: a pack is a .tar.zst, whatever its name'
    answers 0 tfdump-pack v1/chain dump.tar.zst
}

@test "--verify does not bless a pack that would be deleted with its dump" {
    copy v1/chain
    mkdir dump/packs
    ln -s dump/packs link
    for pack in dump/p.tar.zst link/p.tar.zst; do
        refuses "$pack: it would be deleted with dump" tfdump-pack --verify dump "$pack"
        [[ ! -e $pack ]]
    done
    answers 0 tfdump-pack --verify dump dump/../p.tar.zst
}

@test "a link to standard output is written through, and not replaced" {
    ln -s /proc/self/fd/1 output
    answers 0 tfdump-pack --force v2/demo output
    [[ -L output ]]
    tfdump-pack v2/demo p.tar.zst
    prints_file p.tar.zst
}

@test "an archive of a folder with one file has the folder's refs, and one of the file the file's" {
    mkdir one
    cp "$ROOT/tests/data/tour/port.npz" one
    for dump in one one/port.npz; do
        tfdump-pack -f --verify "$dump" p.tar.zst
        tfdump-pack -f --verify p.tar.zst again.tar.zst
        tar -cf plain.tar "$dump"
        for archive in p.tar.zst again.tar.zst plain.tar; do
            reads_as "$dump" "$archive" tfdump-ls --fields ref
        done
    done
}

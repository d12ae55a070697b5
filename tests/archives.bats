#!/usr/bin/env bats
# Plain archives as dumps, damaged packs, and what tfdump-unpack refuses.

load helpers

# spoilable: "dump" has three large files that go last, and p.tar.zst is its pack.
spoilable() {
    copy v1/training
    for name in a:200000 b:200001 c:200002; do
        noise "dump/${name%:*}" "${name#*:}"
    done
    tfdump-pack dump p.tar.zst
    size=$(stat -c %s p.tar.zst)
}

@test "a tar of any compression, and a zip, read as the folder" {
    for dump in v1/training v2/large sources/sharded; do
        rm -rf top ./*.zip && copy "$dump" top
        for flag in --no-auto-compress --gzip --xz --bzip2 --zstd; do
            tar "$flag" -cf with-top top
            tar "$flag" -cf dotted -C top .
            reads_as "$dump" with-top tfdump-ls --stats --json
            reads_as "$dump" dotted tfdump-validate
        done
        mkdir -p __MACOSX/top && echo litter >__MACOSX/top/._x
        zip -qr deflated.zip top __MACOSX
        (cd top && zip -qr0 ../stored.zip .)
        reads_as "$dump" deflated.zip tfdump-cat --json
        reads_as "$dump" stored.zip tfdump-ls --stats --json
    done
}

@test "a tar made with zstd --long reads as the folder" {
    tar -cf - -C v2 demo | zstd --long=28 >long.tar.zst
    reads_as v2/demo long.tar.zst tfdump-ls --stats
}

@test "a cut or changed plain archive is trouble" {
    tar -czf whole.tgz -C v1 training
    head -c 20000 whole.tgz >cut.tgz
    exits 2 tfdump-ls cut.tgz
    says 'cut short' 'whatever followed is unknown'
    flip whole.tgz $(($(stat -c %s whole.tgz) - 6))
    exits 2 tfdump-ls whole.tgz
    says whole.tgz damaged
}

@test "a compressed tar that goes wrong before its checksum casts doubt on all its files" {
    noise first 1000
    noise second 600000
    tar -cf both.tar first second
    flip both.tar 1536
    gzip both.tar
    exits 2 tfdump-unpack both.tar.gz out
    says "after 'first'; whatever followed is unknown, and what came before may be wrong"
}

@test "an archive with no dump in it is trouble" {
    echo text >notes
    tar -czf notes.tgz notes
    refuses notes.tgz tfdump-ls notes.tgz
}

@test "a flipped pack names the members that it lost, and yields the others" {
    spoilable
    flip p.tar.zst $((size - 300000))
    exits 2 tfdump-unpack p.tar.zst out
    says "p.tar.zst: b: lost with the pack's damaged frame"
    same "$(diff -r dump out)" 'Only in dump: b'
    reads_as dump p.tar.zst tfdump-ls --stats
    exits 1 tfdump-validate --fields kind,file p.tar.zst
    grep -qx $'checksum\tp.tar.zst/b' stdout
}

@test "a damaged frame with TFRecords in it is named once for each file" {
    tfdump-pack v2/demo p.tar.zst
    flip p.tar.zst 100
    exits 2 timeout 10 tfdump-ls p.tar.zst
    same "$(grep -c "graphs: lost with the pack's damaged frame at byte 0" stderr)" 1
    exits 1 timeout 10 tfdump-validate p.tar.zst
}

@test "a search answers from the index, and cat decodes only what it needs" {
    tfdump-pack v2/large p.tar.zst
    flip p.tar.zst $(($(stat -c %s p.tar.zst) / 2))
    reads_as v2/large p.tar.zst tfdump-find
    answers 0 tfdump-cat --raw --dtype bool p.tar.zst
    exits 2 tfdump-cat --raw p.tar.zst
    says 'damaged frame'
}

@test "a cut pack yields what precedes the cut, and names the torn member" {
    spoilable
    truncate -s $((size - 230000)) p.tar.zst
    exits 2 tfdump-unpack p.tar.zst out
    says "cut short in 'b'; whatever followed is unknown"
    same "$(diff -r dump out | xargs)" 'Only in dump: b Only in dump: c'
    exits 2 tfdump-ls p.tar.zst
    prints_lines 140
}

@test "with its index lost or damaged, a pack is read as a plain archive" {
    tfdump-pack v1/training p.tar.zst
    head -c -5 p.tar.zst >lost.tar.zst
    cp p.tar.zst damaged.tar.zst
    flip damaged.tar.zst $(($(offset_of TFDUMPIX p.tar.zst) + 40))
    for how in lost damaged; do
        reads_as v1/training "$how.tar.zst" tfdump-ls --stats
        says "warning: its index is $how; it is read as a plain archive"
        exits 1 tfdump-validate "$how.tar.zst"
        exits 0 tfdump-unpack "$how.tar.zst" "$how"
        same_files v1/training "$how"
    done
}

@test "an index from a newer version is said to be so" {
    tfdump-pack v1/training p.tar.zst
    flip p.tar.zst $(($(offset_of TFDUMPIX p.tar.zst) + 8))
    reads_as v1/training p.tar.zst tfdump-find
    says 'version 254, from a newer tfdump'
    answers 0 tfdump-validate --fields severity,kind p.tar.zst
    prints 'warning|newer_index'
    exits 0 tfdump-unpack p.tar.zst out
    same_files v1/training out
}

@test "whichever byte is changed or cut at, a pack gives only true records or says otherwise" {
    tfdump-pack v1/chain whole.tar.zst
    tfdump-ls --stats v1/chain | cut -f 1,4- | cut -f 1-3 >true-records
    size=$(stat -c %s whole.tar.zst)
    RANDOM=1
    for ((round = 0; round < 60; round++)); do
        cp whole.tar.zst p.tar.zst
        at=$((RANDOM % size)) status=0
        if ((round % 2)); then flip p.tar.zst "$at"; else truncate -s "$at" p.tar.zst; fi
        tfdump-ls --stats --fields ref,dtype,shape p.tar.zst >stdout 2>stderr || status=$?
        case $status in
            0) prints_file true-records ;;
            2) same "$(grep -vxFf true-records stdout)" '' ;;
            *) fail "status $status in round $round, at byte $at" ;;
        esac
    done
}

@test "absolute names, .., links and devices are refused, and the rest is restored" {
    mkdir in outside
    echo text >in/file
    ln in/file in/hard
    ln -s ../outside in/soft
    mkfifo in/pipe
    tar -cf hostile.tar -C in file hard soft pipe
    for name in ../outside/up "$PWD/outside/absolute" soft/through; do
        tar -rPf hostile.tar -C in --transform "s,^file,$name," file
    done
    exits 2 tfdump-unpack hostile.tar out
    says 'hard: refused: it is a hard link' 'soft: refused: it is a symbolic link' \
        'pipe: refused: it is a device or a pipe' "its name has '..' in it" 'its name is absolute'
    same "$(find out outside -not -type d | sort | xargs)" 'out/file out/soft/through'
}

@test "a link that is already under DIR is not followed" {
    tfdump-pack v1/chain p.tar.zst
    mkdir out outside
    ln -s ../outside "out/$(cd v1/chain && echo _tfdbg_device_*)"
    exits 2 tfdump-unpack --force p.tar.zst out
    same "$(ls -A outside)" ''
}

@test "tfdump-unpack overwrites only with --force" {
    tfdump-pack v2/demo p.tar.zst
    tfdump-unpack p.tar.zst out
    echo precious >"$(file_in out '*.graphs')"
    refuses 'it exists; --force overwrites it' tfdump-unpack p.tar.zst out
    same "$(<"$(file_in out '*.graphs')")" precious
    answers 0 tfdump-unpack --force p.tar.zst out
    same_files v2/demo out
}

@test "expansion past the limit is refused before it is written" {
    tfdump-pack v2/demo p.tar.zst
    refuses 'more than 1024 bytes' tfdump-unpack --max-bytes 1K p.tar.zst out
    answers 0 tfdump-unpack --max-bytes 1M p.tar.zst out
    truncate -s 100G bomb
    { tar -cf - bomb || true; } | head -c 1M | zstd >bomb.tar.zst
    refuses 'it expands to more than' tfdump-unpack bomb.tar.zst bombed
    refuses 'it expands to more than' tfdump-ls bomb.tar.zst
    [[ ! -e bombed/bomb ]]
}

@test "a full disk leaves no half of a file" {
    tfdump-pack v2/large p.tar.zst
    refuses 'File too large' bash -c 'ulimit -f 100; exec tfdump-unpack p.tar.zst out'
    same "$(diff -r v2/large/ out | grep -v '^Only in v2')" ''
}

@test "the folder above a run is no top folder unless every file is in it" {
    mkdir -p cpu gpu
    copy v2/healthy cpu/run_1
    copy v2/demo gpu/run_1
    tar -cf both.tar cpu/run_1 gpu/run_1
    answers 0 tfdump-pack --verify both.tar p.tar.zst
    answers 0 tfdump-unpack p.tar.zst out
    same_files cpu out/cpu
    same_files gpu out/gpu
}

@test "a tar that goes on after a block of zeros is trouble" {
    tar -cf healthy.tar -C v2 healthy
    tar -cf demo.tar -C v2 demo
    cat healthy.tar demo.tar >joined.tar
    gzip -c healthy.tar demo.tar >joined.tgz
    { head -c "$(($(tar -tRf healthy.tar | sed -n '$s/[^0-9]//gp') * 512 + 512))" healthy.tar && cat demo.tar; } >hole.tar
    for archive in joined.tar joined.tgz hole.tar; do
        refuses 'zeros or a second archive in place of a header' tfdump-find "$archive"
        exits 2 tfdump-pack -f --verify "$archive" p.tar.zst
        exits 2 tfdump-unpack -f - out <"$archive"
    done
    truncate -s +1M healthy.tar
    answers 1 tfdump-find healthy.tar
}

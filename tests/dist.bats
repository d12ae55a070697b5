#!/usr/bin/env bats
# The tarballs of make dist. `make test-clean-root` builds from one and installs both.
# bats file_tags=release

load helpers
load release

setup_file() {
    run_make dist DIST="$BATS_FILE_TMPDIR" >/dev/null
    local version
    version=$(tfdump --version)
    export SOURCE=tfdump-${version#* }
    BINARY=$SOURCE-linux-$(uname -m)
    export BINARY
}

unpack() {
    tar -xf "$BATS_FILE_TMPDIR/$1.tar.gz"
}

@test "the binary tarball has stripped commands that work, and what make install gives them" {
    unpack "$BINARY"
    exits 0 run_make install-commands DESTDIR="$PWD/stage" PREFIX=
    same "$(cd "$BINARY" && find . -path ./share/doc -prune -o -print | sort)" "$(cd stage && find . | sort)"
    readelf --sections --wide "$BINARY"/bin/* >sections
    same "$(grep -c '\.text ' sections)" "$(find "$BUILD/bin" -type f | wc -l)"
    exits 1 grep -E '\.symtab|\.debug_' sections
    answers 0 env -i "$BINARY/bin/tfdump" why --fields ref,verdict v2/demo
    prints 'loss/Log:0@3|origin'
}

@test "the binary tarball has the licence and version of libraries, headers and the C runtime" {
    unpack "$BINARY"
    cd "$BINARY/share/doc/tfdump"
    cmp LICENSE "$ROOT/docs/LICENSE"
    for pair in glibc:libc6-dev nettle:nettle-dev openblas:libopenblas-pthread-dev \
        nghttp2:libnghttp2-dev xxhash:libxxhash-dev; do
        cmp "licenses/${pair%:*}" "/usr/share/doc/${pair#*:}/copyright"
        # shellcheck disable=SC2016 # a field of dpkg's
        grep -qxF "    ${pair%:*}=$(dpkg-query --show --showformat '${source:Version}' "${pair#*:}")" NOTICE
    done
    cmp licenses/common/LGPL-2.1 /usr/share/common-licenses/LGPL-2.1
}

@test "the commands relink as the notice says, and a library of no known licence is not shipped" {
    mkdir mine build
    cp "$(cc -print-file-name=libnettle.a)" mine
    cp -a "$BUILD"/{obj,proto} build
    exits 0 run_make BUILD="$PWD/build" programs LDFLAGS="-B$PWD/mine"
    same "$(grep nettle build/obj/tfdump-find.linked)" "$PWD/mine/libnettle.a"
    exits 2 run_make BUILD="$PWD/build" dist
    says "$PWD/mine/libnettle.a"
    [[ ! -e build/dist/$BINARY.tar.gz ]]
}

@test "the source tarball has all that make needs, and without git makes itself again" {
    unpack "$SOURCE"
    same "$(find "$SOURCE" -name .git -o -name build -o -name '*.o')" ''
    exits 0 run_make -C "$PWD/$SOURCE" BUILD=build --dry-run install
    (cd "$SOURCE" && .ci/dist source "../$SOURCE.tar.gz")
    cmp "$SOURCE.tar.gz" "$BATS_FILE_TMPDIR/$SOURCE.tar.gz"
}

@test "the tarballs have the same bytes at another time, and under another umask" {
    umask 077
    exits 0 run_make dist DIST="$PWD/again"
    cmp "again/$SOURCE.tar.gz" "$BATS_FILE_TMPDIR/$SOURCE.tar.gz"
    cmp "again/$BINARY.tar.gz" "$BATS_FILE_TMPDIR/$BINARY.tar.gz"
}

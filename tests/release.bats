#!/usr/bin/env bats
# The build as it is shipped: static commands, the libraries, make install and make demo.
# bats file_tags=release

load helpers

# Without the flags and job server of a make that may be running the tests.
run_make() {
    env -u MAKEFLAGS -u MAKELEVEL make -s -C "$ROOT" BUILD="$BUILD" "$@"
}

install_staged() {
    exits 0 run_make install PREFIX=/opt/tfdump DESTDIR="$PWD/stage"
    prefix=$PWD/stage/opt/tfdump
}

staged_pkg_config() {
    PKG_CONFIG_SYSROOT_DIR=$PWD/stage PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig pkg-config "$@" tfdump
}

# It is both C and C++.
write_program() {
    cat >"$1" <<'PROGRAM'
#include <tfdump.h>

#include <stdio.h>

int main(int argc, char **argv) {
    tfdump *dump = tfdump_new();
    if (!dump || argc != 2 || tfdump_select(dump, "nan > 0") || tfdump_open(dump, argv[1]))
        return 2;
    while (tfdump_next(dump) == TFDUMP_OK) {
        const char *ref;
        float element;
        if (tfdump_read(dump, 2, 1, &element, sizeof element) || tfdump_text(dump, "ref", &ref))
            return 2;
        printf("%s %g\n", ref, element);
    }
    tfdump_free(dump);
    return 0;
}
PROGRAM
}

needed_libraries() {
    readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
}

@test "the commands are static" {
    for program in "$BUILD"/bin/*; do
        libraries=$(needed_libraries "$program")
        same "$libraries" ''
    done
}

@test "only tfdump-run links OpenBLAS" {
    same "$(cd "$BUILD/bin" && grep -l cblas_sgemm ./*)" ./tfdump-run
}

@test "both libraries export the functions of tfdump.h, and nothing else" {
    declared=$(sed -n 's/^TFDUMP_API .*[ *]\(tfdump_[a-z_]*\)(.*/\1/p' "$ROOT/lib/tfdump.h" | sort)
    [[ $declared == *tfdump_open* ]]
    same "$(nm -D --defined-only "$BUILD/lib/libtfdump.so" | sed -n 's/.* [^A] \([^@]*\).*/\1/p' | sort)" \
        "$declared"
    same "$(nm -g --defined-only "$BUILD/lib/libtfdump.a" | sed -n 's/.* . //p' | sort)" "$declared"
}

@test "make install puts everything under DESTDIR and PREFIX" {
    install_staged
    same "$(find stage ! -type d ! -path 'stage/opt/tfdump/*')" ''
    same "$(ls "$prefix/bin")" "$(ls "$BUILD/bin")"
    for name in tfdump tfdump-{ls,find,why,diff,cat,graph,validate,pack,unpack,run,prof,serve,record}; do
        [[ -s $prefix/share/man/man1/$name.1 ]]
        [[ -s $prefix/share/bash-completion/completions/$name ]]
        [[ -s $prefix/share/fish/vendor_completions.d/$name.fish ]]
    done
    [[ -s $prefix/share/zsh/site-functions/_tfdump ]]
    same "$(grep ^prefix= "$prefix/lib/pkgconfig/tfdump.pc")" prefix=/opt/tfdump
    answers 0 env -i "$prefix/bin/tfdump" find -c v1/chain
    prints 4
}

@test "a C program links to the installed shared library through pkg-config" {
    install_staged
    write_program program.c
    read -r -a flags < <(staged_pkg_config --cflags --libs)
    answers 0 cc -std=c99 -Wall -Wextra -Wpedantic program.c "${flags[@]}" -o program
    same "$(needed_libraries program | grep tfdump)" libtfdump.so.0
    answers 0 env LD_LIBRARY_PATH="$prefix/lib" ./program v1/shapes
    prints 'wide:0@0 2'
}

@test "a C program links statically through pkg-config" {
    install_staged
    write_program program.c
    read -r -a flags < <(staged_pkg_config --static --cflags --libs)
    answers 0 cc -static program.c "${flags[@]}" -o program
    answers 0 ./program v1/shapes
    prints 'wide:0@0 2'
}

@test "a C++ program can use the header" {
    write_program program.cc
    answers 0 c++ -std=c++11 -Wall -Wextra -Wpedantic -I"$ROOT/lib" program.cc -L"$BUILD/lib" -ltfdump -o program
    answers 0 env LD_LIBRARY_PATH="$BUILD/lib" ./program v1/shapes
    prints 'wide:0@0 2'
}

@test "make uninstall leaves no file" {
    install_staged
    exits 0 run_make uninstall PREFIX=/opt/tfdump DESTDIR="$PWD/stage"
    same "$(find stage ! -type d)" ''
}

@test "make demo finds the NaN and its cause" {
    exits 0 run_make demo
    same "$(tail -n 3 stdout | cut -f1,6 | xargs)" 'loss/Log:0@3 24 loss/mul:0@3 24 loss/Log:0@3 origin'
}

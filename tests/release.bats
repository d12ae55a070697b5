#!/usr/bin/env bats
# The build as it is shipped: static commands, the libraries, make install and make demo.
# bats file_tags=release

load helpers
load release

install_staged() {
    exits 0 run_make install PREFIX=/opt/tfdump DESTDIR="$PWD/stage"
    prefix=$PWD/stage/opt/tfdump
}

staged_pkg_config() {
    PKG_CONFIG_SYSROOT_DIR=$PWD/stage PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig pkg-config "$@" tfdump
}

# build_example PAGE --shared|--static COMPILER...: makes "example", as a reader of the installed page would.
build_example() {
    local page=$prefix/share/man/man3/$1.3 flags
    mandoc -T ascii "$page" | sed -n 's/.\x08//g; /^EXAMPLES/,$p' |
        sed -n '/#include/,$p' | sed '/int main/,${/^ \{7\}}/q}' >example.c
    read -r -a flags < <(staged_pkg_config "$2" --cflags --libs)
    answers 0 "${@:3}" -Wall -Wextra -Wpedantic example.c "${flags[@]}" -o example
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
    declared=$(sed -n 's/^TFDUMP_API .*[ *]\(tfdump_[a-z0-9_]*\)(.*/\1/p' "$ROOT/lib/tfdump.h" | sort)
    [[ $declared == *tfdump_open* ]]
    same "$(nm -D --defined-only "$BUILD/lib/libtfdump.so" | sed -n 's/.* [^A] \([^@]*\).*/\1/p' | sort)" \
        "$declared"
    same "$(nm -g --defined-only "$BUILD/lib/libtfdump.a" | sed -n 's/.* . //p' | sort)" "$declared"
}

# Programs that are already linked need each of these, so this list never changes.
@test "version TFDUMP_0.1 has exactly the symbols that it was released with" {
    same "$(nm -D --defined-only "$BUILD/lib/libtfdump.so" | sed -n 's/.* T \(.*\)@TFDUMP_0\.1$/\1/p' | tr -d @ | sort)" \
        "$(printf 'tfdump_%s\n' free integer message \
            model_{add_fetch,add_init,add_target,feed,feed_strings,free,load,message,new,result,step} \
            new next open prefetch read real select set_threads shape \
            tensor_{data,dtype,shape,string} text version)"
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

@test "the example of libtfdump(3) links to the installed shared library through pkg-config" {
    install_staged
    for compiler in 'cc -std=c99' 'c++ -std=c++11'; do
        # shellcheck disable=SC2086 # a command and its flag
        build_example libtfdump --shared $compiler
        same "$(needed_libraries example | grep tfdump)" libtfdump.so.0
        answers 0 env LD_LIBRARY_PATH="$prefix/lib" ./example v1/shapes
        prints 'wide:0@0 has 1 NaN'
    done
}

@test "the examples link statically through pkg-config" {
    install_staged
    build_example libtfdump --static cc -static
    answers 0 ./example v1/shapes
    prints 'wide:0@0 has 1 NaN'
    build_example tfdump-model --static cc -static
    answers 0 ./example "$ROOT/tests/data/models/layer.pb"
    same "$(tail -n 1 stdout)" 'y:0 is float32'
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

@test "a caller's decimal comma changes no number that a model reads or writes" {
    mkdir locales
    localedef -i de_DE -f ISO-8859-1 locales/comma
    cat >g.pbtxt <<'END'
node { name: "x" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 1.5 } } } }
node { name: "y" op: "AsString" input: "x" }
END
    cat >comma.c <<'END'
#include <locale.h>
#include <stdio.h>
#include <tfdump.h>
int main(void) {
    tfdump_model *model = tfdump_model_new(1);
    const tfdump_tensor *y;
    size_t size;
    if (!setlocale(LC_NUMERIC, "comma") || tfdump_model_load(model, "g.pbtxt", NULL, NULL) ||
        tfdump_model_add_fetch(model, "y") || tfdump_model_step(model, NULL, NULL) ||
        tfdump_model_result(model, "y", &y))
        return puts(tfdump_model_message(model)), 1;
    const char *text = tfdump_tensor_string(y, 0, &size);
    printf("%.*s %.1f\n", (int)size, text, 2.5);
}
END
    cc comma.c -I"$ROOT/lib" -L"$BUILD/lib" -ltfdump -o comma
    answers 0 env LOCPATH=locales LD_LIBRARY_PATH="$BUILD/lib" ./comma
    prints '1.500000 2,5'
}

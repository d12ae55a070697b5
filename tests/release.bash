# What the tests of installing and of tarballs share.

# Without the flags and job server of a make that may be running the tests.
run_make() {
    env -u MAKEFLAGS -u MAKELEVEL make -s -C "$ROOT" BUILD="$BUILD" "$@"
}

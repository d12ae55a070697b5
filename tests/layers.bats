#!/usr/bin/env bats
# The tree keeps to the layers that docs/architecture.md lists.
# bats file_tags=release

load helpers

# shellcheck disable=SC2016 # The backquotes are Markdown.
layers() {
    sed -nE 's,^\| `lib/(\w+)/`.*,\1,p' "$ROOT/docs/architecture.md"
}

# includes FOLDER: the project's headers that it includes from some folder.
includes() {
    grep -rhoP '^#include "\K\w+/[^"]+' "$ROOT/$1" | sort -u
}

@test "the table has every folder of the library" {
    same "$(layers | sort)" "$(cd "$ROOT/lib" && printf '%s\n' */ | tr -d /)"
}

@test "a layer includes only itself and those above it" {
    allowed=
    for layer in $(layers); do
        allowed+=" $layer "
        headers=$(includes "lib/$layer")
        for header in $headers; do
            [[ $allowed == *" ${header%%/*} "* && -f $ROOT/lib/$header ]] ||
                fail "lib/$layer includes $header"
        done
    done
}

@test "no command includes the header of a reader or of an op" {
    includes cmd >headers
    answers 1 grep -E '^(dump/v[12]|engine/ops)/' headers
}

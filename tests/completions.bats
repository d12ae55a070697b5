#!/usr/bin/env bats
# Completions as each shell makes them: bash and zsh on a terminal, fish through `complete -C`.
# bats file_tags=release

load release

setup() {
    cd "$BATS_TEST_DIRNAME/.." || return
    # shellcheck disable=SC2034 # run_make uses it
    ROOT=$PWD
    BUILD=$(realpath "${TFDUMP_BUILD:-build}")
    bin=$BUILD/bin
    export COMPLETIONS=$PWD/completions PATH=$bin:$PATH HOME=$BATS_TEST_TMPDIR/home
    export BASH_COMPLETIONS=$COMPLETIONS/tfdump.bash
    export LC_ALL=C TERM=dumb INPUTRC=/dev/null ZDOTDIR=$HOME
    unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME
    mkdir -p "$HOME/.config/fish/completions" "$HOME/.local/share/fish/generated_completions"
    mkdir -p "$BATS_TEST_TMPDIR/project/dump"
    cd "$BATS_TEST_TMPDIR/project" || return
    touch data.pb 'my graph.pb'

    # In both shells, Tab inserts every candidate, and Ctrl-T prints the line and clears it.
    cat >"$HOME/.bashrc" <<'END'
PS1=READY
source "$BASH_COMPLETIONS"
bind '"\t": insert-completions'
bind -x '"\C-t": printf "<<%s>>" "$READLINE_LINE"; READLINE_LINE='
END
    cat >"$HOME/.zshrc" <<'END'
PS1=READY
fpath=($COMPLETIONS $fpath)
autoload -U compinit && compinit -u -D
insert_all() { compstate[insert]=all compstate[list]= }
complete_all() { comppostfuncs=(insert_all); _main_complete }
show_line() { print -rn -- "<<$BUFFER>>"; BUFFER= }
zle -C complete_all complete-word complete_all
zle -N show_line
bindkey -e '\t' complete_all '^T' show_line
END
    for name in "$bin"/tfdump*; do
        cp "$COMPLETIONS/tfdump.fish" "$HOME/.config/fish/completions/${name##*/}.fish"
    done
}

# on_terminal LINE SHELL...: prints LINE as it stands after a Tab.
on_terminal() {
    timeout 60 zsh -f -s "$@" <<'END'
zmodload zsh/zpty
zpty shell "${@:2}"
zpty -r -m shell screen '*READY*' || exit
zpty -w -n shell "$1"$'\t\C-t'
zpty -r -m shell screen '*<<*>>*' || exit
zpty -d shell
print -r -- "${${screen##*<<}%%>>*}"
END
}

# candidates SHELL LINE: what the last word can become, sorted, on one line. The shells differ in
# what they put around a candidate, so "--option=" before it and "=" or "/" after it are dropped.
candidates() {
    local - line
    set -o pipefail
    case $1 in
    bash) line=$(on_terminal "$2" bash --noprofile -i) ;;
    zsh) line=$(on_terminal "$2" zsh --no-globalrcs -i) ;;
    esac || return
    if [[ $1 == fish ]]; then
        LINE=$2 fish <<<"complete -C \$LINE" | cut -f1
    elif [[ $line != "$2" ]]; then
        xargs -r -n 1 printf '%s\n' <<<"${line#"${2% *}"}"
    fi | sed -e 's/^--[a-z-]*=\(.\)/\1/' -e 's,[=/]$,,' | sort | paste -sd ' '
}

# offers LINE EXPECTED [SHELL]...
offers() {
    local shell found shells=("${@:3}")
    ((${#shells[@]})) || shells=(bash zsh fish)
    for shell in "${shells[@]}"; do
        found=$(candidates "$shell" "$1") || return
        if [[ $found != "$2" ]]; then
            echo "$shell completes '$1' with '$found', not '$2'"
            return 1
        fi
    done
}

@test "tfdump completes its commands" {
    offers 'tfdump ' 'cat diff find graph ls pack prof record run serve unpack validate why'
    offers 'tfdump va' validate
    offers 'tfdump help fi' find
    offers 'tfdump help find ' ''
}

@test "every command completes exactly its own options, under both of its names" {
    for name in $(tfdump --list-commands | cut -f1); do
        expected=$("tfdump-$name" --list-options | cut -f1 | sed 's/^/--/' | sort | paste -sd ' ')
        [[ $expected == *--help* ]]
        offers "tfdump-$name --" "$expected"
        offers "tfdump $name --" "$expected"
    done
}

@test "options complete after an operand, and again after their first use" {
    offers 'tfdump-ls dump --su' --summary
    offers 'tfdump find --node a --nod' --node
}

@test "choices complete as the next word, without placeholders" {
    offers 'tfdump-ls --sort ' 'name op size time'
    offers 'tfdump cat --locate ' 'inf nan'
}

@test "choices complete after =" {
    offers 'tfdump-ls --sort=' 'name op size time'
    offers 'tfdump ls --color=a' 'always auto'
}

@test "bash completes after = also where that does not break words" {
    cat >>"$HOME/.bashrc" <<'END'
COMP_WORDBREAKS=${COMP_WORDBREAKS//=}
END
    [ "$(on_terminal 'tfdump-ls --sort=ti' bash --noprofile -i)" = 'tfdump-ls --sort=time ' ]
}

@test "FILE completes paths and DIR only folders" {
    offers 'tfdump-validate --graph d' 'data.pb dump'
    offers 'tfdump validate --graph=da' data.pb
    offers 'tfdump-cat --export d' dump
    offers 'tfdump cat --export=d' dump
}

@test "record completes a command after --" {
    offers 'tfdump-record -o new -- tfdump-val' tfdump-validate
    offers 'tfdump record -o new -- tfdump-val' tfdump-validate
    offers 'tfdump record -o new -- sh da' data.pb
}

@test "other arguments complete nothing" {
    offers 'tfdump-ls --node d' ''
    offers 'tfdump find -m ' ''
}

@test "operands complete as paths" {
    offers 'tfdump-find d' 'data.pb dump'
    offers 'tfdump find --nan du' dump
    offers 'tfdump ls --sort=size du' dump
    offers 'tfdump-ls -- du' dump
    offers 'tfdump-ls my' 'my graph.pb'
}

@test "a command that is typed with its path completes" {
    ln -s "$bin" bin
    offers 'bin/tfdump-ls --su' --summary
    offers 'bin/tfdump ls --su' --summary
}

@test "an unknown command has no options" {
    offers 'tfdump nothing --' ''
}

@test "each shell loads the installed completions when they are first needed" {
    run_make install-commands DESTDIR="$HOME" PREFIX=/usr
    rm "$HOME"/.config/fish/completions/*
    export XDG_DATA_DIRS=$HOME/usr/share COMPLETIONS=$HOME/usr/share/zsh/site-functions
    export BASH_COMPLETIONS=/usr/share/bash-completion/bash_completion
    offers 'tfdump va' validate
    offers 'tfdump-ls --sort=' 'name op size time'
    offers 'tfdump-cat --export d' dump
}

# shellcheck shell=bash
# Bash completion for tfdump and tfdump-*. The commands list their own options.

# _tfdump_offer TYPED PREFIX CANDIDATE...
_tfdump_offer() {
    local typed=$1 prefix=$2 candidate
    shift 2
    for candidate; do
        [[ $candidate == "$typed"* ]] && COMPREPLY+=("$prefix$candidate")
    done
    return 0
}

_tfdump_commands() {
    local name
    while IFS=$'\t' read -r name _; do
        printf '%s\n' "$name"
    done < <("$1" --list-commands 2>/dev/null)
}

# _tfdump_argument TYPED PREFIX ARGUMENT, the last as --list-options gives it
_tfdump_argument() {
    local choice choices
    case $3 in
    FILE) compopt -o default ;;
    DIR) compopt -o dirnames ;;
    *'|'*)
        IFS='|' read -ra choices <<<"$3"
        for choice in "${choices[@]}"; do
            [[ $choice == [[:upper:]]* ]] || _tfdump_offer "$1" "$2" "$choice"
        done
        ;;
    esac
}

_tfdump() {
    local program=("${1/#\~\//$HOME/}") first=1 names=()
    local typed=${2-}
    COMPREPLY=()

    if [[ ${1##*/} == tfdump ]]; then
        if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && ${COMP_WORDS[1]} == help ]]; then
            mapfile -t names < <(_tfdump_commands "${program[0]}")
            _tfdump_offer "$typed" '' "${names[@]}"
            return
        fi
        [[ ${COMP_WORDS[1]} == help || ${COMP_WORDS[1]} == -* ]] && return
        program+=("${COMP_WORDS[1]}")
        first=2
    fi

    if [[ ${program[*]} == *[-\ ]record && ${COMP_WORDS[COMP_CWORD - 1]} == -- ]]; then
        compopt -o default
        mapfile -t COMPREPLY < <(compgen -c -- "$typed" | sort -u)
        return
    fi

    local word
    for word in "${COMP_WORDS[@]:first:COMP_CWORD-first}"; do
        if [[ $word == -- ]]; then
            compopt -o default
            return
        fi
    done

    # Bash splits --option=value into three words, unless COMP_WORDBREAKS has no "=".
    local option=${COMP_WORDS[COMP_CWORD - 1]} prefix=''
    if [[ $typed == --*=* ]]; then
        option=${typed%%=*} prefix=${typed%%=*}= typed=${typed#*=}
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    local name letter argument
    while IFS=$'\t' read -r name letter argument _; do
        names+=("--$name")
        if [[ $argument != - && ($option == "--$name" || $option == "-$letter") ]]; then
            _tfdump_argument "$typed" "$prefix" "$argument"
            return
        fi
    done < <("${program[@]}" --list-options 2>/dev/null)

    if [[ $typed == -* ]]; then
        _tfdump_offer "$typed" '' "${names[@]}"
    else
        compopt -o default
    fi
}

_tfdump_register() {
    local name
    complete -F _tfdump tfdump
    while read -r name; do
        complete -F _tfdump "tfdump-$name"
    done < <(_tfdump_commands tfdump)
}

_tfdump_register
unset -f _tfdump_register

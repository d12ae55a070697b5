# Runs the examples of tfdump(7), and holds each command to the output and status that the page shows.
# Spacing and line breaks do not count, and "..." stands for anything.

# examples SECTION: its displays, as a reader sees them, with each command on one line.
examples() {
    sed -n "/^\.Sh $1\$/,/^\.Sh /p" "$ROOT/man/tfdump.7" | sed -n '/^\.Bd/,/^\.Ed/p' |
        sed -e '/^\./d' -e "s/\\\\(aq/'/g" -e 's/\\(ha/^/g' -e 's/\\&//g' |
        sed -e ':join' -e '/\\e$/ { N; s/\\e\n//; b join' -e '}'
}

without_spacing() {
    tr -d ' \t\n'
}

# looks_like TEXT: what is in "stdout" does.
looks_like() {
    local pattern
    pattern=$(without_spacing <<<"$1" | sed -e 's/[][\\*?()|]/\\&/g' -e 's/\.\.\./*/g')
    # shellcheck disable=SC2053 # it is a pattern
    [[ $(without_spacing <stdout) == $pattern ]] ||
        fail "${last_command-}" 'the page shows:' "$1" 'but it prints:' "$(<stdout)"
}

# shows STATUS COMMAND OUTPUT
shows() {
    NO_COLOR=1 exits "$1" on_terminal bash -c "$2"
    looks_like "$3"
}

# follow SECTION: the caller defines `needs_python`, which takes the arguments of `shows`.
follow() {
    local line commands=() outputs=() i status
    while IFS= read -r line; do
        if [[ $line == '$ '* ]]; then
            commands+=("${line:2}")
            outputs+=('')
        else
            outputs[-1]+=$line$'\n'
        fi
    done < <(examples "$1")
    ((${#commands[@]} > 0)) || fail "no examples in $1"
    for i in "${!commands[@]}"; do
        status=0
        [[ ${commands[i + 1]-} != 'echo $?' ]] || status=$((outputs[i + 1]))
        case ${commands[i]} in
        'echo $?') ;;
        *python*) needs_python "$status" "${commands[i]}" "${outputs[i]}" ;;
        *) shows "$status" "${commands[i]}" "${outputs[i]}" ;;
        esac
    done
}

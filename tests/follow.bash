# For tests of tfdump-find --follow. They wait for events; the deadline only ends a test that failed.

# follow ARGUMENT...: in the background, with its output where `exits` leaves it.
follow() {
    # shellcheck disable=SC2034
    last_command="tfdump-find --follow $*"
    : >stdout
    tfdump-find --follow "$@" >stdout 2>stderr 3>&- &
    follower=$!
}

# await COMMAND...: until it succeeds.
await() {
    local deadline=$((SECONDS + 240))
    until "$@"; do
        ((SECONDS < deadline)) || fail "in vain: $*" "$(cat stdout stderr)" || return
        sleep 0.02
    done
}

has_lines() {
    (($(wc -l <stdout) >= $1))
}

has_ended() {
    ! kill -0 "$1" 2>/dev/null
}

# ends STATUS [SIGNAL]: send a signal only once the follower has printed something.
ends() {
    local actual=0
    [[ -z ${2-} ]] || kill "-$2" "$follower"
    await has_ended "$follower"
    wait "$follower" || actual=$?
    follower=
    ((actual == $1)) || fail "status $actual, expected $1" "$(cat stdout stderr)"
}

teardown() {
    local pid
    for pid in "${follower-}" "${job-}"; do
        [[ -z $pid ]] || kill -KILL "$pid" 2>/dev/null || true
    done
}

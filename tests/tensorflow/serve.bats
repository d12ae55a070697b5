#!/usr/bin/env bats
# tfdump-serve with TensorFlow itself as its client, and as the reader of what it stores.

load ../helpers

export TF_CPP_MIN_LOG_LEVEL=2

# A cluster's tasks listen on every interface, so these run where loopback is the only one.
isolated() {
    # shellcheck disable=SC2016 # "$@" is for the inner shell.
    unshare --map-root-user --net sh -c 'ip link set lo up && exec timeout 600 "$@"' sh "$@"
}

# scenarios NAME...: see serve_client.py. They share a process, as importing TensorFlow is slow.
scenarios() {
    exits 0 isolated "$TF_PYTHON" "$BATS_TEST_DIRNAME/serve_client.py" "$@"
    prints "${@/%/ passes}"
}

@test "small, large and string tensors arrive as the session computed them" {
    scenarios plain large strings
}

@test "gates, breakpoints and the user's source lines" {
    scenarios gated breakpoint wrapper
}

@test "a cluster, with one task in the client's process and one in another" {
    scenarios cluster
}

@test "a client neither hangs on a full disk, nor at the breakpoint of a server that was replaced" {
    exits 0 isolated unshare --mount sh -c 'mkdir full && mount -t tmpfs -o size=1m full full && exec "$@"' \
        sh "$TF_PYTHON" "$BATS_TEST_DIRNAME/serve_client.py" full restarted
    prints 'full passes' 'restarted passes'
    says 'connection closed: full: No space left on device'
}

# listens ARGUMENT...: prints the server's first event, and ends it.
listens() {
    # shellcheck disable=SC2016 # It is for the inner shell.
    isolated bash -c 'coproc { exec "$@"; }; head -n 1 <&"${COPROC[0]}"; kill $!; wait $!' bash tfdump-serve -o dump "$@"
}

@test "it binds loopback unless told otherwise, and warns when told" {
    answers 0 listens
    prints 'listening|grpc://127.0.0.1:6064'
    exits 0 listens --listen 0.0.0.0:7000
    prints 'listening|grpc://0.0.0.0:7000'
    says '0.0.0.0:7000: warning: the protocol has no authentication'
}

# Runs tfdump-serve and its clients in the background, and waits for what they print.
# shellcheck disable=SC2034 # The tests use them.

STREAMS=$ROOT/tests/data/streams
PATIENCE=120
LOGS=logs:0:DebugIdentity TERMS=terms:0:DebugIdentity

# A call that is open, in the run that plain's first stream starts.
RUN=(call SendEvents play "$STREAMS/plain/0.SendEvents")

line_of() {
    grep -n "name=\"$1\"" "$ROOT/tests/data/make/programs/debugged.py" | cut -d: -f1
}

files_of() {
    find dump -type f -name "$1" -printf . | wc -c
}

# lost_some COUNT: the dump has the mark of a loss, and that many other files.
lost_some() {
    same "$(files_of _tfdbg_incomplete) $(files_of '*')" "1 $(($1 + 1))"
}

# serve ARGUMENT...: a server that fills "dump", and listens on $port. $launcher may go before it.
serve() {
    rm -f commands.fifo events.fifo events
    mkfifo commands.fifo events.fifo
    # shellcheck disable=SC2086 # It is several words, or none.
    ${launcher-} tfdump-serve -o dump --listen 127.0.0.1:0 "${output---json}" "$@" \
        <commands.fifo >events.fifo 2>&1 3>&- &
    server=$!
    exec {commands}>commands.fifo {from_server}<events.fifo
    await listening
    port=${line##*:}
    port=${port%\}}
}

# await TEXT: reads the server's two streams up to a $line that holds it.
await() {
    while IFS= read -r -t "$PATIENCE" -u "$from_server" line; do
        echo "$line" >>events
        [[ $line != *"$1"* ]] || return 0
    done
    fail "the server never printed: $1" "$(<events)"
}

# order COMMAND...: each is answered with ok.
order() {
    local command
    for command; do
        echo "$command" >&"$commands"
        await '{"event":"ok"'
    done
}

end_commands() {
    exec {commands}>&-
}

# stop [SIGNAL]: it ends with status 0. Its events are left in "stdout", and the rest in "stderr".
stop() {
    local status=0
    kill "-${1:-TERM}" "$server"
    cat <&"$from_server" >>events
    wait "$server" || status=$?
    server=
    sed '/^tfdump-serve: /d' events >stdout
    sed '/^tfdump-serve: /!d' events >stderr
    ((status == 0)) || fail "the server ended with status $status" "$(<stderr)"
}

# stop_quietly: and with no warning.
stop_quietly() {
    stop TERM
    same "$(<stderr)" ''
}

# replay STEP...: see tests/replay/replay.c.
replay() {
    timeout "$PATIENCE" "$BUILD/tests/replay" "$port" "$@"
}

# calls CASE [NUMBER]...: sets $steps to those that replay these calls of a recording, or all.
calls() {
    local file numbers=${*:2}
    steps=()
    for file in "$STREAMS/$1"/*; do
        file=${file##*/}
        [[ ! $numbers || " $numbers " == *" ${file%%.*} "* ]] || continue
        zstd -dcf "$STREAMS/$1/$file" >"$1.${file%.zst}"
        file=${file%.zst}
        steps+=(call "${file#*.}" play "$1.$file" end)
    done
}

# messages FILE: splits a recorded stream into message.0, message.1 and so on.
messages() {
    local offset=0 number size
    for ((number = 0; offset < $(stat -c %s "$1"); number++, offset += size)); do
        size=$((5 + $(od -An -tu4 --endian=big -j $((offset + 1)) -N 4 "$1")))
        head -c $((offset + size)) "$1" | tail -c "$size" >"message.$number"
    done
}

# plays CASE [NUMBER]...: each call succeeds.
plays() {
    calls "$@"
    answers 0 replay "${steps[@]}"
    same "$(cut -d, -f1 stdout | sort -u)" 'status 0'
}

# start_client STEP...: in the background, as $client.
start_client() {
    rm -f to-client.fifo from-client.fifo
    mkfifo to-client.fifo from-client.fifo
    (
        exec {commands}>&-
        exec "$BUILD/tests/replay" "$port" "$@" <to-client.fifo >from-client.fifo 2>&1 3>&-
    ) &
    client=$!
    clients+=("$client")
    exec {to_client}>to-client.fifo {from_client}<from-client.fifo
}

# client_prints LINE...: next.
client_prints() {
    local expected actual
    for expected; do
        IFS= read -r -t "$PATIENCE" -u "$from_client" actual || fail "the client never printed: $expected"
        same "$actual" "$expected"
    done
}

resume_client() {
    echo >&"$to_client"
}

# bytes FILE HEX
bytes() {
    printf %s "${2^^}" | basenc --base16 -d >"$1"
}

# repeated COUNT FILE [TEXT]: the file so many times, with a number of its own in place of TEXT.
repeated() {
    od -An -v -tx1 "$2" | tr -d '\n' |
        awk -v count="$1" -v text="$(printf %s "${3-}" | od -An -tx1)" '{
            while (count--) {
                copy = $0
                number = sprintf("%0" length(text) / 3 "d", count)
                gsub(/./, " 3&", number)
                if (text) gsub(text, number, copy)
                print toupper(copy)
            }
        }' | tr -d ' \n' | basenc --base16 -d
}

# stored LINE...: the ref and step of each record in "dump".
stored() {
    answers 0 tfdump-ls --fields ref,step dump
    prints "$@"
}

# Only what is still a job of this shell, since the number of one that has ended may be another's.
teardown() {
    local job
    for job in $(jobs -pr); do
        [[ " ${server-} ${clients[*]} " != *" $job "* ]] || { kill -KILL "$job" && wait "$job" 2>/dev/null; } || true
    done
}

#!/usr/bin/env bats
# tfdump-run --interactive.

load helpers
load graphs

RUN=(g.pbtxt --feed 'x=[0,4]' --fetch y --fetch other)

# y = -log(x + x), and other = 3 * c, where `same` shares c's buffer.
graph() {
    { placeholder x DT_FLOAT && node sum AddV2 x x && node log Log sum && node y Neg log &&
        reals c 1 2 && node same Identity c && node other AddN c c same; } >g.pbtxt
}

# script_run STATUS 'LINE; LINE...' ARGUMENT...
script_run() {
    exits "$1" tfdump-run --interactive "${@:3}" <<<"${2//; /$'\n'}"
}

@test "step runs a node at a time, and the end of the input ends the run" {
    graph
    script_run 0 'step; s 2' "${RUN[@]}"
    prints '0|_arg_x_0_0:0|_Arg|float32|[2]|0|0|0|0.0|4.0' '0|sum:0|AddV2|float32|[2]|0|0|0|0.0|8.0'
    same "$(<stderr)" ''
    answers 0 tfdump-run --interactive "${RUN[@]}" </dev/null
    prints
}

@test "continue goes to a node, a condition or the end, where tensors can still be seen" {
    graph
    script_run 0 'continue sum; continue neg_inf > 0; c; print sum; step' "${RUN[@]}" --json
    prints_json '.tensor // .fetch' '"sum:0"' '"log:0"' '"y"' '"other"' '"sum"'
    says 'step: the run has ended'
}

@test "breakpoints last across steps until they are deleted" {
    graph
    script_run 0 'break y; b if bad && step == 1; break; c; c; delete 1; c; delete; c' \
        g.pbtxt --feed 'x=[0,4]' --target y --steps 3 --json
    prints_json '[.step, .tensor]' '[0,"y:0"]' '[1,"log:0"]' '[1,"y:0"]'
    says 'breakpoint 2: if bad && step == 1'
}

@test "list shows what has run and what has not, and inputs what a node reads" {
    graph
    script_run 0 'c log; list; list ^s; inputs; inputs other' "${RUN[@]}" --json
    prints_json '[.tensor, .step, .max] | join(" ")' '"log:0 0 2.0794415"' \
        '"log:0 0 2.0794415"' '"other:0  "' '"y:0  "' '"sum:0 0 8"' '"same:0 0 2"' \
        '"sum:0 0 8"' '"c:0 0 2"' '"c:0 0 2"' '"same:0 0 2"'
}

@test "print takes slices, and has values that later ops wrote over" {
    placeholder x DT_INT32 >g.pbtxt && node a Neg x >>g.pbtxt && node y Neg a >>g.pbtxt
    script_run 0 'c y; print a; p [1]; p x[:, ::-1]' g.pbtxt --feed 'x=[[1,2],[3,4]]' --target y
    same "$(tail -n 3 stdout | cut -f2,4,5)" $'a\t[2,2]\t-1 -2 -3 -4\ny:0\t[2]\t3 4\nx\t[2,2]\t2 1 4 3'
}

@test "set changes what depends on the tensor, and nothing else" {
    graph
    script_run 0 'c same; set same [10, 20]; c; print c' "${RUN[@]}" --steps 2 --json
    prints_json 'select(.fetch) | .values' '["Infinity",-2.0794415]' '[12,24]' \
        '["Infinity",-2.0794415]' '[3,6]' '[1,2]'
}

@test "nodes that have used the old value run again, and the dump has both" {
    graph
    script_run 0 'c bad; set x[0] = 0.5; print log; c' "${RUN[@]}" --json -o dump
    prints_json 'select(.fetch) | .values' '[0,2.0794415]' '[-0,-2.0794415]' '[3,6]'
    says '2 nodes ran again'
    answers 0 tfdump-cat --fields values dump sum
    prints '0.0 8.0' '1.0 8.0'
    exits 0 tfdump-validate dump
}

@test "a tensor that is yet to come is set when it does, from a file too" {
    graph
    npy ones.npy float64 '[2]' '[1,1]'
    script_run 0 'set sum ones.npy; c' "${RUN[@]}" --json
    prints_json .values '[-0,-0]' '[3,6]'
    script_run 0 'set sum [1,2,3]; c' "${RUN[@]}" --json
    prints_json .tensor '"sum:0"'
    says 'it is float32 [2], and is fed float64 [3]'
}

@test "it reaches through calls, by the keys of a signature" {
    script_run 0 'c bad; set x [[1,1]]; c' runs/served --feed 'x=[[0,1]]' --fetch entropy --json
    tfdump-run runs/served --feed 'x=[[1,1]]' --fetch entropy --json >expected
    same "$(tail -n 1 stdout)" "$(<expected)"
}

@test "a variable that is set stays so, and what is read of it is apart from it" {
    { variable w 1 && node y Neg w/read && node grow AssignAddVariableOp w w/first ^y; } >g.pbtxt
    run=(g.pbtxt --init w/init --fetch y --target grow --steps 2 --json)
    script_run 0 'c y; set w 10; c' "${run[@]}"
    prints_json '.values // empty' '[-10]' '[-11]'
    script_run 0 'c y; set w/read 10; c' "${run[@]}"
    prints_json '.values // empty' '[-10]' '[-2]'
    script_run 0 'c grow; set w 10; set w/first 5; c' "${run[@]}"
    prints_json '.values // empty' '[-1]' '[-2]'
    says 'set: grow (AssignAddVariableOp): it has used the old value, and cannot run again'
}

# A reference variable w of [1], which `bump` raises by 10.
reference() {
    placeholder x DT_FLOAT && node w VariableV2 "$(attr dtype 'type: DT_FLOAT')" && reals one 1 &&
        node init Assign w one && node read Identity w && reals ten 10 && node bump AssignAdd w ten ^read
}

@test "a node does not run again on another value of a variable than it had" {
    { variable w 1 2 && placeholder i DT_INT32 &&
        node y ResourceGather w i "$(attr dtype 'type: DT_FLOAT')" &&
        node grow AssignAddVariableOp w w/first ^y; } >g.pbtxt
    run=(g.pbtxt --init w/init --feed i=0 --fetch y --target grow --json)
    script_run 0 'c y; set i 1; c grow; set i 0; c' "${run[@]}"
    prints_json '.values // empty' '[2]'
    says 'y (ResourceGather): it cannot run again: a variable that it reads has been updated'

    { reference && node early AddV2 read x && node direct AddV2 w x ^bump &&
        node aliased AddV2 read x ^bump; } >g.pbtxt
    for y in direct aliased; do
        script_run 0 "c $y; set x 2; c" g.pbtxt --init init --feed 'x=[1]' --fetch $y --json
        prints_json '.values // empty' '[12]'
        says "$y (AddV2): it cannot run again"
    done
    script_run 0 'c early; set x 2; c' g.pbtxt --init init --feed 'x=[1]' --fetch early --json
    prints_json '.values // empty' '[3]'
}

@test "the result of an update is set as it would be fed, unless it must stay a reference" {
    { reference && node y Neg bump && node again AssignAdd bump ten; } >g.pbtxt
    script_run 0 'c bump; set bump 5; c; print w' g.pbtxt --init init --fetch y --fetch bump --json
    prints_json '.values // empty' '[-5]' '[5]' '[11]'
    script_run 0 'c bump; set bump 5; c' g.pbtxt --init init --fetch again --json
    prints_json '.values // empty' '[21]'
    says 'again (AssignAdd): it needs a reference'
}

@test "a branch that has been chosen cannot be unchosen" {
    { placeholder x DT_INT32 && constant two 2 && node small Less x two && node fork Switch x small &&
        node a Neg fork:1 && node b Square fork && node y Merge a b; } >g.pbtxt
    script_run 0 'c y; set x 3; print fork; set x -5; c' g.pbtxt --feed x=1 --fetch y --json
    prints_json '.values // empty' '[5]'
    says 'fork (Switch): it has chosen its branch already' 'fork:0 is in a branch that was not taken'
    script_run 0 'set b 7; c' g.pbtxt --feed x=1 --fetch y --json
    prints_json .values '[-1]'
    says "'set b 7' did nothing"
}

@test "a tensor of an earlier turn of a loop is not set, though its branch is not taken now" {
    { constant zero 0 && node enter Enter zero "$(attr frame_name 's: "loop"')" &&
        node i Merge enter next && constant nine 9 | sed 's/ }$/ input: "^i" }/' &&
        node more Less i nine && node goes LoopCond more && node fork Switch i goes &&
        node y Exit fork && node one OnesLike fork:1 && node first Less fork:1 one &&
        node branch Switch one first && node a AddV2 branch:1 branch:1 && node b Identity branch &&
        node stride Merge a b && node sum AddV2 fork:1 stride && node next NextIteration sum; } >g.pbtxt
    script_run 0 'c stride; set a 20; c' g.pbtxt --fetch y --json
    prints_json '.values // empty' '[20]'
    script_run 0 'c stride; c stride; set a 20; c' g.pbtxt --fetch y --json
    prints_json '.values // empty' '[9]'
    says 'set: a (AddV2): its loop has gone round since it ran'
    script_run 0 'set branch:0 30; c' g.pbtxt --fetch y --json
    prints_json .values '[32]'
}

@test "a mistake gets a message, and the run goes on" {
    graph
    local -A messages=(
        [stpe]="unknown command 'stpe'; the nearest is 'step'"
        ['step x']="step: 'x' is not a positive number"
        ['continue lgo']="a step runs no node 'lgo'; the nearest are log"
        ['break nan >']='column 6'
        ['print y']='y:0 has not been computed'
        ['print x[5]']='index 5 is out of range'
        ['print sum:1']='sum has no output 1'
        ['set x']='it takes a tensor and a value'
        ['set x oops']="there is no file 'oops'"
        ['set x "text"']='is fed string'
        ['list (']='bad regex'
        ['delete 7']='there is no breakpoint 7'
    )
    tfdump-run "${RUN[@]}" >expected
    for line in "${!messages[@]}"; do
        script_run 0 "step; $line; continue" "${RUN[@]}"
        says "${messages[$line]}"
        same "$(tail -n +2 stdout)" "$(<expected)"
    done
}

@test "a script may have a BOM, CRLF, tabs, comments, blank lines and no last newline" {
    graph
    script_run 0 'continue sum; print sum' "${RUN[@]}"
    mv stdout expected
    printf '\xef\xbb\xbf# a note\r\n\r\n  continue\tsum \r\nprint sum' >script
    answers 0 tfdump-run --interactive "${RUN[@]}" <script
    prints_file expected
}

@test "a fault pauses the run, and a failed op can be looked into" {
    graph
    script_run 1 'c; set log 0; c' "${RUN[@]}" --check-numerics --json
    prints_json '.tensor // .values' '"log:0"' '[-0,-0]' '[3,6]'
    says 'log of zero'
    { constant one 1 && constant zero 0 && node y FloorDiv one zero; } >g.pbtxt
    script_run 2 'c; inputs' g.pbtxt --fetch y --json
    prints_json '[.tensor, .max]' '["one:0",1]' '["zero:0",0]'
}

@test "help has the commands of the man page" {
    graph
    script_run 0 'help; quit; step' "${RUN[@]}"
    prints
    same "$(grep -o '^[a-z]*  *' stderr | tr -d ' ' | sort)" \
        "$(sed -n 's/^\.It Ic \([a-z]*\).*/\1/p' "$ROOT/man/tfdump-run.1" | sort)"
}

# type_after COUNT TEXT KEYS: once the terminal has shown the text that often.
type_after() {
    local tries=0
    until (($(grep -ao "$2" screen | wc -l) >= $1)); do
        ((tries++ < 600)) || fail "no '$2' number $1" "$(<screen)" || return
        sleep 0.1
    done
    printf '%b' "$3"
}

# type_at PROMPTS KEYS
type_at() {
    type_after "$1" '(tfdump) ' "$2"
}

@test "a terminal has a prompt, editing, completion, a history and grids" {
    graph
    : >screen
    { type_at 1 'sxx\x7f\x7ftep\n' && type_at 2 '\x10\n' && type_at 3 'cont\t su\t\n' &&
        type_at 4 'print sum\n' && type_at 5 '\x04'; } |
        SHELL=$BASH script -qefc "tfdump-run --color never --interactive ${RUN[*]@Q}" /dev/null >>screen
    tr -d '\r' <screen | grep -aE '^( +0  |\[)' | awk '{ print $1 == 0 ? $2 : $0 }' >stdout
    prints _arg_x_0_0:0 c:0 sum:0 '[0.0 8.0]'
}

@test "what is typed may be UTF-8, and Ctrl-C drops a line or pauses the run" {
    text s abc >g.pbtxt
    : >screen
    { type_at 1 'quit\x03' && type_at 2 'step\n' && type_at 3 'set s "caf\xc3\xa9"\n' &&
        type_at 4 'continue\n' && type_after 1 abc '\x03' && type_at 5 '\x04'; } |
        SHELL=$BASH script -qefc 'exec tfdump-run g.pbtxt --fetch s --steps 999999999 --json --interactive' /dev/null >>screen
    same "$(grep -am1 '"fetch"' screen | tr -d '\r' | jq -r '.values[0]')" café
}

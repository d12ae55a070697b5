#!/usr/bin/env bats
# tfdump-record as a command, with a Python that has no TensorFlow. tensorflow/record.bats has the rest.

load helpers

# pretend_tensorflow: a package of that name, in which the recorder finds nothing that it needs.
pretend_tensorflow() {
    mkdir -p library/tensorflow
    echo 'answer = 42' >library/tensorflow/__init__.py
    export PYTHONPATH=$PWD/library
}

@test "a folder and a command are needed" {
    refuses '-o DIR and a COMMAND are needed' tfdump-record -- true
    refuses '-o DIR and a COMMAND are needed' tfdump-record -o dump
    [[ ! -e dump ]]
}

@test "options that contradict each other are refused" {
    refuses 'exclude each other' tfdump-record -o dump --all --steps 1:2 -- true
    refuses '--check-every is for catching' tfdump-record -o dump --all --check-every 2 -- true
    refuses 'it must be at least 1' tfdump-record -o dump --check-every 0 -- true
    refuses 'not one of health|values' tfdump-record -o dump --mode shape -- true
}

@test "--steps takes a number or a range that holds a step" {
    for steps in 3 3:5 :5 3: :; do
        refuses 'no Python loaded' tfdump-record -o dump --steps "$steps" -- true
    done
    for steps in '' x -1 1:x 1:2:3 99999999999999999999; do
        refuses 'is not a step or a range' tfdump-record -o dump --steps "$steps" -- true
    done
    for steps in 3:3 5:3 :0; do
        refuses 'holds no step' tfdump-record -o dump --steps "$steps" -- true
    done
}

@test "a folder that is not empty, or cannot be made, is refused before anything runs" {
    mkdir full
    touch full/.old file
    refuses 'full: the folder is not empty' tfdump-record -o full -- touch ran
    refuses 'file: Not a directory' tfdump-record -o file -- touch ran
    refuses 'no/dump: No such file' tfdump-record -o no/dump -- touch ran
    [[ ! -e ran && -e full/.old ]]
}

# Under qemu, posix_spawn cannot report that the exec failed.
# bats test_tags=native
@test "a command that cannot be run is named" {
    touch plain
    refuses 'no-such-python: command not found' tfdump-record -o dump -- no-such-python train.py
    refuses './plain: Permission denied' tfdump-record -o dump -- ./plain
    [[ ! -e dump ]]
}

@test "a program that never imports TensorFlow is told from one that shuts the recorder out" {
    refuses 'python3: the program never imported TensorFlow' tfdump-record -o dump -- python3 -c ''
    refuses 'never imported TensorFlow' tfdump-record -o dump --all -- sh -c 'cd /; python3 -c ""'
    refuses 'no Python loaded the recorder' tfdump-record -o dump -- python3 -I -c ''
    refuses 'no Python loaded the recorder' tfdump-record -o dump -- env PYTHONPATH=. python3 -c ''
}

@test "the program keeps its arguments and its streams" {
    exits 2 tfdump-record -o dump -- python3 -c \
        'import sys; print(input(), sys.argv[1:]); print("own", file=sys.stderr)' -o 'a b' <<<fed
    prints "fed ['-o', 'a b']"
    same "$(head -n 1 stderr)" own
}

@test "the program's failure is trouble" {
    refuses 'python3: exited with status 1' tfdump-record -o dump -- python3 -c 'raise ValueError'
    refuses 'exited with status 7' tfdump-record -o dump -- python3 -c 'import sys; sys.exit(7)'
    refuses 'sh: ended by signal 9' tfdump-record -o dump -- sh -c 'kill -9 $$'
}

@test "signals reach the program, which decides what to do" {
    cat >waits.py <<'END'
import os, signal, subprocess, sys
number = getattr(signal, sys.argv[1])
signal.pthread_sigmask(signal.SIG_BLOCK, [number])
subprocess.run(f"kill -{number.value} {os.getppid()}", shell=True, check=True)
print(signal.Signals(signal.sigtimedwait([number], 60).si_signo).name)
END
    for name in SIGINT SIGTERM SIGHUP SIGUSR1; do
        exits 2 tfdump-record -o dump -- python3 waits.py "$name"
        prints "$name"
        says 'never imported TensorFlow'
    done
}

@test "the program starts with no signal blocked" {
    exits 2 tfdump-record -o dump -- grep SigBlk /proc/self/status
    prints "$(grep SigBlk /proc/self/status)"
}

@test "a limit on the size of files ends the program as it would have" {
    refuses "ended by signal $(kill -l XFSZ)" \
        tfdump-record -o dump -- prlimit --fsize=1000 --core=0 truncate -s 2000 large
}

@test "sys.path is as it would have been, and the program's own sitecustomize runs" {
    mkdir own
    echo 'print("customized")' >own/sitecustomize.py
    local show='import sys; print(sys.path, sys.modules["sitecustomize"].__file__)'
    PYTHONPATH=own python3 -c "$show" >expected
    PYTHONPATH=own exits 2 tfdump-record -o dump -- python3 -c "$show"
    prints_file expected
    PYTHONPATH='' python3 -c 'import sys; print(sys.path)' >expected
    PYTHONPATH='' exits 2 tfdump-record -o dump -- python3 -c 'import sys; print(sys.path)'
    prints_file expected
    same "$(wc -l <stderr)" 1
}

@test "TensorFlow is not imported until the program does it" {
    pretend_tensorflow
    exits 2 tfdump-record -o dump --all -- python3 -c 'import sys; print("tensorflow" in sys.modules)'
    prints False
}

@test "where the recorder cannot work, it says so and the program goes on" {
    pretend_tensorflow
    exits 2 tfdump-record -o dump -- python3 -c 'import tensorflow; print(tensorflow.answer)'
    prints 42
    says 'cannot hook into tensorflow: ModuleNotFoundError' 'the program goes on unrecorded' \
        'nothing was recorded'
}

@test "it carries every file of the hook" {
    # shellcheck disable=SC2016 # For the inner shell.
    exits 2 tfdump-record -o dump -- sh -c 'cp -R "${PYTHONPATH%%:*}" carried'
    diff -r -x '*.[ch]' -x __pycache__ "$ROOT/cmd/record" carried
}

@test "nothing is left behind, but for an empty folder that was there" {
    mkdir scratch kept
    TMPDIR=scratch exits 2 tfdump-record -o dump -- python3 -c ''
    TMPDIR=scratch exits 2 tfdump-record -o kept -- python3 -c ''
    same "$(find scratch kept)" $'scratch\nkept'
    [[ ! -e dump ]]
}

@test "a TMPDIR that cannot hold the hook is named" {
    mkdir a:b
    TMPDIR=a:b refuses "a:b: PYTHONPATH cannot name a folder with ':'" tfdump-record -o dump -- true
    TMPDIR=gone refuses 'gone: No such file or directory; set TMPDIR' tfdump-record -o dump -- true
    [[ ! -e dump ]]
}

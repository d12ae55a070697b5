#!/usr/bin/env bats
# tfdump-find --follow on jobs that TensorFlow is running.

load ../helpers
load ../follow

export TF_CPP_MIN_LOG_LEVEL=3

start_job() {
    "$TF_PYTHON" "$BATS_TEST_DIRNAME/live_job.py" "$1" "$PWD/dump" >job.log 2>&1 3>&- &
    job=$!
}

# follows_until_killed FORMAT FIELDS: the first NaN ends one follower, and another sees them all.
follows_until_killed() {
    follow --fields "$2" dump
    start_job "$1"
    timeout 240 tfdump-find --follow -m 1 --nan --fields ref,step dump >first
    same "$(<first)" $'loss/Log:0@5\t5'
    await has_lines 100
    kill "$job"
    await has_ended "$job"
    job=
    ends 0 TERM
    tfdump-find --fields "$2" dump >expected 2>/dev/null
    same "$(sort stdout)" "$(sort expected)"
}

@test "a v1 job with a folder for each run" {
    follows_until_killed v1 ref,step,op,run,time_us,nan
}

@test "a tfdbg2 job" {
    follows_until_killed v2 ref,step,run,index,time_us,nan
}

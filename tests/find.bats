#!/usr/bin/env bats
# tfdump-find.

load helpers

@test "--nan, --inf, and either" {
    answers 0 tfdump-find --fields node --nan v1/chain
    prints entropy/{terms,sum}
    answers 0 tfdump-find --fields node --inf v1/chain
    prints entropy/{log,surprise}
    answers 0 tfdump-find --fields node v1/chain
    prints entropy/{log,surprise,terms,sum}
    answers 0 tfdump-find --fields node --nan --inf v1/chain
    prints entropy/{log,surprise,terms,sum}
}

@test "a row is that of ls --stats" {
    for format in --json --color=never; do
        tfdump-ls --stats --where bad "$format" v2/demo >expected
        answers 0 tfdump-find "$format" v2/demo
        prints_file expected
    done
}

@test "a healthy dump is status 1, in silence" {
    for dump in v2/healthy v1/odd-names v1/uninitialized; do
        answers 1 tfdump-find "$dump"
        prints
    done
    answers 1 tfdump-find --inf v1/two-devices
    prints
}

@test "every mode with health finds the same first record" {
    for mode in curt-health concise-health full-health full-health-2.9 full-tensor filter-dtypes; do
        answers 0 tfdump-find --nan -m 1 --fields ref,step "v2/$mode"
        prints 'truediv:0@2|2'
    done
}

@test "a record known only as bad matches --nan and --inf" {
    answers 0 tfdump-find --inf -m 1 --fields ref,nan,pos_inf,bad v2/curt-health
    prints 'truediv:0@2|-|-|true'
}

@test "-m stops each dump" {
    answers 0 tfdump-find --max-count 2 --fields ref v1/chain v2/demo
    prints entropy/{log,surprise}:0@0 loss/{Log,mul}:0@3
    answers 1 tfdump-find -m 0 v1/chain
    prints
    refuses "'-1' is not a whole number" tfdump-find -m -1 v1/chain
}

@test "-c counts" {
    answers 0 tfdump-find -c v1/chain
    prints 4
    answers 0 tfdump-find -cm3 v1/chain
    prints 3
    answers 1 tfdump-find --count v2/healthy
    prints 0
    answers 0 tfdump-find -c v2/healthy v1/chain
    prints '0|v2/healthy' '4|v1/chain'
    answers 0 tfdump-find -c --json v1/chain
    prints '{"dump":"v1/chain","count":4}'
}

@test "-q gives only the status" {
    answers 0 tfdump-find -q v2/healthy v1/chain
    prints
    answers 1 tfdump-find --quiet -c v2/healthy
    prints
}

@test "NO_TENSOR and SHAPE cannot tell, and the message names a mode that can" {
    for dump in v2/no-tensor v2/shape; do
        for option in --nan --inf -c -q; do
            refuses "tfdump-find: $dump: cannot tell" tfdump-find "$option" "$dump"
            says FULL_HEALTH
        done
    done
}

@test "DebugNanCount tells of NaNs but not of infinities" {
    answers 0 tfdump-find --nan --fields node v1/nan-count
    prints entropy/{terms,sum}
    answers 1 tfdump-find --nan --node log v1/nan-count
    refuses 'cannot tell' tfdump-find --inf v1/nan-count
    refuses 'DebugNumericSummary' tfdump-find --node log v1/nan-count
}

@test "a resource without health does not keep the others from saying no" {
    answers 1 tfdump-find --step 0 v2/curt-health
    refuses 'cannot tell' tfdump-find --op VarHandleOp v2/curt-health
}

@test "--dtype cannot tell if no record is known to match and some have no dtype" {
    refuses 'cannot tell' tfdump-find --dtype complex v2/full-health
}

@test "a no comes with a warning if a filter left a float op without health" {
    exits 1 tfdump-find v2/filter-ops
    prints
    says 'warning: some floating-point or complex tensors have no health'
    exits 1 tfdump-why v2/filter-ops
    prints
    says 'warning: some floating-point or complex tensors have no health'
    answers 0 tfdump-validate v2/filter-ops
    prints
    answers 0 tfdump-validate --finite --fields severity,kind,message v2/filter-ops
    prints 'warning|unchecked|some floating-point or complex tensors have no health in this dump'
}

@test "one dump that cannot tell is trouble, and the others are still searched" {
    exits 2 tfdump-find -c v2/shape v1/chain
    prints '4|v1/chain'
    says 'v2/shape: cannot tell'
}

@test "a no from a ring buffer comes with a warning" {
    exits 1 tfdump-find --inf v2/ring
    prints
    says 'warning: history is likely lost' circular_buffer_size=-1
}

@test "--where that finds no bad record points to ls" {
    exits 1 tfdump-find --step 0 --where 'absmean < 0.1' v1/training
    prints
    says 'tfdump-ls --stats --where'
}

@test "a search of no record says so" {
    for selection in --node=mistyped --step=99; do
        exits 1 tfdump-find "$selection" v2/demo
        says 'v2/demo: warning: no record is selected, so none was searched'
    done
    answers 1 tfdump-find --step 0 v2/demo
}

@test "a condition on what the dump has lost is no reason to say none" {
    copy v2/demo
    answers 1 tfdump-find --where 'op == "Cos"' dump
    answers 1 tfdump-find --where 'line == 1000' dump
    truncate -s 0 dump/*.graphs
    for condition in 'op == "Log"' 'line == 16'; do
        for command in find ls; do
            refuses 'cannot tell: the dump lacks the op' "tfdump-$command" --where "$condition" dump
        done
    done
    refuses 'cannot tell: the dump lacks the op' tfdump-find --where 'op == "Log"' v1/no-graph
    refuses 'cannot tell: the dump lacks the op' tfdump-find --where 'line == 16' v1/chain
    refuses 'cannot tell: the dump lacks what --step-at' \
        tfdump-ls --step-at 'op == "Log"' --step 1 v1/no-graph
    answers 1 tfdump-ls --step-at 'op == "Cos"' --step 1 v1/chain
}

@test "damage does not end the steps that --step-at gives" {
    tfdump-run "$ROOT/tests/data/models/layer.pb" --feed 'x=[[1,2]]' --fetch y --steps 3 -o run >/dev/null
    tfdump-ls --fields ref run >whole
    printf '\377\377\377' >"$(find run -name 'y_0_*' | sort | sed -n 2p)"
    exits 2 tfdump-ls --fields ref --step-at 'node == "none"' --step 0 run
    grep -vx 'y:0@1' whole >expected
    prints_file expected
}

#!/usr/bin/env bats
# tfdump-diff: what passes, who meets whom, and what the summary says.

load helpers

# pair DTYPE VALUES_A VALUES_B: two folders, each with a vector named x.
pair() {
    rm -rf a b
    npy a/x.npy "$1" "[$(jq length <<<"$2")]" "$2"
    npy b/x.npy "$1" "[$(jq length <<<"$3")]" "$3"
}

# scalars VALUE...: rows of a tensor named loss, one a step.
scalars() {
    local step=0 value
    for value; do
        row loss float32 '[]' "[$value]" | jq -c ".step = $step"
        step=$((step + 1))
    done
}

@test "a dump equals itself, and prints nothing" {
    for dump in v1/{training,loop,summaries,dtypes,uninitialized,odd-names} \
        v2/{demo,large,full-health,two-workers,dtypes} sources/{training,saved-model,numpy/arrays}; do
        exits 0 tfdump-diff "$dump" "$dump"
        prints
        says ' equal, 0 different'
    done
}

@test "a row has the figures of its pair" {
    pair float64 '[1,2,4,0]' '[1,2,8,0]'
    exits 1 tfdump-diff a b
    prints 'x:0@0|0|-|float64|[4]|differs|x:0|x:0|b|x:0@0|4.0|0.5|1|0.9720028343615574|-|-|values'
    exits 1 tfdump-diff --json a b
    prints_json '[.dump, .ref, .basis, .step_b, .dtype_b, .shape_b, .source_b]' \
        '["a","x:0@0","values",0,"float64",[4],null]'
    says '1 pair compared: 0 equal, 1 different' 'x:0@0 in step 0: 1 of 4 elements, by up to 4'
}

@test "rtol multiplies B's element, and the bound itself passes" {
    pair float64 '[1]' '[2]'
    exits 0 tfdump-diff --rtol 0.5 --atol 0 a b
    exits 1 tfdump-diff --rtol 0.5 --atol 0 b a
    exits 0 tfdump-diff --rtol 0.5 --atol 0.5 b a
}

@test "NaNs and infinities equal only their like, whatever the tolerance" {
    pair float32 '["NaN","Infinity",1]' '["NaN","Infinity",1]'
    exits 0 tfdump-diff a b
    exits 1 tfdump-diff --no-equal-nan --fields mismatched,max_abs_diff a b
    prints '1|0.0'
    pair float32 '["NaN","Infinity",1,1]' '[1,"-Infinity","Infinity",1]'
    exits 1 tfdump-diff --rtol 1e9 --fields mismatched,max_abs_diff a b
    prints '3|Infinity'
    says 'no tolerance would pass'
}

@test "half precision on either side widens the default tolerance" {
    npy a/x.npy float32 '[1]' '[1.0005]'
    for case in 'float32 1' 'float16 0'; do
        rm -rf b
        npy b/x.npy "${case% *}" '[1]' '[1]'
        exits "${case#* }" tfdump-diff a b
        exits "${case#* }" tfdump-diff b a
    done
    exits 1 tfdump-diff --rtol 1e-5 a b
    exits 0 tfdump-diff - b < <(row x bfloat16 '[1]' '[1.0078125]')
    exits 1 tfdump-diff - b < <(row x bfloat16 '[1]' '[1.03125]')
}

@test "wide integers, complex numbers and strings" {
    pair int64 '[9007199254740993]' '[9007199254740992]'
    exits 1 tfdump-diff --rtol 0 --fields max_abs_diff a b
    prints 1.0
    pair complex64 '[[1,1],[0,0]]' '[[4,5],[0,0]]'
    exits 1 tfdump-diff --fields max_abs_diff,mismatched a b
    prints '5.0|1'
    pair string '["cat","dog","eel"]' '["cat","dot","eels"]'
    exits 1 tfdump-diff --fields max_abs_diff,mismatched a b
    prints '-|2'
    exits 1 tfdump-diff --fields differs_in - b < <(row x int32 '[3]' '[1,2,3]')
    prints dtype
}

@test "another shape differs; --shapes looks at dtypes and not at values" {
    npy a/x.npy float32 '[2,1]' '[1,2]'
    npy b/x.npy float32 '[2]' '[1,2]'
    exits 1 tfdump-diff --fields differs_in,max_abs_diff a b
    prints 'shape|-'
    says 'shape [2,1] against [2]'
    npy c/x.npy float64 '[2]' '[1,2]'
    exits 0 tfdump-diff b c
    exits 1 tfdump-diff --shapes --fields differs_in b c
    prints dtype
    exits 0 tfdump-diff --shapes sources/training/ckpt-{1,2}
    says 'A has 2 tensors of 4 elements, and B has 2 of 4'
    exits 1 tfdump-diff --fields a,scale sources/training/ckpt-{1,2}
    prints 'model/kernel/.ATTRIBUTES/VARIABLE_VALUE:0|3.0'
}

@test "two .npy files are partners whatever their names" {
    npy old.npy float32 '[1]' '[1]'
    npy new.npy float32 '[1]' '[1]'
    exits 0 tfdump-diff old.npy new.npy
}

@test "one array in every form is equal" {
    exits 0 tfdump-diff sources/numpy/deflated.npz sources/numpy/arrays
    says '36 pairs compared: 36 equal'
    exits 0 tfdump-diff sources/numpy/arrays/{little,big}
}

@test "a record with no partner is a difference, unless --common" {
    pair int32 '[1]' '[1]'
    npy a/left.npy int32 '[]' '[1]'
    npy b/right.npy int32 '[]' '[1]'
    exits 1 tfdump-diff --json a b
    prints_json '[.status, .dump, .ref, .a, .b, .ref_b]' \
        '["only_a","a","left:0@0","left:0",null,null]' \
        '["only_b","b","right:0@0",null,"right:0","right:0@0"]'
    says '1 only in A; 1 only in B' 'first only in B: right:0@0'
    exits 0 tfdump-diff --common a b
    exits 0 tfdump-diff --exclude-node 'left|right' a b
    exits 1 tfdump-diff --node 'x|right' --fields status a b
    prints only_b
}

@test "comparing nothing is trouble" {
    npy a/x.npy int32 '[]' '[1]'
    npy b/y.npy int32 '[]' '[1]'
    refuses 'nothing was compared: no record has a partner' tfdump-diff --common a b
    exits 2 tfdump-diff a b
    refuses 'nothing was compared: no pair is selected' tfdump-diff --node z a a
    refuses 'cannot tell' tfdump-diff v2/no-tensor v2/full-tensor
    refuses 'cannot tell' tfdump-diff v2/shape v2/shape
    exits 0 tfdump-diff --shapes v2/shape v2/shape
    answers 1 tfdump-diff - a </dev/null
}

@test "a numeric pair that cannot be compared is trouble only if nothing differs" {
    refuses 'lack the values of 1 of the pairs, first Log:0@0' tfdump-diff v2/filter-ops v2/filter-ops
    other=$(tfdump-ls --exclude-op Log --fields node v2/filter-ops)
    exits 1 tfdump-diff --all --fields status - v2/filter-ops \
        < <(row "$other" float32 '[]' '["NaN"]' && row Log float32 '[]' '[1]')
    prints differs incomparable
}

@test "summaries are compared on the statistics that both sides have" {
    for mode in curt-health concise-health full-health; do
        exits 0 tfdump-diff --dtype float32 v2/full-tensor "v2/$mode"
        says 'on statistics alone'
    done
    exits 0 tfdump-diff --common --dtype float v1/chain v1/nan-count
    exits 1 tfdump-diff --step-offset 1 --common --node '^truediv$' --fields step,differs_in,basis \
        v2/full-tensor v2/full-health
    prints '1|nan|statistics' '2|nan|statistics'
}

@test "records meet in order, or within steps if their counts differ or with --step-offset" {
    events=(sources/events/events.*)
    exits 1 tfdump-diff --all --fields ref,status,ref_b --node loss - "${events[@]}" < <(scalars 1.5 0.75)
    prints 'loss:0@0|equal|loss:0@0' 'loss:0@1|equal|loss:0@1' 'loss:0@2|only_b|loss:0@2'
    exits 0 tfdump-diff --node loss - "${events[@]}" < <(scalars 1.5 0.75 '"NaN"')
    says 'two different steps'
    exits 0 tfdump-diff --all --fields ref,ref_b --common --step-offset -1 - "${events[@]}" \
        < <(scalars 9 1.5 0.75)
    prints 'loss:0@1|loss:0@0' 'loss:0@2|loss:0@1'
}

@test "--tolerance overrides for the pairs that match, and the last match wins" {
    scalars 1.5 0.77 >curve
    diff_curve() { tfdump-diff --common --fields step "$@" - sources/events/events.* <curve; }
    exits 1 diff_curve
    prints 1
    exits 0 diff_curve --tolerance 'rtol=0.05 if step>=1'
    exits 1 diff_curve --tolerance 'rtol=0.05 if step>=2'
    exits 1 diff_curve --tolerance rtol=0.05 --tolerance 'rtol=0 if node=="loss"'
    exits 0 diff_curve --rtol 0 --tolerance 'rtol=0, atol=0.03 if absmax<1'
    for rule in 'rtol=-1' 'rtol=0,05' 'rtol=5%' 'tol=1' 'rtol=1 when step>1' ''; do
        refuses '--tolerance' diff_curve --tolerance "$rule"
    done
    refuses "unknown field 'stpe'" diff_curve --tolerance 'rtol=1 if stpe>1'
}

@test "the smallest tolerance in the summary passes, and a tenth less does not" {
    exits 1 tfdump-diff --common --node Tanh ports/function ports/function-mixed
    read -r rtol atol < <(sed -n 's/.*--rtol \(\S*\) or --atol \([^,]*\),.*/\1 \2/p' stderr)
    for option in "--rtol $rtol" "--atol $atol"; do
        exits 0 tfdump-diff --common --node Tanh "${option/ /=}" ports/function{,-mixed}
        exits 1 tfdump-diff --common --node Tanh "${option% *}=$(jq -n "${option#* } * 0.89")" \
            ports/function{,-mixed}
    done
}

@test "the summary says when B is A times a constant" {
    exits 1 tfdump-diff -q ports/function ports/function-sum
    prints
    says 'B is A times 10 in ' 'first loss:0@0 in step 0' '(Mean against Sum)' \
        '  A: /home/user/project/ports.py:70  loss = reduce('
    exits 1 tfdump-diff -q ports/function ports/function-mixed
    says 'B is A times 1024 in '
    exits 1 tfdump-diff -q ports/function ports/function-sigmoid
    same "$(grep -c times stderr)" 0
}

@test "only the op at fault is new: in later steps too, and through variables" {
    for port in eager-sigmoid function-sigmoid; do
        tfdump-diff --suggest-map ports/session "ports/$port" >map 2>/dev/null
        for dumps in "map ports/session ports/$port" "swapped ports/$port ports/session"; do
            read -r -a words <<<"$dumps"
            awk -F '\t' -v OFS='\t' '{ print $2, $1 }' map >swapped
            exits 1 tfdump-diff --json --map "${words[@]}"
            prints_json 'select(.cause != "inherited") | [.step, .cause, (.a + .b | test("third/out"))]' \
                '[0,"new",true]'
        done
    done
}

@test "equal is no answer if the dump cannot tell which pairs are selected" {
    exits 0 tfdump-diff --where 'nan > 0' v2/full-health v2/full-health
    refuses 'v2/full-health: cannot tell: the selection asks what the dump does not record' \
        tfdump-diff --where 'nan > 0 || absmax > 1' v2/full-health v2/full-health
    says '7 pairs compared'
}

@test "a cause looks at pairs that the selection leaves out" {
    tfdump-diff --suggest-map ports/session ports/eager-sigmoid >map 2>/dev/null
    exits 1 tfdump-diff --map map --node '^loss' --fields ref,cause ports/{session,eager-sigmoid}
    prints 'loss:0@0|inherited' 'loss:0@1|inherited' 'loss:0@2|inherited'
    says 'first difference, inherited: loss:0@0 against Mean:0@0'
}

@test "B's graph gives the cause where A has none" {
    npy a/loss.npy float32 '[]' '[7]'
    exits 1 tfdump-diff --common --fields ref,cause a ports/session
    prints 'loss:0@0|new'
}

@test "--rename rewrites B's names, each rule in turn" {
    npy a/layer_1/w.npy int32 '[]' '[1]'
    npy b/model/dense1/w.npy int32 '[]' '[1]'
    exits 0 tfdump-diff --all --fields a,b --rename '^model/=' --rename 'dense(?=\d)(\d)=layer_\1' a b
    prints 'layer_1/w:0|model/dense1/w:0'
    refuses 'is not REGEX=TEXT' tfdump-diff --rename model a b
    refuses 'unknown substring' tfdump-diff --rename 'model=\3' a b
}

@test "refs from a pipe choose A's records, and its rows feed other commands" {
    exits 1 tfdump-diff --fields ref - ports/function-sum \
        < <(tfdump-ls --json --node '^(loss|sub)$' --step 0 ports/function)
    prints loss:0@0
    pair float32 '[1]' '[2]'
    answers 0 tfdump-cat --fields dump,values - < <(tfdump-diff --json a b 2>/dev/null)
    prints 'a|1.0'
}

@test "damage is named, hides no other difference, and is status 2" {
    copy v2/large
    flip "$(file_in dump '*.graph_execution_traces')" 100000
    exits 2 tfdump-diff --no-equal-nan --fields status v2/large dump
    says 'dump/tfdbg_events' 'its checksum is wrong'
    same "$(sort -u stdout)" differs
}

@test "the number of threads changes no byte" {
    exits 1 tfdump-diff -j 1 --all --json ports/function ports/function-mixed
    mv stdout expected
    mv stderr expected-stderr
    exits 1 tfdump-diff -j 5 --all --json ports/function ports/function-mixed
    prints_file expected
    cmp expected-stderr stderr
}

@test "a terminal is shown how the error grows" {
    exits 1 on_terminal tfdump-diff -q --node '^loss' ports/function ports/function-sum
    same "$(tail -n 4 stdout | tr -s ' #')" "$(printf ' %s\n' 'STEP PAIRS DIFFER MAX_ABS_DIFF' \
        '0 1 1 18.8 #' '1 1 1 49.8 #' '2 1 1 154 #')"
}

@test "mistakes in the command line" {
    refuses 'two DUMPs are needed' tfdump-diff v1/chain
    refuses 'cannot both be standard input' tfdump-diff - -
    refuses "'nan' is not a number" tfdump-diff --rtol nan v1/chain v1/chain
    refuses 'missing: No such file' tfdump-diff v1/chain missing
}

@test "an input pipeline's records count only if they are asked for" {
    exits 0 tfdump-diff --dtype float ports/loop ports/loop-skipping
    says "unlike records of tf.data's functions"
    exits 1 tfdump-diff --node '^mul$' ports/loop ports/loop-skipping
    exits 1 tfdump-diff ports/loop - < <(tfdump-ls --json --node '^mul$' ports/loop-skipping)
}

@test "the pairs that a rule applies to have their own smallest tolerance" {
    exits 1 tfdump-diff --common --tolerance 'rtol=0.01 if step>0' - sources/events/events.* \
        < <(scalars 1.5 0.9)
    says 'passes in the rules: rtol=0.2 or atol=0.15'
    same "$(grep -c -e --rtol stderr)" 0
}

@test "a constant near 1 is reported if it fits exactly" {
    pair float32 '[127,254,381]' '[128,256,384]'
    exits 1 tfdump-diff a b
    says 'B is A times 1.0079'
}

@test "a difference that is tiny for its tensor is called rounding, with the tolerance for it" {
    pair float32 '[100,-100,0.00003]' '[100,-100,0]'
    exits 1 tfdump-diff a b
    says 'every difference is small enough to be rounding; --atol 0.0001 allows it'
    exits 0 tfdump-diff --atol 0.0001 a b
    exits 1 tfdump-diff --tolerance atol=0 a b
    says '; --tolerance atol=0.0001 allows it'
    exits 0 tfdump-diff --tolerance atol=0 --tolerance atol=0.0001 a b
    npy a/y.npy float32 '[2]' '[1,2]'
    npy b/y.npy float32 '[2]' '[1,3]'
    exits 1 tfdump-diff a b
    says 'that is small enough to be rounding; --atol 0.0001' 'first that is larger: y:0@0'
}

@test "no rounding is claimed for a small tensor, beside a mask, in integers or for a NaN" {
    for case in 'float32 [0.01,0.00003] [0.01,0]' 'float32 [-1e9,1] [-1e9,2]' \
        'int32 [1000000,1] [1000000,2]' 'float32 [100,"NaN"] [100,"NaN"]'; do
        read -r -a words <<<"$case"
        pair "${words[@]}"
        exits 1 tfdump-diff --no-equal-nan a b
        same "$(grep -c rounding stderr)" 0
    done
}

@test "dumps that agree only on counts say how little that is" {
    exits 0 tfdump-diff --node '^truediv$' --step 0 v2/full-tensor v2/full-health
    says 'warning: in 1 of the pairs only counts' 'tfdump-record --mode values'
    exits 0 tfdump-diff v1/summaries v1/summaries
    same "$(grep -c 'only counts' stderr)" 0
}

@test "steps that are all the same way apart are no reason to pair by step" {
    exits 1 tfdump-diff --node '^loss$' - ports/session < <(scalars 1 2 3 | jq -c '.step += 5')
    says 'each step S of A met step S-5 of B'
    same "$(grep -c step-offset stderr)" 0
}

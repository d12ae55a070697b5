/* Ops that pass values on, or steer which tasks run. The executor does most of their work. */
#include "engine/call.h"

static bool pass_all(struct op_call *call) {
    bool ok = REQUIRE(call, call->input_count == call->output_count, "it has %zu outputs",
                      call->output_count);
    for (size_t i = 0; ok && i < call->input_count; i++)
        ok = call_return(call, i, call->inputs[i]);
    return ok;
}

static bool do_nothing(struct op_call *call) {
    (void)call;
    return true;
}

static bool give_token(struct op_call *call) {
    return call_return(call, 0, call_from_integer(call, DTYPE(BOOL), true));
}

static bool ask_for_feed(struct op_call *call) {
    return REFUSE(call, "it must be fed");
}

static bool switch_by_truth(struct op_call *call) {
    bool truth;
    return call_bool(call, call->inputs[1], "the predicate", &truth) &&
           call_return(call, truth, call->inputs[0]);
}

static bool switch_by_index(struct op_call *call) {
    int64_t index;
    return call_integer(call, call->inputs[1], "the branch's index", &index) &&
           call_return(call, MIN((uint64_t)index, call->output_count - 1), call->inputs[0]);
}

static bool merge(struct op_call *call) {
    size_t first = 0;
    while (!call->inputs[first])
        first++;
    return call_return(call, 0, call->inputs[first]) &&
           call_return(call, 1, call_from_integer(call, DTYPE(INT32), (int64_t)first));
}

/* A scalar is true as in Python; anything else, unless it is empty. */
static bool to_bool(struct op_call *call) {
    struct ndarray *input = call->inputs[0];
    if (!input->rank && !ndarray_is(input, DT_STRING))
        return call_return_as(call, 0, input, DTYPE(BOOL));
    const bool truth = input->rank ? input->size > 0 : ((struct cell *)input->data)->size > 0;
    return call_return(call, 0, call_from_integer(call, DTYPE(BOOL), truth));
}

static bool ensure_shape(struct op_call *call) {
    struct extents wanted;
    return attr_shape(call, "shape", &wanted) &&
           REQUIRE(call, extents_allow(&wanted, call->inputs[0]), "the shape must be %s",
                   SHAPE_TEXT(&wanted)) &&
           pass_all(call);
}

static bool copy(struct op_call *call) {
    return call_return(call, 0, call_writable(call, call->inputs[0]));
}

const struct op_family control_ops = {
    "Control flow and identities",
    (const struct op[]){
        {"ControlTrigger", do_nothing, .role = ROLE_TRIGGER},
        {"DebugGradientIdentity", pass_all, .inputs = 1, .outputs = 1},
        {"DebugGradientRefIdentity", pass_all, .inputs = 1, .outputs = 1, .references = INPUT(0)},
        {"DebugIdentity", pass_all, .inputs = 1, .outputs = 1},
        {"DebugIdentityV2", pass_all, .inputs = 1, .outputs = 1},
        {"DebugIdentityV3", pass_all, .inputs = 1, .outputs = 1},
        {"DeepCopy", copy, .inputs = 1, .outputs = 1},
        {"EnsureShape", ensure_shape, .inputs = 1, .outputs = 1},
        {"Enter", pass_all, .inputs = 1, .outputs = 1, .role = ROLE_ENTER},
        {"Exit", pass_all, .inputs = 1, .outputs = 1, .role = ROLE_EXIT},
        {"GuaranteeConst", pass_all, .inputs = 1, .outputs = 1},
        {"Identity", pass_all, .inputs = 1, .outputs = 1},
        {"IdentityN", pass_all, .outputs = 1, .output_attr = "T", .is_variadic = true},
        {"LoopCond", pass_all, .inputs = 1, .outputs = 1, .alike = INPUT(0), .types = TYPES_BOOL},
        {"Merge", merge, .inputs = 1, .outputs = 2, .is_variadic = true, .role = ROLE_MERGE},
        {"NextIteration", pass_all, .inputs = 1, .outputs = 1, .role = ROLE_NEXT},
        {"NoOp", do_nothing, .outputs = 0},
        {"Placeholder", ask_for_feed, .outputs = 1},
        {"PlaceholderWithDefault", pass_all, .inputs = 1, .outputs = 1},
        {"PreventGradient", pass_all, .inputs = 1, .outputs = 1},
        {"RefEnter", pass_all, .inputs = 1, .outputs = 1, .references = INPUT(0),
         .role = ROLE_ENTER},
        {"RefExit", pass_all, .inputs = 1, .outputs = 1, .references = INPUT(0), .role = ROLE_EXIT},
        {"RefIdentity", pass_all, .inputs = 1, .outputs = 1, .references = INPUT(0)},
        {"RefMerge", merge, .inputs = 1, .outputs = 2, .references = ALL_INPUTS,
         .is_variadic = true, .role = ROLE_MERGE},
        {"RefNextIteration", pass_all, .inputs = 1, .outputs = 1, .references = INPUT(0),
         .role = ROLE_NEXT},
        {"RefSwitch", switch_by_truth, .inputs = 2, .outputs = 2, .references = INPUT(0),
         .role = ROLE_SWITCH},
        {"Snapshot", copy, .inputs = 1, .outputs = 1},
        {"StopGradient", pass_all, .inputs = 1, .outputs = 1},
        {"Switch", switch_by_truth, .inputs = 2, .outputs = 2, .role = ROLE_SWITCH},
        {"ToBool", to_bool, .inputs = 1, .outputs = 1},
        {"_Arg", ask_for_feed, .outputs = 1},
        {"_Gate", give_token, .outputs = 1, .references = ALL_INPUTS, .is_variadic = true},
        {"_SwitchN", switch_by_index, .inputs = 2, .outputs = 1, .output_attr = "num_outs",
         .role = ROLE_SWITCH},
        {0},
    },
};

#include "analysis/verdict.h"

#include "analysis/predecessors.h"
#include "base/text.h"

bool op_is_always_float(const char *op) {
    static const char *const ops[] = {"Log",     "Exp",  "Sqrt",    "Rsqrt", "RealDiv",
                                      "Softmax", "Tanh", "Sigmoid", NULL};
    return op && is_one_of(op, ops);
}

bool verdict_is_sure(const struct verdict *verdict, const struct dump *dump, bool searching,
                     struct error *why) {
    if (dump->has_losses)
        return FAIL(why, FAULT_FATAL, "cannot tell: some tensors were not stored");
    if (searching && !verdict->any_record)
        return FAIL(why, FAULT_FATAL, "cannot tell: the dump has no records");
    if (verdict->float_untold || (verdict->some_untold && !verdict->some_healthy))
        return FAIL(why, FAULT_FATAL, "cannot tell: %s",
                    verdict->is_v1 ? "the watches do not record this; use the debug op "
                                     "DebugIdentity or DebugNumericSummary"
                                   : "no health is recorded for these tensors; record with "
                                     "tensor_debug_mode=\"FULL_HEALTH\" or \"FULL_TENSOR\"");
    if (verdict->origin_unknown)
        return FAIL(
            why, FAULT_FATAL,
            "cannot tell: the dump lacks the op, device or source line of some records; select by --node");
    if (verdict->steps_untold)
        return FAIL(why, FAULT_FATAL, "cannot tell: the dump lacks what --step-at asks about");
    if (verdict->facts_unrecorded)
        return FAIL(
            why, FAULT_FATAL,
            "cannot tell: the selection asks what the dump does not record; %s records it all",
            verdict->is_v1 ? "the debug op DebugIdentity" : "tensor_debug_mode=\"FULL_TENSOR\"");
    if (verdict->change_untold)
        return FAIL(
            why, FAULT_FATAL,
            "cannot tell: an eager line runs more than %d times in a step, and the later calls have no change",
            MOST_IN_A_STEP);
    if (verdict->some_undecided && !(searching ? verdict->some_healthy : verdict->some_decided))
        return FAIL(
            why, FAULT_FATAL,
            "cannot tell: what the selection asks about is null in every record that might match");
    return true;
}

#include "engine/ops/compose.h"

#include "base/text.h"

static const struct op *op_named(const char *name) {
    for (const struct op_family *const *family = op_families; *family; family++) {
        for (const struct op *op = (*family)->ops; op->name; op++) {
            if (*op->name == *name && text_is(op->name, name))
                return op;
        }
    }
    return NULL;
}

struct ndarray *call_compose(struct op_call *call, const char *name, struct ndarray *a,
                             struct ndarray *b) {
    struct op_call part = *call;
    struct ndarray *output = NULL;
    part.op = op_named(name);
    if (!a || !REQUIRE(call, part.op, "there is no op %s", name) || (part.op->inputs > 1 && !b))
        return NULL;
    /* The further holder keeps the op from writing over them. */
    part.inputs = (struct ndarray *[]){hold(a), hold(b)};
    part.input_count = part.op->inputs;
    part.outputs = &output;
    part.output_count = 1;
    struct ndarray *lent =
        part.op->run(&part) ? call_reshape(call, output, output->rank, output->dims) : NULL;
    call->has_bad_attr |= part.has_bad_attr;
    call->lost_attr |= part.lost_attr;
    drop(output);
    drop(a);
    drop(b);
    return lent;
}

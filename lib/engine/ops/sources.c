/* Ops that give what was saved: constants, and the variables of the model's own checkpoint. */
#include "engine/saved.h"
#include "engine/strided.h"
#include "graph/message.h"

struct constant {
    struct object object;
    struct ndarray *value;
};

static void release_constant(struct object *object) {
    drop(((struct constant *)object)->value);
}

/* The message is packed again, so that one reader serves for every encoding of values. */
static bool give_constant(struct op_call *call) {
    static const struct object_type type = {"constant", release_constant};
    struct constant *constant = call_state(call, &type, sizeof *constant);
    if (!constant || constant->value)
        return constant && call_return(call, 0, constant->value);
    const Pb__AttrValue *attr = node_def_attr(call->definition, "value");
    if (!attr || attr->kind_case != PB__ATTR_VALUE__KIND_TENSOR)
        return REFUSE(call, "it has no value");
    const size_t size = pb__tensor__get_packed_size(attr->tensor);
    uint8_t *bytes = call_scratch(call, (int64_t)size, 1);
    if (bytes)
        constant->value = ndarray_from_proto(&call->runtime->heap, bytes,
                                             pb__tensor__pack(attr->tensor, bytes), call->error);
    return call_return(call, 0, constant->value);
}

struct checkpoint {
    struct object object;
    struct saved_tensors saved;
};

static void release_checkpoint(struct object *object) {
    saved_close(&((struct checkpoint *)object)->saved);
}

/* An old saver has an op for each variable, so the index is read once for them all. */
static const struct saved_tensors *open_checkpoint(struct op_call *call) {
    static const struct object_type type = {"checkpoint", release_checkpoint};
    struct runtime *runtime = call->runtime;
    struct cell prefix;
    if (!call_string(call, call->inputs[0], "the prefix", &prefix) ||
        !REQUIRE(call, runtime->checkpoint && text_is(cell_bytes(prefix), runtime->checkpoint),
                 "'%.1000s' is not the model's own checkpoint, so it is not read",
                 cell_bytes(prefix)))
        return NULL;
    struct object **place = runtime_place(runtime, "/runtime", "checkpoint", call->error);
    if (place && !*place) {
        struct checkpoint *opened = call_object(call, &type, sizeof *opened);
        if (!opened || !saved_open(&opened->saved, dump_open(runtime->checkpoint, 1, call->error),
                                   call->error))
            return NULL;
        *place = hold(opened);
    }
    return place && REQUIRE(call, (*place)->type == &type, "the checkpoint's name is taken")
               ? &((struct checkpoint *)*place)->saved
               : NULL;
}

/* What follows the array's extents, each with a space; NULL if the text does not start so. */
static const char *after_shape(const char *text, const struct ndarray *array) {
    for (int axis = 0; axis < array->rank; axis++) {
        const char *space = strchr(text, ' ');
        int64_t extent;
        if (!space || !parse_digits(text, space, &extent) || extent != array->dims[axis])
            return NULL;
        text = space + 1;
    }
    return text;
}

/* Such as "4 6 0,2:-": the whole shape, and then a start and a length for each axis. */
static struct ndarray *take_slice(struct op_call *call, struct ndarray *whole, const char *spec) {
    const char *at = after_shape(spec, whole);
    struct strides strides;
    int64_t dims[MAX_RANK];
    bool ok = at != NULL;
    strides_of(&strides, whole->rank, whole->dims);
    for (int axis = 0; ok && axis < whole->rank; axis++) {
        at += axis && *at == ':';
        const char *end = strchrnul(at, ':'), *comma = memchr(at, ',', (size_t)(end - at));
        int64_t start = 0;
        dims[axis] = whole->dims[axis];
        ok = comma ? parse_digits(at, comma, &start) && parse_digits(comma + 1, end, &dims[axis]) &&
                         dims[axis] <= whole->dims[axis] - start
                   : *at == '-';
        strides.first += ok ? start * strides.steps[axis] : 0;
        at = end;
    }
    return REQUIRE(call, ok && !*at, "the slice '%.200s' does not fit the saved shape %s", spec,
                   SHAPE_TEXT(whole))
               ? call_pick(call, whole, &strides, whole->rank, dims)
               : NULL;
}

static bool restore_one(struct op_call *call, const struct saved_tensors *saved, size_t slot) {
    const char *name = cell_bytes(((struct cell *)call->inputs[1]->data)[slot]);
    const char *spec = cell_bytes(((struct cell *)call->inputs[2]->data)[slot]);
    const Pb__AttrList *dtypes = attr_list(call, "dtypes");
    const struct record *record = map_get_text(&saved->by_name, name);
    if (!record && saved->damage)
        return REFUSE(call, "%s: %s", saved->damage->file, saved->damage->message);
    if (!record)
        return REFUSE(call, "%s has no tensor '%.1000s'", saved->dump->path, name);
    struct ndarray *whole = saved_read(saved, record, &call->runtime->heap, call->error);
    const bool ok = call_return(call, slot, whole);
    drop(whole);
    if (!ok) {
        error_prefix(call->error, name);
        error_prefix(call->error, saved->dump->path);
        return false;
    }
    whole = call->outputs[slot];
    if (slot >= dtypes->n_type || whole->dtype != dtype_from_number((uint64_t)dtypes->type[slot]))
        return REFUSE(call, "%s has '%.1000s' as %s, which the graph does not expect",
                      saved->dump->path, name, whole->dtype->name);
    if (!*spec)
        return true;
    /* The slice only borrows any strings until the kernel ends. */
    return call_view(call, whole, 0, whole->rank, whole->dims) &&
           call_return(call, slot, take_slice(call, whole, spec));
}

static bool restore(struct op_call *call) {
    const int64_t count = (int64_t)call->output_count;
    if (call->inputs[1]->size != count || call->inputs[2]->size != count)
        return REFUSE(call, "it needs a name and a slice for each of its dtypes");
    const struct saved_tensors *saved = open_checkpoint(call);
    bool ok = saved != NULL;
    for (size_t slot = 0; ok && slot < call->output_count; slot++)
        ok = restore_one(call, saved, slot);
    return ok;
}

const struct op_family source_ops = {
    "Constants and checkpoints",
    (const struct op[]){
        {"Const", give_constant, .outputs = 1},
        {"HostConst", give_constant, .outputs = 1},
        {"RestoreV2", restore, .inputs = 3, .outputs = 1, .alike = ALL_INPUTS,
         .types = TYPES_STRING, .output_attr = "dtypes"},
        {0},
    },
};

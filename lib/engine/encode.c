#include "engine/encode.h"

#include <stdio.h>

#include "base/field_numbers.h"
#include "engine/variable.h"

bool encode_type(struct encoder *encoder, const struct ndarray *array) {
    size_t shape, dim;
    if (!encode_number(encoder, PB_TENSOR_DTYPE, array->dtype->number) ||
        !encode_open(encoder, PB_TENSOR_SHAPE, &shape))
        return false;
    for (int axis = 0; axis < array->rank; axis++) {
        if (!encode_open(encoder, PB_SHAPE_DIM, &dim) ||
            !encode_number(encoder, PB_DIM_SIZE, (uint64_t)array->dims[axis]))
            return false;
        encode_close(encoder, dim);
    }
    encode_close(encoder, shape);
    return true;
}

/* A resource or a variant is told by its type, and a variable by its name too. */
static bool encode_object(struct encoder *encoder, const struct dtype *dtype,
                          const struct object *object) {
    const char *name = object && object->type == &variable_type
                           ? ((const struct live_variable *)object)->name
                           : NULL;
    size_t start;
    if (!encode_open(encoder, dtype->list_field, &start) ||
        (name && dtype->class == CLASS_RESOURCE && !encode_text(encoder, PB_HANDLE_NAME, name)) ||
        (object &&
         !encode_text(encoder, dtype->class == CLASS_RESOURCE ? PB_HANDLE_TYPE : PB_VARIANT_TYPE,
                      object->type->name)))
        return false;
    encode_close(encoder, start);
    return true;
}

bool encode_ndarray(struct encoder *encoder, const struct ndarray *array, size_t *lacking) {
    const struct cell *cells = array->data;
    bool ok = encode_type(encoder, array);
    *lacking = array->data && dtype_is_numeric(array->dtype) ? ndarray_bytes(array) : 0;
    if (*lacking)
        return ok && encode_varint(encoder, BYTES_FIELD(PB_TENSOR_CONTENT)) &&
               encode_varint(encoder, *lacking);
    for (int64_t i = 0; ok && cells && i < array->size; i++)
        ok = ndarray_is(array, DT_STRING)
                 ? encode_field(encoder, PB_TENSOR_STRINGS, cell_bytes(cells[i]), cells[i].size)
                 : encode_object(encoder, array->dtype, cells[i].object);
    return ok;
}

static bool encode_message(struct encoder *encoder, uint32_t number,
                           const ProtobufCMessage *message) {
    const size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *bytes = malloc(size + 1);
    const bool ok =
        bytes ? encode_field(encoder, number, bytes, protobuf_c_message_pack(message, bytes))
              : out_of_memory(encoder->error);
    free(bytes);
    return ok;
}

static bool encode_input(struct encoder *encoder, const struct task *source, uint32_t slot,
                         bool is_control) {
    char name[MAX_NAME_SIZE + 64];
    if (slot && !is_control)
        snprintf(name, sizeof name, "%s:%u", source->name, slot);
    else
        snprintf(name, sizeof name, "%s%s", is_control ? "^" : "", source->name);
    return encode_text(encoder, PB_NODE_INPUT, name);
}

/* A gate only waits for its inputs. */
static bool is_gate(const struct task *task) {
    return text_is(task->op->name, "_Gate");
}

const char *encoded_op(const struct task *task) {
    return is_gate(task) ? "NoOp" : task->op->name;
}

static bool encode_task(struct encoder *encoder, const struct task *task, const char *device,
                        bool has_attrs) {
    const bool is_as_defined = has_attrs && text_is(task->op->name, task->definition->op);
    size_t start;
    bool ok = encode_open(encoder, PB_GRAPH_NODE, &start) &&
              encode_text(encoder, PB_NODE_NAME, task->name) &&
              encode_text(encoder, PB_NODE_OP, encoded_op(task));
    for (size_t i = 0; ok && i < task->inputs.count; i++)
        ok = encode_input(encoder, task->inputs.items[i].task, task->inputs.items[i].slot,
                          is_gate(task));
    for (size_t i = 0; ok && i < task->controls.count; i++)
        ok = encode_input(encoder, task->controls.items[i], 0, true);
    ok = ok && encode_text(encoder, PB_NODE_DEVICE, device);
    for (size_t i = 0; ok && is_as_defined && i < task->definition->n_attr; i++)
        ok = encode_message(encoder, PB_NODE_ATTR, &task->definition->attr[i]->base);
    if (ok)
        encode_close(encoder, start);
    return ok;
}

/* Its node is left open. */
static bool encode_reader(struct encoder *encoder, const char *name, const char *op,
                          struct port source, size_t *start) {
    return encode_open(encoder, PB_GRAPH_NODE, start) && encode_text(encoder, PB_NODE_NAME, name) &&
           encode_text(encoder, PB_NODE_OP, op) &&
           encode_input(encoder, source.task, source.slot, false);
}

bool encode_watch(struct encoder *encoder, struct port watched, const char *debug_op) {
    char tensor[MAX_NAME_SIZE + 64], name[MAX_NAME_SIZE + 256];
    size_t starts[3];
    snprintf(tensor, sizeof tensor, "%s:%u", watched.task->name, watched.slot);
    snprintf(name, sizeof name, "__dbg_%s_0_%s", tensor, debug_op);
    if (!encode_reader(encoder, name, debug_op, watched, &starts[0]) ||
        !encode_open(encoder, PB_NODE_ATTR, &starts[1]) ||
        !encode_text(encoder, PB_MAP_KEY, "tensor_name") ||
        !encode_open(encoder, PB_MAP_VALUE, &starts[2]) ||
        !encode_text(encoder, PB_ATTR_TEXT, tensor))
        return false;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        encode_close(encoder, starts[i]);
    return true;
}

static bool encode_fetch(struct encoder *encoder, struct port fetch, size_t number,
                         const char *device) {
    char name[MAX_NAME_SIZE + 128];
    size_t start;
    snprintf(name, sizeof name, "_retval_%s_%u_%zu", fetch.task->name, fetch.slot, number);
    if (!encode_reader(encoder, name, "_Retval", fetch, &start) ||
        !encode_text(encoder, PB_NODE_DEVICE, device))
        return false;
    encode_close(encoder, start);
    return true;
}

bool encode_plan(struct encoder *encoder, const struct plan *plan, const char *device,
                 bool has_attrs) {
    const Pb__Versions *versions = plan->engine->model.versions;
    for (size_t i = 0; i < plan->tasks.count; i++) {
        if (plan->tasks.items[i]->op &&
            !encode_task(encoder, plan->tasks.items[i], device, has_attrs))
            return false;
    }
    for (size_t i = 0; i < plan->request.fetch_count; i++) {
        if (!encode_fetch(encoder, plan->fetches[i], i, device))
            return false;
    }
    return !versions || encode_message(encoder, PB_GRAPH_VERSIONS, &versions->base);
}

#include "trace/profile.h"

#include <ctype.h>

#include "trace/label.h"

static bool is_host(const char *lowercase) {
    static const char *const kinds[] = {"/cpu:", "/gpu:", "/device:cpu:", "/device:gpu:"};
    const char *last = strrchr(lowercase, '/');
    int64_t number;
    for (size_t i = 0; last && i < COUNT_OF(kinds); i++) {
        if (starts_with(last, kinds[i]))
            return parse_digits(last + strlen(kinds[i]), last + strlen(last), &number);
    }
    return false;
}

static enum device_role role_of(const char *lowercase) {
    if (is_host(lowercase))
        return ROLE_HOST;
    if (strstr(lowercase, "stream:all"))
        return ROLE_KERNELS;
    return is_gpu_activity(lowercase) || strstr(lowercase, "/sync") || strstr(lowercase, "/host:")
               ? ROLE_ECHO
               : ROLE_UNKNOWN;
}

static bool enter_device(void *context, const char *name, struct error *error) {
    struct profile *profile = context;
    profile->device = map_get_text(&profile->devices_by_name, name);
    if (profile->device)
        return true;
    struct profile_device *device = ARENA_NEW(&profile->arena, struct profile_device, error);
    const char *copy = arena_string(&profile->arena, name, error);
    char *lowercase = arena_string(&profile->arena, name, error);
    if (!device || !copy || !lowercase)
        return false;
    for (char *at = lowercase; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    *device = (struct profile_device){copy, lowercase, role_of(lowercase), false};
    profile->device = device;
    return map_put_text(&profile->devices_by_name, copy, device, error) &&
           ARRAY_PUSH(profile->devices, device, error);
}

static struct profile_node *node_named(struct profile *profile, struct snippet name,
                                       struct error *error) {
    struct profile_node *node = map_get(&profile->nodes_by_name, name.at, name.size);
    if (node)
        return node;
    node = ARENA_NEW(&profile->arena, struct profile_node, error);
    if (!node)
        return NULL;
    node->name = arena_copy(&profile->arena, name.at, name.size, error);
    return node->name && map_put(&profile->nodes_by_name, node->name, name.size, node, error) &&
                   ARRAY_PUSH(profile->nodes, node, error)
               ? node
               : NULL;
}

static bool set_op(struct profile *profile, struct profile_node *node, struct snippet op,
                   struct error *error) {
    if (!op.size || op.size > MAX_NAME_SIZE)
        return true;
    node->op = map_get(&profile->ops, op.at, op.size);
    if (node->op)
        return true;
    char *copy = arena_copy(&profile->arena, op.at, op.size, error);
    node->op = copy;
    return copy && map_put(&profile->ops, copy, op.size, copy, error);
}

/* From a node's first record on a host device. */
static bool describe(struct profile *profile, struct profile_node *node,
                     const struct trace_record *record, struct error *error) {
    const struct label label = label_parse(record->label);
    node->device = profile->device;
    if (profile->keeps_inputs)
        node->inputs = arena_copy(&profile->arena, label.inputs.at, label.inputs.size, error);
    return (node->inputs || !profile->keeps_inputs) && set_op(profile, node, label.op, error);
}

static struct figures figures_of(const struct trace_record *record, enum device_role role) {
    const int64_t micros = MAX(record->op_end, 1);
    if (role == ROLE_KERNELS)
        return (struct figures){
            {[FIGURE_EXEC_MICROS] = micros, [FIGURE_ACCELERATOR_MICROS] = micros}};
    const int64_t own = add_saturating(record->temporary_bytes, record->persistent_bytes);
    int64_t output = 0;
    for (size_t i = 0; i < record->outputs.count; i++) {
        const struct trace_output *tensor = &record->outputs.items[i];
        output = add_saturating(output, MAX(tensor->allocated_bytes, tensor->requested_bytes));
    }
    return (struct figures){{
        [FIGURE_COUNT] = 1,
        [FIGURE_EXEC_MICROS] = micros,
        [FIGURE_CPU_MICROS] = micros,
        [FIGURE_REQUESTED_BYTES] = add_saturating(record->total_bytes, own),
        [FIGURE_PEAK_BYTES] = add_saturating(record->peak_bytes, own),
        [FIGURE_RESIDUAL_BYTES] = add_saturating(record->live_bytes, record->persistent_bytes),
        [FIGURE_OUTPUT_BYTES] = output,
    }};
}

static bool is_of_node(struct snippet name) {
    return !snippet_is(name, "_SOURCE") && !snippet_is(name, "RecvTensor") &&
           !memmem(name.at, name.size, "MEMCPY", strlen("MEMCPY"));
}

static bool add_record(void *context, struct trace_record *record, struct error *error) {
    struct profile *profile = context;
    const enum device_role role = profile->device->role;
    profile->device->has_records = true;
    struct snippet op;
    const struct snippet name = split_kernel_name(record->name, &op);
    if (role > ROLE_KERNELS || !record->start || !is_of_node(name))
        return true;
    struct profile_node *node = node_named(profile, name, error);
    if (!node || (role == ROLE_HOST && !node->device && !describe(profile, node, record, error)) ||
        (!node->op && !set_op(profile, node, op, error)))
        return false;
    if (role == ROLE_HOST && node->device != profile->device &&
        !text_is(node->device->lowercase, profile->device->lowercase)) {
        if (!profile->strays++)
            profile->first_stray = node;
        return true;
    }
    node->steps += node->last_step != profile->steps;
    node->last_step = profile->steps;
    const struct figures figures = figures_of(record, role);
    figures_add(&node->sums, &figures);
    return true;
}

bool profile_add_step(struct profile *profile, struct trace_reader *reader, struct error *error) {
    profile->steps++;
    return trace_walk(reader, &(struct trace_visitor){enter_device, add_record, profile}, error);
}

struct figures profile_mean(const struct profile_node *node) {
    struct figures mean;
    for (size_t i = 0; i < FIGURES; i++)
        mean.of[i] = node->sums.of[i] / MAX(node->steps, 1);
    return mean;
}

void figures_add(struct figures *sum, const struct figures *more) {
    for (size_t i = 0; i < FIGURES; i++)
        sum->of[i] = add_saturating(sum->of[i], more->of[i]);
}

void profile_release(struct profile *profile) {
    free(profile->nodes.items);
    free(profile->devices.items);
    map_release(&profile->nodes_by_name);
    map_release(&profile->devices_by_name);
    map_release(&profile->ops);
    arena_release(&profile->arena);
}

#include "grpc/chunks.h"

#include "base/text.h"

static struct assembly *add_assembly(struct assemblies *assemblies, const struct event *chunk) {
    struct error *error = chunk->whole.error;
    if (assemblies->list.count == MOST_UNFINISHED) {
        error_set(error, FAULT_MALFORMED, "more than %d tensors are unfinished", MOST_UNFINISHED);
        return NULL;
    }
    const struct assembly added = {strdup(chunk->identity), .count = chunk->count};
    if ((added.identity || out_of_memory(error)) && ARRAY_PUSH(assemblies->list, added, error))
        return &assemblies->list.items[assemblies->list.count - 1];
    free(added.identity);
    return NULL;
}

struct assembly *assembly_for(struct assemblies *assemblies, const struct event *chunk) {
    if (!chunk->index)
        return add_assembly(assemblies, chunk);
    for (size_t i = 0; i < assemblies->list.count; i++) {
        struct assembly *assembly = &assemblies->list.items[i];
        if (assembly->next == chunk->index && assembly->count == chunk->count &&
            text_is(assembly->identity, chunk->identity))
            return assembly;
    }
    error_set(chunk->whole.error, FAULT_MALFORMED, "a chunk of %.1000s is out of order",
              chunk->identity);
    return NULL;
}

static uint64_t hash_type(const struct tensor_proto *proto) {
    return hash_bytes(proto->dims, (size_t)proto->rank * sizeof *proto->dims, proto->dtype_number);
}

bool assembly_begin(struct assembly *assembly, struct v1_writer *writer,
                    const struct event *chunk) {
    struct error *error = chunk->whole.error;
    if (chunk->kind == EVENT_GRAPH)
        return v1_begin_graph(writer, &assembly->draft, chunk->time_us, error);
    const struct v1_tensor tensor = {
        chunk->device,
        chunk->key.node,
        chunk->key.debug_op,
        (size_t)chunk->key.slot,
        window_at(chunk->whole.window, chunk->head.offset, chunk->head.size, error),
        .head_size = chunk->head.size};
    assembly->hash = hash_type(&chunk->proto);
    return tensor.head && v1_begin_tensor(writer, &assembly->draft, chunk->time_us, &tensor,
                                          chunk->proto.dtype_number != DT_STRING, error);
}

static bool check_tensor(struct assembly *assembly, const struct event *chunk) {
    const bool has_strings = chunk->proto.dtype_number == DT_STRING;
    assembly->string_count += chunk->string_count;
    const bool fits = assembly->hash == hash_type(&chunk->proto) &&
                      (!chunk->values.size || has_strings == (chunk->string_count > 0)) &&
                      (!has_strings || !event_is_last(chunk) ||
                       assembly->string_count == chunk->proto.tensor.size);
    return fits || FAIL(chunk->whole.error, FAULT_MALFORMED,
                        "the chunks of %s do not make one tensor", chunk->key.text);
}

bool assembly_add(struct assembly *assembly, struct v1_writer *writer, const struct event *chunk) {
    struct outlet_file *file = &assembly->draft.file;
    struct wire wire = chunk->whole;
    assembly->next++;
    if (!file->is_open)
        return true;
    const bool ok = chunk->kind == EVENT_GRAPH
                        ? window_hash(wire.window, chunk->values, &assembly->hash, wire.error)
                        : check_tensor(assembly, chunk);
    return ok && v1_check_size(file->size + chunk->values.size, wire.error) &&
           outlet_append(&writer->outlet, file, wire.window, chunk->values, wire.error) &&
           (!event_is_last(chunk) || v1_finish(writer, &assembly->draft, wire.error));
}

void assembly_remove(struct assemblies *assemblies, struct assembly *assembly) {
    free(assembly->identity);
    v1_draft_release(&assembly->draft);
    *assembly = assemblies->list.items[--assemblies->list.count];
}

void assemblies_release(struct assemblies *assemblies) {
    while (assemblies->list.count)
        assembly_remove(assemblies, &assemblies->list.items[assemblies->list.count - 1]);
    free(assemblies->list.items);
    *assemblies = (struct assemblies){0};
}

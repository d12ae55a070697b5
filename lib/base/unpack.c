#include "base/unpack.h"

struct allocation {
    struct arena *arena;
    struct error *error;
    bool failed;
};

static void *allocate(void *context, size_t size) {
    struct allocation *allocation = context;
    void *memory = arena_array(allocation->arena, 1, size, allocation->error);
    allocation->failed |= !memory;
    return memory;
}

static void leave_to_arena(void *context, void *memory) {
    (void)context, (void)memory;
}

void *unpack_message(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
                     const char *cause, struct arena *arena, struct error *error) {
    struct allocation allocation = {.arena = arena, .error = error};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &allocation};
    void *message = protobuf_c_message_unpack(type, &allocator, size, bytes);
    if (!message && !allocation.failed)
        error_set(error, FAULT_MALFORMED, "%s", cause);
    return message;
}

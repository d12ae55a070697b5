/* The one way from untrusted bytes to the messages of graph.proto and model.proto. */
#pragma once

#include "base/wire.h"
#include "graph.pb-c.h"

/* protobuf's own limit. protobuf-c has none, and would overflow the stack. */
enum { MAX_NESTING = 100 };

/* A tensor of more bytes than this is a large one. */
enum { SMALL_TENSOR_SIZE = 4096 };

static inline uint64_t field_bit(unsigned number) {
    return UINT64_C(1) << number;
}

struct message_filter {
    uint64_t omitted;         /* a field_bit for each field of the message itself to leave out */
    bool keeps_large_tensors; /* otherwise they have a dtype and a shape, but no values */
};

/* What is left out is never read. Any field that is a message may be NULL in the result. */
void *message_read(struct wire wire, const ProtobufCMessageDescriptor *type,
                   struct message_filter filter, struct arena *arena);

/* NULL if there is no such attribute. */
const Pb__AttrValue *node_def_attr(const Pb__NodeDef *node, const char *key);

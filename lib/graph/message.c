#include "graph/message.h"

#include "base/text.h"
#include "base/unpack.h"
#include "graph/encoder.h"

/* Every field of a tensor but its dtype, shape and version. */
#define TENSOR_VALUES (~UINT64_C(0) << 4)

/* protobuf-c is given a copy that holds only what has been checked. */
struct copier {
    struct encoder out;
    bool keeps_large_tensors;
    int depth;
};

static bool copy_fields(struct copier *copier, struct wire wire,
                        const ProtobufCMessageDescriptor *type, uint64_t omitted);

static bool copy_nested(struct copier *copier, struct wire wire,
                        const ProtobufCFieldDescriptor *known) {
    if (copier->depth == MAX_NESTING)
        return FAIL(wire.error, FAULT_MALFORMED, "messages nest more than %d deep", MAX_NESTING);
    const bool drops_values = known->descriptor == &pb__tensor__descriptor &&
                              !copier->keeps_large_tensors &&
                              wire.end - wire.at > SMALL_TENSOR_SIZE;
    size_t start;
    copier->depth++;
    if (!encode_open(&copier->out, known->id, &start) ||
        (known->descriptor != &pb__ignored__descriptor &&
         !copy_fields(copier, wire, known->descriptor, drops_values ? TENSOR_VALUES : 0)))
        return false;
    copier->depth--;
    encode_close(&copier->out, start);
    return true;
}

static bool copy_plain(struct encoder *out, struct window *window, const struct wire_field *field,
                       const ProtobufCFieldDescriptor *known) {
    const bool has_length = (field->tag & 7) == WIRE_BYTES;
    if (!encode_varint(out, field->tag) || (has_length && !encode_varint(out, field->span.size)) ||
        !encode_span(out, window, field->span))
        return false;
    /* protobuf-c would cut the string there, in silence. */
    const uint8_t *copy = out->bytes.items + out->bytes.count - field->span.size;
    return known->type != PROTOBUF_C_TYPE_STRING || !memchr(copy, '\0', field->span.size) ||
           FAIL(out->error, FAULT_MALFORMED, "a name holds a NUL byte");
}

static bool copy_fields(struct copier *copier, struct wire wire,
                        const ProtobufCMessageDescriptor *type, uint64_t omitted) {
    uint64_t seen = 0;
    for (struct wire_field field; wire_next(&wire, &field);) {
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, (unsigned)(field.tag >> 3));
        if (!known || (omitted & field_bit(known->id)))
            continue;
        if (known->type != PROTOBUF_C_TYPE_MESSAGE) {
            if (!copy_plain(&copier->out, wire.window, &field, known))
                return false;
        } else if (field.tag == BYTES_FIELD(known->id)) {
            /* No writer does this, and protobuf-c takes quadratic time to merge the two. */
            if (known->label != PROTOBUF_C_LABEL_REPEATED && (seen & field_bit(known->id)))
                return FAIL(wire.error, FAULT_MALFORMED, "'%s' is given twice", known->name);
            seen |= field_bit(known->id);
            if (!copy_nested(copier, wire_enter(&wire, &field), known))
                return false;
        }
    }
    return !wire.failed;
}

void *message_read(struct wire wire, const ProtobufCMessageDescriptor *type,
                   struct message_filter filter, struct arena *arena) {
    struct copier copier = {.out.error = wire.error,
                            .keeps_large_tensors = filter.keeps_large_tensors};
    void *message = NULL;
    if (copy_fields(&copier, wire, type, filter.omitted))
        message = unpack_message(type, copier.out.bytes.items, copier.out.bytes.count,
                                 "a field has the wrong type", arena, wire.error);
    free(copier.out.bytes.items);
    return message;
}

const Pb__AttrValue *node_def_attr(const Pb__NodeDef *node, const char *key) {
    for (size_t i = node->n_attr; i-- > 0;) {
        if (text_is(node->attr[i]->key, key))
            return node->attr[i]->value;
    }
    return NULL;
}

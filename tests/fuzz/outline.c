#include "outline.h"

enum { DEEPEST = 24 };

static bool is_message(struct bytes bytes) {
    for (struct input_field field; next_field(&bytes, &field);) {
    }
    return !bytes.size;
}

static void add_children(struct outline *outline, size_t parent, int depth) {
    struct bytes rest = outline->parts.items[parent].field.bytes;
    if (!rest.size || depth == DEEPEST || !is_message(rest))
        return;
    outline->parts.items[parent].is_message = true;
    for (struct part part = {.whole = rest}; next_field(&rest, &part.field); part.whole = rest) {
        part.whole.size -= rest.size;
        part.kind =
            (outline->parts.items[parent].kind + part.field.tag) * UINT64_C(0x9e3779b97f4a7c15);
        part.parent = parent;
        EXPECT(ARRAY_PUSH(outline->parts, part, &last_error));
        if ((part.field.tag & 7) == WIRE_BYTES)
            add_children(outline, outline->parts.count - 1, depth + 1);
    }
}

void draw_outline(struct outline *outline, struct bytes input) {
    const struct part top = {.field = {.tag = WIRE_BYTES, .bytes = input}, .whole = input};
    outline->parts.count = 0;
    EXPECT(ARRAY_PUSH(outline->parts, top, &last_error));
    add_children(outline, 0, 0);
}

struct bytes splice_bytes(struct bytes bytes, size_t start, size_t end, struct bytes middle) {
    return join_bytes(join_bytes((struct bytes){bytes.data, start}, middle),
                      (struct bytes){bytes.data + end, bytes.size - end});
}

struct bytes varint_of(uint64_t number) {
    struct encoder out = {.error = &last_error};
    EXPECT(encode_varint(&out, number));
    return take_bytes(&out);
}

struct bytes revalue(const struct part *part, struct bytes value) {
    if ((part->field.tag & 7) != WIRE_BYTES)
        return join_bytes(varint_of(part->field.tag), value);
    return part->field.tag >> 3 ? wrap_bytes((uint32_t)(part->field.tag >> 3), value) : value;
}

struct bytes replace(const struct outline *outline, const struct part *part,
                     struct bytes replacement) {
    while (part != outline->parts.items) {
        const struct part *parent = &outline->parts.items[part->parent];
        const size_t start = (size_t)(part->whole.data - parent->field.bytes.data);
        replacement = revalue(parent, splice_bytes(parent->field.bytes, start,
                                                   start + part->whole.size, replacement));
        part = parent;
    }
    return replacement;
}

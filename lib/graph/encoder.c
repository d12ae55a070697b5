#include "graph/encoder.h"

/* A varint may be padded, so a length can be filled in later without moving what follows it. */
enum { LENGTH_SIZE = 5 };

static bool make_room(struct encoder *encoder, uint64_t size) {
    if (size > INT32_MAX - encoder->bytes.count)
        return FAIL(encoder->error, FAULT_MALFORMED, "a message is larger than protobuf's 2 GiB");
    return ARRAY_RESERVE(encoder->bytes, encoder->bytes.count + size + 1, encoder->error);
}

bool encode_bytes(struct encoder *encoder, const void *bytes, size_t size) {
    if (!make_room(encoder, size))
        return false;
    memcpy(encoder->bytes.items + encoder->bytes.count, bytes, size);
    encoder->bytes.count += size;
    return true;
}

bool encode_varint(struct encoder *encoder, uint64_t value) {
    uint8_t bytes[MAX_VARINT_SIZE];
    return encode_bytes(encoder, bytes, wire_put_varint(bytes, value));
}

bool encode_field(struct encoder *encoder, uint32_t number, const void *bytes, size_t size) {
    return encode_varint(encoder, BYTES_FIELD(number)) && encode_varint(encoder, size) &&
           encode_bytes(encoder, bytes, size);
}

bool encode_span(struct encoder *encoder, struct window *window, struct span span) {
    if (!make_room(encoder, span.size) ||
        !window_copy(window, span, encoder->bytes.items + encoder->bytes.count, encoder->error))
        return false;
    encoder->bytes.count += span.size;
    return true;
}

bool encode_open(struct encoder *encoder, uint32_t number, size_t *start) {
    static const uint8_t zero[LENGTH_SIZE] = {0x80, 0x80, 0x80, 0x80, 0};
    const bool ok =
        encode_varint(encoder, BYTES_FIELD(number)) && encode_bytes(encoder, zero, sizeof zero);
    *start = encoder->bytes.count;
    return ok;
}

void encode_close(struct encoder *encoder, size_t start) {
    encode_close_before(encoder, start, 0);
}

void encode_close_before(struct encoder *encoder, size_t start, size_t more) {
    const size_t size = encoder->bytes.count - start + more;
    for (size_t i = 0; i < LENGTH_SIZE; i++)
        encoder->bytes.items[start - LENGTH_SIZE + i] |= (uint8_t)(size >> (7 * i) & 0x7f);
}

bool encode_text(struct encoder *encoder, uint32_t number, const char *text) {
    return encode_field(encoder, number, text, strlen(text));
}

bool encode_number(struct encoder *encoder, uint32_t number, uint64_t value) {
    return encode_varint(encoder, VARINT_FIELD(number)) && encode_varint(encoder, value);
}

/* It does without the library's cursor, so that the target `wire` can hold that one to it. */
#include "message.h"

static struct bytes take(struct bytes *message, size_t size) {
    const struct bytes taken = {message->data, size};
    *message = (struct bytes){message->data + size, message->size - size};
    return taken;
}

static bool take_varint(struct bytes *message, uint64_t *value, struct bytes *taken) {
    *value = 0;
    for (size_t i = 0; i < MIN(message->size, MAX_VARINT_SIZE); i++) {
        *value |= (uint64_t)(message->data[i] & 0x7f) << 7 * i;
        if (message->data[i] < 0x80) {
            *taken = take(message, i + 1);
            return true;
        }
    }
    return false;
}

bool next_field(struct bytes *message, struct input_field *field) {
    struct bytes rest = *message;
    *field = (struct input_field){0};
    if (!take_varint(&rest, &field->tag, &field->bytes) || field->tag < 8 ||
        field->tag > UINT32_MAX)
        return false;
    const unsigned type = field->tag & 7;
    if (type == WIRE_FIXED32 || type == WIRE_FIXED64) {
        const size_t size = type == WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);
        if (size > rest.size)
            return false;
        field->bytes = take(&rest, size);
        memcpy(&field->value, field->bytes.data, size);
    } else if (type > WIRE_BYTES || !take_varint(&rest, &field->value, &field->bytes)) {
        return false;
    } else if (type == WIRE_BYTES) {
        if (field->value > rest.size)
            return false;
        field->bytes = take(&rest, field->value);
    }
    *message = rest;
    return true;
}

struct input_field find_field(struct bytes message, uint64_t tag) {
    struct input_field found = {.bytes = bytes_of_text("")};
    for (struct input_field field; next_field(&message, &field);)
        found = field.tag == tag ? field : found;
    return found;
}

void put_field(struct encoder *out, uint32_t number, struct bytes bytes) {
    EXPECT(encode_field(out, number, bytes.data, bytes.size));
}

void put_raw(struct encoder *out, const void *data, size_t size) {
    EXPECT(encode_bytes(out, data, size));
}

struct bytes join_bytes(struct bytes first, struct bytes second) {
    struct encoder out = {.error = &last_error};
    put_raw(&out, first.data, first.size);
    put_raw(&out, second.data, second.size);
    return take_bytes(&out);
}

struct bytes wrap_bytes(uint32_t number, struct bytes bytes) {
    struct encoder out = {.error = &last_error};
    put_field(&out, number, bytes);
    return take_bytes(&out);
}

struct bytes wrap_number(uint32_t number, uint64_t value) {
    struct encoder out = {.error = &last_error};
    EXPECT(encode_varint(&out, VARINT_FIELD(number)) && encode_varint(&out, value));
    return take_bytes(&out);
}

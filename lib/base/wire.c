#include "base/wire.h"

static bool refuse(struct wire *wire, const char *cause) {
    wire->failed = true;
    wire->end = wire->at;
    return FAIL(wire->error, FAULT_MALFORMED, "%s", cause);
}

static bool overrun(struct wire *wire) {
    wire->overran = true;
    return refuse(wire, "a field runs past the end of its message");
}

static bool read_number(struct wire *wire, size_t size, uint64_t *value) {
    const size_t available = MIN(wire->end - wire->at, size ? size : MAX_VARINT_SIZE);
    const uint8_t *bytes = window_at(wire->window, wire->at, available, wire->error);
    if (!bytes) {
        wire->failed = true;
        wire->end = wire->at;
        return false;
    }
    *value = 0;
    if (size) {
        if (available < size)
            return overrun(wire);
        memcpy(value, bytes, size);
        wire->at += size;
        return true;
    }
    for (size_t i = 0; i < available; i++) {
        *value |= (uint64_t)(bytes[i] & 0x7f) << (7 * i);
        if (bytes[i] < 0x80) {
            wire->at += i + 1;
            return true;
        }
    }
    return available < MAX_VARINT_SIZE ? overrun(wire) : refuse(wire, "a number is too long");
}

bool wire_next_anywhere(struct wire *wire, struct wire_field *field) {
    if (!read_number(wire, 0, &field->tag))
        return false;
    const uint64_t type = field->tag & 7;
    const size_t size = type == WIRE_FIXED64 ? 8 : type == WIRE_FIXED32 ? 4 : 0;
    if (field->tag < 8 || field->tag > UINT32_MAX ||
        (!size && type != WIRE_VARINT && type != WIRE_BYTES))
        return refuse(wire, "not a protobuf message");
    const uint64_t start = wire->at;
    if (!read_number(wire, size, &field->value))
        return false;
    field->span = (struct span){start, wire->at - start};
    if (type == WIRE_BYTES) {
        if (field->value > wire->end - wire->at)
            return overrun(wire);
        field->span = (struct span){wire->at, field->value};
        wire->at += field->value;
    }
    return true;
}

bool wire_next_packed(struct wire *wire, size_t size, uint64_t *value) {
    return wire->at < wire->end && read_number(wire, size, value);
}

bool wire_find(struct wire wire, uint64_t tag, struct span *span) {
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == tag)
            *span = field.span;
    }
    return !wire.failed;
}

bool wire_next_or_rest(struct wire *wire, struct wire_field *field) {
    const uint64_t end = wire->end;
    *field = (struct wire_field){0};
    if (wire->failed)
        return false;
    if (wire_next(wire, field))
        return true;
    if (!wire->overran || (field->tag & 7) != WIRE_BYTES || !field->span.size)
        return false;
    field->span = (struct span){wire->at, end - wire->at};
    return true;
}

bool wire_enter_first(struct wire *wire, uint32_t number) {
    for (struct wire_field field; wire_next_or_rest(wire, &field);) {
        if (field.tag == BYTES_FIELD(number)) {
            *wire = wire_enter(wire, &field);
            return true;
        }
    }
    return false;
}

size_t wire_put_varint(uint8_t bytes[MAX_VARINT_SIZE], uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    return size;
}

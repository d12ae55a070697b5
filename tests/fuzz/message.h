/* Inputs that are protobuf messages. What follows a malformed field is passed over. */
#pragma once

#include "fuzz.h"

struct input_field {
    uint64_t tag, value;
    struct bytes bytes;
};

/* Moves `message` past its first field. */
bool next_field(struct bytes *message, struct input_field *field);

/* The last field with this tag; an empty one if there is none. */
struct input_field find_field(struct bytes message, uint64_t tag);

void put_field(struct encoder *out, uint32_t number, struct bytes bytes);
void put_raw(struct encoder *out, const void *data, size_t size);

/* What these return is in `input_arena`. */
struct bytes join_bytes(struct bytes first, struct bytes second);

/* A message of one field. */
struct bytes wrap_bytes(uint32_t number, struct bytes bytes);
struct bytes wrap_number(uint32_t number, uint64_t value);

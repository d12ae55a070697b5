/* Writes a protobuf message into memory. */
#pragma once

#include "base/array.h"
#include "base/wire.h"

/* Zeroed but for `error`, it is empty. free(bytes.items) releases it. */
struct encoder {
    ARRAY(uint8_t) bytes;
    struct error *error;
};

bool encode_bytes(struct encoder *encoder, const void *bytes, size_t size);
bool encode_varint(struct encoder *encoder, uint64_t value);

bool encode_field(struct encoder *encoder, uint32_t number, const void *bytes, size_t size);

bool encode_text(struct encoder *encoder, uint32_t number, const char *text);
bool encode_number(struct encoder *encoder, uint32_t number, uint64_t value);

/* Copies a range of a file. */
bool encode_span(struct encoder *encoder, struct window *window, struct span span);

/* A field whose length is not yet known is what is written between these two calls. */
bool encode_open(struct encoder *encoder, uint32_t number, size_t *start);
void encode_close(struct encoder *encoder, size_t start);

/* The same for a field that ends with `more` bytes that the caller writes elsewhere. */
void encode_close_before(struct encoder *encoder, size_t start, size_t more);

/*
 * The fields of an input at every depth. There is no schema: whatever parses as a message is one,
 * and fields with the same path of tags are of one kind.
 */
#pragma once

#include "message.h"

/* The first of an outline is the whole input, and has no tag. */
struct part {
    struct input_field field;
    struct bytes whole; /* with its tag */
    uint64_t kind;
    size_t parent;
    bool is_message;
};

struct outline {
    ARRAY(struct part) parts;
};

/* It replaces what the outline held. A part comes before those within it. */
void draw_outline(struct outline *outline, struct bytes input);

/* What the rest return is in `input_arena`. */

/* The part with another value. */
struct bytes revalue(const struct part *part, struct bytes value);

/* The whole input, with other bytes in place of a part, and the lengths around it mended. */
struct bytes replace(const struct outline *outline, const struct part *part,
                     struct bytes replacement);

struct bytes splice_bytes(struct bytes bytes, size_t start, size_t end, struct bytes middle);
struct bytes varint_of(uint64_t number);

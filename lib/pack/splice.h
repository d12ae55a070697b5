/* Builds a TFRecord file from ranges of a member and from new bytes, without holding its tensors.
 */
#pragma once

#include "pack/plan.h"

/* A range of the member, after the tag and length of a field if `number` is not 0. */
struct splice_part {
    uint32_t number;
    uint64_t length;
    struct span span;
};

/* Zeroed but for the first three fields, it is empty. The member is open in the reader. */
struct splice {
    struct pack_plan *plan;
    struct member_reader *reader;
    struct error *error;
    ARRAY(struct piece) pieces;
    ARRAY(uint8_t) literal; /* that has yet to become a piece */
    unsigned literal_homes;
    uint64_t size;                   /* as readers see it */
    ARRAY(struct splice_part) parts; /* of the record in the making */
};

/* Copies the whole TFRecord whose data is `data`. */
bool splice_copy_record(struct splice *splice, struct span data);

static inline bool splice_add_part(struct splice *splice, struct splice_part part) {
    return ARRAY_PUSH(splice->parts, part, splice->error);
}

/* The bytes of the parts from this one on. */
uint64_t splice_measure_parts(const struct splice *splice, size_t first);

/* Frames the parts as one record, and empties them. */
bool splice_end_record(struct splice *splice, unsigned homes);

/* Gives the file its pieces if `ok`, and releases the splice. */
bool splice_finish(struct splice *splice, struct planned_file *file, bool ok);

/* A record's values: where they lie, their checksum, and what is computed from them. */
#pragma once

#include "dump/dump.h"

/* For readers: the record is of this tensor, whose values the dump holds if it has any. */
bool payload_describe(struct dump *dump, struct workspace *workspace, struct record *record,
                      const struct tensor_proto *proto, struct error *error);

/* For readers: measures a record whose bytes are in `window` and need no checksum. */
bool payload_measure_in(const struct dump *dump, struct window *window, struct record *record,
                        enum depth depth, struct error *error);

/* For readers: the numbers of a summary, which must have from `fewest` to `most`. */
bool payload_read_summary(const struct dump *dump, struct window *window,
                          const struct tensor *summary, int64_t fewest, int64_t most,
                          double *numbers, struct error *error);

/* For readers: a summary's numbers as counts or extents. False if one cannot be that. */
static inline bool summary_counts(const double *numbers, size_t size, int64_t *counts) {
    uint64_t stray_bits = 0;
    /* Adding 2^52 leaves a whole number below that in the low bits, with no branch to take. */
#pragma GCC unroll 16
    for (size_t i = 0; i < size; i++) {
        const double shifted = numbers[i] + 0x1p52;
        const uint64_t count = bits_of_double(shifted) ^ bits_of_double(0x1p52);
        stray_bits |= count >> 52 | (bits_of_double(shifted - 0x1p52) ^ bits_of_double(numbers[i]));
        counts[i] = (int64_t)count;
    }
    return !stray_bits;
}

/* Tests the checksum of the TFRecord whose data is `span`. */
bool payload_verify(crc32c_function *crc32c, struct member_reader *reader, struct span span,
                    struct error *error);

/* Fills in the statistics, if they are not yet known to that depth. */
bool payload_measure(const struct dump *dump, struct workspace *workspace, struct record *record,
                     enum depth depth, struct error *error);

/* Fills in `change`, if the two can be compared. */
bool payload_measure_change(const struct dump *dump, struct workspace *workspace,
                            const struct record *previous, struct record *record,
                            struct error *error);

/* Opens the values of a record with CONTENTS_VALUES, once their checksum has passed. */
bool payload_open(const struct dump *dump, struct workspace *workspace, const struct record *record,
                  struct values *values, struct error *error);

/* Turns an error from these into the loss of a numbered record. NULL if it is fatal. */
struct problem *payload_damage(const struct dump *dump, const struct record *record,
                               struct arena *arena, struct error *error);

/* Philox4x32-10, and the ways in which TensorFlow turns its words into numbers. */
#pragma once

#include "engine/call.h"

/* Each value of the counter gives a block of words. */
enum { BLOCK_WORDS = 4 };

/* TensorFlow sets this many blocks aside for each element, however few it needs. */
enum { RESERVED_BLOCKS = 256 };

/* As the variable of a tf.random.Generator holds it. */
struct philox {
    uint64_t low, high; /* the counter */
    uint64_t key;
};

static inline struct philox philox_skip(struct philox stream, uint64_t blocks) {
    stream.low += blocks;
    stream.high += stream.low < blocks;
    return stream;
}

void philox_generate(struct philox stream, uint32_t *words, int64_t blocks);

/* For draws that take an unknown number of words. It starts zeroed but for its stream. */
struct philox_reader {
    struct philox stream;
    uint32_t words[BLOCK_WORDS];
    unsigned taken;
};

uint32_t philox_next_word(struct philox_reader *reader);
double philox_next_uniform(struct philox_reader *reader);

enum distribution { UNIFORM, NORMAL, TRUNCATED_NORMAL, INTEGERS };

struct draw {
    struct philox stream;
    enum distribution distribution;
    struct ndarray *result; /* of floats, or for INTEGERS of 32 or 64 bits */
    uint64_t lowest, range; /* of integers; a range of 0 is all of them */
};

void philox_draw(struct op_call *call, struct draw *draw);

/* The UNIFORM or NORMAL numbers of one block. */
void philox_draw_pair(struct philox stream, enum distribution distribution, double pair[2]);

/* One sample. TensorFlow draws these as float64, whatever the dtypes. */
double philox_gamma(struct philox stream, double alpha);
double philox_poisson(struct philox stream, double rate);

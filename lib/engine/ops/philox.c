#include "engine/ops/philox.h"

#include <math.h>

enum { ROUNDS = 10, PART_BLOCKS = 2048, BATCH_BLOCKS = 128 };
enum { BATCH_WORDS = BATCH_BLOCKS * BLOCK_WORDS };

/* A truncated normal is drawn again unless it is nearer to 0. */
enum { TRUNCATION = 2 };

#define TURN 6.283185307179586
#define LEAST_UNIFORM 1e-7

VECTORIZED void philox_generate(struct philox stream, uint32_t *words, int64_t blocks) {
    for (int64_t i = 0; i < blocks; i++) {
        const struct philox at = philox_skip(stream, (uint64_t)i);
        uint32_t c0 = (uint32_t)at.low, c1 = (uint32_t)(at.low >> 32);
        uint32_t c2 = (uint32_t)at.high, c3 = (uint32_t)(at.high >> 32);
#pragma GCC unroll ROUNDS
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const uint64_t p = UINT64_C(0xD2511F53) * c0, q = UINT64_C(0xCD9E8D57) * c2;
            c0 = (uint32_t)(q >> 32) ^ c1 ^ ((uint32_t)at.key + round * 0x9E3779B9u);
            c2 = (uint32_t)(p >> 32) ^ c3 ^ ((uint32_t)(at.key >> 32) + round * 0xBB67AE85u);
            c1 = (uint32_t)q;
            c3 = (uint32_t)p;
        }
        words[BLOCK_WORDS * i] = c0;
        words[BLOCK_WORDS * i + 1] = c1;
        words[BLOCK_WORDS * i + 2] = c2;
        words[BLOCK_WORDS * i + 3] = c3;
    }
}

static inline float uniform_float(uint32_t word) {
    return (float)(int32_t)(word & 0x7fffff) * 0x1p-23f;
}

static inline double uniform_double(const uint32_t *words) {
    return (double)((int64_t)(words[0] & 0xfffff) << 32 | words[1]) * 0x1p-52;
}

uint32_t philox_next_word(struct philox_reader *reader) {
    if (reader->taken % BLOCK_WORDS == 0) {
        philox_generate(reader->stream, reader->words, 1);
        reader->stream = philox_skip(reader->stream, 1);
    }
    return reader->words[reader->taken++ % BLOCK_WORDS];
}

double philox_next_uniform(struct philox_reader *reader) {
    const uint32_t first = philox_next_word(reader);
    return uniform_double((uint32_t[]){first, philox_next_word(reader)});
}

/* Numbers of 16 bits are made as floats, so a word gives one number, or two words a wide one. */
union batch {
    float floats[BATCH_WORDS];
    double doubles[BATCH_WORDS / 2];
    uint32_t narrow[BATCH_WORDS];
    uint64_t wide[BATCH_WORDS / 2];
};

static bool is_wide(const struct dtype *dtype) {
    return dtype->width == sizeof(uint64_t);
}

static int64_t numbers_per_block(const struct dtype *dtype) {
    return is_wide(dtype) ? BLOCK_WORDS / 2 : BLOCK_WORDS;
}

VECTORIZED static void make_uniforms(const struct dtype *dtype, const uint32_t *restrict words,
                                     int64_t count, union batch *restrict batch) {
    const int unused_bits = dtype->number == DT_FLOAT16    ? 13
                            : dtype->number == DT_BFLOAT16 ? 16
                                                           : 0;
    if (is_wide(dtype)) {
        for (int64_t i = 0; i < count; i++)
            batch->doubles[i] = uniform_double(words + 2 * i);
    } else {
        for (int64_t i = 0; i < count; i++)
            batch->floats[i] = uniform_float(words[i] << unused_bits);
    }
}

/* Box and Muller's method, which makes them in pairs. */
static void make_normals(const struct dtype *dtype, const uint32_t *words, int64_t count,
                         union batch *batch) {
    for (int64_t i = 0; is_wide(dtype) && i < count; i += 2) {
        const double radius = sqrt(-2 * log(MAX(uniform_double(words + 2 * i), LEAST_UNIFORM)));
        const double angle = TURN * uniform_double(words + 2 * i + 2);
        batch->doubles[i] = radius * sin(angle);
        batch->doubles[i + 1] = radius * cos(angle);
    }
    for (int64_t i = 0; !is_wide(dtype) && i < count; i += 2) {
        const float radius = sqrtf(-2 * logf(MAX(uniform_float(words[i]), (float)LEAST_UNIFORM)));
        const float angle = (float)(TURN * (double)uniform_float(words[i + 1]));
        batch->floats[i] = radius * sinf(angle);
        batch->floats[i + 1] = radius * cosf(angle);
    }
}

static void make_integers(const struct draw *draw, const uint32_t *words, int64_t count,
                          union batch *batch) {
    const uint32_t narrow_range = (uint32_t)draw->range;
    for (int64_t i = 0; is_wide(draw->result->dtype) && i < count; i++) {
        const uint64_t bits = words[2 * i] | (uint64_t)words[2 * i + 1] << 32;
        batch->wide[i] = draw->lowest + (draw->range ? bits % draw->range : bits);
    }
    for (int64_t i = 0; !is_wide(draw->result->dtype) && i < count; i++)
        batch->narrow[i] =
            (uint32_t)draw->lowest + (narrow_range ? words[i] % narrow_range : words[i]);
}

/* Fills the block of numbers that starts at `first`, which has a stretch of the stream to itself.
 */
static void make_truncated(const struct dtype *dtype, struct philox stream, int64_t first,
                           union batch *batch) {
    const int64_t count = numbers_per_block(dtype);
    uint32_t words[BLOCK_WORDS];
    union batch normals;
    for (int64_t next = first, end = first + count; next < end; stream = philox_skip(stream, 1)) {
        philox_generate(stream, words, 1);
        make_normals(dtype, words, count, &normals);
        for (int64_t i = 0; i < count && next < end; i++) {
            if (is_wide(dtype) && fabs(normals.doubles[i]) < TRUNCATION)
                batch->doubles[next++] = normals.doubles[i];
            else if (!is_wide(dtype) && fabsf(normals.floats[i]) < TRUNCATION)
                batch->floats[next++] = normals.floats[i];
        }
    }
}

static void make_batch(const struct draw *draw, int64_t first, int64_t count, union batch *batch) {
    const struct dtype *dtype = draw->result->dtype;
    const int64_t per_block = numbers_per_block(dtype);
    uint32_t words[BATCH_WORDS];
    if (draw->distribution == TRUNCATED_NORMAL) {
        for (int64_t i = 0; i < count; i += per_block) {
            const uint64_t skipped = (uint64_t)(first + i) * (RESERVED_BLOCKS / BLOCK_WORDS);
            make_truncated(dtype, philox_skip(draw->stream, skipped), i, batch);
        }
        return;
    }
    philox_generate(philox_skip(draw->stream, (uint64_t)(first / per_block)), words,
                    (count + per_block - 1) / per_block);
    switch (draw->distribution) {
    case UNIFORM: make_uniforms(dtype, words, count, batch); break;
    case NORMAL: make_normals(dtype, words, count, batch); break;
    default: make_integers(draw, words, count, batch);
    }
}

static void draw_part(void *context, int64_t part, unsigned thread) {
    const struct draw *draw = context;
    const struct dtype *dtype = draw->result->dtype;
    const int64_t per_batch = BATCH_BLOCKS * numbers_per_block(dtype);
    const int64_t per_part = PART_BLOCKS * numbers_per_block(dtype);
    const int64_t end = MIN((part + 1) * per_part, draw->result->size);
    union batch batch;
    (void)thread;
    for (int64_t first = part * per_part; first < end; first += per_batch) {
        const int64_t count = MIN(end - first, per_batch);
        void *target = (char *)draw->result->data + first * dtype->width;
        make_batch(draw, first, count, &batch);
        if (dtype->width < sizeof(float))
            convert_elements(dtype, target, DTYPE(FLOAT32), &batch, count);
        else
            memcpy(target, &batch, (size_t)count * dtype->width);
    }
}

void philox_draw(struct op_call *call, struct draw *draw) {
    const int64_t per_part = PART_BLOCKS * numbers_per_block(draw->result->dtype);
    call_parallel(call, (draw->result->size + per_part - 1) / per_part, draw_part, draw);
}

void philox_draw_pair(struct philox stream, enum distribution distribution, double pair[2]) {
    uint32_t words[BLOCK_WORDS];
    union batch batch;
    philox_generate(stream, words, 1);
    if (distribution == NORMAL)
        make_normals(DTYPE(FLOAT64), words, 2, &batch);
    else
        make_uniforms(DTYPE(FLOAT64), words, 2, &batch);
    memcpy(pair, batch.doubles, 2 * sizeof *pair);
}

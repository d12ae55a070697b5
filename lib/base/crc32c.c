#include "base/crc32c.h"

#include <pthread.h>

#include "base/bytes.h"

#define POLYNOMIAL 0x82f63b78u

/* The fastest version interleaves three stripes, each of this many 8-byte words. */
enum { SHORTEST_STRIPE = 4, LONGEST_STRIPE = 128 };

/* Constants, computed once. */
static uint32_t tables[8][256];
static uint32_t past_words[2 * LONGEST_STRIPE + 1];

static uint32_t shift_bits(uint32_t crc, size_t bits) {
    while (bits--)
        crc = (crc >> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
    return crc;
}

static void compute_constants(void) {
    for (uint32_t byte = 0; byte < 256; byte++)
        tables[0][byte] = shift_bits(byte, 8);
    for (size_t row = 1; row < 8; row++) {
        for (size_t byte = 0; byte < 256; byte++)
            tables[row][byte] =
                (tables[row - 1][byte] >> 8) ^ tables[0][tables[row - 1][byte] & 255];
    }
    /* x^(8n - 33): the carry-less product and the CRC instruction supply the other 33 powers. */
    past_words[1] = shift_bits(1u << 31, 64 - 33);
    for (size_t words = 2; words <= 2 * LONGEST_STRIPE; words++)
        past_words[words] = shift_bits(past_words[words - 1], 64);
}

static uint32_t crc32c_portable(uint32_t crc, const uint8_t *bytes, size_t size) {
    crc = ~crc;
    for (; size >= 8; bytes += 8, size -= 8) {
        const uint64_t word = load_u64(bytes) ^ crc;
        crc = 0;
        for (size_t i = 0; i < 8; i++)
            crc ^= tables[7 - i][(word >> (8 * i)) & 255];
    }
    for (; size; bytes++, size--)
        crc = (crc >> 8) ^ tables[0][(crc ^ *bytes) & 255];
    return ~crc;
}

/* Each processor has an instruction that adds a word to a CRC, and one for a carry-less product. */
#ifdef __x86_64__
#include <immintrin.h>

#define WITH_CRC __attribute__((target("sse4.2")))
#define WITH_PRODUCT __attribute__((target("sse4.2,pclmul")))
#define ADD_8 _mm_crc32_u8
#define ADD_16 _mm_crc32_u16
#define ADD_32 _mm_crc32_u32
#define ADD_64 _mm_crc32_u64

typedef uint64_t crc_register;

WITH_PRODUCT static uint64_t multiply(crc_register crc, uint32_t power) {
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)crc), _mm_cvtsi64_si128(power), 0));
}
#elif defined(__aarch64__)
#include <arm_acle.h>
#include <arm_neon.h>

#define WITH_CRC __attribute__((target("+crc")))
#define WITH_PRODUCT __attribute__((target("+crc+crypto")))
#define ADD_8 __crc32cb
#define ADD_16 __crc32ch
#define ADD_32 __crc32cw
#define ADD_64 __crc32cd

typedef uint32_t crc_register;

WITH_PRODUCT static uint64_t multiply(crc_register crc, uint32_t power) {
    return (uint64_t)vmull_p64(crc, power);
}
#endif

#ifdef WITH_CRC
WITH_CRC static inline uint32_t crc32c_serial(uint32_t crc, const uint8_t *bytes, size_t size) {
    crc_register words = ~crc;
    for (; size >= 8; bytes += 8, size -= 8)
        words = ADD_64(words, load_u64(bytes));
    crc = (uint32_t)words;
    if (size & 4)
        crc = ADD_32(crc, load_u32(bytes));
    if (size & 2)
        crc = ADD_16(crc, load_u16(bytes + (size & 4)));
    if (size & 1)
        crc = ADD_8(crc, bytes[size - 1]);
    return ~crc;
}

/* The instruction takes up to three cycles and can start one each cycle. */
WITH_PRODUCT static uint32_t crc32c_striped(uint32_t crc, const uint8_t *bytes, size_t size) {
    crc_register first = ~crc;
    while (size >= 3 * 8 * SHORTEST_STRIPE) {
        const size_t words = MIN(size / (3 * 8), LONGEST_STRIPE), stripe = 8 * words;
        crc_register second = 0, third = 0;
        for (size_t at = 0; at < stripe; at += 8) {
            first = ADD_64(first, load_u64(bytes + at));
            second = ADD_64(second, load_u64(bytes + stripe + at));
            third = ADD_64(third, load_u64(bytes + 2 * stripe + at));
        }
        first = third ^ ADD_64(0, multiply(first, past_words[2 * words]) ^
                                      multiply(second, past_words[words]));
        bytes += 3 * stripe;
        size -= 3 * stripe;
    }
    return crc32c_serial(~(uint32_t)first, bytes, size);
}
#endif

crc32c_function *crc32c_for(enum cpu_level level) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_constants);
    switch (level) {
#ifdef __x86_64__
    case CPU_AVX512:
    case CPU_AVX2: return crc32c_striped;
#elif defined(__aarch64__)
    case CPU_PMULL: return crc32c_striped;
    case CPU_CRC32: return crc32c_serial;
#endif
    default: return crc32c_portable;
    }
}

#include "base/crc32c.h"

#include <pthread.h>

#include "base/bytes.h"

#define POLYNOMIAL 0x82f63b78u

/* The hardware version interleaves three stripes, each of this many 8-byte words. */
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

#ifdef __x86_64__
#include <immintrin.h>

#define HARDWARE __attribute__((target("sse4.2,pclmul")))

HARDWARE static uint64_t multiply(uint64_t crc, uint32_t power) {
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)crc), _mm_cvtsi64_si128(power), 0));
}

HARDWARE static uint32_t crc32c_hardware(uint32_t crc, const uint8_t *bytes, size_t size) {
    uint64_t first = ~crc;
    /* The instruction takes three cycles and can start one each cycle. */
    while (size >= 3 * 8 * SHORTEST_STRIPE) {
        const size_t words = MIN(size / (3 * 8), LONGEST_STRIPE), stripe = 8 * words;
        uint64_t second = 0, third = 0;
        for (size_t at = 0; at < stripe; at += 8) {
            first = _mm_crc32_u64(first, load_u64(bytes + at));
            second = _mm_crc32_u64(second, load_u64(bytes + stripe + at));
            third = _mm_crc32_u64(third, load_u64(bytes + 2 * stripe + at));
        }
        first = third ^ _mm_crc32_u64(0, multiply(first, past_words[2 * words]) ^
                                             multiply(second, past_words[words]));
        bytes += 3 * stripe;
        size -= 3 * stripe;
    }
    for (; size >= 8; bytes += 8, size -= 8)
        first = _mm_crc32_u64(first, load_u64(bytes));
    crc = (uint32_t)first;
    if (size & 4)
        crc = _mm_crc32_u32(crc, load_u32(bytes));
    if (size & 2)
        crc = _mm_crc32_u16(crc, load_u16(bytes + (size & 4)));
    if (size & 1)
        crc = _mm_crc32_u8(crc, bytes[size - 1]);
    return ~crc;
}
#endif

crc32c_function *crc32c_for(enum cpu_level level) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_constants);
#ifdef __x86_64__
    if (level >= CPU_AVX2)
        return crc32c_hardware;
#else
    (void)level;
#endif
    return crc32c_portable;
}

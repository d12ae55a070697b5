#include "engine/ops/string_hash.h"

static const uint64_t K0 = 0xc3a5c85c97cb3127, K1 = 0xb492b66fbe98f273, K2 = 0x9ae16a3b2f90404f;

static uint64_t rotate_right(uint64_t word, int bits) {
    return word >> bits | word << (64 - bits);
}

static uint64_t fold(uint64_t word) {
    return word ^ word >> 47;
}

static uint64_t blend(uint64_t u, uint64_t v, uint64_t factor) {
    return fold((v ^ fold((u ^ v) * factor)) * factor) * factor;
}

static uint64_t farm_up_to_16(const uint8_t *bytes, size_t size) {
    const uint64_t factor = K2 + 2 * size;
    if (size >= 8) {
        const uint64_t head = load_u64(bytes) + K2, tail = load_u64(bytes + size - 8);
        return blend(rotate_right(tail, 37) * factor + head,
                     (rotate_right(head, 25) + tail) * factor, factor);
    }
    if (size >= 4)
        return blend(size + 8 * (uint64_t)load_u32(bytes), load_u32(bytes + size - 4), factor);
    if (!size)
        return K2;
    const uint64_t front = bytes[0] + 256u * bytes[size / 2];
    return fold(front * K2 ^ (size + 4 * (uint64_t)bytes[size - 1]) * K0) * K2;
}

static uint64_t farm_up_to_64(const uint8_t *bytes, size_t size) {
    const uint8_t *end = bytes + size;
    const uint64_t factor = K2 + 2 * size;
    const uint64_t a = load_u64(bytes) * (size <= 32 ? K1 : K2), b = load_u64(bytes + 8);
    const uint64_t c = load_u64(end - 8) * factor;
    const uint64_t y = rotate_right(a + b, 43) + rotate_right(c, 30) + load_u64(end - 16) * K2;
    const uint64_t z = blend(y, a + rotate_right(b + K2, 18) + c, factor);
    if (size <= 32)
        return z;
    const uint64_t e = load_u64(bytes + 16) * factor, f = load_u64(bytes + 24);
    const uint64_t g = (y + load_u64(end - 32)) * factor, h = (z + load_u64(end - 24)) * factor;
    return blend(rotate_right(e + f, 43) + rotate_right(g, 30) + h, e + rotate_right(f + a, 18) + g,
                 factor);
}

struct farm {
    uint64_t x, y, z, v[2], w[2];
};

static void farm_32(uint64_t pair[2], const uint8_t *bytes, uint64_t a, uint64_t b) {
    const uint64_t first = a + load_u64(bytes), last = load_u64(bytes + 24);
    const uint64_t three = first + load_u64(bytes + 8) + load_u64(bytes + 16);
    pair[0] = three + last;
    pair[1] = rotate_right(b + first + last, 21) + rotate_right(three, 44) + first;
}

static void farm_64(struct farm *farm, const uint8_t *bytes, uint64_t factor, uint64_t weight) {
    uint64_t *v = farm->v, *w = farm->w;
    const uint64_t x =
        rotate_right(farm->x + farm->y + v[0] + load_u64(bytes + 8), 37) * factor ^ w[1] * weight;
    farm->y = rotate_right(farm->y + v[1] + load_u64(bytes + 48), 42) * factor + v[0] * weight +
              load_u64(bytes + 40);
    farm->x = rotate_right(farm->z + w[0], 33) * factor;
    farm->z = x;
    farm_32(v, bytes, v[1] * factor, x + w[0]);
    farm_32(w, bytes + 32, farm->x + w[1], farm->y + load_u64(bytes + 16));
}

uint64_t string_fingerprint(struct chars text) {
    const uint8_t *bytes = (const uint8_t *)text.start;
    if (text.size <= 64)
        return (text.size <= 16 ? farm_up_to_16 : farm_up_to_64)(bytes, text.size);
    struct farm farm = {.x = 81 * K2 + load_u64(bytes), .y = 81 * K1 + 113};
    farm.z = fold(farm.y * K2 + 113) * K2;
    for (size_t at = 0; at + 64 < text.size; at += 64)
        farm_64(&farm, bytes + at, K1, 1);
    const uint64_t factor = K1 + 2 * (farm.z & 0xff);
    farm.w[0] += (text.size - 1) % 64;
    farm.v[0] += farm.w[0];
    farm.w[0] += farm.v[0];
    farm_64(&farm, bytes + text.size - 64, factor, 9);
    return blend(blend(farm.v[0], farm.w[0], factor) + fold(farm.y) * K0 + farm.z,
                 blend(farm.v[1], farm.w[1], factor) + farm.x, factor);
}

/* Up to 8 bytes from there, with zeros after the text's end. */
static uint64_t word_at(struct chars text, size_t at) {
    uint64_t word = 0;
    memcpy(&word, text.start + at, MIN(text.size - at, sizeof word));
    return word;
}

static const uint64_t murmur_factor = 0xc6a4a7935bd1e995;

uint64_t string_murmur(struct chars text) {
    const uint64_t factor = murmur_factor, seed = 0xdecafcaffe;
    uint64_t hash = seed ^ text.size * factor;
    for (size_t at = 0; at < text.size; at += 8) {
        const uint64_t word = word_at(text, at);
        hash = (hash ^ (text.size - at < 8 ? word : fold(word * factor) * factor)) * factor;
    }
    return fold(fold(hash) * factor);
}

uint64_t string_chain(uint64_t hash, uint64_t word) {
    const uint64_t factor = murmur_factor;
    return fold(fold((hash ^ factor ^ fold(word * factor) * factor) * factor) * factor);
}

static void sip_mix(uint64_t *sum, uint64_t *other, int bits) {
    *sum += *other;
    *other = rotate_right(*other, 64 - bits) ^ *sum;
}

static void sip_rounds(uint64_t v[4], int count) {
    while (count--) {
        sip_mix(&v[0], &v[1], 13);
        sip_mix(&v[2], &v[3], 16);
        v[0] = rotate_right(v[0], 32);
        sip_mix(&v[2], &v[1], 17);
        sip_mix(&v[0], &v[3], 21);
        v[2] = rotate_right(v[2], 32);
    }
}

uint64_t string_siphash(struct chars text, const int64_t key[2]) {
    uint64_t v[] = {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261, 0x7465646279746573};
    for (size_t i = 0; i < COUNT_OF(v); i++)
        v[i] ^= (uint64_t)key[i % 2];
    for (size_t at = 0; at <= text.size; at += 8) {
        const uint64_t word = word_at(text, at) | (text.size - at < 8 ? text.size << 56 : 0);
        v[3] ^= word;
        sip_rounds(v, 2);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

#include "base/crc32c.h"
#include "build.h"
#include "dump/tfrecord.h"

static uint32_t crc_bit_by_bit(uint32_t crc, uint8_t byte) {
    crc = ~crc ^ byte;
    for (int bit = 0; bit < 8; bit++)
        crc = (crc >> 1) ^ (crc & 1 ? 0x82f63b78u : 0);
    return ~crc;
}

TEST(crc32c_has_the_known_values) {
    for (enum cpu_level level = CPU_PORTABLE; level <= cpu_level(); level++) {
        note("level %d", level);
        CHECK_INT(crc32c_for(level)(0, (const uint8_t *)"123456789", 9), 0xe3069283);
        CHECK_INT(crc32c_for(level)(0, scratch(32), 32), 0x8a9136aa);
        CHECK_INT(crc32c_for(level)(7, scratch(0), 0), 7);
    }
    CHECK_INT(crc32c_mask(0xe3069283), 0xc78ab0e5);
}

/* Short lengths are tried at every alignment, and the rest, past two rounds of stripes, at one. */
TEST(crc32c_is_right_at_every_level_length_and_alignment) {
    enum { LONGEST = 6400 };
    const struct bytes data = random_bytes(LONGEST + 8);
    for (size_t skip = 0; skip < 8; skip++) {
        uint32_t wanted = 0;
        for (size_t size = 0; size < LONGEST; size++) {
            const bool is_tried = size < 300 || size / 3 % 8 == skip;
            for (enum cpu_level level = CPU_PORTABLE; is_tried && level <= cpu_level(); level++) {
                note("level %d, %zu bytes from %zu", level, size, skip);
                CHECK_INT(crc32c_for(level)(0, data.data + skip, size), wanted);
            }
            wanted = crc_bit_by_bit(wanted, data.data[skip + size]);
        }
    }
}

TEST(crc32c_can_be_taken_in_pieces) {
    const struct bytes data = random_bytes(100003);
    const uint32_t wanted = crc32c_for(CPU_PORTABLE)(0, data.data, data.size);
    for (enum cpu_level level = CPU_PORTABLE; level <= cpu_level(); level++) {
        for (size_t largest = 8; largest < 4 * data.size; largest *= 2) {
            note("level %d, pieces below %zu bytes", level, largest);
            uint32_t crc = 0;
            for (size_t at = 0, size; at < data.size; at += size) {
                size = random_below(largest);
                size = MIN(size, data.size - at);
                crc = crc32c_for(level)(crc, data.data + at, size);
            }
            CHECK_INT(crc, wanted);
        }
    }
}

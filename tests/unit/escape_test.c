#include "build.h"
#include "cli/escape.h"

static char *escaped(const void *text, size_t size, enum escape_style style) {
    const size_t room = 6 * size + 1;
    char *result = scratch(room);
    FILE *out = fmemopen(result, room, "w");
    print_escaped(out, scratch_copy(text, size), size, style);
    fclose(out);
    return result;
}

static size_t encode(uint32_t code, size_t size, uint8_t *bytes) {
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3f);
    bytes[0] = (uint8_t)(size == 1 ? code : code | 0xff00u >> size);
    return size;
}

static size_t shortest_size(uint32_t code) {
    return 1u + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

TEST(each_style_escapes_its_own_characters) {
    static const char text[] = "a\t\n\r\\\"\x1b\x7f\0\xff\xc3\xa9";
    static const char *const wanted[] = {
        [ESCAPE_MESSAGE] = "a\\t\\n\\r\\\"\\x1b\\x7f\\x00\\xff\xc3\xa9",
        [ESCAPE_FIELD] = "a\\t\\n\\r\\\\\"\\x1b\\x7f\\x00\\xff\xc3\xa9",
        [ESCAPE_QUOTED] = "a\\t\\n\\r\\\\\\\"\\x1b\\x7f\\x00\\xff\xc3\xa9",
        [ESCAPE_JSON] = "a\\t\\n\\r\\\\\\\"\\u001b\\u007f\\u0000\\ufffd\xc3\xa9",
    };
    for (enum escape_style style = ESCAPE_MESSAGE; style <= ESCAPE_JSON; style++)
        CHECK_TEXT(escaped(text, sizeof text - 1, style), wanted[style]);
}

TEST(characters_that_steer_a_terminal_are_escaped) {
    static const uint32_t codes[] = {0x80, 0x9b, 0x9f, 0x2028, 0x2029, 0x202e, 0x2066, 0x2069};
    uint8_t bytes[4];
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        const size_t size = encode(codes[i], shortest_size(codes[i]), bytes);
        CHECK_TEXT(escaped(bytes, size, ESCAPE_JSON), scratch_format("\\u%04x", codes[i]));
    }
    CHECK_TEXT(escaped("\xc2\x9b", 2, ESCAPE_FIELD), "\\xc2\\x9b");
    CHECK_TEXT(escaped("\xe2\x82", 2, ESCAPE_FIELD), "\\xe2\\x82");
    CHECK_TEXT(escaped("\xf0\x9f\x98\x80", 4, ESCAPE_JSON), "\xf0\x9f\x98\x80");
}

TEST(any_field_is_printable_and_reads_back) {
    static const char awkward[] = "\\\\\"xtn1f\t\n\x1b\xc2\x9b\xe2\x80\xa8\xf0\x9f";
    for (int round = 0; round < 3000; round++) {
        note("round %d", round);
        char text[13] = "";
        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = (char)(random_below(4) ? awkward[random_below(sizeof awkward - 1)]
                                             : random_between(1, 255));
        char *field = escaped(text, strlen(text), ESCAPE_FIELD);
        CHECK(is_utf8((uint8_t *)field, strlen(field)));
        for (const char *at = field; *at; at++)
            CHECK((uint8_t)*at >= ' ' && *at != 0x7f);
        unescape_field(field);
        CHECK_TEXT(field, text);
    }
}

TEST(what_is_no_escape_is_left_alone) {
    static const char *const texts[] = {"\\", "a\\q", "\\x", "\\x4", "\\x4g"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char *text = scratch_format("%s", texts[i]);
        unescape_field(text);
        CHECK_TEXT(text, texts[i]);
    }
}

TEST(utf8_is_the_shortest_form_of_a_scalar_value) {
    uint8_t bytes[4];
    for (uint32_t code = 0; code < 0x200000; code += code < 0x10100 ? 1 : code % 256 ? 1 : 255) {
        const bool is_scalar = code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
        for (size_t size = shortest_size(code); size <= 4; size++) {
            encode(code, size, bytes);
            if (is_utf8(bytes, size) != (is_scalar && size == shortest_size(code)) ||
                (size > 1 && (is_utf8(bytes, size - 1) || is_utf8(bytes + 1, size - 1))))
                fail_at(PLACE("is_utf8"), "is wrong for U+%04X in %zu bytes", code, size);
        }
    }
}

TEST(text_is_split_between_characters) {
    static const uint8_t text[] = "abcd\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\xf0\x9f\x98\x80z";
    for (size_t size = 4; size < sizeof text; size++) {
        note("%zu bytes", size);
        const size_t taken = whole_characters(text, size);
        CHECK(taken <= size && taken + 3 >= size);
        CHECK(is_utf8(text, taken));
    }
}

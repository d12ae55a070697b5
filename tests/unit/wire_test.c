#include "base/text.h"
#include "build.h"

enum { FIELDS = 24 };

struct message {
    struct bytes bytes;
    struct wire_field fields[FIELDS];
};

static void put_random_field(struct bytes *out, struct wire_field *field) {
    static const unsigned numbers[] = {1, 2, 7, 15, 16, 2047, 2048, (1u << 29) - 1};
    static const enum wire_type types[] = {WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES, WIRE_FIXED32};
    static const uint64_t edges[] = {0, 1, 127, 128, 16383, 16384, UINT64_MAX};
    static const size_t lengths[] = {0, 1, 6, 7, 8, 127, 128};
    const enum wire_type type = RANDOM_ITEM(types);
    field->tag = WIRE_TAG(RANDOM_ITEM(numbers), type);
    field->value = random_below(2) ? RANDOM_ITEM(edges) : random_bits();
    put_varint(out, field->tag);
    field->span.offset = out->size;
    if (type == WIRE_VARINT) {
        put_varint(out, field->value);
    } else if (type == WIRE_BYTES) {
        field->value = RANDOM_ITEM(lengths);
        put_varint(out, field->value);
        field->span.offset = out->size;
        put_raw(out, random_bytes(field->value).data, field->value);
    } else {
        field->value &= type == WIRE_FIXED32 ? UINT32_MAX : UINT64_MAX;
        put_raw(out, &field->value, type == WIRE_FIXED32 ? 4 : 8);
    }
    field->span.size = out->size - field->span.offset;
}

static struct message random_message(void) {
    struct message message = {0};
    for (size_t i = 0; i < FIELDS; i++)
        put_random_field(&message.bytes, &message.fields[i]);
    return message;
}

static void check_field(const struct wire_field *got, const struct wire_field *wanted) {
    CHECK_INT(got->tag, wanted->tag);
    CHECK_INT(got->value, wanted->value);
    CHECK_INT(got->span.offset, wanted->span.offset);
    CHECK_INT(got->span.size, wanted->span.size);
}

static void check_cut(const struct message *message, struct window *window, size_t size) {
    struct wire wire = wire_of(window, size);
    struct wire_field field;
    size_t whole = 0;
    for (size_t i = 0; i < FIELDS; i++) {
        const struct wire_field *wanted = &message->fields[i];
        if (wanted->span.offset + wanted->span.size > size)
            break;
        CHECK_OK(wire_next(&wire, &field));
        check_field(&field, wanted);
        whole = wanted->span.offset + wanted->span.size;
    }
    CHECK(!wire_next(&wire, &field));
    CHECK(!wire_next(&wire, &field));
    CHECK_INT(wire.failed, whole != size);
    CHECK_INT(wire.overran, whole != size);
}

TEST(wire_gives_the_whole_fields_before_any_cut) {
    for (int round = 0; round < 20; round++) {
        const struct message message = random_message();
        struct window *longer = whole_window(message.bytes);
        struct window *awkward = awkward_window(message.bytes);
        for (size_t size = 0; size <= message.bytes.size; size++) {
            note("round %d, cut at %zu", round, size);
            check_cut(&message, longer, size);
            check_cut(&message, awkward, size);
            check_cut(&message, whole_window((struct bytes){message.bytes.data, size, 0}), size);
        }
    }
}

TEST(wire_paths_agree_on_garbage) {
    static const uint8_t masks[] = {0xff, 0x8b, 0x1a, 0x09, 0x03};
    for (int round = 0; round < 20000; round++) {
        note("round %d", round);
        const struct bytes bytes = random_bytes(24);
        for (size_t i = 0; i < bytes.size; i++)
            bytes.data[i] &= RANDOM_ITEM(masks);
        struct wire fast = wire_of(whole_window(bytes), 1 + random_below(bytes.size)), slow = fast;
        for (bool more = true; more && slow.at < slow.end;) {
            struct wire_field got, wanted;
            more = wire_next_anywhere(&slow, &wanted);
            CHECK_INT(wire_next(&fast, &got), more);
            CHECK_INT(fast.at, slow.at);
            CHECK_INT(fast.failed, slow.failed);
            CHECK_INT(fast.overran, slow.overran);
            if (more)
                check_field(&got, &wanted);
        }
    }
}

#define WIRE_OF(text) wire_of(whole_window(bytes_of(text, sizeof(text) - 1)), sizeof(text) - 1)

TEST(wire_takes_padded_varints_of_up_to_ten_bytes) {
    struct wire_field field;
    struct wire wire = WIRE_OF("\x08\x85\x00"
                               "\x88\x00\x06"
                               "\x08\x87\x80\x80\x80\x80\x80\x80\x80\x80\x00"
                               "\x08\x88\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00");
    for (int value = 5; value <= 7; value++) {
        CHECK_OK(wire_next(&wire, &field));
        CHECK_INT(field.tag, VARINT_FIELD(1));
        CHECK_INT(field.value, value);
    }
    CHECK_REFUSED(wire_next(&wire, &field), FAULT_MALFORMED, "a number is too long");
    CHECK(wire.failed && !wire.overran);
}

TEST(wire_refuses_impossible_tags_and_lengths) {
    static const uint64_t tags[] = {VARINT_FIELD(0),      BYTES_FIELD(0), WIRE_TAG(1, 3),
                                    WIRE_TAG(1, 4),       WIRE_TAG(1, 6), WIRE_TAG(1, 7),
                                    VARINT_FIELD(1 << 29)};
    struct wire_field field;
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        note("tag %" PRIu64, tags[i]);
        struct bytes bytes = {0};
        put_varint(&bytes, tags[i]);
        put_raw(&bytes, scratch(16), 16);
        struct wire wire = wire_of(whole_window(bytes), bytes.size);
        CHECK_REFUSED(wire_next(&wire, &field), FAULT_MALFORMED, "not a protobuf message");
    }
    struct wire wire = WIRE_OF("\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");
    CHECK_REFUSED(wire_next(&wire, &field), FAULT_MALFORMED, "runs past the end");
}

TEST(wire_finds_the_last_field_with_a_tag) {
    struct bytes bytes = {0};
    put_text(&bytes, 1, "first");
    put_text(&bytes, 1, "last");
    put_number(&bytes, 1, 5);
    const struct wire wire = wire_of(awkward_window(bytes), bytes.size);
    struct span span = {0};
    CHECK_OK(wire_find(wire, BYTES_FIELD(1), &span));
    CHECK_OK(wire_find(wire, BYTES_FIELD(2), &span));
    CHECK_INT(span.offset, 9);
    CHECK_INT(span.size, 4);
}

TEST(wire_reads_packed_numbers_until_one_is_cut) {
    uint64_t value;
    struct wire wire = WIRE_OF("\xac\x02\x01\x02\x03\x04\x05");
    CHECK_OK(wire_next_packed(&wire, 0, &value));
    CHECK_INT(value, 300);
    CHECK_OK(wire_next_packed(&wire, 4, &value));
    CHECK_INT(value, 0x04030201);
    CHECK_REFUSED(wire_next_packed(&wire, 4, &value), FAULT_MALFORMED, "runs past the end");
}

TEST(window_copies_more_than_it_holds) {
    const struct bytes bytes = random_bytes(2 * WINDOW_SIZE + 100);
    const struct span span = {7, bytes.size - 7};
    uint8_t *copy = scratch(span.size);
    CHECK_OK(window_copy(awkward_window(bytes), span, copy, &last_error));
    CHECK_BYTES(copy, bytes.data + span.offset, span.size);
    CHECK_REFUSED(window_at(awkward_window(bytes), 0, WINDOW_SIZE + 1, &last_error),
                  FAULT_MALFORMED, "too long");
}

TEST(window_names_are_bounded_and_hold_no_nul) {
    struct arena arena = {0};
    const char *text = scratch_format("%*s", MAX_NAME_SIZE + 1, "x");
    struct window *window = awkward_window(bytes_of(text, MAX_NAME_SIZE + 2));
    CHECK_TEXT(window_name(window, (struct span){1, MAX_NAME_SIZE}, &arena, &last_error), text + 1);
    CHECK_TEXT(window_name(window, (struct span){5, 0}, &arena, &last_error), "");
    CHECK_REFUSED(window_name(window, (struct span){0, MAX_NAME_SIZE + 1}, &arena, &last_error),
                  FAULT_MALFORMED, "longer than");
    CHECK_REFUSED(window_name(window, (struct span){MAX_NAME_SIZE, 2}, &arena, &last_error),
                  FAULT_MALFORMED, "NUL");
    arena_release(&arena);
}

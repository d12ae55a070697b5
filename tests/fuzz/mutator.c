#include "mutator.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "outline.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

enum { MOST_GROWTH = 64, MOST_TWINS = 12 };

static uint64_t state;

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return bits ^ bits >> 32;
}

static size_t below(size_t limit) {
    return mix(++state) % limit;
}

#define ANY_OF(array) ((array)[below(COUNT_OF(array))])

/* NULL if it has none. */
static const struct part *any_of_kind(const struct outline *outline, uint64_t kind) {
    const struct part *chosen = NULL;
    for (size_t i = 0, seen = 0; i < outline->parts.count; i++) {
        if (outline->parts.items[i].kind == kind && !below(++seen))
            chosen = &outline->parts.items[i];
    }
    return chosen;
}

/* Half of the time each kind is as likely as any other, however rare. */
static const struct part *draw_part(const struct outline *outline) {
    const struct part *chosen = &outline->parts.items[below(outline->parts.count)];
    if (below(2))
        return chosen;
    const uint64_t salt = mix(++state);
    for (size_t i = 0; i < outline->parts.count; i++) {
        if (mix(outline->parts.items[i].kind ^ salt) < mix(chosen->kind ^ salt))
            chosen = &outline->parts.items[i];
    }
    return any_of_kind(outline, chosen->kind);
}

static bool holds_numbers(const struct part *part) {
    const struct bytes bytes = part->field.bytes;
    bool is_text = (part->field.tag & 7) == WIRE_BYTES;
    for (size_t i = 0; is_text && i < bytes.size; i++)
        is_text = isprint(bytes.data[i]);
    return !part->is_message && !is_text;
}

/* A changed name mostly ends the reading, and a changed number goes on, so those get more turns. */
static const struct part *any_part(const struct outline *outline) {
    const struct part *part = draw_part(outline);
    for (int tries = 0; tries < 3 && !holds_numbers(part); tries++)
        part = draw_part(outline);
    return part;
}

static uint64_t odd_integer(uint64_t old) {
    static const unsigned powers[] = {7,  8,  10, 15, 16, 20, 24, 30, 31,
                                      31, 32, 32, 40, 53, 62, 63, 63};
    switch (below(6)) {
    case 0: return old + below(5) - 2;
    case 1: return below(34);
    case 2: return below(7) - 2;
    case 3: return 0;
    default: return ((UINT64_C(1) << ANY_OF(powers)) - below(2)) * (below(5) ? 1 : UINT64_MAX);
    }
}

/* Of 4 or 8 bytes. */
static struct bytes odd_word(size_t size, const uint8_t *old) {
    static const double reals[] = {NAN, HUGE_VAL, -HUGE_VAL, 0,     -0.0,   1,      -1,
                                   2,   0.5,      3e38,      1e-40, 0x1p31, 0x1p63, 1e308};
    const double real = ANY_OF(reals);
    const float narrow = real < 1e39 ? (float)real : HUGE_VALF;
    uint64_t word = odd_integer(size == 4 ? load_u32(old) : load_u64(old));
    if (below(2))
        memcpy(&word, size == 4 ? (const void *)&narrow : &real, size);
    return join_bytes((struct bytes){(const uint8_t *)&word, size}, bytes_of_text(""));
}

static struct bytes change_digits(struct bytes text) {
    size_t start = below(text.size);
    while (start < text.size && !isdigit(text.data[start]))
        start++;
    uint64_t old = 0;
    size_t end = start;
    for (; end < text.size && isdigit(text.data[end]); end++)
        old = 10 * old + text.data[end] - '0';
    return splice_bytes(text, start, end,
                        bytes_of_text(format_text("%" PRId64, (int64_t)odd_integer(old))));
}

static struct bytes change_bytes(struct bytes bytes) {
    const size_t way = bytes.size ? below(12) : SIZE_MAX, word = below(2) ? 4 : 8;
    if (way < 3 && bytes.size >= word) {
        const size_t at = way ? below(bytes.size / word) * word : below(bytes.size - word + 1);
        return splice_bytes(bytes, at, at + word, odd_word(word, bytes.data + at));
    }
    if (way == 3 || way == 4) {
        const size_t start = below(bytes.size);
        size_t end = start;
        while (end + 1 < bytes.size && bytes.data[end] >= 0x80)
            end++;
        return splice_bytes(bytes, start, end + 1, varint_of(odd_integer(bytes.data[start])));
    }
    if (way == 5)
        return change_digits(bytes);
    const size_t most = 2 * bytes.size + MOST_GROWTH;
    uint8_t *room = arena_array(&input_arena, most, 1, &last_error);
    EXPECT(room);
    memcpy(room, bytes.data, bytes.size);
    return (struct bytes){room, LLVMFuzzerMutate(room, bytes.size, most)};
}

/* A small number, or an empty message, is often a field that protobuf left out. */
static struct bytes new_field(void) {
    const uint32_t number = 1 + (uint32_t)below(below(2) ? 4 : 16);
    return below(3) ? wrap_number(number, odd_integer(0)) : wrap_bytes(number, bytes_of_text(""));
}

static struct bytes change_value(const struct part *part) {
    const struct input_field *field = &part->field;
    if ((field->tag & 7) == WIRE_VARINT)
        return varint_of(odd_integer(field->value));
    if ((field->tag & 7) != WIRE_BYTES)
        return odd_word(field->bytes.size, field->bytes.data);
    return (part->is_message || !field->bytes.size) && below(2)
               ? join_bytes(field->bytes, new_field())
               : change_bytes(field->bytes);
}

static struct bytes change_part(const struct outline *outline, const struct part *part) {
    const size_t way = part == outline->parts.items ? SIZE_MAX : below(part->is_message ? 6 : 12);
    switch (way) {
    case 0: return bytes_of_text("");
    case 1: return join_bytes(any_of_kind(outline, part->kind)->whole, part->whole);
    case 2:
    case 3: return any_of_kind(outline, part->kind)->whole;
    default: return revalue(part, change_value(part));
    }
}

/* Numbers are twins only within a kind; names are anywhere. */
static bool are_twins(const struct part *a, const struct part *b) {
    const bool are_bytes = (a->field.tag & 7) == WIRE_BYTES && (b->field.tag & 7) == WIRE_BYTES;
    return (are_bytes || a->kind == b->kind) && a->field.bytes.size == b->field.bytes.size &&
           memcmp(a->field.bytes.data, b->field.bytes.data, a->field.bytes.size) == 0;
}

/* An extent, an id or a name must often change in all its places to get past the checks. */
static struct bytes change_twins(struct outline *outline, struct part model, struct bytes value) {
    for (size_t at = outline->parts.count, changed = 0; --at && changed < MOST_TWINS;) {
        const struct part *part = &outline->parts.items[at];
        if (are_twins(part, &model) && ++changed)
            draw_outline(outline, replace(outline, part, revalue(part, value)));
    }
    return outline->parts.items->whole;
}

/* Beside an extent of 0 another may be huge, which neither change leads to by itself. */
static struct bytes empty_and_stretch(struct outline *outline, struct part model) {
    const struct part other = *any_of_kind(outline, model.kind);
    change_twins(outline, model, varint_of(0));
    return change_twins(outline, other, varint_of(UINT64_C(1) << (below(2) ? 26 : 50)));
}

/* A result that is too large gives way to the input. */
static size_t deliver(struct bytes result, struct bytes input, uint8_t *out, size_t most) {
    result = result.size && result.size <= most ? result : input;
    memmove(out, result.data, MIN(result.size, most));
    fuzz_release();
    return MIN(result.size, most);
}

size_t mutate(uint8_t *data, size_t size, size_t most, unsigned seed) {
    static struct outline outline;
    const struct bytes input = {data, size};
    state = mix(seed);
    draw_outline(&outline, input);
    const struct part *part = any_part(&outline);
    if ((part->field.tag & 7) == WIRE_VARINT && !below(6))
        return deliver(empty_and_stretch(&outline, *part), input, data, most);
    if (part != outline.parts.items && !below(3))
        return deliver(change_twins(&outline, *part, change_value(part)), input, data, most);
    return deliver(replace(&outline, part, change_part(&outline, part)), input, data, most);
}

size_t cross_over(struct bytes input, struct bytes donor, uint8_t *out, size_t most,
                  unsigned seed) {
    static struct outline outline, donors;
    state = mix(seed);
    draw_outline(&outline, input);
    draw_outline(&donors, donor);
    const struct part *part = any_part(&outline), *gift = any_of_kind(&donors, part->kind);
    while (!gift) {
        part = &outline.parts.items[part->parent];
        gift = any_of_kind(&donors, part->kind);
    }
    struct bytes result = below(3) ? gift->whole : join_bytes(part->whole, gift->whole);
    if (!part->is_message && (part->field.tag & 7) == WIRE_BYTES && below(2)) {
        const struct bytes own = part->field.bytes, given = gift->field.bytes;
        const size_t at = below(own.size + 1), from = below(given.size + 1);
        const struct bytes piece = {given.data + from, below(given.size - from + 1)};
        result = revalue(part, splice_bytes(own, at, below(2) ? at : own.size, piece));
    }
    return deliver(replace(&outline, part, result), input, out, most);
}

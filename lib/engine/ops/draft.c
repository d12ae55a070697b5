#include "engine/ops/draft.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "graph/message.h"

enum { LONGEST_DRAFT = 1 << 30 };

size_t chars_find(struct chars text, struct chars wanted) {
    const char *found = memmem(text.start, text.size, wanted.start, wanted.size);
    return found ? (size_t)(found - text.start) : text.size;
}

size_t chars_first(struct chars text, uint32_t *code) {
    return text.size ? utf8_decode((const uint8_t *)text.start, text.size, code) : 0;
}

struct chars chars_strip(struct chars text) {
    while (text.size && is_ascii_space(*text.start))
        text = chars_after(text, 1);
    while (text.size && is_ascii_space(text.start[text.size - 1]))
        text.size--;
    return text;
}

struct chars attr_chars(struct op_call *call, const char *key, const char *fallback) {
    const Pb__AttrValue *value = node_def_attr(call->definition, key);
    if (value && value->kind_case == PB__ATTR_VALUE__KIND_S && value->s.len)
        return chars_of_bytes(value->s);
    const char *text = attr_text(call, key, fallback);
    return (struct chars){text, strlen(text)};
}

bool call_chars(struct op_call *call, struct ndarray *array, const char *what, struct chars *text) {
    struct cell cell;
    if (!call_string(call, array, what, &cell))
        return false;
    *text = (struct chars){cell_bytes(cell), cell.size};
    return true;
}

bool call_set_string(struct op_call *call, struct ndarray *strings, int64_t index,
                     struct chars text) {
    return strings &&
           call_new_string(call, text.start, text.size, (struct cell *)strings->data + index);
}

bool call_join_strings(struct op_call *call, struct cell head, struct cell tail,
                       struct cell *joined) {
    if (!call_new_string(call, NULL, head.size + tail.size, joined))
        return false;
    memcpy(mempcpy(joined->object + 1, cell_bytes(head), head.size), cell_bytes(tail), tail.size);
    return true;
}

/* Where the new bytes go, with room for a NUL after them. */
static char *extend(struct draft *draft, size_t size) {
    if (draft->has_failed)
        return NULL;
    if (size >= draft->capacity - draft->size) {
        const size_t capacity = 2 * (draft->size + size) + 64;
        char *bytes = REQUIRE(draft->call, size < LONGEST_DRAFT - draft->size,
                              "a string would be over %d bytes", LONGEST_DRAFT)
                          ? call_scratch(draft->call, (int64_t)capacity, 1)
                          : NULL;
        draft->has_failed = !bytes;
        if (!bytes)
            return NULL;
        draft->bytes = memcpy(bytes, draft_chars(draft).start, draft->size);
        draft->capacity = MIN(capacity, LONGEST_DRAFT);
    }
    draft->size += size;
    return draft->bytes + draft->size - size;
}

void draft_add(struct draft *draft, struct chars text) {
    char *room = extend(draft, text.size);
    if (room)
        memcpy(room, text.start, text.size);
}

void draft_text(struct draft *draft, const char *text) {
    draft_add(draft, (struct chars){text, strlen(text)});
}

void draft_repeat(struct draft *draft, char byte, int64_t count) {
    char *room = count > 0 ? extend(draft, (size_t)count) : NULL;
    if (room)
        memset(room, byte, (size_t)count);
}

void draft_character(struct draft *draft, uint32_t code) {
    uint8_t bytes[MAX_UTF8_SIZE];
    draft_add(draft, (struct chars){(const char *)bytes, utf8_encode(code, bytes)});
}

void draft_format(struct draft *draft, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = extend(draft, size);
    va_start(arguments, format);
    if (room)
        vsnprintf(room, size + 1, format, arguments);
    va_end(arguments);
}

bool draft_finish(struct draft *draft, struct ndarray *strings, int64_t index) {
    const struct chars text = draft_chars(draft);
    draft->size = 0;
    return !draft->has_failed && call_set_string(draft->call, strings, index, text);
}

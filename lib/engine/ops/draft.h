/* Reading and writing the text of string tensors, which may have any bytes. */
#pragma once

#include "engine/call.h"

struct chars {
    const char *start;
    size_t size;
};

static inline struct chars chars_at(const struct ndarray *strings, int64_t index) {
    const struct cell cell = ((const struct cell *)strings->data)[index];
    return (struct chars){cell_bytes(cell), cell.size};
}

static inline struct chars chars_of_bytes(ProtobufCBinaryData bytes) {
    return (struct chars){bytes.len ? (const char *)bytes.data : "", bytes.len};
}

static inline struct chars chars_after(struct chars text, size_t count) {
    return (struct chars){text.start + count, text.size - count};
}

static inline bool chars_are(struct chars text, const char *other) {
    return text.size == strlen(other) && !memcmp(text.start, other, text.size);
}

/* For the row of an op whose first input is strings. */
#define OF_STRINGS(input_count, output_count) \
    .inputs = (input_count), .outputs = (output_count), .alike = INPUT(0), .types = TYPES_STRING

/* The arguments for "%.*s" in a message. */
#define CHARS_SHOWN(text) (int)MIN((text).size, 200), (text).start

/* Where the other first starts, or the size if it is absent. */
size_t chars_find(struct chars text, struct chars wanted);

/* The size of its first character; 0 if it is empty, or does not begin with UTF-8. */
size_t chars_first(struct chars text, uint32_t *code);

static inline bool is_ascii_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Without ASCII's spaces at either end. */
struct chars chars_strip(struct chars text);

/* The whole of an attribute, unlike attr_text. No NUL follows it. */
struct chars attr_chars(struct op_call *call, const char *key, const char *fallback);

bool call_chars(struct op_call *call, struct ndarray *array, const char *what, struct chars *text);

/* Output 0, with the shape of input 0. */
static inline struct ndarray *call_output_for_each(struct op_call *call,
                                                   const struct dtype *dtype) {
    return call_output(call, 0, dtype, call->inputs[0]->rank, call->inputs[0]->dims);
}

/* Sets an element of a new array. */
bool call_set_string(struct op_call *call, struct ndarray *strings, int64_t index,
                     struct chars text);

/* A new string of the two. */
bool call_join_strings(struct op_call *call, struct cell head, struct cell tail,
                       struct cell *joined);

/* Text in the making, which lasts until the kernel ends. After a failure, nothing is added. */
struct draft {
    struct op_call *call;
    char *bytes;
    size_t size, capacity;
    bool has_failed;
};

void draft_add(struct draft *draft, struct chars text);
void draft_text(struct draft *draft, const char *text);
void draft_repeat(struct draft *draft, char byte, int64_t count);
void draft_character(struct draft *draft, uint32_t code);
void draft_format(struct draft *draft, const char *format, ...) PRINTF_LIKE(2, 3);

static inline struct chars draft_chars(const struct draft *draft) {
    return (struct chars){draft->bytes ? draft->bytes : "", draft->size};
}

/* Sets an element of a new array, and starts afresh. */
bool draft_finish(struct draft *draft, struct ndarray *strings, int64_t index);

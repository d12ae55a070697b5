#include "engine/ops/numeral.h"

#include <errno.h>

static bool parse_float(const char *text, char **end, const struct dtype *dtype, void *value) {
    if (dtype->number == DT_FLOAT32)
        *(float *)value = strtof(text, end);
    else
        *(double *)value = strtod(text, end);
    return true;
}

static bool parse_integer(const char *text, char **end, const struct dtype *dtype, void *value) {
    const bool is_signed = dtype->class == CLASS_SIGNED;
    errno = 0;
    const uint64_t bits = is_signed ? (uint64_t)strtoll(text, end, 10) : strtoull(text, end, 10);
    memcpy(value, &bits, dtype->width);
    return !errno && (is_signed || *text != '-') && dtype_load_integer(dtype, value) == bits;
}

bool numeral_parse(struct op_call *call, struct chars text, const struct dtype *dtype,
                   void *value) {
    const struct chars bare = chars_strip(text);
    char room[64], *end;
    char *copy = bare.size < sizeof room ? room : call_scratch(call, (int64_t)bare.size + 1, 1);
    if (!copy || !REQUIRE(call,
                          dtype_is_computable(dtype) && TYPES_REAL >> dtype->class & 1 &&
                              dtype->width >= sizeof(int32_t),
                          "text cannot be read as %s", dtype->name))
        return false;
    memcpy(copy, bare.start, bare.size);
    copy[bare.size] = '\0';
    const bool fits = dtype->class == CLASS_FLOAT ? parse_float(copy, &end, dtype, value)
                                                  : parse_integer(copy, &end, dtype, value);
    return REQUIRE(call, fits && bare.size && end == copy + bare.size, "'%.*s' is no %s",
                   CHARS_SHOWN(text), dtype->name);
}

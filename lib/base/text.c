#include "base/text.h"

#include <fnmatch.h>

bool is_one_of(const char *text, const char *const *list) {
    while (*list && !text_is(text, *list))
        list++;
    return *list != NULL;
}

bool matches_one_of(const char *text, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

bool parse_digits(const char *start, const char *end, int64_t *value) {
    int64_t sum = 0;
    for (const char *at = start; at < end; at++) {
        if (*at < '0' || *at > '9' || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, *at - '0', &sum))
            return false;
    }
    *value = sum;
    return start < end;
}

size_t split_slot(const char *name, size_t size, int32_t *slot) {
    const char *colon = memrchr(name, ':', size);
    int64_t number;
    const bool has_slot =
        colon && parse_digits(colon + 1, name + size, &number) && number <= INT32_MAX;
    *slot = has_slot ? (int32_t)number : 0;
    return has_slot ? (size_t)(colon - name) : size;
}

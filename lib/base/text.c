#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>

int compare_naturally(const char *left, const char *right) {
    static const char digits[] = "0123456789";
    const char *a = left, *b = right;
    while (*a && *b) {
        if (!isdigit((unsigned char)*a) || !isdigit((unsigned char)*b)) {
            if (*a != *b)
                break;
            a++, b++;
            continue;
        }
        a += strspn(a, "0");
        b += strspn(b, "0");
        const size_t a_size = strspn(a, digits), b_size = strspn(b, digits);
        const int order = a_size == b_size ? memcmp(a, b, a_size) : a_size < b_size ? -1 : 1;
        if (order)
            return order;
        a += a_size;
        b += b_size;
    }
    return *a != *b ? (unsigned char)*a - (unsigned char)*b : strcmp(left, right);
}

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

const char *find_fed_node(const char *name, size_t *size) {
    const int numbers = starts_with(name, "_arg_") ? 2 : starts_with(name, "_recv_") ? 1 : 0;
    if (!numbers)
        return NULL;
    const char *start = strchr(name + 1, '_') + 1, *end = start + strlen(start);
    for (int i = 0; end && i < numbers; i++)
        end = memrchr(start, '_', (size_t)(end - start));
    *size = end ? (size_t)(end - start) : 0;
    return *size ? start : NULL;
}

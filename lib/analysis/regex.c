#include "analysis/regex.h"

#include <ctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
};

static struct regex *compile(const char *pattern, uint32_t options, struct error *error) {
    int cause;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &cause, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[128];
        pcre2_get_error_message(cause, message, sizeof message);
        error_set(error, FAULT_FATAL, "bad regex '%.200s' at character %zu: %s", pattern,
                  offset + 1, (const char *)message);
        return NULL;
    }
    struct regex *regex = malloc(sizeof *regex);
    pcre2_match_data *match = regex ? pcre2_match_data_create(1, NULL) : NULL;
    if (!match) {
        free(regex);
        pcre2_code_free(code);
        out_of_memory(error);
        return NULL;
    }
    *regex = (struct regex){code, match};
    return regex;
}

struct regex *regex_compile(const char *pattern, struct error *error) {
    return compile(pattern, 0, error);
}

struct regex *regex_compile_anchored(const char *pattern, struct error *error) {
    return compile(pattern, PCRE2_ANCHORED, error);
}

enum truth regex_search(const struct regex *regex, const char *text) {
    if (!text)
        return TRUTH_UNKNOWN;
    const int found =
        pcre2_match(regex->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, regex->match, NULL);
    return found >= 0 ? TRUTH_TRUE : found == PCRE2_ERROR_NOMATCH ? TRUTH_FALSE : TRUTH_UNKNOWN;
}

/* Python's \1 becomes PCRE2's ${1}. The caller frees the result. */
static char *with_dollar_groups(const char *replacement) {
    char *converted = malloc(2 * strlen(replacement) + 1), *end = converted;
    for (const char *at = replacement; converted && *at; at++) {
        if (*at == '\\' && isdigit((unsigned char)at[1]))
            end = stpcpy(end, (char[]){'$', '{', *++at, '}', '\0'});
        else
            *end++ = *at;
    }
    if (converted)
        *end = '\0';
    return converted;
}

bool regex_replace(const struct regex *regex, const char *text, const char *replacement,
                   char *result, size_t size, struct error *error) {
    char *converted = with_dollar_groups(replacement);
    if (!converted)
        return out_of_memory(error);
    const int outcome = pcre2_substitute(regex->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0,
                                         PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_UNSET_EMPTY,
                                         NULL, NULL, (PCRE2_SPTR)converted, PCRE2_ZERO_TERMINATED,
                                         (PCRE2_UCHAR *)result, &size);
    free(converted);
    if (outcome >= 0)
        return true;
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(outcome, message, sizeof message);
    return FAIL(error, FAULT_FATAL, "cannot put '%.200s' into '%.200s': %s", replacement, text,
                outcome == PCRE2_ERROR_NOMEMORY ? "the result is too long" : (const char *)message);
}

void regex_free(struct regex *regex) {
    if (!regex)
        return;
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    free(regex);
}

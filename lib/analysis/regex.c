#include "analysis/regex.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* PCRE2's own bounds depend on how it was built, and that on memory is 20 GB. */
enum { MOST_STEPS = 10000000, MOST_MEBIBYTES = 64 };

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    int failure;       /* of a search, until regex_check has told of it */
    char pattern[101]; /* the starts of these two, for that */
    char text[101];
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
    if (regex)
        *regex = (struct regex){.code = code,
                                .match = pcre2_match_data_create(1, NULL),
                                .context = pcre2_match_context_create(NULL)};
    else
        pcre2_code_free(code);
    if (!regex || !regex->match || !regex->context) {
        regex_free(regex);
        out_of_memory(error);
        return NULL;
    }
    pcre2_set_match_limit(regex->context, MOST_STEPS);
    pcre2_set_heap_limit(regex->context, MOST_MEBIBYTES << 10);
    snprintf(regex->pattern, sizeof regex->pattern, "%s", pattern);
    return regex;
}

struct regex *regex_compile(const char *pattern, struct error *error) {
    return compile(pattern, 0, error);
}

struct regex *regex_compile_anchored(const char *pattern, struct error *error) {
    return compile(pattern, PCRE2_ANCHORED, error);
}

enum truth regex_search(struct regex *regex, const char *text) {
    if (!text || regex->failure)
        return TRUTH_UNKNOWN;
    const int found = pcre2_match(regex->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
                                  regex->match, regex->context);
    if (found >= PCRE2_ERROR_NOMATCH)
        return truth_of(found != PCRE2_ERROR_NOMATCH);
    regex->failure = found;
    snprintf(regex->text, sizeof regex->text, "%s", text);
    return TRUTH_UNKNOWN;
}

bool regex_check(struct regex *regex, struct error *error) {
    const int failure = regex->failure;
    PCRE2_UCHAR message[128];
    regex->failure = 0;
    if (!failure)
        return true;
    error_set(error, FAULT_FATAL,
              "cannot tell whether the regex '%s' matches '%s': ", regex->pattern, regex->text);
    pcre2_get_error_message(failure, message, sizeof message);
    if (failure == PCRE2_ERROR_MATCHLIMIT)
        error_append(error, "it takes more than %d steps", MOST_STEPS);
    else if (failure == PCRE2_ERROR_HEAPLIMIT)
        error_append(error, "it takes more than %d MiB", MOST_MEBIBYTES);
    else
        error_append(error, "%s", (const char *)message);
    return false;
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
    errno = 0;
    const int outcome = pcre2_substitute(regex->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0,
                                         PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_UNSET_EMPTY,
                                         NULL, regex->context, (PCRE2_SPTR)converted,
                                         PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *)result, &size);
    free(converted);
    if (outcome >= 0)
        return true;
    if (errno == ENOMEM)
        return out_of_memory(error);
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(outcome, message, sizeof message);
    return FAIL(error, FAULT_FATAL, "cannot put '%.200s' into '%.200s': %s", replacement, text,
                outcome == PCRE2_ERROR_NOMEMORY ? "the result is too long" : (const char *)message);
}

void regex_free(struct regex *regex) {
    if (!regex)
        return;
    pcre2_match_data_free(regex->match);
    pcre2_match_context_free(regex->context);
    pcre2_code_free(regex->code);
    free(regex);
}

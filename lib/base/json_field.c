#include "base/json_field.h"

#include <errno.h>
#include <limits.h>

#include "base/text.h"

static struct json_object *parse_once(const char *text, size_t size, struct json_syntax syntax,
                                      enum json_tokener_error *cause) {
    struct json_tokener *tokener = json_tokener_new_ex(syntax.depth);
    if (!tokener)
        return NULL;
    json_tokener_set_flags(tokener, syntax.flags);
    /* With room for any token, none is cut short. A later number would clear errno. */
    const bool has_room = printbuf_memset(tokener->pb, 0, 0, (int)MIN(size, INT_MAX / 2)) == 0;
    struct json_object *value =
        has_room ? json_tokener_parse_ex(tokener, text, (int)MIN(size, INT_MAX)) : NULL;
    *cause = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    return value;
}

/*
 * Without memory, json-c 0.16 may drop a part and report success, so only errno tells. A malloc
 * that succeeds may set it too, as the heap grows, but then not the second time.
 */
bool json_parse(const char *text, size_t size, struct json_syntax syntax,
                struct json_object **value, struct error *error) {
    for (int tries = 0; tries < 2; tries++) {
        enum json_tokener_error cause = json_tokener_success;
        errno = 0;
        *value = parse_once(text, size, syntax, &cause);
        if (errno != ENOMEM && !*value)
            error_set(error, FAULT_MALFORMED, "%s",
                      cause ? json_tokener_error_desc(cause) : "it is null");
        if (errno != ENOMEM)
            return true;
        json_object_put(*value);
    }
    *value = NULL;
    return out_of_memory(error);
}

bool json_was_too_deep(const struct error *error) {
    return text_is(error->text, json_tokener_error_desc(json_tokener_error_depth));
}

const char *json_format(struct json_object *value, int flags, struct error *error) {
    for (int tries = 0; tries < 2; tries++) {
        errno = 0;
        const char *text = json_object_to_json_string_ext(value, flags);
        if (text && errno != ENOMEM)
            return text;
    }
    out_of_memory(error);
    return NULL;
}

static bool is_mangled_integer(const char *token, size_t size) {
    const bool is_negative = *token == '-';
    const char *limit = is_negative ? "-9223372036854775808" : "18446744073709551615";
    if (size == 2)
        return starts_with(token, "-0");
    return size >= strlen(limit) &&
           is_negative + strspn(token + is_negative, "0123456789") == size &&
           (size > strlen(limit) || memcmp(token, limit, size) > 0);
}

/* The end of the next such integer, or NULL. */
static const char *find_mangled_integer(const char *at) {
    while (*(at += strcspn(at, "\"-0123456789"))) {
        if (*at == '"') {
            for (at++; *at && *at != '"'; at++)
                at += *at == '\\' && at[1];
            at += *at != '\0';
            continue;
        }
        const char *token = at;
        at += strspn(at, "+-.0123456789Ee");
        if (is_mangled_integer(token, (size_t)(at - token)))
            return at;
    }
    return NULL;
}

bool json_respell_integers(const char *text, char **respelled, struct error *error) {
    static const char exponent[] = "e0";
    size_t count = 0;
    *respelled = NULL;
    for (const char *at = text; (at = find_mangled_integer(at));)
        count++;
    if (!count)
        return true;
    char *out = *respelled = malloc(strlen(text) + count * strlen(exponent) + 1);
    if (!out)
        return out_of_memory(error);
    for (const char *end; (end = find_mangled_integer(text)); text = end)
        out = stpcpy(mempcpy(out, text, (size_t)(end - text)), exponent);
    stpcpy(out, text);
    return true;
}

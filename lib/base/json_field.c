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

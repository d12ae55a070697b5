/* JSON from outside, and the fields of its objects, where one of another type counts as absent. */
#pragma once

#include <json-c/json.h>

#include "base/bytes.h"
#include "base/error.h"

struct json_syntax {
    int depth, flags;
};

#define LAX_JSON ((struct json_syntax){JSON_TOKENER_DEFAULT_DEPTH, 0})
#define STRICT_JSON(depth) ((struct json_syntax){depth, JSON_TOKENER_STRICT})

/*
 * False only without memory. For bad JSON, or a null, `*value` is NULL and the error says why.
 * `size` counts the NUL or newline that ends the text.
 */
bool json_parse(const char *text, size_t size, struct json_syntax syntax,
                struct json_object **value, struct error *error);

/* Whether that is why. */
bool json_was_too_deep(const struct error *error);

/*
 * json-c clamps an integer of over 64 bits and drops the sign of -0, and jq spells floats so. This
 * makes a copy that has them as floats, for the caller to free; or NULL if there are none.
 */
bool json_respell_integers(const char *text, char **respelled, struct error *error);

/* The text lasts as long as the value. NULL only without memory. */
const char *json_format(struct json_object *value, int flags, struct error *error);

static inline struct json_object *json_field(const struct json_object *object, const char *key,
                                             enum json_type type) {
    struct json_object *value = json_object_object_get(object, key);
    return json_object_is_type(value, type) ? value : NULL;
}

static inline const char *json_text(const struct json_object *object, const char *key) {
    return json_object_get_string(json_field(object, key, json_type_string));
}

/* A whole number that is not negative. */
static inline int64_t json_count(const struct json_object *object, const char *key,
                                 int64_t absent) {
    const struct json_object *value = json_field(object, key, json_type_int);
    return value && json_object_get_int64(value) >= 0 ? json_object_get_int64(value) : absent;
}

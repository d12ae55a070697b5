/* The fields of a JSON object from outside, where one of another type counts as absent. */
#pragma once

#include <json-c/json.h>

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

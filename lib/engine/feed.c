#include "engine/feed.h"

#include <limits.h>

#include <errno.h>
#include <math.h>

#include "base/json_field.h"
#include "engine/call.h"
#include "engine/saved.h"

static struct ndarray *converted(const struct ndarray *value, const struct dtype *dtype,
                                 struct error *error) {
    struct ndarray *result =
        ndarray_new(value->object.heap, dtype, value->rank, value->dims, error);
    if (result)
        convert_elements(dtype, result->data, value->dtype, value->data, value->size);
    return result;
}

static bool check_unchanged(const struct ndarray *value, const struct ndarray *result,
                            struct error *error) {
    for (int64_t i = 0; i < value->size; i++) {
        double before, after;
        convert_elements(DTYPE(FLOAT64), &before, value->dtype, ndarray_at(value, i), 1);
        convert_elements(DTYPE(FLOAT64), &after, result->dtype, ndarray_at(result, i), 1);
        if (before != after)
            return FAIL(error, FAULT_FATAL, "it is %s, which cannot hold the fed value %.17g",
                        result->dtype->name, before);
    }
    return true;
}

static bool can_convert(const struct dtype *from, const struct declaration *declared) {
    const struct dtype *to = declared->dtype;
    if (!dtype_is_computable(from) || !dtype_is_computable(to) ||
        (from->class == CLASS_COMPLEX && to->class != CLASS_COMPLEX))
        return false;
    return declared->is_certain ||
           (from->class != CLASS_BOOL && (dtype_is_floating(to) || !dtype_is_floating(from)));
}

struct ndarray *feed_adapt(struct ndarray *value, const struct declaration *declared,
                           struct error *error) {
    const struct dtype *dtype = declared->dtype;
    const bool converts = dtype && dtype != value->dtype && can_convert(value->dtype, declared);
    if (!extents_allow(&declared->shape, value) ||
        (declared->is_certain && dtype != value->dtype && !converts)) {
        error_set(error, FAULT_FATAL, "it is %s %s, and is fed %s %s",
                  dtype ? dtype->name : "of shape",
                  declared->shape.rank == UNKNOWN ? "of any shape" : SHAPE_TEXT(&declared->shape),
                  value->dtype->name, SHAPE_TEXT(value));
        return NULL;
    }
    if (!converts)
        return hold(value);
    struct ndarray *result = converted(value, dtype, error);
    if (!result || dtype_is_floating(dtype) || check_unchanged(value, result, error))
        return result;
    drop(result);
    return NULL;
}

struct ndarray *feed_from_file(struct heap *heap, const char *path, const char *name,
                               struct error *error) {
    struct saved_tensors saved;
    struct ndarray *value = NULL;
    if (saved_open(&saved, dump_open(path, 1, error), error)) {
        int32_t slot;
        const struct record *record =
            saved.records.count == 1 && !saved.damage
                ? saved.records.items[0]
                : map_get(&saved.by_name, name, split_slot(name, strlen(name), &slot));
        if (saved.damage)
            error_set(error, FAULT_FATAL, "%s: %s", saved.damage->file, saved.damage->message);
        else if (!record || saved.records.count > saved.by_name.count)
            error_set(error, FAULT_FATAL, "%s: it holds %zu tensors, and not just one named '%s'",
                      path, saved.records.count, name);
        else if (!(value = saved_read(&saved, record, heap, error)))
            error_prefix(error, path);
    }
    saved_close(&saved);
    return value;
}

struct json_reader {
    struct extents shape;
    ARRAY(struct json_object *) leaves;
    struct error *error;
};

static bool gather_leaves(struct json_reader *reader, struct json_object *value, int depth) {
    const bool is_list = json_object_is_type(value, json_type_array);
    const int64_t length = is_list ? (int64_t)json_object_array_length(value) : 0;
    if (is_list != (depth < reader->shape.rank) || (is_list && length != reader->shape.dims[depth]))
        return FAIL(reader->error, FAULT_FATAL, "its lists are of different lengths");
    for (int64_t i = 0; i < length; i++) {
        if (!gather_leaves(reader, json_object_array_get_idx(value, (size_t)i), depth + 1))
            return false;
    }
    return is_list || ARRAY_PUSH(reader->leaves, value, reader->error);
}

/* 0 for what no tensor holds. */
static enum dtype_number type_of_leaf(struct json_object *leaf, bool wants_floats) {
    static const char *const specials[] = {"NaN", "Infinity", "-Infinity", NULL};
    switch (json_object_get_type(leaf)) {
    case json_type_boolean: return DT_BOOL;
    case json_type_double: return DT_FLOAT64;
    case json_type_int:
        return wants_floats                               ? DT_FLOAT64
               : json_object_get_uint64(leaf) > INT64_MAX ? DT_UINT64
                                                          : DT_INT64;
    case json_type_string:
        return wants_floats && is_one_of(json_object_get_string(leaf), specials) ? DT_FLOAT64
                                                                                 : DT_STRING;
    default: return 0;
    }
}

static const struct dtype *type_of_leaves(const struct json_reader *reader,
                                          const struct dtype *wanted) {
    enum { INTEGERS = 1 << DT_INT64 | 1 << DT_UINT64, NUMBERS = INTEGERS | 1 << DT_FLOAT64 };
    unsigned seen = 0;
    for (size_t i = 0; i < reader->leaves.count; i++)
        seen |= 1u << type_of_leaf(reader->leaves.items[i], wanted && dtype_is_floating(wanted));
    if (!seen)
        return wanted ? wanted : DTYPE(FLOAT32);
    if (!(seen & ~(unsigned)NUMBERS))
        return seen == 1 << DT_INT64    ? DTYPE(INT64)
               : seen & 1 << DT_FLOAT64 ? DTYPE(FLOAT64)
                                        : DTYPE(UINT64);
    if (seen == 1 << DT_BOOL || seen == 1 << DT_STRING)
        return seen == 1 << DT_BOOL ? DTYPE(BOOL) : DTYPE(STRING);
    error_set(reader->error, FAULT_FATAL,
              "its values must be all numbers, all bools or all strings");
    return NULL;
}

/* json-c turns an integer of over 64 bits into the nearest limit, so each is read from its digits.
 */
static bool store_integer(struct ndarray *array, size_t i, const char *digits,
                          const struct dtype *wanted, struct error *error) {
    char *end;
    errno = 0;
    if (ndarray_is(array, DT_INT64)) {
        ((int64_t *)array->data)[i] = strtoll(digits, &end, 10);
    } else if (ndarray_is(array, DT_UINT64)) {
        ((uint64_t *)array->data)[i] = strtoull(digits, &end, 10);
        if (*digits == '-')
            return FAIL(error, FAULT_FATAL, "no integer type holds all its values");
    } else {
        const double value = ((double *)array->data)[i] = strtod(digits, &end);
        if (!wanted || dtype_is_floating(wanted) || fabs(value) < 0x1p53)
            return true;
        return FAIL(error, FAULT_FATAL, "among fractions, the integer %.*s may be rounded",
                    (int)MIN(end - digits, 100), digits);
    }
    return errno != ERANGE || FAIL(error, FAULT_FATAL, "no integer type holds %.*s",
                                   (int)MIN(end - digits, 100), digits);
}

/* Any but an integer. */
static bool store_leaf(struct ndarray *array, size_t i, struct json_object *leaf,
                       struct error *error) {
    switch (array->dtype->number) {
    case DT_BOOL: ((uint8_t *)array->data)[i] = (uint8_t)json_object_get_boolean(leaf); return true;
    case DT_FLOAT64: ((double *)array->data)[i] = json_object_get_double(leaf); return true;
    default:
        array->holds_cells = true;
        return string_new(array->object.heap, json_object_get_string(leaf),
                          (size_t)json_object_get_string_len(leaf), (struct cell *)array->data + i,
                          error);
    }
}

/* The text is followed alongside. That holds where there are integers: all leaves are numbers. */
static bool store_leaves(const struct json_reader *reader, struct ndarray *array, const char *text,
                         const struct dtype *wanted) {
    static const char between[] = "[], \t\r\n";
    bool ok = true;
    for (size_t i = 0; ok && i < reader->leaves.count; i++) {
        struct json_object *leaf = reader->leaves.items[i];
        text += strspn(text, between);
        ok = json_object_is_type(leaf, json_type_int)
                 ? store_integer(array, i, text, wanted, reader->error)
                 : store_leaf(array, i, leaf, reader->error);
        text += strcspn(text, between);
    }
    return ok;
}

static struct ndarray *refuse_depth(struct error *error) {
    error_set(error, FAULT_FATAL, "a tensor cannot have more than %d axes", MAX_RANK);
    return NULL;
}

static struct ndarray *read_json(struct heap *heap, struct json_object *root, const char *text,
                                 const struct dtype *wanted, struct error *error) {
    struct json_reader reader = {.error = error};
    for (struct json_object *list = root; json_object_is_type(list, json_type_array);
         list = json_object_array_get_idx(list, 0)) {
        if (reader.shape.rank == MAX_RANK)
            return refuse_depth(error);
        reader.shape.dims[reader.shape.rank++] = (int64_t)json_object_array_length(list);
    }
    const struct dtype *dtype =
        gather_leaves(&reader, root, 0) ? type_of_leaves(&reader, wanted) : NULL;
    struct ndarray *array =
        dtype ? ndarray_new(heap, dtype, reader.shape.rank, reader.shape.dims, error) : NULL;
    if (array && !store_leaves(&reader, array, text, wanted)) {
        drop(array);
        array = NULL;
    }
    free(reader.leaves.items);
    return array;
}

struct ndarray *feed_from_json(struct heap *heap, const char *text, const struct dtype *dtype,
                               struct error *error) {
    const struct json_syntax syntax = STRICT_JSON(MAX_RANK + 1); /* an element is a level */
    struct json_object *root;
    if (!json_parse(text, strlen(text) + 1, syntax, &root, error))
        return NULL;
    if (!root && json_was_too_deep(error))
        return refuse_depth(error);
    if (!root)
        error_prefix(error, "it is not JSON");
    struct ndarray *array = root ? read_json(heap, root, text, dtype, error) : NULL;
    json_object_put(root);
    return array;
}

struct ndarray *string_scalar(struct heap *heap, const char *text, struct error *error) {
    struct ndarray *scalar = ndarray_new(heap, DTYPE(STRING), 0, NULL, error);
    if (scalar)
        scalar->holds_cells = true;
    if (!scalar || string_new(heap, text, strlen(text), scalar->data, error))
        return scalar;
    drop(scalar);
    return NULL;
}

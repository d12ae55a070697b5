/* Serialized tf.train.Examples, which is what an Estimator's SavedModel is fed. */
#include "base/wire.h"
#include "engine/ops/draft.h"

/* The fields of a Feature. */
enum list_kind { NO_LIST, BYTES_LIST, FLOAT_LIST, INT64_LIST };

/* What one example has for one feature. */
struct list {
    enum list_kind kind;
    struct span span;
    int64_t count;
};

struct feature {
    struct chars key;
    const struct dtype *dtype;
    enum list_kind kind;
    struct list *lists; /* by example */
    int64_t total, longest;
};

struct parser {
    struct object object;
    struct map by_key;
    struct op_call *call;
    const struct ndarray *examples; /* a vector, or a scalar for results without that axis */
    struct feature *features;       /* sparse, then dense, then ragged */
    size_t feature_count;
};

static void release_parser(struct object *object) {
    map_release(&((struct parser *)object)->by_key);
}

static struct window window_of(const struct parser *parser, int64_t example) {
    const struct chars bytes = chars_at(parser->examples, example);
    return (struct window){(const uint8_t *)bytes.start, 0, bytes.size, NULL};
}

static bool refuse_example(struct op_call *call, int64_t example) {
    const struct error cause = *call->error;
    return REFUSE(call, "example %" PRId64 " is no tf.train.Example: %s", example, cause.text);
}

/* Of entries with one key, the last counts. */
static bool note_entry(const struct parser *parser, int64_t example, struct wire entry) {
    struct span key = {0}, value = {0};
    if (!wire_find(entry, BYTES_FIELD(1), &key) || !wire_find(entry, BYTES_FIELD(2), &value))
        return false;
    const struct feature *feature =
        map_get(&parser->by_key, entry.window->bytes + key.offset, key.size);
    if (!feature)
        return true;
    struct list *list = &feature->lists[example];
    struct wire wire = wire_over(entry.window, value, entry.error);
    *list = (struct list){0};
    for (struct wire_field field; wire_next(&wire, &field);) {
        const uint64_t number = field.tag >> 3;
        if (field.tag == BYTES_FIELD(number) && number <= INT64_LIST)
            *list = (struct list){(enum list_kind)number, field.span, 0};
    }
    return !wire.failed;
}

static bool note_example(const struct parser *parser, int64_t example) {
    struct window window = window_of(parser, example);
    struct wire wire = wire_over(&window, (struct span){0, window.size}, parser->call->error);
    for (struct wire_field field, entry; wire_next(&wire, &field);) {
        if (field.tag != BYTES_FIELD(1))
            continue;
        struct wire entries = wire_enter(&wire, &field);
        while (wire_next(&entries, &entry)) {
            if (entry.tag == BYTES_FIELD(1) &&
                !note_entry(parser, example, wire_enter(&wire, &entry)))
                return false;
        }
        if (entries.failed)
            return false;
    }
    return !wire.failed;
}

static void put_number(struct ndarray *values, int64_t index, uint64_t bits) {
    if (values)
        memcpy(ndarray_at(values, index), &bits, values->dtype->width);
}

/* Counts the list's values, and stores them from `first` on if there is an array. */
static bool read_list(const struct parser *parser, const struct feature *feature, int64_t example,
                      struct ndarray *values, int64_t first) {
    struct list *list = &feature->lists[example];
    struct window window = window_of(parser, example);
    struct wire wire = wire_over(&window, list->span, parser->call->error);
    const bool has_floats = list->kind == FLOAT_LIST;
    int64_t at = first;
    for (struct wire_field field; !wire.failed && wire_next(&wire, &field);) {
        if (field.tag == BYTES_FIELD(1) && list->kind == BYTES_LIST) {
            const struct chars text = {(const char *)window.bytes + field.span.offset,
                                       field.span.size};
            if (values && !call_set_string(parser->call, values, at, text))
                return false;
            at++;
        } else if (field.tag == BYTES_FIELD(1)) {
            struct wire packed = wire_enter(&wire, &field);
            for (uint64_t bits; wire_next_packed(&packed, has_floats ? sizeof(float) : 0, &bits);)
                put_number(values, at++, bits);
            wire.failed = packed.failed;
        } else if (list->kind != BYTES_LIST &&
                   field.tag == (has_floats ? FIXED32_FIELD(1) : VARINT_FIELD(1))) {
            put_number(values, at++, field.value);
        }
    }
    list->count = at - first;
    return !wire.failed || refuse_example(parser->call, example);
}

static bool count_values(const struct parser *parser, struct feature *feature) {
    static const char *const kinds[] = {"", "string", "float32", "int64"};
    for (int64_t i = 0; i < parser->examples->size; i++) {
        const struct list *list = &feature->lists[i];
        if (!REQUIRE(parser->call, !list->kind || list->kind == feature->kind,
                     "'%.*s' is %s in example %" PRId64 ", not %s", CHARS_SHOWN(feature->key),
                     kinds[list->kind], i, feature->dtype->name) ||
            !read_list(parser, feature, i, NULL, 0))
            return false;
        feature->total += list->count;
        feature->longest = MAX(feature->longest, list->count);
    }
    return true;
}

static bool return_values(const struct parser *parser, const struct feature *feature, size_t slot) {
    struct ndarray *values = call_output(parser->call, slot, feature->dtype, 1, &feature->total);
    for (int64_t i = 0, at = 0; values && i < parser->examples->size; i++) {
        if (!read_list(parser, feature, i, values, at))
            return false;
        at += feature->lists[i].count;
    }
    return values != NULL;
}

static bool return_sparse(const struct parser *parser, size_t number, size_t sparse_count) {
    struct op_call *call = parser->call;
    const struct feature *feature = &parser->features[number];
    const int rank = parser->examples->rank + 1;
    const int64_t shape[] = {parser->examples->size, feature->longest};
    const struct ndarray *indices =
        call_output(call, number, DTYPE(INT64), 2, (int64_t[]){feature->total, rank});
    if (!indices)
        return false;
    int64_t *index = indices->data;
    for (int64_t example = 0; example < parser->examples->size; example++) {
        for (int64_t i = 0; i < feature->lists[example].count; i++, index += rank) {
            index[0] = example;
            index[rank - 1] = i;
        }
    }
    return return_values(parser, feature, sparse_count + number) &&
           call_return(call, 2 * sparse_count + number,
                       call_from_integers(call, DTYPE(INT64), shape + 2 - rank, rank));
}

static bool return_splits(const struct parser *parser, const struct feature *feature, size_t slot,
                          const struct dtype *dtype) {
    struct op_call *call = parser->call;
    struct ndarray *splits =
        call_zeros(call, DTYPE(INT64), 1, &(int64_t){parser->examples->size + 1});
    for (int64_t i = 0; splits && i < parser->examples->size; i++)
        ((int64_t *)splits->data)[i + 1] = ((int64_t *)splits->data)[i] + feature->lists[i].count;
    return REQUIRE(call, dtype == DTYPE(INT32) || dtype == DTYPE(INT64),
                   "the splits must be int32 or int64") &&
           call_return_as(call, slot, splits, dtype);
}

/* A feature whose first extent is unknown has any number of rows, and its default pads them. */
struct dense {
    const struct ndarray *fallback;
    bool is_padded;
    int64_t row, size; /* in elements; the latter of an example's part of the result */
};

static bool fill_dense(const struct parser *parser, const struct feature *feature,
                       const struct dense *dense, struct ndarray *values, int64_t example) {
    const struct list *list = &feature->lists[example];
    const bool fits = !dense->is_padded ? list->count == dense->size
                      : dense->row      ? list->count % dense->row == 0
                                        : !list->count;
    if (list->kind && !fits)
        return REFUSE(parser->call,
                      "'%.*s' has %" PRId64 " values in example %" PRId64 ", not %s%" PRId64,
                      CHARS_SHOWN(feature->key), list->count, example,
                      dense->is_padded ? "a multiple of " : "", dense->row);
    if (!list->kind && !dense->fallback->size)
        return REFUSE(parser->call, "example %" PRId64 " lacks '%.*s', which has no default",
                      example, CHARS_SHOWN(feature->key));
    const size_t width = feature->dtype->width;
    for (int64_t i = list->count; i < dense->size; i++)
        memcpy((char *)values->data + (size_t)(example * dense->size + i) * width,
               (const char *)dense->fallback->data + (dense->is_padded ? 0 : (size_t)i * width),
               width);
    return read_list(parser, feature, example, values, example * dense->size);
}

static bool return_dense(const struct parser *parser, const struct feature *feature, size_t slot,
                         const Pb__Shape *declared, const struct ndarray *fallback) {
    struct op_call *call = parser->call;
    struct extents shape;
    if (!extents_from_proto(declared, &shape, call->error))
        return false;
    struct dense dense = {fallback, shape.rank > 0 && shape.dims[0] == UNKNOWN, 1, 0};
    bool is_known = shape.rank != UNKNOWN;
    for (int axis = dense.is_padded; is_known && axis < shape.rank; axis++)
        is_known = shape.dims[axis] >= 0 &&
                   !__builtin_mul_overflow(dense.row, shape.dims[axis], &dense.row);
    const bool is_fitting =
        dense.is_padded ? fallback->size == 1 : !fallback->size || extents_allow(&shape, fallback);
    if (!REQUIRE(call, is_known, "the shape of '%.*s' is not known", CHARS_SHOWN(feature->key)) ||
        !REQUIRE(call, is_fitting && fallback->dtype == feature->dtype,
                 "the default of '%.*s' cannot be %s %s", CHARS_SHOWN(feature->key),
                 fallback->dtype->name, SHAPE_TEXT(fallback)))
        return false;
    if (dense.is_padded)
        shape.dims[0] = dense.row ? feature->longest / dense.row : 0;
    dense.size = dense.is_padded ? shape.dims[0] * dense.row : dense.row;
    const int batch_rank = parser->examples->rank;
    int64_t dims[MAX_RANK + 1] = {parser->examples->size};
    memcpy(dims + batch_rank, shape.dims, (size_t)shape.rank * sizeof *dims);
    struct ndarray *values = call_output(call, slot, feature->dtype, batch_rank + shape.rank, dims);
    for (int64_t i = 0; values && i < parser->examples->size; i++) {
        if (!fill_dense(parser, feature, &dense, values, i))
            return false;
    }
    return values != NULL;
}

/* The three ops differ in where they have their keys. */
enum { KEYS_IN_SCALARS, KEYS_IN_VECTORS, KEYS_IN_ATTRS };
enum { SPARSE, DENSE, RAGGED, GROUP_COUNT };

static bool read_key(const struct parser *parser, size_t group, size_t number, size_t count,
                     struct chars *key) {
    struct op_call *call = parser->call;
    if (call->op->form == KEYS_IN_SCALARS)
        return call_chars(call, call->inputs[2 + parser->feature_count], "a key", key);
    if (call->op->form == KEYS_IN_ATTRS) {
        const Pb__AttrList *keys = attr_list(call, group == SPARSE ? "sparse_keys" : "dense_keys");
        if (keys->n_s != count)
            return REFUSE(call, "it needs a key for each type");
        *key = chars_of_bytes(keys->s[number]);
        return true;
    }
    const struct ndarray *keys = call->inputs[2 + group];
    if (!ndarray_is(keys, DT_STRING) || keys->size != (int64_t)count)
        return REFUSE(call, "it needs a key for each type");
    *key = chars_at(keys, (int64_t)number);
    return true;
}

static bool add_feature(struct parser *parser, struct chars key, Pb__DataType type) {
    struct op_call *call = parser->call;
    const struct dtype *dtype = dtype_from_number((uint64_t)type);
    const enum list_kind kind = dtype == DTYPE(STRING)    ? BYTES_LIST
                                : dtype == DTYPE(FLOAT32) ? FLOAT_LIST
                                : dtype == DTYPE(INT64)   ? INT64_LIST
                                                          : NO_LIST;
    struct list *lists = call_scratch(call, parser->examples->size, sizeof *lists);
    if (!lists ||
        !REQUIRE(call, kind, "'%.*s' must be string, float32 or int64", CHARS_SHOWN(key)) ||
        !REQUIRE(call, !map_get(&parser->by_key, key.start, key.size), "'%.*s' is asked for twice",
                 CHARS_SHOWN(key)))
        return false;
    memset(lists, 0, (size_t)parser->examples->size * sizeof *lists);
    struct feature *feature = &parser->features[parser->feature_count++];
    *feature = (struct feature){key, dtype, kind, .lists = lists};
    return map_put(&parser->by_key, key.start, key.size, feature, call->error);
}

static struct parser *read_examples(struct op_call *call,
                                    const Pb__AttrList *const types[GROUP_COUNT]) {
    static const struct object_type type = {"parser of examples", release_parser};
    struct parser *parser = call_object(call, &type, sizeof *parser);
    const size_t count = types[SPARSE]->n_type + types[DENSE]->n_type + types[RAGGED]->n_type;
    if (!parser || !(parser->features = call_scratch(call, (int64_t)count, sizeof(struct feature))))
        return NULL;
    parser->call = call;
    parser->examples = call->inputs[0];
    for (size_t group = 0; group < GROUP_COUNT; group++) {
        for (size_t i = 0; i < types[group]->n_type; i++) {
            struct chars key;
            if (!read_key(parser, group, i, types[group]->n_type, &key) ||
                !add_feature(parser, key, types[group]->type[i]))
                return NULL;
        }
    }
    for (int64_t i = 0; i < parser->examples->size; i++) {
        if (!note_example(parser, i) && !refuse_example(call, i))
            return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (!count_values(parser, &parser->features[i]))
            return NULL;
    }
    return parser;
}

static bool parse(struct op_call *call) {
    const Pb__AttrList *const types[] = {attr_list(call, "sparse_types"), attr_list(call, "Tdense"),
                                         attr_list(call, "ragged_value_types")};
    const Pb__AttrList *shapes = attr_list(call, "dense_shapes");
    const Pb__AttrList *split_types = attr_list(call, "ragged_split_types");
    const size_t sparse = types[SPARSE]->n_type, dense = types[DENSE]->n_type;
    const size_t ragged = types[RAGGED]->n_type;
    const int form = call->op->form, rank = call->inputs[0]->rank;
    const size_t defaults = call->op->inputs + (form == KEYS_IN_SCALARS ? sparse + dense : 0);
    if (!REQUIRE(call, rank == (form != KEYS_IN_ATTRS) || (form == KEYS_IN_VECTORS && !rank),
                 "the examples cannot have the shape %s", SHAPE_TEXT(call->inputs[0])) ||
        !REQUIRE(call,
                 call->input_count == defaults + dense && shapes->n_shape == dense &&
                     split_types->n_type == ragged && (form == KEYS_IN_VECTORS || !ragged),
                 "its inputs and attributes disagree on the number of features"))
        return false;
    const struct parser *parser = read_examples(call, types);
    bool ok = parser;
    for (size_t i = 0; ok && i < sparse; i++)
        ok = return_sparse(parser, i, sparse);
    for (size_t i = 0; ok && i < dense; i++)
        ok = return_dense(parser, &parser->features[sparse + i], 3 * sparse + i, shapes->shape[i],
                          call->inputs[defaults + i]);
    for (size_t i = 0, slot = 3 * sparse + dense; ok && i < ragged; i++, slot++) {
        const struct feature *feature = &parser->features[sparse + dense + i];
        ok = return_values(parser, feature, slot) &&
             return_splits(parser, feature, slot + ragged,
                           dtype_from_number((uint64_t)split_types->type[i]));
    }
    return ok;
}

#define SPARSE_AND_DENSE "sparse_types sparse_types sparse_types Tdense"

const struct op_family example_ops = {
    "tf.train.Example",
    (const struct op[]){
        {"ParseExample", parse, OF_STRINGS(2, 1), .form = KEYS_IN_SCALARS, .is_variadic = true,
         .output_attr = SPARSE_AND_DENSE},
        {"ParseExampleV2", parse, OF_STRINGS(5, 1), .form = KEYS_IN_VECTORS, .is_variadic = true,
         .output_attr = SPARSE_AND_DENSE " ragged_value_types ragged_split_types"},
        {"ParseSingleExample", parse, OF_STRINGS(1, 1), .form = KEYS_IN_ATTRS, .is_variadic = true,
         .output_attr = SPARSE_AND_DENSE},
        {0},
    },
};

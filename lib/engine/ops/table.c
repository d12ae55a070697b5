/* Lookup tables, and the files that fill them. The handle is a resource for the older ops too. */
#include "engine/ops/asset.h"
#include "engine/ops/dictionary.h"
#include "engine/ops/numeral.h"

enum { IS_MUTABLE = 1, HAS_VECTORS = 2, IS_ANONYMOUS = 4 };

struct table {
    struct object object;
    struct dictionary entries;
    int form;
    int64_t value_size;
    bool is_initialized;
};

static void release_table(struct object *object) {
    dictionary_clear(&((struct table *)object)->entries);
}

static const struct object_type table_type = {"tensorflow::lookup::LookupInterface", release_table};

static bool make_table(struct op_call *call) {
    const int form = call->op->form;
    const struct dtype *key = attr_dtype(call, "key_dtype", 0);
    const struct dtype *value = key ? attr_dtype(call, "value_dtype", 0) : NULL;
    struct extents shape = {1, {1}};
    if (!value || (form & HAS_VECTORS && !attr_shape(call, "value_shape", &shape)) ||
        !REQUIRE(call, key == DTYPE(STRING) || key == DTYPE(INT32) || key == DTYPE(INT64),
                 "the keys cannot be %s", key->name) ||
        !REQUIRE(call, value->class <= CLASS_STRING, "the values cannot be %s", value->name) ||
        !REQUIRE(call, shape.rank == 1 && shape.dims[0] >= 0 && shape.dims[0] <= INT32_MAX,
                 "the values must be vectors of a known length"))
        return false;
    struct table *table =
        (form & IS_ANONYMOUS ? call_object : call_shared)(call, &table_type, sizeof *table);
    if (!table)
        return false;
    struct dictionary *entries = &table->entries;
    if (!entries->heap) {
        *entries = (struct dictionary){&call->runtime->heap, key, value,
                                       .value_bytes = (size_t)shape.dims[0] * value->width};
        table->form = form;
        table->value_size = shape.dims[0];
        table->is_initialized = form & IS_MUTABLE;
    }
    return REQUIRE(call, entries->key_dtype == key && entries->value_dtype == value,
                   "its name is that of a table from %s to %s", entries->key_dtype->name,
                   entries->value_dtype->name) &&
           call_return(call, 0, call_wrap(call, DT_RESOURCE, table));
}

static struct table *open_table(struct op_call *call) {
    return call_unwrap(call, call->inputs[0], &table_type);
}

static bool check_initialized(struct op_call *call, const struct table *table) {
    return table && REQUIRE(call, table->is_initialized, "the table is not initialized");
}

static bool check_mutable(struct op_call *call, const struct table *table, bool wanted) {
    return table && REQUIRE(call, (table->form & IS_MUTABLE) == wanted, "the table is %smutable",
                            wanted ? "not " : "");
}

static bool check_dtype(struct op_call *call, const struct ndarray *array,
                        const struct dtype *dtype, const char *what) {
    return REQUIRE(call, array->dtype == dtype, "the table's %s are %s, not %s", what, dtype->name,
                   array->dtype->name);
}

/* The shape of the values for the keys in input 1. It checks the dtypes of inputs 1 and 2. */
static bool shape_of_values(struct op_call *call, const struct table *table,
                            struct extents *shape) {
    if (!table || !check_dtype(call, call->inputs[1], table->entries.key_dtype, "keys") ||
        !check_dtype(call, call->inputs[2], table->entries.value_dtype, "values") ||
        !REQUIRE(call, call->inputs[1]->rank < MAX_RANK, "the keys have too many axes"))
        return false;
    extents_copy(shape, call->inputs[1]);
    if (table->form & HAS_VECTORS)
        shape->dims[shape->rank++] = table->value_size;
    return true;
}

static bool find(struct op_call *call) {
    const struct table *table = open_table(call);
    const struct ndarray *keys = call->inputs[1], *fallback = call->inputs[2];
    struct extents shape;
    if (!shape_of_values(call, table, &shape) || !check_initialized(call, table))
        return false;
    const struct extents one = {table->form & HAS_VECTORS ? 1 : 0, {table->value_size}};
    const bool is_by_key = extents_allow(&shape, fallback);
    struct ndarray *found =
        REQUIRE(call, is_by_key || extents_allow(&one, fallback),
                "the default must have the shape %s or %s", SHAPE_TEXT(&one), SHAPE_TEXT(&shape))
            ? call_output(call, 0, fallback->dtype, shape.rank, shape.dims)
            : NULL;
    /* In TensorFlow a table that is not mutable takes the first default for every key. */
    const int64_t step = is_by_key && table->form & IS_MUTABLE ? table->value_size : 0;
    const size_t bytes = table->entries.value_bytes;
    for (int64_t i = 0; found && i < keys->size; i++) {
        const void *value = dictionary_get(&table->entries, ndarray_at(keys, i));
        memcpy((char *)found->data + (size_t)i * bytes,
               value ? value : ndarray_at(fallback, i * step), bytes);
    }
    return found != NULL;
}

static bool put(struct op_call *call, struct table *table, const void *key, const void *value) {
    struct dictionary *entries = &table->entries;
    const void *old = table->form & IS_MUTABLE ? NULL : dictionary_get(entries, key);
    if (!old || elements_match(entries->value_dtype, old, value))
        return dictionary_put(entries, key, value, call->error);
    if (entries->key_dtype->class == CLASS_STRING)
        return REFUSE(call, "the key '%.200s' has two values",
                      cell_bytes(*(const struct cell *)key));
    return REFUSE(call, "the key %" PRId64 " has two values",
                  (int64_t)dtype_load_integer(entries->key_dtype, key));
}

static bool check_pairs(struct op_call *call, const struct table *table) {
    struct extents shape;
    return shape_of_values(call, table, &shape) &&
           REQUIRE(call, extents_allow(&shape, call->inputs[2]),
                   "the values must have the shape %s", SHAPE_TEXT(&shape));
}

static bool put_pairs(struct op_call *call, struct table *table) {
    const struct ndarray *keys = call->inputs[1], *values = call->inputs[2];
    for (int64_t i = 0; i < keys->size; i++) {
        if (!put(call, table, ndarray_at(keys, i), ndarray_at(values, i * table->value_size)))
            return false;
    }
    return true;
}

static bool insert(struct op_call *call) {
    struct table *table = open_table(call);
    return check_mutable(call, table, true) && check_pairs(call, table) && put_pairs(call, table);
}

/* Doing it again changes nothing. TensorFlow then compares only the number of entries. */
static bool import(struct op_call *call) {
    struct table *table = open_table(call);
    if (!check_pairs(call, table))
        return false;
    if (table->is_initialized && !(table->form & IS_MUTABLE))
        return REQUIRE(call, table->entries.count == (size_t)call->inputs[1]->size,
                       "the table is already initialized, with other data");
    dictionary_clear(&table->entries);
    if (!put_pairs(call, table))
        return false;
    table->is_initialized = true;
    return true;
}

static bool initialize(struct op_call *call) {
    return check_mutable(call, open_table(call), false) &&
           call_check_rank(call, call->inputs[1], 1, "the keys") && import(call);
}

static bool remove_keys(struct op_call *call) {
    struct table *table = open_table(call);
    const struct ndarray *keys = call->inputs[1];
    if (!check_mutable(call, table, true) ||
        !check_dtype(call, keys, table->entries.key_dtype, "keys"))
        return false;
    for (int64_t i = 0; i < keys->size; i++)
        dictionary_remove(&table->entries, ndarray_at(keys, i));
    return true;
}

static bool give_size(struct op_call *call) {
    const struct table *table = open_table(call);
    const int64_t size = table && table->is_initialized ? (int64_t)table->entries.count : 0;
    return table && call_return(call, 0, call_from_integer(call, DTYPE(INT64), size));
}

static bool export(struct op_call *call) {
    const struct table *table = open_table(call);
    if (!check_initialized(call, table))
        return false;
    const struct dictionary *entries = &table->entries;
    const int64_t dims[] = {(int64_t)entries->count, table->value_size};
    struct ndarray *keys = call_output(call, 0, entries->key_dtype, 1, dims);
    struct ndarray *values =
        keys ? call_output(call, 1, entries->value_dtype, table->form & HAS_VECTORS ? 2 : 1, dims)
             : NULL;
    if (values && entries->count) {
        memcpy(keys->data, entries->keys, ndarray_bytes(keys));
        memcpy(values->data, entries->values, ndarray_bytes(values));
    }
    return values != NULL;
}

enum { WHOLE_LINE = -2, LINE_NUMBER = -1 };

struct vocabulary {
    int64_t key_column, value_column, offset, size;
    struct chars delimiter;
    struct chars rest; /* of the file */
    struct chars line;
    int64_t line_count; /* before this one */
};

union element {
    struct cell text;
    int32_t int32;
    int64_t int64;
    double real;
};

/* As in TensorFlow, one carriage return is dropped from the end, and a byte order mark stays. */
static bool next_line(struct vocabulary *file) {
    const size_t size = chars_find(file->rest, (struct chars){"\n", 1});
    const bool has_newline = size < file->rest.size;
    const bool has_return = size && file->rest.start[size - 1] == '\r';
    file->line = (struct chars){file->rest.start, size - has_return};
    file->rest = chars_after(file->rest, size + has_newline);
    return has_newline || file->line.size;
}

static bool read_column(struct op_call *call, const struct vocabulary *file, int64_t column,
                        const struct dtype *dtype, union element *element) {
    struct chars text = file->line;
    if (column == LINE_NUMBER) {
        element->int64 = (int64_t)((uint64_t)file->line_count + (uint64_t)file->offset);
        return REQUIRE(call, dtype == DTYPE(INT64), "a line's number is int64, not %s",
                       dtype->name);
    }
    for (int64_t i = 0; i <= column; i++) {
        const size_t size = chars_find(text, file->delimiter);
        if (i == column)
            text.size = size;
        else if (size < text.size)
            text = chars_after(text, size + 1);
        else
            return REFUSE(call, "it has no column %" PRId64, column);
    }
    if (dtype->class == CLASS_STRING)
        return call_new_string(call, text.start, text.size, &element->text);
    if (!numeral_parse(call, text, dtype, element))
        return false;
    if (dtype == DTYPE(INT32))
        element->int32 = (int32_t)((uint32_t)element->int32 + (uint32_t)file->offset);
    return true;
}

static bool put_line(struct op_call *call, struct table *table, const struct vocabulary *file) {
    union element key, value;
    return REQUIRE(call, file->line.size, "it is empty") &&
           read_column(call, file, file->key_column, table->entries.key_dtype, &key) &&
           read_column(call, file, file->value_column, table->entries.value_dtype, &value) &&
           put(call, table, &key, &value);
}

static bool initialize_from_file(struct op_call *call) {
    struct table *table = open_table(call);
    struct vocabulary file = {.key_column = attr_int(call, "key_index", WHOLE_LINE),
                              .value_column = attr_int(call, "value_index", LINE_NUMBER),
                              .offset = attr_int(call, "offset", 0),
                              .size = attr_int(call, "vocab_size", UNKNOWN),
                              .delimiter = attr_chars(call, "delimiter", "\t")};
    const char *name;
    struct cell contents;
    if (!check_mutable(call, table, false) ||
        !REQUIRE(call, file.delimiter.size == 1, "the delimiter must be one byte") ||
        !REQUIRE(call,
                 MIN(file.key_column, file.value_column) >= WHOLE_LINE && file.size >= UNKNOWN,
                 "key_index and value_index must be at least -2, and vocab_size -1"))
        return false;
    if (table->is_initialized)
        return true;
    if (!asset_read(call, call->inputs[1], &name, &contents))
        return false;
    dictionary_clear(&table->entries);
    file.rest = (struct chars){cell_bytes(contents), contents.size};
    for (; file.line_count != file.size && next_line(&file); file.line_count++) {
        if (!put_line(call, table, &file)) {
            const struct error cause = *call->error;
            return REFUSE(call, "%s, line %" PRId64 ": %s", name, file.line_count + 1, cause.text);
        }
    }
    table->is_initialized = REQUIRE(call, file.line_count, "%s gives no entry", name) &&
                            REQUIRE(call, file.line_count >= file.size,
                                    "%s has %" PRId64 " lines, but vocab_size is %" PRId64, name,
                                    file.line_count, file.size);
    return table->is_initialized;
}

static bool read_file(struct op_call *call) {
    const struct ndarray *contents = call_output(call, 0, DTYPE(STRING), 0, NULL);
    const char *name;
    return contents && asset_read(call, call->inputs[0], &name, contents->data);
}

#define OLD_AND_V2(name, ...)  \
    {name, __VA_ARGS__}, {     \
        name "V2", __VA_ARGS__ \
    }
#define TABLES(name, kind)                                                        \
    OLD_AND_V2(name, make_table, .outputs = 1, .form = (kind)), {                 \
        "Anonymous" name, make_table, .outputs = 1, .form = (kind) | IS_ANONYMOUS \
    }

const struct op_family table_ops = {
    "Lookup tables",
    (const struct op[]){
        TABLES("HashTable", 0),
        TABLES("MutableHashTable", IS_MUTABLE),
        TABLES("MutableHashTableOfTensors", IS_MUTABLE | HAS_VECTORS),
        OLD_AND_V2("InitializeTable", initialize, .inputs = 3, .has_effect = true),
        OLD_AND_V2("InitializeTableFromTextFile", initialize_from_file, .inputs = 2,
                   .has_effect = true),
        OLD_AND_V2("LookupTableExport", export, .inputs = 1, .outputs = 2),
        OLD_AND_V2("LookupTableFind", find, .inputs = 3, .outputs = 1),
        OLD_AND_V2("LookupTableImport", import, .inputs = 3, .has_effect = true),
        OLD_AND_V2("LookupTableInsert", insert, .inputs = 3, .has_effect = true),
        {"LookupTableRemoveV2", remove_keys, .inputs = 2, .has_effect = true},
        OLD_AND_V2("LookupTableSize", give_size, .inputs = 1, .outputs = 1),
        {"ReadFile", read_file, .inputs = 1, .outputs = 1},
        {0},
    },
};

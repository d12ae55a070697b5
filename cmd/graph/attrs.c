#include "graph/attrs.h"

#include "base/text.h"
#include "cli/elements.h"
#include "cli/escape.h"
#include "cli/number.h"
#include "cli/report.h"

enum { MOST_VALUES = 32 };

static int compare_entries(const void *left, const void *right) {
    Pb__Attr *const *a = *(Pb__Attr *const *const *)left, *const *b =
                                                              *(Pb__Attr *const *const *)right;
    const int order = strcmp((*a)->key, (*b)->key);
    return order ? order : COMPARE(a, b);
}

struct attrs sort_attrs(Pb__Attr *const *entries, size_t count) {
    struct attrs attrs = {0};
    struct error error;
    for (size_t i = 0; i < count; i++)
        require(ARRAY_PUSH(attrs.list, entries + i, &error), &error);
    ARRAY_SORT(attrs.list, compare_entries);
    Pb__Attr *const **sorted = attrs.list.items;
    attrs.list.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || !text_is((*sorted[i])->key, (*sorted[i + 1])->key))
            sorted[attrs.list.count++] = sorted[i];
    }
    return attrs;
}

static FILE *separated(FILE *out, size_t *printed) {
    if ((*printed)++)
        putc(',', out);
    return out;
}

static void print_bytes(FILE *out, ProtobufCBinaryData bytes) {
    putc('"', out);
    if (bytes.len)
        print_escaped(out, (const char *)bytes.data, bytes.len, ESCAPE_JSON);
    putc('"', out);
}

static void print_type(FILE *out, Pb__DataType type) {
    const struct dtype *dtype = dtype_from_number((uint64_t)type);
    if (dtype)
        fprintf(out, "\"%s%s\"", dtype->name, (int)type == (int)dtype->number ? "" : "_ref");
    else
        fputs("null", out);
}

static void print_shape(FILE *out, const Pb__Shape *shape) {
    if (shape && shape->unknown_rank) {
        fputs("null", out);
        return;
    }
    putc('[', out);
    for (size_t i = 0, printed = 0; shape && i < shape->n_dim; i++) {
        if (shape->dim[i]->size < 0)
            fputs("null", separated(out, &printed));
        else
            print_integer(separated(out, &printed), shape->dim[i]->size);
    }
    putc(']', out);
}

/* A constant that lists no values is all zeros, so `bytes` is left alone. */
static bool decode_numbers(struct window *window, const struct tensor *tensor, uint8_t *bytes) {
    if (tensor->encoding == ENCODING_NONE)
        return true;
    struct values values;
    struct error error;
    bool ok = true;
    values_open(&values, window, tensor);
    for (int64_t i = 0; ok && i < tensor->size; i++) {
        struct elements element;
        ok = values_get(&values, i, 1, &element, &error);
        if (ok)
            memcpy(bytes + i * tensor->dtype->width, element.bytes, tensor->dtype->width);
    }
    values_close(&values);
    return ok;
}

static bool print_numbers(FILE *out, struct window *window, const struct tensor *tensor) {
    uint8_t bytes[MOST_VALUES * MAX_WIDTH] = {0};
    if (!decode_numbers(window, tensor, bytes))
        return false;
    struct values values;
    const struct element_printer printer = {
        .out = out, .json = true, .kernels = kernels_for(cpu_level()), .values = &values};
    struct error unused; /* a number is at hand, so nothing can fail */
    values_open(&values, window, tensor);
    putc('[', out);
    for (size_t i = 0; i < (size_t)tensor->size; i++) {
        fputs(i ? "," : "", out);
        print_element(&printer, bytes + i * tensor->dtype->width, &unused);
    }
    values_close(&values);
    putc(']', out);
    return true;
}

static bool print_strings(FILE *out, const Pb__Tensor *tensor, size_t size) {
    if (size && !tensor->n_string_val)
        return false;
    putc('[', out);
    for (size_t i = 0, printed = 0; i < size; i++)
        print_bytes(separated(out, &printed), tensor->string_val[MIN(i, tensor->n_string_val - 1)]);
    putc(']', out);
    return true;
}

/* Packed again, the tensor can go through the one reader of every encoding of values. */
static bool print_values(FILE *out, const Pb__Tensor *message) {
    uint8_t *packed = malloc(pb__tensor__get_packed_size(message) + 1);
    if (!packed)
        die("out of memory");
    struct window window = {.bytes = packed, .size = pb__tensor__pack(message, packed)};
    struct tensor_proto proto;
    struct error error;
    const struct tensor *tensor = &proto.tensor;
    bool ok =
        tensor_proto_read(wire_over(&window, (struct span){0, window.size}, &error), &proto) &&
        tensor->dtype && tensor->size <= MOST_VALUES;
    if (ok && tensor->dtype->class == CLASS_STRING)
        ok = print_strings(out, message, (size_t)tensor->size);
    else if (ok)
        ok = dtype_is_numeric(tensor->dtype) && print_numbers(out, &window, tensor);
    free(packed);
    return ok;
}

static void print_tensor(FILE *out, const Pb__Tensor *tensor) {
    fputs("{\"dtype\":", out);
    print_type(out, tensor->dtype);
    fputs(",\"shape\":", out);
    print_shape(out, tensor->tensor_shape);
    fputs(",\"values\":", out);
    if (!print_values(out, tensor))
        fputs("null", out);
    putc('}', out);
}

static void print_function(FILE *out, const Pb__FunctionRef *function) {
    fputs("{\"function\":", out);
    print_json_string(out, function->name);
    fputs(",\"attrs\":", out);
    print_attrs(out, function->attr, function->n_attr);
    putc('}', out);
}

static void print_list(FILE *out, const Pb__AttrList *list) {
    size_t printed = 0;
    putc('[', out);
    for (size_t i = 0; i < list->n_s; i++)
        print_bytes(separated(out, &printed), list->s[i]);
    for (size_t i = 0; i < list->n_i; i++)
        print_integer(separated(out, &printed), list->i[i]);
    for (size_t i = 0; i < list->n_f; i++)
        print_real(separated(out, &printed), list->f[i], true, true);
    for (size_t i = 0; i < list->n_b; i++)
        fputs(list->b[i] ? "true" : "false", separated(out, &printed));
    for (size_t i = 0; i < list->n_type; i++)
        print_type(separated(out, &printed), list->type[i]);
    for (size_t i = 0; i < list->n_shape; i++)
        print_shape(separated(out, &printed), list->shape[i]);
    for (size_t i = 0; i < list->n_tensor; i++)
        print_tensor(separated(out, &printed), list->tensor[i]);
    for (size_t i = 0; i < list->n_func; i++)
        print_function(separated(out, &printed), list->func[i]);
    putc(']', out);
}

void print_attr_value(FILE *out, const Pb__AttrValue *value) {
    switch (value ? value->kind_case : PB__ATTR_VALUE__KIND__NOT_SET) {
    case PB__ATTR_VALUE__KIND_LIST: print_list(out, value->list); break;
    case PB__ATTR_VALUE__KIND_S: print_bytes(out, value->s); break;
    case PB__ATTR_VALUE__KIND_I: print_integer(out, value->i); break;
    case PB__ATTR_VALUE__KIND_F: print_real(out, value->f, true, true); break;
    case PB__ATTR_VALUE__KIND_B: fputs(value->b ? "true" : "false", out); break;
    case PB__ATTR_VALUE__KIND_TYPE: print_type(out, value->type); break;
    case PB__ATTR_VALUE__KIND_SHAPE: print_shape(out, value->shape); break;
    case PB__ATTR_VALUE__KIND_TENSOR: print_tensor(out, value->tensor); break;
    case PB__ATTR_VALUE__KIND_FUNC: print_function(out, value->func); break;
    case PB__ATTR_VALUE__KIND_PLACEHOLDER:
        fputs("{\"placeholder\":", out);
        print_json_string(out, value->placeholder);
        putc('}', out);
        break;
    default: fputs("null", out); break;
    }
}

void print_attrs(FILE *out, Pb__Attr *const *entries, size_t count) {
    const struct attrs attrs = sort_attrs(entries, count);
    putc('{', out);
    for (size_t i = 0, printed = 0; i < attrs.list.count; i++) {
        const Pb__Attr *attr = *attrs.list.items[i];
        print_json_string(separated(out, &printed), attr->key);
        putc(':', out);
        print_attr_value(out, attr->value);
    }
    putc('}', out);
    free(attrs.list.items);
}

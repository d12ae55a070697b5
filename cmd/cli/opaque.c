#include "cli/opaque.h"

#include "base/field_numbers.h"
#include "cli/escape.h"
#include "cli/number.h"

enum { MAX_VARIANT_NESTING = 16 };

static bool print_member(FILE *out, const char *opening, struct wire message, uint64_t field) {
    struct span text = {0};
    const uint8_t *bytes = wire_find(message, BYTES_FIELD(field), &text)
                               ? window_at(message.window, text.offset, text.size, message.error)
                               : NULL;
    fprintf(out, "%s\"", opening);
    print_escaped(out, bytes ? (const char *)bytes : "", bytes ? text.size : 0, ESCAPE_JSON);
    putc('"', out);
    return bytes != NULL;
}

static bool print_resource(FILE *out, struct wire handle) {
    const bool ok = print_member(out, "{\"device\":", handle, PB_HANDLE_DEVICE) &&
                    print_member(out, ",\"container\":", handle, PB_HANDLE_CONTAINER) &&
                    print_member(out, ",\"name\":", handle, PB_HANDLE_NAME);
    putc('}', out);
    return ok;
}

static bool print_inner_values(const struct element_printer *outer,
                               const struct tensor_proto *proto, struct error *error) {
    struct view view;
    struct values values;
    struct element_printer inner = {outer->out,     true,    false,
                                    outer->kernels, &values, outer->nesting + 1};
    if (!view_make(&view, proto->dims, proto->rank, (struct slice){0}, error))
        return false;
    fputs(",\"values\":", outer->out);
    values_open(&values, outer->values->window, &proto->tensor);
    const bool ok = print_flat(&inner, &view, error);
    values_close(&values);
    return ok;
}

static bool print_inner_tensor(const struct element_printer *printer, struct wire message) {
    struct tensor_proto proto;
    const bool ok = tensor_proto_read(message, &proto);
    if (!ok || !proto.tensor.dtype) { /* a list's element that was never set has no type */
        fputs("null", printer->out);
        return ok;
    }
    fprintf(printer->out, "{\"dtype\":\"%s\",\"shape\":[", proto.tensor.dtype->name);
    for (int axis = 0; axis < proto.rank; axis++) {
        fputs(axis ? "," : "", printer->out);
        print_integer(printer->out, proto.dims[axis]);
    }
    putc(']', printer->out);
    bool printed = true;
    if (proto.tensor.encoding == ENCODING_NONE)
        fputs(",\"values\":null", printer->out);
    else
        printed = print_inner_values(printer, &proto, message.error);
    putc('}', printer->out);
    return printed;
}

static bool print_variant(const struct element_printer *printer, struct wire variant) {
    bool ok = print_member(printer->out, "{\"type_name\":", variant, PB_VARIANT_TYPE) &&
              (printer->nesting < MAX_VARIANT_NESTING ||
               FAIL(variant.error, FAULT_MALFORMED, "variants are nested more than %d deep",
                    MAX_VARIANT_NESTING));
    const char *separator = "";
    fputs(",\"tensors\":[", printer->out);
    for (struct wire_field field; ok && wire_next(&variant, &field);) {
        if (field.tag != BYTES_FIELD(PB_VARIANT_TENSOR))
            continue;
        fputs(separator, printer->out);
        separator = ",";
        ok = print_inner_tensor(printer, wire_enter(&variant, &field));
    }
    fputs("]}", printer->out);
    return ok && !variant.failed;
}

bool print_opaque(const struct element_printer *printer, struct span element, struct error *error) {
    const struct wire message = wire_over(printer->values->window, element, error);
    return printer->values->tensor.dtype->class == CLASS_RESOURCE
               ? print_resource(printer->out, message)
               : print_variant(printer, message);
}

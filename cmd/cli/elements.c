#include "cli/elements.h"

#include <math.h>
#include <nettle/base64.h>

#include "cli/escape.h"
#include "cli/number.h"
#include "cli/opaque.h"
#include "cli/report.h"

/* A multiple of three, so that the pieces of a long string join up in base64. */
enum { STRING_PIECE = 3 << 12 };

/* Takes the next piece off a string. */
static const uint8_t *next_piece(struct window *window, struct span *string, bool is_text,
                                 size_t *size, struct error *error) {
    *size = MIN(string->size, STRING_PIECE);
    const uint8_t *bytes = window_at(window, string->offset, *size, error);
    if (bytes && is_text && *size < string->size)
        *size = whole_characters(bytes, *size);
    *string = (struct span){string->offset + *size, string->size - *size};
    return bytes;
}

static bool print_string(const struct element_printer *printer, struct span string,
                         struct error *error) {
    putc_unlocked('"', printer->out);
    while (string.size) {
        size_t size;
        const uint8_t *bytes =
            next_piece(printer->values->window, &string, !printer->in_base64, &size, error);
        if (!bytes)
            return false;
        if (printer->in_base64) {
            char encoded[BASE64_ENCODE_RAW_LENGTH(STRING_PIECE)];
            base64_encode_raw(encoded, size, bytes);
            fwrite_unlocked(encoded, 1, BASE64_ENCODE_RAW_LENGTH(size), printer->out);
        } else {
            print_escaped(printer->out, (const char *)bytes, size,
                          printer->json ? ESCAPE_JSON : ESCAPE_QUOTED);
        }
    }
    putc_unlocked('"', printer->out);
    return true;
}

static void print_floating(const struct element_printer *printer, const uint8_t *element) {
    const struct dtype *dtype = printer->values->tensor.dtype;
    const bool narrow = dtype_fits_float32(dtype);
    double parts[2];
    elements_widen(printer->kernels, dtype, (struct elements){element, 1}, parts);
    if (dtype->class == CLASS_FLOAT) {
        print_real(printer->out, parts[0], narrow, printer->json);
        return;
    }
    const bool has_minus = signbit(parts[1]) && !isnan(parts[1]);
    fputs(printer->json ? "[" : "(", printer->out);
    print_real(printer->out, parts[0], narrow, printer->json);
    fputs(printer->json ? "," : has_minus ? "" : "+", printer->out);
    print_real(printer->out, parts[1], narrow, printer->json);
    fputs(printer->json ? "]" : "j)", printer->out);
}

bool print_element(const struct element_printer *printer, const uint8_t *element,
                   struct error *error) {
    const struct dtype *dtype = printer->values->tensor.dtype;
    switch (dtype->class) {
    case CLASS_FLOAT:
    case CLASS_COMPLEX: print_floating(printer, element); return true;
    case CLASS_SIGNED:
        print_integer(printer->out, (int64_t)dtype_load_integer(dtype, element));
        return true;
    case CLASS_UNSIGNED:
        print_unsigned(printer->out, dtype_load_integer(dtype, element));
        return true;
    case CLASS_BOOL: fputs_unlocked(*element ? "true" : "false", printer->out); return true;
    case CLASS_STRING: return print_string(printer, load_span(element), error);
    default: return print_opaque(printer, load_span(element), error);
    }
}

static bool check_strings(void *context, struct elements strings, int64_t index,
                          struct error *error) {
    (void)index;
    struct element_printer *printer = context;
    for (size_t i = 0; i < strings.count; i++) {
        struct span string = load_span(strings.bytes + i * sizeof string);
        while (string.size && !printer->in_base64) {
            size_t size;
            const uint8_t *bytes = next_piece(printer->values->window, &string, true, &size, error);
            if (!bytes)
                return false;
            printer->in_base64 = !is_utf8(bytes, size);
        }
    }
    return true;
}

bool choose_encoding(struct element_printer *printer, const struct view *view,
                     struct error *error) {
    printer->in_base64 = false;
    return !printer->json || printer->values->tensor.dtype->class != CLASS_STRING ||
           view_visit(view, printer->values, check_strings, printer, error);
}

struct flat_list {
    const struct element_printer *printer;
    bool has_items;
};

static bool print_items(void *context, struct elements elements, int64_t index,
                        struct error *error) {
    (void)index;
    struct flat_list *list = context;
    const struct element_printer *printer = list->printer;
    for (size_t i = 0; i < elements.count; i++) {
        if (list->has_items)
            putc_unlocked(printer->json ? ',' : ' ', printer->out);
        list->has_items = true;
        if (!print_element(printer, elements.bytes + i * printer->values->tensor.dtype->width,
                           error))
            return false;
    }
    check_output();
    return true;
}

bool print_flat(struct element_printer *printer, const struct view *view, struct error *error) {
    struct flat_list list = {printer, false};
    fputs(printer->json ? "[" : "", printer->out);
    const bool ok = choose_encoding(printer, view, error) &&
                    view_visit(view, printer->values, print_items, &list, error);
    fputs(printer->json ? "]" : "", printer->out);
    fputs(printer->in_base64 ? ",\"encoding\":\"base64\"" : "", printer->out);
    return ok;
}

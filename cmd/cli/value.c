#include "cli/value.h"

#include <math.h>

#include "cli/escape.h"
#include "cli/number.h"

static void print_text(FILE *out, const char *text, enum style style) {
    print_escaped(out, text, strlen(text), style == STYLE_JSON ? ESCAPE_JSON : ESCAPE_FIELD);
}

static void print_quote(FILE *out, enum style style) {
    if (style == STYLE_JSON)
        putc_unlocked('"', out);
}

static void print_shape(FILE *out, const struct shape *shape, enum style style) {
    putc_unlocked('[', out);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axis)
            putc_unlocked(',', out);
        if (shape->dims[axis] == UNKNOWN)
            fputs(style == STYLE_JSON ? "null" : "?", out);
        else
            print_integer(out, shape->dims[axis]);
    }
    putc_unlocked(']', out);
}

static void print_source(FILE *out, const struct frame *source, enum style style) {
    if (style == STYLE_JSON) {
        fputs_unlocked("{\"file\":", out);
        print_json_string(out, source->file);
        fputs_unlocked(",\"line\":", out);
        print_integer(out, source->line);
        putc_unlocked('}', out);
        return;
    }
    const char *slash = style == STYLE_TERMINAL ? strrchr(source->file, '/') : NULL;
    print_text(out, slash ? slash + 1 : source->file, style);
    putc_unlocked(':', out);
    print_integer(out, source->line);
}

void print_value(FILE *out, const struct value *value, enum style style) {
    switch (value->type) {
    case VALUE_NULL: fputs_unlocked(style == STYLE_JSON ? "null" : "-", out); break;
    case VALUE_BOOL: fputs_unlocked(value->integer ? "true" : "false", out); break;
    case VALUE_INTEGER: print_integer(out, value->integer); break;
    case VALUE_FLOAT32:
    case VALUE_REAL:
        if (style == STYLE_TERMINAL && isfinite(value->real))
            fprintf(out, "%.4g", value->real);
        else
            print_real(out, value->real, value->type == VALUE_FLOAT32, style == STYLE_JSON);
        break;
    case VALUE_TEXT:
    case VALUE_REF:
        print_quote(out, style);
        print_text(out, value->text, style);
        if (value->type == VALUE_REF) {
            putc_unlocked('@', out);
            print_integer(out, value->integer);
        }
        print_quote(out, style);
        break;
    case VALUE_VERBATIM: fputs_unlocked(value->text, out); break;
    case VALUE_SHAPE: print_shape(out, value->shape, style); break;
    case VALUE_SOURCE: print_source(out, value->source, style); break;
    }
}

size_t text_width(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* Strings to and from numbers, raw bytes and base64. */
#include <math.h>
#include <stdio.h>

#include "engine/ops/numeral.h"

enum { MOST_DIGITS = 2000, MOST_WHOLE_DIGITS = 320 };

/* As in printf. */
struct style {
    char flag, conversion;
    int64_t width, precision;
};

static void add_padded(struct draft *draft, const struct style *style, const char *sign,
                       struct chars text, bool takes_zeros) {
    const int64_t gap = MAX(style->width, 0) - (int64_t)(strlen(sign) + text.size);
    const bool has_zeros = takes_zeros && style->flag == '0';
    draft_repeat(draft, ' ', has_zeros || style->flag == '-' ? 0 : gap);
    draft_text(draft, sign);
    draft_repeat(draft, '0', has_zeros ? gap : 0);
    draft_add(draft, text);
    draft_repeat(draft, ' ', style->flag == '-' ? gap : 0);
}

static const char *sign_of(const struct style *style, bool is_negative) {
    return is_negative ? "-" : style->flag == '+' ? "+" : style->flag == ' ' ? " " : "";
}

static void add_real(struct draft *draft, const struct style *style, double value) {
    char text[MOST_DIGITS + MOST_WHOLE_DIGITS];
    const bool is_full = style->flag == '#';
    const int size = snprintf(text, sizeof text,
                              style->conversion == 'e'   ? (is_full ? "%#.*e" : "%.*e")
                              : style->conversion == 'g' ? (is_full ? "%#.*g" : "%.*g")
                                                         : (is_full ? "%#.*f" : "%.*f"),
                              (int)MAX(style->precision, -1), fabs(value));
    add_padded(draft, style, sign_of(style, signbit(value)), (struct chars){text, (size_t)size},
               isfinite(value));
}

static void add_element(struct draft *draft, const struct style *style, const struct ndarray *array,
                        int64_t index) {
    const struct dtype *dtype = array->dtype;
    const void *element = ndarray_at(array, index);
    double parts[2];
    if (dtype->class == CLASS_STRING) {
        add_padded(draft, style, "", chars_at(array, index), false);
    } else if (dtype->class == CLASS_BOOL) {
        draft_text(draft, dtype_load_integer(dtype, element) ? "true" : "false");
    } else if (dtype->class == CLASS_FLOAT) {
        convert_elements(DTYPE(FLOAT64), parts, dtype, element, 1);
        add_real(draft, style, parts[0]);
    } else if (dtype->class == CLASS_COMPLEX) {
        convert_elements(DTYPE(COMPLEX128), parts, dtype, element, 1);
        draft_text(draft, "(");
        add_real(draft, style, parts[0]);
        draft_text(draft, ",");
        add_real(draft, style, parts[1]);
        draft_text(draft, ")");
    } else {
        const uint64_t bits = dtype_load_integer(dtype, element);
        const bool is_signed = dtype->class == CLASS_SIGNED, is_negative = is_signed && bits >> 63;
        char text[24];
        const int size = snprintf(text, sizeof text, "%" PRIu64, is_negative ? -bits : bits);
        add_padded(draft, style, is_signed ? sign_of(style, is_negative) : "",
                   (struct chars){text, (size_t)size}, true);
    }
}

static bool as_string(struct op_call *call) {
    static const char *const flags[] = {"", " ", "+", "-", "0", "#", NULL};
    const bool is_scientific = attr_bool(call, "scientific", false);
    const bool is_shortest = attr_bool(call, "shortest", false);
    const struct style style = {*flags[attr_choice(call, "fill", flags)],
                                "fge"[is_scientific ? 2 : is_shortest], attr_int(call, "width", -1),
                                attr_int(call, "precision", -1)};
    const struct ndarray *input = call->inputs[0];
    if (!REQUIRE(call, !is_scientific || !is_shortest, "it cannot be scientific and shortest") ||
        !REQUIRE(call, style.precision <= MOST_DIGITS, "the precision is over %d", MOST_DIGITS) ||
        !REQUIRE(call,
                 dtype_is_floating(input->dtype) || ndarray_is(input, DT_STRING) ||
                     (style.conversion == 'f' && style.precision < 0),
                 "%s has no precision or notation", input->dtype->name))
        return false;
    struct ndarray *texts = call_output_for_each(call, DTYPE(STRING));
    struct draft draft = {.call = call};
    for (int64_t i = 0; texts && i < texts->size; i++) {
        add_element(&draft, &style, input, i);
        if (!draft_finish(&draft, texts, i))
            return false;
    }
    return texts != NULL;
}

static bool to_number(struct op_call *call) {
    const struct ndarray *numbers =
        call_output_for_each(call, attr_dtype(call, "out_type", DT_FLOAT32));
    for (int64_t i = 0; numbers && i < numbers->size; i++) {
        if (!numeral_parse(call, chars_at(call->inputs[0], i), numbers->dtype,
                           ndarray_at(numbers, i)))
            return false;
    }
    return numbers != NULL;
}

static void reverse_each_number(const struct ndarray *array) {
    const size_t width = dtype_from_number(array->dtype->part)->width;
    for (size_t start = 0; start < ndarray_bytes(array); start += width) {
        char *low = (char *)array->data + start;
        for (char *high = low + width - 1; low < high; low++, high--) {
            const char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

/* With a second input, each string is cut or padded to that size. */
static bool decode_raw(struct op_call *call) {
    const struct ndarray *texts = call->inputs[0];
    const struct dtype *dtype = attr_dtype(call, "out_type", 0);
    const bool is_padded = call->input_count > 1;
    int64_t size = texts->size ? (int64_t)chars_at(texts, 0).size : 0, dims[MAX_RANK + 1];
    if (!dtype || (is_padded && !call_integer(call, call->inputs[1], "the size", &size)) ||
        !REQUIRE(call, dtype_is_computable(dtype), "bytes cannot be read as %s", dtype->name) ||
        !REQUIRE(call, size % dtype->width == 0, "%" PRId64 " bytes are no whole number of %s",
                 size, dtype->name))
        return false;
    memcpy(dims, texts->dims, (size_t)texts->rank * sizeof *dims);
    dims[texts->rank] = size / dtype->width;
    struct ndarray *numbers =
        call_zeros(call, dtype == DTYPE(BOOL) ? DTYPE(UINT8) : dtype, texts->rank + 1, dims);
    for (int64_t i = 0; numbers && i < texts->size; i++) {
        const struct chars text = chars_at(texts, i);
        if (!is_padded && text.size != (size_t)size)
            return REFUSE(call, "the strings' sizes %" PRId64 " and %zu differ", size, text.size);
        memcpy((char *)numbers->data + i * size, text.start, MIN(text.size, (size_t)size));
    }
    if (numbers && !attr_bool(call, "little_endian", true))
        reverse_each_number(numbers);
    return call_return_as(call, 0, numbers, dtype);
}

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static bool encode_base64(struct op_call *call) {
    const bool pads = attr_bool(call, "pad", false);
    struct ndarray *encoded = call_output_for_each(call, DTYPE(STRING));
    struct draft draft = {.call = call};
    for (int64_t i = 0; encoded && i < encoded->size; i++) {
        const struct chars text = chars_at(call->inputs[0], i);
        for (size_t bit = 0; bit < 8 * text.size; bit += 6) {
            /* A NUL follows the last byte. */
            const uint8_t *pair = (const uint8_t *)text.start + bit / 8;
            draft_repeat(&draft, base64_digits[(pair[0] << 8 | pair[1]) >> (10 - bit % 8) & 63], 1);
        }
        draft_repeat(&draft, '=', pads ? (int64_t)(-draft.size % 4) : 0);
        if (!draft_finish(&draft, encoded, i))
            return false;
    }
    return encoded != NULL;
}

static bool add_decoded(struct draft *draft, struct chars text) {
    if (text.size && text.size % 4 == 0 && text.start[text.size - 1] == '=')
        text.size -= text.start[text.size - 2] == '=' ? 2 : 1;
    uint32_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(base64_digits, text.start[i], sizeof base64_digits - 1);
        if (!digit)
            return REFUSE(draft->call, "byte %zu of a string is not of web-safe base64", i);
        bits = bits << 6 | (uint32_t)(digit - base64_digits);
        if (i % 4)
            draft_repeat(draft, (char)(bits >> (6 - i % 4 * 2)), 1);
    }
    return REQUIRE(draft->call, text.size % 4 != 1, "base64 cannot have %zu digits", text.size);
}

static bool decode_base64(struct op_call *call) {
    struct ndarray *decoded = call_output_for_each(call, DTYPE(STRING));
    struct draft draft = {.call = call};
    for (int64_t i = 0; decoded && i < decoded->size; i++) {
        if (!add_decoded(&draft, chars_at(call->inputs[0], i)) || !draft_finish(&draft, decoded, i))
            return false;
    }
    return decoded != NULL;
}

const struct op_family encoding_ops = {
    "Strings and numbers",
    (const struct op[]){
        {"AsString", as_string, .inputs = 1, .outputs = 1, .alike = INPUT(0),
         .types = TYPES_NUMBER | TYPES_BOOL | TYPES_STRING},
        {"DecodeBase64", decode_base64, OF_STRINGS(1, 1)},
        {"DecodePaddedRaw", decode_raw, OF_STRINGS(2, 1)},
        {"DecodeRaw", decode_raw, OF_STRINGS(1, 1)},
        {"EncodeBase64", encode_base64, OF_STRINGS(1, 1)},
        {"StringToNumber", to_number, OF_STRINGS(1, 1)},
        {0},
    },
};

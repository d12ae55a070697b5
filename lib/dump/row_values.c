#include "dump/row_values.h"

#include <math.h>
#include <nettle/base64.h>

#include "base/text.h"
#include "base/wire.h"
#include "tensor/kernels.h"

static bool parse_real(struct json_object *value, double *number) {
    if (!json_object_is_type(value, json_type_string)) {
        *number = json_object_get_double(value);
        return json_object_is_type(value, json_type_double) ||
               json_object_is_type(value, json_type_int);
    }
    static const char *const specials[] = {"NaN", "Infinity", "-Infinity", NULL};
    *number = strtod(json_object_get_string(value), NULL);
    return is_one_of(json_object_get_string(value), specials);
}

static double value_of_bits(const struct dtype *dtype, uint64_t bits) {
    double number;
    kernels_for(CPU_PORTABLE)->widen(dtype, (const uint8_t *)&bits, 1, &number);
    return number;
}

/* Bit patterns rise with magnitude in every small float type, so one search serves them all. */
static uint64_t nearest_bits(const struct dtype *dtype, double number) {
    const uint64_t sign = UINT64_C(1) << (8 * dtype->width - 1);
    if (isnan(number))
        return dtype->special_bits ? sign - 1 : sign;
    const double magnitude = fabs(number);
    uint64_t bits = 0;
    for (uint64_t bit = sign >> 1; bit; bit >>= 1) {
        if (value_of_bits(dtype, bits | bit) <= magnitude)
            bits |= bit;
    }
    if (bits + 1 < sign &&
        value_of_bits(dtype, bits + 1) - magnitude < magnitude - value_of_bits(dtype, bits))
        bits++;
    return signbit(number) && (bits || dtype->special_bits) ? bits | sign : bits;
}

static bool bits_of_number(const struct dtype *dtype, struct json_object *value, uint64_t *bits) {
    double number;
    if (dtype->class == CLASS_BOOL) {
        *bits = (uint64_t)json_object_get_boolean(value);
        return json_object_is_type(value, json_type_boolean);
    }
    if (dtype->class != CLASS_FLOAT) {
        const int64_t integer = json_object_get_int64(value);
        const bool is_signed = dtype->class == CLASS_SIGNED;
        *bits = is_signed ? (uint64_t)integer : json_object_get_uint64(value);
        const bool is_zero = json_object_is_type(value, json_type_double) &&
                             json_object_get_double(value) == 0; /* jq's -0 */
        return (is_zero || json_object_is_type(value, json_type_int)) &&
               (is_signed || integer >= 0) &&
               dtype_load_integer(dtype, (const uint8_t *)bits) == *bits;
    }
    if (!parse_real(value, &number))
        return false;
    const float narrow = (float)number;
    if (dtype->number == DT_FLOAT64)
        memcpy(bits, &number, sizeof number);
    else if (dtype->number == DT_FLOAT32)
        memcpy(bits, &narrow, sizeof narrow);
    else
        *bits = nearest_bits(dtype, number);
    return true;
}

static bool fail_at(size_t index, const struct dtype *dtype, struct error *error) {
    return FAIL(error, FAULT_FATAL, "value %zu is not of type %s", index, dtype->name);
}

static bool store_number(struct store *store, const struct dtype *dtype, struct json_object *value,
                         size_t index, struct error *error) {
    const struct dtype *part = dtype_from_number(dtype->part);
    const bool is_pair = dtype->class == CLASS_COMPLEX;
    if (is_pair &&
        (!json_object_is_type(value, json_type_array) || json_object_array_length(value) != 2))
        return fail_at(index, dtype, error);
    for (size_t i = 0; i <= is_pair; i++) {
        uint64_t bits = 0;
        if (!bits_of_number(part, is_pair ? json_object_array_get_idx(value, i) : value, &bits))
            return fail_at(index, dtype, error);
        if (!store_append(store, &bits, part->width, error))
            return false;
    }
    return true;
}

static bool store_varint(struct store *store, size_t number, struct error *error) {
    uint8_t bytes[MAX_VARINT_SIZE];
    return store_append(store, bytes, wire_put_varint(bytes, number), error);
}

/* Stores the string's length, or else its bytes. */
static bool store_string(struct store *store, struct json_object *value, bool in_base64,
                         bool length, struct error *error) {
    const char *text = json_object_get_string(value);
    size_t size = (size_t)json_object_get_string_len(value);
    uint8_t *decoded = in_base64 ? malloc(size + 1) : NULL;
    if (in_base64 && !decoded)
        return out_of_memory(error);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    bool ok = !in_base64 ||
              (base64_decode_update(&decoder, &size, decoded, size, text) &&
               base64_decode_final(&decoder)) ||
              FAIL(error, FAULT_FATAL, "a value is not in base64");
    ok = ok && (length ? store_varint(store, size, error)
                       : store_append(store, in_base64 ? (void *)decoded : text, size, error));
    free(decoded);
    return ok;
}

bool row_values_store(struct store *store, const struct dtype *dtype,
                      const struct json_object *values, bool in_base64, struct error *error) {
    const size_t count = json_object_array_length(values);
    const bool is_string = dtype->class == CLASS_STRING;
    for (size_t i = 0; i < count; i++) {
        struct json_object *value = json_object_array_get_idx(values, i);
        if (is_string && !json_object_is_type(value, json_type_string))
            return fail_at(i, dtype, error);
        if (is_string ? !store_string(store, value, in_base64, true, error)
                      : !store_number(store, dtype, value, i, error))
            return false;
    }
    for (size_t i = 0; is_string && i < count; i++) {
        if (!store_string(store, json_object_array_get_idx(values, i), in_base64, false, error))
            return false;
    }
    return true;
}

/* Element types. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* TensorFlow's numbers. */
enum dtype_number {
    DT_FLOAT32 = 1,
    DT_FLOAT64,
    DT_INT32,
    DT_UINT8,
    DT_INT16,
    DT_INT8,
    DT_STRING,
    DT_COMPLEX64,
    DT_INT64,
    DT_BOOL,
    DT_QINT8,
    DT_QUINT8,
    DT_QINT32,
    DT_BFLOAT16,
    DT_QINT16,
    DT_QUINT16,
    DT_UINT16,
    DT_COMPLEX128,
    DT_FLOAT16,
    DT_RESOURCE,
    DT_VARIANT,
    DT_UINT32,
    DT_UINT64,
    DT_FLOAT8_E5M2,
    DT_FLOAT8_E4M3FN,
    DT_FLOAT8_E4M3FNUZ,
    DT_FLOAT8_E4M3B11FNUZ,
    DT_FLOAT8_E5M2FNUZ,
    DT_INT4,
    DT_UINT4,
};

enum dtype_class {
    CLASS_FLOAT,
    CLASS_COMPLEX,
    CLASS_SIGNED,
    CLASS_UNSIGNED,
    CLASS_BOOL,
    /* These have no fixed size: an element is read as the `struct span` of its bytes. */
    CLASS_STRING,
    CLASS_RESOURCE,
    CLASS_VARIANT,
};

struct dtype {
    const char *name;
    enum dtype_number number;
    enum dtype_class class;
    uint8_t width;          /* of an element, in bytes */
    uint8_t list_field;     /* the TensorProto field that lists values of this type */
    enum dtype_number part; /* what it is stored as: of a complex or quantized type; else itself */
    /* The bits that are all set just in a NaN or an infinity, if that is so of the type. */
    uint64_t special_bits;
};

/* NULL for a number that names none. A reference type gives its base type. */
const struct dtype *dtype_from_number(uint64_t number);
const struct dtype *dtype_from_name(const char *name);

static inline bool dtype_is_numeric(const struct dtype *dtype) {
    return dtype->class <= CLASS_BOOL;
}

static inline bool dtype_is_floating(const struct dtype *dtype) {
    return dtype->class <= CLASS_COMPLEX;
}

/* Whether it is floating, and every number of it is a float32. */
static inline bool dtype_fits_float32(const struct dtype *dtype) {
    return dtype_is_floating(dtype) && dtype->part != DT_FLOAT64;
}

/* An element of an integer or bool type, sign-extended if that is signed. */
uint64_t dtype_load_integer(const struct dtype *dtype, const uint8_t *element);

/* An element of an 8-bit float or an integer type. The common types have vector kernels. */
double dtype_load_rare(const struct dtype *dtype, const uint8_t *element);

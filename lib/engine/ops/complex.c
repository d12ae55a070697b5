/* Changes of dtype, and the parts of complex numbers. */
#include <complex.h>
#include <math.h>

#include "engine/ops/elementwise.h"

static void convert_stretch(const struct stretch *stretch) {
    convert_elements(dtype_from_number((uint64_t)stretch->form), stretch->result, stretch->dtype,
                     stretch->operands[0], stretch->count);
}

/* These dtypes can only be cast. */
static bool is_tiny(const struct dtype *dtype) {
    return dtype->number == DT_FLOAT8_E5M2 || dtype->number == DT_FLOAT8_E4M3FN ||
           dtype->number == DT_INT4 || dtype->number == DT_UINT4;
}

static struct ndarray *from_tiny(struct op_call *call, const struct ndarray *tiny) {
    struct ndarray *array = call_array(call, DTYPE(FLOAT32), tiny->rank, tiny->dims);
    for (int64_t i = 0; array && i < array->size; i++)
        ((float *)array->data)[i] = (float)dtype_load_rare(tiny->dtype, (uint8_t *)tiny->data + i);
    return array;
}

static int fraction_bits_of(const struct dtype *dtype) {
    switch (dtype->part) {
    case DT_FLOAT8_E5M2: return 2;
    case DT_FLOAT8_E4M3FN: return 3;
    case DT_BFLOAT16: return 7;
    case DT_FLOAT16: return 10;
    case DT_FLOAT32: return 23;
    default: return 52;
    }
}

/* What is too large becomes Inf, or NaN in the type that has none. */
static uint8_t float8_from(double value, const struct dtype *dtype) {
    const int fraction_bits = dtype->number == DT_FLOAT8_E5M2 ? 2 : 3;
    const int lowest = dtype->number == DT_FLOAT8_E5M2 ? -14 : -6; /* of the normal exponents */
    const int sign = signbit(value) ? 0x80 : 0, beyond = (int)dtype->special_bits;
    if (!isfinite(value))
        return (uint8_t)(sign | (isnan(value) ? 0x7f : beyond));
    const int exponent = value == 0 ? lowest : MAX(ilogb(value), lowest);
    const int steps = (int)rint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint8_t)(sign | MIN(((exponent - lowest) << fraction_bits) + steps, beyond));
}

static struct ndarray *to_tiny(struct op_call *call, struct ndarray *array,
                               const struct dtype *dtype) {
    const bool is_float = dtype->class == CLASS_FLOAT;
    const struct ndarray *wide = call_cast(call, array, is_float ? DTYPE(FLOAT64) : DTYPE(UINT8));
    struct ndarray *tiny = wide ? call_array(call, dtype, wide->rank, wide->dims) : NULL;
    for (int64_t i = 0; tiny && i < tiny->size; i++)
        ((uint8_t *)tiny->data)[i] = is_float ? float8_from(((double *)wide->data)[i], dtype)
                                              : ((uint8_t *)wide->data)[i] & 0xf;
    return tiny;
}

/* Clears the bits that a narrower float lacks, so that converting to it rounds towards zero. */
static struct ndarray *truncate_for(struct op_call *call, struct ndarray *array,
                                    const struct dtype *to) {
    const bool is_complex = array->dtype->class == CLASS_COMPLEX;
    const uint64_t kept = UINT64_MAX << (52 - fraction_bits_of(to));
    struct ndarray *wide = call_writable(
        call, call_cast(call, array, is_complex ? DTYPE(COMPLEX128) : DTYPE(FLOAT64)));
    for (int64_t i = 0; wide && i < wide->size << is_complex; i++) {
        double *value = (double *)wide->data + i;
        *value = isnan(*value) ? *value : double_from_bits(bits_of_double(*value) & kept);
    }
    return wide;
}

static bool cast(struct op_call *call) {
    static const struct element_loops loops = {.verbatim = convert_stretch};
    const struct dtype *to = attr_dtype(call, "DstT", 0);
    struct ndarray *array = call->inputs[0];
    const struct dtype *from = to ? attr_dtype(call, "SrcT", array->dtype->number) : NULL;
    /* Otherwise a feed of the wrong dtype would pass unseen. */
    if (!from || !REQUIRE(call, from == array->dtype, "its attribute 'SrcT' is %s", from->name))
        return false;
    if (to == array->dtype)
        return call_return(call, 0, array);
    if (is_tiny(array->dtype))
        array = from_tiny(call, array);
    else if (dtype_is_floating(array->dtype) && attr_bool(call, "Truncate", false))
        array = truncate_for(call, array, to);
    if (is_tiny(to))
        return call_return(call, 0, to_tiny(call, array, to));
    const struct mapping mapping = {&loops, (int)to->number, .operands = {array}, .gives = to};
    return array &&
           REQUIRE(call, dtype_is_computable(to) && dtype_is_computable(array->dtype),
                   "%s cannot be converted to %s", array->dtype->name, to->name) &&
           call_return(call, 0, elementwise_map(call, &mapping));
}

/* A wider element is a last axis of narrower ones. */
static bool reinterpret(struct op_call *call) {
    const struct ndarray *input = call->inputs[0];
    const struct dtype *from = input->dtype, *to = attr_dtype(call, "type", 0);
    int64_t dims[MAX_RANK + 1];
    int rank = input->rank;
    if (!to || !REQUIRE(call, dtype_is_numeric(from) && dtype_is_numeric(to),
                        "%s cannot be read as %s", from->name, to->name))
        return false;
    memcpy(dims, input->dims, (size_t)rank * sizeof *dims);
    if (from->width > to->width)
        dims[rank++] = from->width / to->width;
    else if (from->width < to->width && (!rank || dims[--rank] != to->width / from->width))
        return REFUSE(call, "the last extent must be %d to make %s", to->width / from->width,
                      to->name);
    struct ndarray *output = call_output(call, 0, to, rank, dims);
    if (output)
        memcpy(output->data, input->data, ndarray_bytes(input));
    return output != NULL;
}

static void pair_up(const struct stretch *stretch) {
    const double *reals = stretch->operands[0], *imaginaries = stretch->operands[1];
    for (int64_t i = 0; i < stretch->count; i++) {
        if (stretch->dtype->number == DT_FLOAT64)
            ((double complex *)stretch->result)[i] = __builtin_complex(reals[i], imaginaries[i]);
        else
            ((float complex *)stretch->result)[i] =
                __builtin_complex((float)reals[i], (float)imaginaries[i]);
    }
}

static bool make_complex(struct op_call *call) {
    static const struct element_loops loops = {.doubles = pair_up};
    struct mapping mapping = elementwise_mapping(call);
    mapping.loops = &loops;
    mapping.gives = ndarray_is(call->inputs[0], DT_FLOAT64) ? DTYPE(COMPLEX128) : DTYPE(COMPLEX64);
    return call_return(call, 0, elementwise_map(call, &mapping));
}

enum part { ANGLE, CONJUGATE, IMAGINARY, MAGNITUDE, REAL };

#define PART_CASES(type)                        \
    case ANGLE: EACH_OF(1, type, carg(x));      \
    case CONJUGATE: EACH_X(conj(x));            \
    case IMAGINARY: EACH_OF(1, type, cimag(x)); \
    case MAGNITUDE: EACH_OF(1, type, cabs(x));  \
    default: EACH_OF(1, type, creal(x));

static void of_complexes(const struct stretch *stretch) {
    typedef double complex element;
    if (stretch->dtype->part == DT_FLOAT64)
        switch (stretch->form) { PART_CASES(double); }
    else
        switch (stretch->form) { PART_CASES(float); }
}

static const struct element_loops parts = {.complexes = of_complexes};

static bool take_part(struct op_call *call) {
    struct mapping mapping = elementwise_mapping(call);
    mapping.gives = dtype_from_number(call->inputs[0]->dtype->part);
    return call_return(call, 0, elementwise_map(call, &mapping));
}

#define OF_COMPLEX(part)                                                                    \
    .inputs = 1, .outputs = 1, .alike = ALL_INPUTS, .types = TYPES_COMPLEX, .form = (part), \
    .aid = &parts

const struct op_family complex_ops = {
    "Complex numbers and casts",
    (const struct op[]){
        {"Angle", take_part, OF_COMPLEX(ANGLE)},
        {"Bitcast", reinterpret, .inputs = 1, .outputs = 1},
        {"Cast", cast, .inputs = 1, .outputs = 1},
        {"Complex", make_complex, .inputs = 2, .outputs = 1, .alike = ALL_INPUTS,
         .types = TYPES_FLOAT},
        {"ComplexAbs", take_part, OF_COMPLEX(MAGNITUDE)},
        {"Conj", elementwise_compute, OF_COMPLEX(CONJUGATE)},
        {"Imag", take_part, OF_COMPLEX(IMAGINARY)},
        {"Real", take_part, OF_COMPLEX(REAL)},
        {0},
    },
};

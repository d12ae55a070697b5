/* Changes of dtype, and the parts of complex numbers. */
#include <complex.h>
#include <math.h>

#include "engine/ops/elementwise.h"

static bool cast(struct op_call *call) {
    const struct dtype *to = attr_dtype(call, "DstT", 0);
    return to && call_return_as(call, 0, call->inputs[0], to);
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

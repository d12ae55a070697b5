/* Fourier transforms of the last axes, computed in complex128. */
#include <complex.h>
#include <math.h>

#include "engine/ops/elementwise_math.h"
#include "engine/strided.h"

#define HALF_TURN 3.141592653589793

enum { PART_ELEMENTS = 1 << 14 };

/*
 * Transforms the lines along one axis. A length that is no power of 2 becomes a convolution of a
 * size that is one, by Bluestein's method.
 */
struct transform {
    double complex *data;
    int64_t length, step, lines, part_lines;
    bool is_inverse;
    int64_t size;
    double complex *roots;          /* for each width w of a butterfly, w of them from place w */
    double complex *chirp, *filter; /* only for a convolution; the latter is transformed */
    double complex *buffers;        /* `size` for each thread */
};

/* exp(-i pi numerator / denominator), exact on the axes, for up to a whole turn. */
static double complex root_of_unity(int64_t numerator, int64_t denominator) {
    const int64_t quarters = 2 * numerator / denominator;
    const double angle =
        HALF_TURN / 2 * (double)(2 * numerator % denominator) / (double)denominator;
    double complex root = __builtin_complex(cos(angle), -sin(angle));
    for (int64_t i = 0; i < quarters; i++)
        root = __builtin_complex(cimag(root), -creal(root));
    return root;
}

static void reverse_bits(double complex *values, int64_t size) {
    for (int64_t i = 1, reversed = 0; i < size; i++) {
        int64_t bit = size / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            const double complex kept = values[i];
            values[i] = values[reversed];
            values[reversed] = kept;
        }
    }
}

static void transform_buffer(const struct transform *transform, double complex *values) {
    reverse_bits(values, transform->size);
    for (int64_t width = 1; width < transform->size; width *= 2) {
        for (double complex *low = values; low < values + transform->size; low += 2 * width) {
            double complex *high = low + width;
            for (int64_t i = 0; i < width; i++) {
                const double complex turned =
                    i ? plain_product(high[i], transform->roots[width + i]) : *high;
                high[i] = low[i] - turned;
                low[i] += turned;
            }
        }
    }
}

static void convolve_buffer(const struct transform *transform, double complex *values) {
    for (int64_t i = 0; i < transform->size; i++)
        values[i] = i < transform->length ? plain_product(values[i], transform->chirp[i]) : 0;
    transform_buffer(transform, values);
    for (int64_t i = 0; i < transform->size; i++)
        values[i] = conj(plain_product(values[i], transform->filter[i]));
    transform_buffer(transform, values);
    for (int64_t i = 0; i < transform->length; i++)
        values[i] = plain_product(conj(values[i]), transform->chirp[i]) / (double)transform->size;
}

/* The inverse is the conjugate of the transform of the conjugate, scaled. */
static void transform_part(void *context, int64_t part, unsigned thread) {
    const struct transform *transform = context;
    const int64_t length = transform->length, step = transform->step;
    const int64_t end = MIN((part + 1) * transform->part_lines, transform->lines);
    double complex *buffer = transform->buffers + thread * transform->size;
    for (int64_t line = part * transform->part_lines; line < end; line++) {
        double complex *values = transform->data + line / step * step * length + line % step;
        for (int64_t i = 0; i < length; i++)
            buffer[i] = transform->is_inverse ? conj(values[i * step]) : values[i * step];
        (transform->chirp ? convolve_buffer : transform_buffer)(transform, buffer);
        for (int64_t i = 0; i < length; i++)
            values[i * step] = transform->is_inverse ? conj(buffer[i]) / (double)length : buffer[i];
    }
}

static bool prepare_convolution(struct op_call *call, struct transform *transform) {
    const int64_t length = transform->length, size = transform->size;
    transform->chirp = call_scratch(call, length, sizeof(double complex));
    transform->filter = call_scratch(call, size, sizeof(double complex));
    if (!transform->chirp || !transform->filter)
        return false;
    memset(transform->filter, 0, (size_t)size * sizeof(double complex));
    for (int64_t i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), i++) {
        transform->chirp[i] = root_of_unity(square, length);
        transform->filter[i] = transform->filter[(size - i) % size] = conj(transform->chirp[i]);
    }
    transform_buffer(transform, transform->filter);
    return true;
}

static bool prepare(struct op_call *call, struct transform *transform) {
    const int64_t length = transform->length;
    const bool is_direct = !(length & (length - 1));
    int64_t size = 1;
    while (size < (is_direct ? length : 2 * length - 1))
        size *= 2;
    transform->size = size;
    transform->part_lines = MAX(PART_ELEMENTS / size, 1);
    transform->roots = call_scratch(call, size, sizeof(double complex));
    transform->buffers =
        call_scratch(call, call->runtime->threads, (size_t)size * sizeof(double complex));
    if (!transform->roots || !transform->buffers)
        return false;
    for (int64_t i = size; --i;)
        transform->roots[i] =
            i >= size / 2 ? root_of_unity(i - size / 2, size / 2) : transform->roots[2 * i];
    return is_direct || prepare_convolution(call, transform);
}

/* In place, along the axes that are from `first` to `last` from the end, where 1 is the last. */
static struct ndarray *transform_axes(struct op_call *call, struct ndarray *array, int first,
                                      int last, bool is_inverse) {
    for (int back = first; array && array->size && back <= last; back++) {
        const int axis = array->rank - back;
        struct transform transform = {.data = array->data,
                                      .length = array->dims[axis],
                                      .step = ndarray_span(array, axis + 1, array->rank),
                                      .lines = array->size / array->dims[axis],
                                      .is_inverse = is_inverse};
        if (!prepare(call, &transform))
            return NULL;
        call_parallel(call, (transform.lines - 1) / transform.part_lines + 1, transform_part,
                      &transform);
    }
    return array;
}

static bool check_axes(struct op_call *call) {
    return REQUIRE(call, call->inputs[0]->rank >= call->op->form,
                   "its input must have at least %d axes", call->op->form);
}

static bool transform_complex(struct op_call *call, bool is_inverse) {
    struct ndarray *input = call->inputs[0];
    struct ndarray *work =
        check_axes(call) ? call_writable(call, call_cast(call, input, DTYPE(COMPLEX128))) : NULL;
    return call_return_as(call, 0, transform_axes(call, work, 1, call->op->form, is_inverse),
                          input->dtype);
}

static bool forward(struct op_call *call) {
    return transform_complex(call, false);
}

static bool inverse(struct op_call *call) {
    return transform_complex(call, true);
}

/* The shapes of a real signal, and of the half of its spectrum that says all. */
static bool find_shapes(struct op_call *call, struct extents *signal, struct extents *half) {
    const int axes = call->op->form;
    struct extents lengths;
    if (!check_axes(call) || !call_extents(call, call->inputs[1], "fft_length", &lengths) ||
        !REQUIRE(call, lengths.rank == axes, "fft_length must have the shape [%d]", axes))
        return false;
    extents_copy(signal, call->inputs[0]);
    for (int i = 0; i < axes; i++) {
        if (lengths.dims[i] < 0)
            return REFUSE(call, "fft_length cannot be negative");
        signal->dims[signal->rank - axes + i] = lengths.dims[i];
    }
    *half = *signal;
    half->dims[half->rank - 1] = lengths.dims[axes - 1] ? lengths.dims[axes - 1] / 2 + 1 : 0;
    return true;
}

/* A new complex128 array of the first elements along each axis. An empty one gives zeros. */
static struct ndarray *crop(struct op_call *call, struct ndarray *array,
                            const struct extents *shape) {
    struct strides from;
    if (!array)
        return NULL;
    if (!array->size)
        return call_zeros(call, DTYPE(COMPLEX128), shape->rank, shape->dims);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!REQUIRE(call, array->dims[axis] >= shape->dims[axis],
                     "its input must be at least %s for this fft_length", SHAPE_TEXT(shape)))
            return NULL;
    }
    strides_of(&from, array->rank, array->dims);
    return call_cast(call, call_pick(call, array, &from, shape->rank, shape->dims),
                     DTYPE(COMPLEX128));
}

static bool forward_real(struct op_call *call) {
    struct extents signal, half;
    if (!find_shapes(call, &signal, &half))
        return false;
    struct ndarray *work = transform_axes(call, crop(call, call->inputs[0], &signal), 1, 1, false);
    work = transform_axes(call, crop(call, work, &half), 2, call->op->form, false);
    return call_return_as(call, 0, work,
                          ndarray_is(call->inputs[0], DT_FLOAT64) ? DTYPE(COMPLEX128)
                                                                  : DTYPE(COMPLEX64));
}

/* The whole spectrum along the last axis. What is its own mirror image must be real. */
static struct ndarray *mirror(struct op_call *call, const struct ndarray *half,
                              const struct extents *shape) {
    struct ndarray *whole = half ? call_array(call, half->dtype, shape->rank, shape->dims) : NULL;
    const int64_t length = shape->dims[shape->rank - 1];
    for (int64_t line = 0; whole && line * length < whole->size; line++) {
        const double complex *known = (double complex *)half->data + line * (length / 2 + 1);
        double complex *values = (double complex *)whole->data + line * length;
        values[0] = creal(known[0]);
        for (int64_t i = 1; 2 * i <= length; i++) {
            values[i] = 2 * i == length ? creal(known[i]) : known[i];
            values[length - i] = conj(values[i]);
        }
    }
    return whole;
}

static bool inverse_real(struct op_call *call) {
    struct extents signal, half;
    if (!find_shapes(call, &signal, &half))
        return false;
    struct ndarray *work =
        transform_axes(call, crop(call, call->inputs[0], &half), 2, call->op->form, true);
    work = transform_axes(call, mirror(call, work, &signal), 1, 1, true);
    return call_return_as(call, 0, work, dtype_from_number(call->inputs[0]->dtype->part));
}

/* The number of axes that are transformed, and the dtypes of the first input. */
#define OVER(axes, set) .form = (axes), .outputs = 1, .alike = INPUT(0), .types = (set)

const struct op_family signal_ops = {
    "Fourier transforms",
    (const struct op[]){
        {"FFT", forward, .inputs = 1, OVER(1, TYPES_COMPLEX)},
        {"FFT2D", forward, .inputs = 1, OVER(2, TYPES_COMPLEX)},
        {"FFT3D", forward, .inputs = 1, OVER(3, TYPES_COMPLEX)},
        {"IFFT", inverse, .inputs = 1, OVER(1, TYPES_COMPLEX)},
        {"IFFT2D", inverse, .inputs = 1, OVER(2, TYPES_COMPLEX)},
        {"IFFT3D", inverse, .inputs = 1, OVER(3, TYPES_COMPLEX)},
        {"IRFFT", inverse_real, .inputs = 2, OVER(1, TYPES_COMPLEX)},
        {"IRFFT2D", inverse_real, .inputs = 2, OVER(2, TYPES_COMPLEX)},
        {"IRFFT3D", inverse_real, .inputs = 2, OVER(3, TYPES_COMPLEX)},
        {"RFFT", forward_real, .inputs = 2, OVER(1, TYPES_FLOAT)},
        {"RFFT2D", forward_real, .inputs = 2, OVER(2, TYPES_FLOAT)},
        {"RFFT3D", forward_real, .inputs = 2, OVER(3, TYPES_FLOAT)},
        {0},
    },
};

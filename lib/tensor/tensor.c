#include "tensor/tensor.h"

#include <inttypes.h>

#include "base/field_numbers.h"

enum { FIRST_LIST_FIELD = 5, LAST_LIST_FIELD = 18 };

/* A short list repeats its last value, so no file size bounds a listed tensor; this does. */
#define MAX_LISTED_SIZE (INT64_C(1) << 32)

bool count_elements(const int64_t *dims, int rank, int64_t *size, struct error *error) {
    int64_t product = 1;
    bool empty = false;
    for (int i = 0; i < rank; i++) {
        empty |= dims[i] == 0;
        /* Zeros are left out, so that every stride fits too. */
        if (dims[i] < 0 || __builtin_mul_overflow(product, MAX(dims[i], 1), &product))
            return FAIL(error, FAULT_MALFORMED, "a tensor has an impossible shape");
    }
    *size = empty ? 0 : product;
    return true;
}

bool tensor_shape_read(struct wire wire, struct tensor_proto *proto) {
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag != BYTES_FIELD(PB_SHAPE_DIM))
            continue;
        if (proto->rank == MAX_RANK)
            return FAIL(wire.error, FAULT_MALFORMED, "a tensor has more than %d axes", MAX_RANK);
        int64_t extent = 0;
        struct wire dim = wire_enter(&wire, &field);
        while (wire_next(&dim, &field)) {
            if (field.tag == VARINT_FIELD(PB_DIM_SIZE))
                extent = (int64_t)field.value;
        }
        if (dim.failed)
            return false;
        proto->dims[proto->rank++] = extent;
    }
    return !wire.failed;
}

bool tensor_check_size(const struct tensor *tensor, struct error *error) {
    if (tensor->encoding == ENCODING_LIST && tensor->size > MAX_LISTED_SIZE)
        return FAIL(error, FAULT_MALFORMED, "a listed tensor has more than %" PRId64 " elements",
                    MAX_LISTED_SIZE);
    if (tensor->encoding != ENCODING_CONTENT)
        return true;
    uint64_t bytes = (uint64_t)tensor->size;
    const bool fits = dtype_is_numeric(tensor->dtype)
                          ? !__builtin_mul_overflow(bytes, tensor->dtype->width, &bytes) &&
                                bytes == tensor->span.size
                          : bytes <= tensor->span.size;
    return fits ||
           FAIL(error, FAULT_MALFORMED, "a tensor of %" PRId64 " %s elements has %" PRIu64 " bytes",
                tensor->size, tensor->dtype->name, tensor->span.size);
}

bool tensor_proto_read(struct wire wire, struct tensor_proto *proto) {
    const struct span whole = {wire.at, wire.end - wire.at};
    struct span content = {wire.at, 0};
    bool listed = false, shaped = false;
    proto->dtype_number = 0;
    proto->rank = 0;
    /* Stops at the first listed value where it can, since there may be millions. */
    for (struct wire_field field;
         !(listed && shaped && proto->dtype_number) && wire_next(&wire, &field);) {
        if (field.tag == VARINT_FIELD(PB_TENSOR_DTYPE)) {
            proto->dtype_number = field.value;
        } else if (field.tag == BYTES_FIELD(PB_TENSOR_SHAPE)) {
            shaped = true;
            if (!tensor_shape_read(wire_enter(&wire, &field), proto))
                return false;
        } else if (field.tag == BYTES_FIELD(PB_TENSOR_CONTENT)) {
            content = field.span;
        } else if (field.tag >> 3 >= FIRST_LIST_FIELD && field.tag >> 3 <= LAST_LIST_FIELD) {
            listed = true;
        }
    }
    struct tensor *tensor = &proto->tensor;
    if (wire.failed || !count_elements(proto->dims, proto->rank, &tensor->size, wire.error))
        return false;
    tensor->dtype = dtype_from_number(proto->dtype_number);
    tensor->encoding = ENCODING_NONE;
    tensor->span = content;
    if (tensor->dtype && (content.size || tensor->size == 0)) {
        tensor->encoding = ENCODING_CONTENT;
    } else if (tensor->dtype && listed) {
        tensor->encoding = ENCODING_LIST;
        tensor->span = whole;
    }
    return tensor_check_size(tensor, wire.error);
}

/* A tensor as it lies in a file, and the TensorProto that describes it. */
#pragma once

#include "base/wire.h"
#include "tensor/dtype.h"

/* TensorFlow's own limit. */
enum { MAX_RANK = 254 };

/* A count or extent that is not known. */
enum { UNKNOWN = -1 };

enum encoding {
    ENCODING_NONE,    /* no values: uninitialized, or only summarized */
    ENCODING_CONTENT, /* the span holds the elements, little-endian and row-major */
    ENCODING_LIST,    /* the span is a TensorProto that lists them in its dtype's own field */
    ENCODING_STAGED,  /* only in a record: no span; its source finds the values when asked */
};

struct tensor {
    const struct dtype *dtype; /* NULL if not known */
    int64_t size;              /* in elements */
    struct span span;
    enum encoding encoding;
};

struct tensor_proto {
    struct tensor tensor;
    uint64_t dtype_number; /* 0 in an empty message */
    int rank;
    int64_t dims[MAX_RANK];
};

/* Reads what describes the tensor, and none of its values. */
bool tensor_proto_read(struct wire wire, struct tensor_proto *proto);

/* Appends the extents of a TensorShapeProto. */
bool tensor_shape_read(struct wire wire, struct tensor_proto *proto);

/* Whether the span can hold that many elements. */
bool tensor_check_size(const struct tensor *tensor, struct error *error);

/* The product of the extents. Fails on a negative one and on overflow. */
bool count_elements(const int64_t *dims, int rank, int64_t *size, struct error *error);

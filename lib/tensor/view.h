/* A numpy slice, and the elements that it picks from a tensor. */
#pragma once

#include "base/arena.h"
#include "tensor/values.h"

struct slice_item {
    enum { SLICE_INDEX, SLICE_RANGE, SLICE_ELLIPSIS, SLICE_NEW_AXIS } kind;
    bool has_start, has_stop;
    int64_t start, stop, step;
};

/* A zeroed slice picks everything. */
struct slice {
    const struct slice_item *items;
    int count;
};

/* Parses the likes of "[0, 2:, ..., ::-1]". */
bool slice_parse(const char *text, struct slice *slice, struct arena *arena, struct error *error);

/* The element at (i, j, ...) is the tensor's number offset + i * strides[0] + j * strides[1]... */
struct view {
    int rank;
    int64_t size, offset;
    int64_t dims[MAX_RANK], strides[MAX_RANK];
};

bool view_make(struct view *view, const int64_t *dims, int rank, struct slice slice,
               struct error *error);

/* `index` is that of the first element in the whole tensor; the others follow it there. */
typedef bool element_visitor(void *context, struct elements elements, int64_t index,
                             struct error *error);

/* Visits the view's elements in row-major order, at most BLOCK_ELEMENTS at a time. */
bool view_visit(const struct view *view, struct values *values, element_visitor *visit,
                void *context, struct error *error);

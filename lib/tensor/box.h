/* Boxes within a row-major array, by which a tensor is rearranged a part at a time. */
#pragma once

#include "tensor/tensor.h"

/* None of the functions takes an empty one. */
struct box {
    int rank;
    int64_t start[MAX_RANK], extent[MAX_RANK];
};

/* The extents of the largest contiguous tile that has at most `most` elements, and at least 1. */
void tile_fit(const int64_t *dims, int rank, int64_t most, int64_t *tile);

/* A box steps through the tiles in row-major order; those at the edges are smaller. */
void box_first_tile(struct box *box, int rank, const int64_t *tile);
bool box_next_tile(struct box *box, const int64_t *dims, const int64_t *tile);

int64_t box_size(const struct box *box);

/* A box's contiguous stretches, in order: `do use(offset, length); while (stretches_next())`. */
struct stretches {
    int64_t offset, length; /* in elements */
    int axis_count;         /* that the stretches step along, the fastest first */
    struct {
        int64_t at, extent, stride;
    } axes[MAX_RANK];
};

void stretches_start(struct stretches *stretches, const struct box *box, const int64_t *dims);

static inline bool stretches_next(struct stretches *stretches) {
    for (int i = 0; i < stretches->axis_count; i++) {
        if (++stretches->axes[i].at < stretches->axes[i].extent) {
            stretches->offset += stretches->axes[i].stride;
            return true;
        }
        stretches->offset -= (stretches->axes[i].extent - 1) * stretches->axes[i].stride;
        stretches->axes[i].at = 0;
    }
    return false;
}

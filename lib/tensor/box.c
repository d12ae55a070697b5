#include "tensor/box.h"

void tile_fit(const int64_t *dims, int rank, int64_t most, int64_t *tile) {
    for (int axis = rank; axis--;) {
        tile[axis] = MAX(MIN(dims[axis], most), 1);
        most /= tile[axis];
    }
}

void box_first_tile(struct box *box, int rank, const int64_t *tile) {
    box->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        box->start[axis] = 0;
        box->extent[axis] = tile[axis];
    }
}

bool box_next_tile(struct box *box, const int64_t *dims, const int64_t *tile) {
    for (int axis = box->rank; axis--;) {
        box->start[axis] = (box->start[axis] + box->extent[axis]) % dims[axis];
        box->extent[axis] = MIN(tile[axis], dims[axis] - box->start[axis]);
        if (box->start[axis])
            return true;
    }
    return false;
}

int64_t box_size(const struct box *box) {
    int64_t size = 1;
    for (int axis = 0; axis < box->rank; axis++)
        size *= box->extent[axis];
    return size;
}

void stretches_start(struct stretches *stretches, const struct box *box, const int64_t *dims) {
    stretches->offset = stretches->axis_count = 0;
    stretches->length = 1;
    int64_t stride = 1;
    for (int axis = box->rank; axis--; stride *= dims[axis]) {
        stretches->offset += box->start[axis] * stride;
        if (stretches->length == stride) {
            stretches->length *= box->extent[axis];
        } else if (box->extent[axis] > 1) {
            const int next = stretches->axis_count++;
            stretches->axes[next].at = 0;
            stretches->axes[next].extent = box->extent[axis];
            stretches->axes[next].stride = stride;
        }
    }
}

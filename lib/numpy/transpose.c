#include "numpy/transpose.h"

#include <math.h>

#include "store/spool.h"
#include "tensor/box.h"

enum { TILE_BYTES = 8 << 20 };

struct transposer {
    size_t item_size;
    const int64_t *dims;
    int64_t reversed_dims[MAX_RANK]; /* by which the data is row-major */
    int64_t tile[MAX_RANK];
    struct box box;
    uint8_t *read, *turned;
};

static void reverse(const int64_t *from, int rank, int64_t *to) {
    for (int axis = 0; axis < rank; axis++)
        to[axis] = from[rank - 1 - axis];
}

/* A tile reaches as far along the first axes as along the last, so reads and writes are long. */
static void choose_tile(struct transposer *transposer, int rank, int64_t size) {
    const int64_t most = TILE_BYTES / (int64_t)transposer->item_size;
    const int64_t side = size <= most ? size : (int64_t)sqrt((double)most);
    int64_t reading[MAX_RANK];
    tile_fit(transposer->dims, rank, side, transposer->tile);
    tile_fit(transposer->reversed_dims, rank, side, reading);
    for (int axis = 0; axis < rank; axis++)
        transposer->tile[axis] = MAX(transposer->tile[axis], reading[rank - 1 - axis]);
}

static bool read_tile(struct transposer *transposer, struct member_reader *reader, uint64_t offset,
                      struct error *error) {
    struct box reversed = {.rank = transposer->box.rank};
    reverse(transposer->box.start, reversed.rank, reversed.start);
    reverse(transposer->box.extent, reversed.rank, reversed.extent);
    struct stretches from;
    stretches_start(&from, &reversed, transposer->reversed_dims);
    const size_t size = (size_t)from.length * transposer->item_size;
    uint8_t *to = transposer->read;
    do {
        const struct span span = {offset + (uint64_t)from.offset * transposer->item_size, size};
        if (!member_read(reader, span, to, error))
            return false;
        to += size;
    } while (stretches_next(&from));
    return true;
}

/* Inlined for each common size, so that an item is copied with one move. */
__attribute__((always_inline)) static inline void gather(const struct transposer *transposer,
                                                         struct stretches *from, size_t item_size) {
    uint8_t *to = transposer->turned;
    const uint8_t *read = transposer->read;
    const int64_t count = from->axes[0].extent, stride = from->axes[0].stride;
    from->axes[0].extent = 1; /* the inner loop takes that axis */
    do {
        const uint8_t *first = read + (size_t)from->offset * item_size;
        for (int64_t i = 0; i < count; i++, to += item_size)
            memcpy(to, first + (size_t)(i * stride) * item_size, item_size);
    } while (stretches_next(from));
}

static void turn_tile(const struct transposer *transposer) {
    const struct box *box = &transposer->box;
    struct stretches from = {.axes[0].extent = 1};
    int64_t stride = box_size(box);
    for (int axis = box->rank; axis--;) {
        stride /= box->extent[axis];
        if (box->extent[axis] > 1) {
            from.axes[from.axis_count].extent = box->extent[axis];
            from.axes[from.axis_count++].stride = stride;
        }
    }
    switch (transposer->item_size) {
    case 1: gather(transposer, &from, 1); break;
    case 2: gather(transposer, &from, 2); break;
    case 4: gather(transposer, &from, 4); break;
    case 8: gather(transposer, &from, 8); break;
    default: gather(transposer, &from, transposer->item_size);
    }
}

static bool write_tile(const struct transposer *transposer, struct store *spool,
                       struct error *error) {
    struct stretches to;
    stretches_start(&to, &transposer->box, transposer->dims);
    const size_t size = (size_t)to.length * transposer->item_size;
    const uint8_t *from = transposer->turned;
    do {
        if (!spool_write(spool, (uint64_t)to.offset * transposer->item_size, from, size, error))
            return false;
        from += size;
    } while (stretches_next(&to));
    return true;
}

bool npy_transpose(struct member_reader *reader, uint64_t offset, const struct npy_header *header,
                   struct store *spool, struct error *error) {
    if (header->item_size > TILE_BYTES)
        return FAIL(error, FAULT_UNREADABLE, "strings of over %d MiB are not read in Fortran order",
                    TILE_BYTES >> 20);
    const int rank = header->proto.rank;
    struct transposer transposer = {.item_size = header->item_size, .dims = header->proto.dims};
    reverse(transposer.dims, rank, transposer.reversed_dims);
    choose_tile(&transposer, rank, header->proto.tensor.size);
    box_first_tile(&transposer.box, rank, transposer.tile);
    const size_t size = (size_t)box_size(&transposer.box) * transposer.item_size;
    transposer.read = malloc(2 * size);
    if (!transposer.read)
        return out_of_memory(error);
    transposer.turned = transposer.read + size;
    bool ok;
    do {
        ok = read_tile(&transposer, reader, offset, error);
        if (ok)
            turn_tile(&transposer);
        ok = ok && write_tile(&transposer, spool, error);
    } while (ok && box_next_tile(&transposer.box, transposer.dims, transposer.tile));
    free(transposer.read);
    return ok;
}

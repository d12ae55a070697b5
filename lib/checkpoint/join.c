/*
 * The tensor is put together a tile at a time. Tiles are contiguous and in order, so what each
 * takes from a slice is that slice's next elements, and every file is read and written onwards.
 */
#include "checkpoint/join.h"

#include "checkpoint/piece.h"
#include "tensor/box.h"
#include "tensor/respool.h"

enum { TILE_BYTES = 2 << 20 };

struct joiner {
    const struct variable *variable;
    struct member_reader *reader;
    struct store *spool;
    struct piece_cursor *cursors;
    size_t item_size;
    struct box box;
    uint8_t *tile, *part;
    uint8_t *filled; /* a flag for each element of the tile */
    struct error *error;
};

/* Where there are several pieces, the error must say which file it is about. */
static bool blame(const struct joiner *joiner, const struct variable_piece *piece) {
    if (joiner->variable->pieces.count > 1 && joiner->error->fault != FAULT_FATAL)
        error_prefix(joiner->error,
                     joiner->reader->store->members.items[piece->shard->member].name);
    return false;
}

/* What the piece has of the tile, counted from the tile's corner. False if that is nothing. */
static bool intersect(const struct box *tile, const struct variable_piece *piece,
                      struct box *part) {
    part->rank = tile->rank;
    for (int axis = 0; axis < tile->rank; axis++) {
        const int64_t start = MAX(tile->start[axis], piece->start[axis]);
        const int64_t end =
            MIN(tile->start[axis] + tile->extent[axis], piece->start[axis] + piece->extent[axis]);
        if (start >= end)
            return false;
        part->start[axis] = start - tile->start[axis];
        part->extent[axis] = end - start;
    }
    return true;
}

static bool place_part(const struct joiner *joiner, struct piece_cursor *cursor) {
    struct box part;
    if (!intersect(&joiner->box, cursor->piece, &part))
        return true;
    if (!member_open(joiner->reader, cursor->piece->shard->member, joiner->error) ||
        !piece_next(cursor, joiner->reader, (size_t)box_size(&part), joiner->part, joiner->error))
        return blame(joiner, cursor->piece);
    struct stretches to;
    stretches_start(&to, &part, joiner->box.extent);
    const size_t length = (size_t)to.length, size = length * joiner->item_size;
    const uint8_t *from = joiner->part;
    do {
        memset(joiner->filled + to.offset, true, length);
        memcpy(joiner->tile + (size_t)to.offset * joiner->item_size, from, size);
        from += size;
    } while (stretches_next(&to));
    return true;
}

static bool write_tile(const struct joiner *joiner, size_t count) {
    const struct dtype *dtype = joiner->variable->proto.tensor.dtype;
    if (dtype_is_numeric(dtype))
        return spool_append(joiner->spool, joiner->tile, count * dtype->width, joiner->error);
    const struct element_place *places = (const void *)joiner->tile;
    for (size_t i = 0; i < count; i++) {
        if (!member_open(joiner->reader, places[i].member, joiner->error) ||
            !respool_list_head(joiner->spool, dtype, places[i].span.size, joiner->error) ||
            !respool_copy(joiner->spool, &joiner->reader->window, places[i].span, joiner->error))
            return false;
    }
    return true;
}

static bool join_tile(const struct joiner *joiner) {
    const size_t count = (size_t)box_size(&joiner->box);
    memset(joiner->filled, false, count);
    for (size_t i = 0; i < joiner->variable->pieces.count; i++) {
        if (!place_part(joiner, &joiner->cursors[i]))
            return false;
    }
    /* The sizes of the pieces add up, so a hole here is an overlap somewhere. */
    if (memchr(joiner->filled, false, count))
        return FAIL(joiner->error, FAULT_MALFORMED, "its slices overlap");
    return write_tile(joiner, count);
}

static bool join_tiles(struct joiner *joiner) {
    const struct tensor_proto *proto = &joiner->variable->proto;
    int64_t tile[MAX_RANK];
    tile_fit(proto->dims, proto->rank, TILE_BYTES / (int64_t)joiner->item_size, tile);
    box_first_tile(&joiner->box, proto->rank, tile);
    const size_t count = (size_t)box_size(&joiner->box), size = count * joiner->item_size;
    joiner->tile = malloc(2 * size + count);
    if (!joiner->tile)
        return out_of_memory(joiner->error);
    joiner->part = joiner->tile + size;
    joiner->filled = joiner->part + size;
    bool ok;
    do {
        ok = join_tile(joiner);
    } while (ok && box_next_tile(&joiner->box, proto->dims, tile));
    free(joiner->tile);
    return ok;
}

static bool join(struct joiner *joiner, crc32c_function *crc32c) {
    const struct variable *variable = joiner->variable;
    for (size_t i = 0; i < variable->pieces.count; i++) {
        const struct variable_piece *piece = &variable->pieces.items[i];
        joiner->cursors[i] = (struct piece_cursor){
            .piece = piece, .dtype = variable->proto.tensor.dtype, .crc32c = crc32c};
        if (!member_open(joiner->reader, piece->shard->member, joiner->error) ||
            !piece_start(&joiner->cursors[i], joiner->reader, joiner->error))
            return blame(joiner, piece);
    }
    if (variable->proto.tensor.size && !join_tiles(joiner))
        return false;
    for (size_t i = 0; i < variable->pieces.count; i++) {
        if (!piece_finish(&joiner->cursors[i], joiner->error))
            return blame(joiner, &variable->pieces.items[i]);
    }
    return true;
}

bool variable_join(const struct variable *variable, const struct bundle *bundle,
                   struct member_reader *reader, struct tensor *tensor, struct error *error) {
    *tensor = variable->proto.tensor;
    tensor->encoding = dtype_is_numeric(tensor->dtype) ? ENCODING_CONTENT : ENCODING_LIST;
    struct joiner joiner = {.variable = variable,
                            .reader = reader,
                            .spool = spool_new(error),
                            .cursors = calloc(variable->pieces.count, sizeof *joiner.cursors),
                            .item_size = piece_item_size(tensor->dtype),
                            .error = error};
    const bool written =
        joiner.spool && joiner.cursors ? join(&joiner, bundle->crc32c) : out_of_memory(error);
    free(joiner.cursors);
    return respool_finish(joiner.spool, written, reader, &tensor->span, error);
}

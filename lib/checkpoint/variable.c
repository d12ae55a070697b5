#include "checkpoint/variable.h"

#include <inttypes.h>

#include "base/text.h"

enum { MOST_SLICES = 1 << 16, WHOLE_AXIS = -1, LONGEST_NUMBER = 10 };

/* A BundleEntryProto. */
struct stored {
    struct tensor_proto proto;
    int64_t shard;
    struct span span;
    uint32_t checksum;
    size_t slice_count;
};

/* The key of a slice's entry, in a code whose bytes sort as what they stand for. */
struct slice_key {
    uint8_t bytes[2 * MAX_NAME_SIZE + 8 + 2 * LONGEST_NUMBER * MAX_RANK];
    size_t size;
};

static bool read_stored(const struct table_row *row, struct stored *stored, struct error *error) {
    struct window window = table_row_window(row);
    struct wire wire = wire_over(&window, (struct span){0, window.size}, error);
    struct tensor_proto *proto = &stored->proto;
    *stored = (struct stored){0};
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == VARINT_FIELD(1))
            proto->dtype_number = field.value;
        else if (field.tag == BYTES_FIELD(2) &&
                 !tensor_shape_read(wire_enter(&wire, &field), proto))
            return false;
        else if (field.tag == VARINT_FIELD(3))
            stored->shard = (int64_t)field.value;
        else if (field.tag == VARINT_FIELD(4))
            stored->span.offset = field.value;
        else if (field.tag == VARINT_FIELD(5))
            stored->span.size = field.value;
        else if (field.tag == FIXED32_FIELD(6))
            stored->checksum = (uint32_t)field.value;
        else if (field.tag == BYTES_FIELD(7))
            stored->slice_count++;
    }
    if (wire.failed || !count_elements(proto->dims, proto->rank, &proto->tensor.size, error))
        return false;
    proto->tensor.dtype = dtype_from_number(proto->dtype_number);
    return (proto->tensor.dtype && proto->tensor.dtype->class != CLASS_RESOURCE) ||
           FAIL(error, FAULT_UNREADABLE, "its dtype, number %" PRIu64 ", is not read",
                proto->dtype_number);
}

static bool add_piece(struct variable *variable, const struct bundle *bundle,
                      const struct stored *stored, const int64_t *start, struct error *error) {
    struct tensor tensor = stored->proto.tensor;
    tensor.encoding = ENCODING_CONTENT;
    tensor.span = stored->span;
    if (!tensor_check_size(&tensor, error))
        return false;
    if (stored->shard < 0 || stored->shard >= bundle->shard_count ||
        stored->span.size > (uint64_t)(INT64_MAX - variable->bytes) ||
        stored->span.offset > INT64_MAX - stored->span.size)
        return FAIL(error, FAULT_MALFORMED, "its place in the shards is impossible");
    const struct shard *shard = bundle_shard(bundle, stored->shard);
    const uint64_t end = stored->span.offset + stored->span.size;
    if (!shard || (shard->is_measured && end > shard->size)) {
        variable->faulty_shard = stored->shard;
        return shard
                   ? FAIL(error, FAULT_TORN,
                          "the shard is cut: it has %" PRIu64 " bytes, and %" PRIu64 " are needed",
                          shard->size, end)
                   : FAIL(error, FAULT_MISSING, "the shard is missing");
    }
    const size_t size = (size_t)stored->proto.rank * sizeof *start;
    const struct variable_piece piece = {
        .start = (void *)arena_copy(&variable->arena, start, size, error),
        .extent = (void *)arena_copy(&variable->arena, stored->proto.dims, size, error),
        .size = tensor.size,
        .shard = shard,
        .span = stored->span,
        .checksum = stored->checksum};
    variable->bytes += (int64_t)stored->span.size;
    return piece.start && piece.extent && ARRAY_PUSH(variable->pieces, piece, error);
}

static void start_key(struct slice_key *key, const struct table_row *row, int rank) {
    key->size = 0;
    key->bytes[key->size++] = 0;
    for (size_t i = 0; i < row->key_size; i++) {
        key->bytes[key->size++] = row->key[i];
        if (row->key[i] == 0 || row->key[i] == 0xff)
            key->bytes[key->size++] = (uint8_t)~row->key[i];
    }
    key->bytes[key->size++] = 0;
    key->bytes[key->size++] = 1;
    key->bytes[key->size++] = rank > 0; /* the size of the rank */
    if (rank)
        key->bytes[key->size++] = (uint8_t)rank;
}

/* Big-endian, in as few bytes as leave room for flipping one leading bit for each. */
static void put_number(struct slice_key *key, int64_t number) {
    const uint64_t sign = number < 0 ? UINT64_MAX : 0, magnitude = (uint64_t)number ^ sign;
    size_t size = 1;
    while (size < LONGEST_NUMBER && magnitude >> (7 * size - 1))
        size++;
    uint8_t *bytes = key->bytes + key->size;
    for (size_t i = 0; i < size; i++)
        bytes[size - 1 - i] = (uint8_t)(i < sizeof number ? (uint64_t)number >> (8 * i) : sign);
    for (size_t bit = 0; bit < size; bit++)
        bytes[bit / 8] ^= (uint8_t)(0x80 >> bit % 8);
    key->size += size;
}

static bool fail_slices(struct error *error) {
    return FAIL(error, FAULT_MALFORMED, "its slices do not fit its shape and dtype");
}

/* Reads a TensorSliceProto, and completes the key with it. */
static bool read_slice(struct wire slice, const struct tensor_proto *whole, struct slice_key *key,
                       int64_t *starts, int64_t *extents) {
    int axis = 0;
    for (struct wire_field field; wire_next(&slice, &field);) {
        if (field.tag != BYTES_FIELD(1))
            continue;
        int64_t start = 0, length = WHOLE_AXIS;
        struct wire extent = wire_enter(&slice, &field);
        while (wire_next(&extent, &field)) {
            if (field.tag == VARINT_FIELD(1))
                start = (int64_t)field.value;
            else if (field.tag == VARINT_FIELD(2))
                length = (int64_t)field.value;
        }
        if (extent.failed || axis == whole->rank)
            return fail_slices(slice.error);
        put_number(key, start);
        put_number(key, length);
        starts[axis] = start;
        extents[axis] = length == WHOLE_AXIS ? whole->dims[axis] : length;
        if (start < 0 || extents[axis] < 0 || extents[axis] > whole->dims[axis] - start)
            return fail_slices(slice.error);
        axis++;
    }
    return (!slice.failed && axis == whole->rank) || fail_slices(slice.error);
}

static bool add_slice(struct variable *variable, const struct bundle *bundle,
                      const struct table_row *row, struct wire slice) {
    const struct tensor_proto *whole = &variable->proto;
    int64_t starts[MAX_RANK], extents[MAX_RANK];
    struct slice_key key;
    struct stored stored;
    start_key(&key, row, whole->rank);
    if (!read_slice(slice, whole, &key, starts, extents))
        return false;
    const struct table_row *own = sorted_table_find(&bundle->table, key.bytes, key.size);
    if (!own)
        return FAIL(slice.error, FAULT_MALFORMED, "the index lacks one of its slices");
    if (!read_stored(own, &stored, slice.error))
        return false;
    if (stored.proto.tensor.dtype != whole->tensor.dtype || stored.proto.rank != whole->rank ||
        memcmp(stored.proto.dims, extents, (size_t)whole->rank * sizeof *extents) != 0)
        return fail_slices(slice.error);
    return add_piece(variable, bundle, &stored, starts, slice.error);
}

static int by_place(const void *left, const void *right) {
    const struct variable_piece *a = left, *b = right;
    if (a->shard != b->shard)
        return COMPARE(a->shard->number, b->shard->number);
    return a->span.offset != b->span.offset ? COMPARE(a->span.offset, b->span.offset)
                                            : COMPARE(a->span.size, b->span.size);
}

/* Slices that shared their bytes could make a huge tensor of a small file. */
static bool check_pieces(struct variable *variable, struct error *error) {
    ARRAY_SORT(variable->pieces, by_place);
    int64_t left = variable->proto.tensor.size;
    for (size_t i = 0; i < variable->pieces.count; i++) {
        const struct variable_piece *piece = &variable->pieces.items[i];
        if (piece->size > left ||
            (i && piece[-1].shard == piece->shard &&
             piece[-1].span.offset + piece[-1].span.size > piece->span.offset))
            return FAIL(error, FAULT_MALFORMED, "its slices overlap");
        left -= piece->size;
    }
    return !left ||
           FAIL(error, FAULT_MISSING,
                "only some of its slices were saved: %" PRId64 " elements are in none", left);
}

bool variable_read(struct variable *variable, const struct bundle *bundle,
                   const struct table_row *row, struct error *error) {
    static const int64_t origin[MAX_RANK];
    struct stored stored;
    *variable = (struct variable){.faulty_shard = UNKNOWN};
    if (!read_stored(row, &stored, error))
        return false;
    variable->proto = stored.proto;
    if (!stored.slice_count)
        return add_piece(variable, bundle, &stored, origin, error);
    if (stored.slice_count > MOST_SLICES)
        return FAIL(error, FAULT_MALFORMED, "it has more than %d slices", MOST_SLICES);
    if (row->key_size > MAX_NAME_SIZE)
        return FAIL(error, FAULT_MALFORMED, "a name is longer than %d bytes", MAX_NAME_SIZE);
    struct window window = table_row_window(row);
    struct wire wire = wire_over(&window, (struct span){0, window.size}, error);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == BYTES_FIELD(7) &&
            !add_slice(variable, bundle, row, wire_enter(&wire, &field)))
            return false;
    }
    return check_pieces(variable, error);
}

void variable_release(struct variable *variable) {
    free(variable->pieces.items);
    arena_release(&variable->arena);
}

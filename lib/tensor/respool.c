#include "tensor/respool.h"

bool respool_list_head(struct store *spool, const struct dtype *dtype, uint64_t size,
                       struct error *error) {
    uint8_t head[2 * MAX_VARINT_SIZE];
    size_t used = wire_put_varint(head, BYTES_FIELD(dtype->list_field));
    used += wire_put_varint(head + used, size);
    return spool_append(spool, head, used, error);
}

bool respool_copy(struct store *spool, struct window *window, struct span span,
                  struct error *error) {
    for (uint64_t done = 0; done < span.size; done += WINDOW_SIZE) {
        const size_t size = MIN(span.size - done, WINDOW_SIZE);
        const uint8_t *bytes = window_at(window, span.offset + done, size, error);
        if (!bytes || !spool_append(spool, bytes, size, error))
            return false;
    }
    return true;
}

bool respool_finish(struct store *spool, bool written, struct member_reader *reader,
                    struct span *span, struct error *error) {
    if (!written || !spool_finish(spool, error)) {
        store_free(spool);
        return false;
    }
    *span = (struct span){0, spool_size(spool)};
    return member_open_spool(reader, spool, error);
}

#include "store/reader.h"

/* Reads start at a multiple of ALIGNMENT, because the kernel copies aligned memory faster. */
enum { FIRST_READ = 4096, ALIGNMENT = 64, BUFFER_SIZE = WINDOW_SIZE + 2 * FIRST_READ };

static void sum_window(struct member_reader *reader) {
    const struct window *window = &reader->window;
    struct span *left = &reader->unsummed;
    if (!left->size || !window_holds(window, left->offset, 1))
        return;
    const size_t skip = left->offset - window->start;
    const size_t size = MIN(left->size, window->size - skip);
    reader->sum = reader->crc32c(reader->sum, window->bytes + skip, size);
    *left = (struct span){left->offset + size, left->size - size};
}

static const struct store *open_store(const struct member_reader *reader) {
    return reader->spool ? reader->spool : reader->store;
}

static bool fill(struct member_reader *reader, struct span span, struct error *error) {
    struct window *window = &reader->window;
    const struct store *store = open_store(reader);
    window->start = span.offset;
    if (!store->ops->read(store, reader->handle, span, reader->buffer, &window->size, error)) {
        window->size = 0;
        return false;
    }
    sum_window(reader);
    return true;
}

static bool fail_as_cut(struct error *error) {
    return FAIL(error, FAULT_TORN, "the file is shorter than when it was opened");
}

/* Sums what the window is about to skip, up to `end`. */
static bool sum_up_to(struct member_reader *reader, uint64_t end, struct error *error) {
    while (reader->unsummed.size && reader->unsummed.offset < end) {
        const struct span gap = {reader->unsummed.offset,
                                 MIN(end - reader->unsummed.offset, WINDOW_SIZE)};
        if (!fill(reader, gap, error))
            return false;
        if (reader->window.size < gap.size)
            return fail_as_cut(error);
    }
    return true;
}

static struct span plan_read(struct member_reader *reader, uint64_t offset, size_t size) {
    const struct window *window = &reader->window;
    const bool onward = offset >= window->start && offset - window->start <= window->size;
    reader->read_ahead = onward ? MIN(2 * reader->read_ahead, WINDOW_SIZE) : FIRST_READ;
    /* A reader that steps backwards will want what lies just before. */
    uint64_t start =
        offset - offset % (offset < window->start && size < FIRST_READ ? FIRST_READ : ALIGNMENT);
    uint64_t end = MAX(offset + size, start + reader->read_ahead);
    const struct span *left = &reader->unsummed;
    if (left->size) {
        /* Takes in the short stretches at both ends of the summed range, and nothing beyond it. */
        const uint64_t last = left->offset + left->size + ALIGNMENT;
        if (left->offset < start && offset - left->offset < FIRST_READ)
            start = left->offset - left->offset % ALIGNMENT;
        if (last >= offset + size && last <= start + BUFFER_SIZE)
            end = last;
    }
    return (struct span){start, end - start};
}

static bool slide(struct window *window, uint64_t offset, size_t size, struct error *error) {
    struct member_reader *reader = (struct member_reader *)window;
    struct span span = plan_read(reader, offset, size);
    store_narrow(open_store(reader), reader->handle, (struct span){offset, size}, &span);
    return sum_up_to(reader, span.offset, error) && fill(reader, span, error) &&
           (window_holds(window, offset, size) || fail_as_cut(error));
}

static void close_member(struct member_reader *reader) {
    if (reader->is_open)
        store_close(open_store(reader), reader->handle);
    store_free(reader->spool);
    reader->spool = NULL;
    reader->is_open = false;
    reader->openings++;
}

static bool open_member(struct member_reader *reader, uint32_t member, struct error *error) {
    const struct store *store = open_store(reader);
    if (!reader->buffer)
        reader->buffer = aligned_alloc(ALIGNMENT, BUFFER_SIZE);
    if (!reader->buffer)
        return out_of_memory(error);
    reader->window = (struct window){.bytes = reader->buffer, .slide = slide};
    reader->read_ahead = FIRST_READ;
    reader->member = member;
    reader->is_open = store->ops->open(store, member, &reader->handle, error);
    return reader->is_open;
}

bool member_open(struct member_reader *reader, uint32_t member, struct error *error) {
    reader->unsummed.size = 0;
    if (reader->is_open && reader->member == member && !reader->spool)
        return true;
    close_member(reader);
    return open_member(reader, member, error);
}

bool member_open_spool(struct member_reader *reader, struct store *spool, struct error *error) {
    reader->unsummed.size = 0;
    close_member(reader);
    reader->spool = spool;
    return open_member(reader, 0, error);
}

bool member_read(struct member_reader *reader, struct span span, uint8_t *bytes,
                 struct error *error) {
    const struct store *store = open_store(reader);
    size_t got;
    return store->ops->read(store, reader->handle, span, bytes, &got, error) &&
           (got == span.size || fail_as_cut(error));
}

bool member_size(struct member_reader *reader, uint64_t *size, struct error *error) {
    const struct store *store = open_store(reader);
    struct span start = {0, FIRST_READ};
    store_narrow(store, reader->handle, (struct span){0, 1}, &start);
    if (!fill(reader, start, error))
        return false;
    *size = reader->window.size;
    return *size < start.size || store->ops->size(store, reader->handle, size, error);
}

void member_start_checksum(struct member_reader *reader, crc32c_function *crc32c,
                           struct span span) {
    reader->crc32c = crc32c;
    reader->unsummed = span;
    reader->sum = 0;
    sum_window(reader);
}

bool member_finish_checksum(struct member_reader *reader, uint32_t *sum, struct error *error) {
    const bool ok = sum_up_to(reader, reader->unsummed.offset + reader->unsummed.size, error);
    reader->unsummed.size = 0;
    *sum = reader->sum;
    return ok;
}

void member_reader_release(struct member_reader *reader) {
    close_member(reader);
    free(reader->buffer);
    reader->buffer = NULL;
}

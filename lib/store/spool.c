#include "store/spool.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

enum { MOST_PENDING = 4 << 20 };

struct spool {
    struct store store;
    int file; /* -1 while `pending` is all that there is */
    uint64_t size;
    uint64_t pending_offset;
    ARRAY(uint8_t) pending;
};

static bool fail_with_errno(struct error *error) {
    return FAIL(error, FAULT_UNREADABLE,
                "cannot use a temporary file in %s: %s; set TMPDIR to a folder with room",
                temporary_folder(), strerror(errno));
}

static bool make_file(struct spool *spool, struct error *error) {
    spool->file = open_scratch_file();
    return spool->file >= 0 || fail_with_errno(error);
}

static bool write_file(struct spool *spool, uint64_t offset, const uint8_t *bytes, size_t size,
                       struct error *error) {
    if (spool->file < 0 && !make_file(spool, error))
        return false;
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pwrite(spool->file, bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return fail_with_errno(error);
        done += (size_t)MAX(count, 0);
    }
    return true;
}

static bool flush(struct spool *spool, struct error *error) {
    const size_t size = spool->pending.count;
    spool->pending.count = 0;
    return write_file(spool, spool->pending_offset, spool->pending.items, size, error);
}

bool spool_write(struct store *store, uint64_t offset, const void *bytes, size_t size,
                 struct error *error) {
    struct spool *spool = (struct spool *)store;
    if (!size)
        return true;
    spool->size = MAX(spool->size, offset + size);
    if (offset != spool->pending_offset + spool->pending.count ||
        size > MOST_PENDING - spool->pending.count) {
        if (!flush(spool, error))
            return false;
        spool->pending_offset = offset;
    }
    if (size > MOST_PENDING)
        return write_file(spool, offset, bytes, size, error);
    if (!ARRAY_RESERVE(spool->pending, spool->pending.count + size, error))
        return false;
    memcpy(spool->pending.items + spool->pending.count, bytes, size);
    spool->pending.count += size;
    return true;
}

uint64_t spool_size(const struct store *spool) {
    return ((const struct spool *)spool)->size;
}

bool spool_finish(struct store *store, struct error *error) {
    struct spool *spool = (struct spool *)store;
    if (spool->file < 0)
        return true;
    const bool ok = flush(spool, error);
    free(spool->pending.items);
    memset(&spool->pending, 0, sizeof spool->pending);
    return ok;
}

static bool open_member(const struct store *store, uint32_t member, int *handle,
                        struct error *error) {
    (void)member, (void)error;
    *handle = ((const struct spool *)store)->file;
    return true;
}

bool spool_read(const struct store *store, struct span span, uint8_t *buffer, struct error *error) {
    const struct spool *spool = (const struct spool *)store;
    if (spool->file < 0 && span.size)
        memcpy(buffer, spool->pending.items + span.offset, span.size);
    errno = EIO; /* for a file that ends early */
    return spool->file < 0 || file_read(spool->file, span, buffer, error) || fail_with_errno(error);
}

static bool read_member(const struct store *store, int handle, struct span span, uint8_t *buffer,
                        size_t *got, struct error *error) {
    (void)handle;
    *got = span.offset < spool_size(store) ? MIN(span.size, spool_size(store) - span.offset) : 0;
    return spool_read(store, (struct span){span.offset, *got}, buffer, error);
}

static bool measure_member(const struct store *store, int handle, uint64_t *size,
                           struct error *error) {
    (void)handle, (void)error;
    *size = spool_size(store);
    return true;
}

static void free_spool(struct store *store) {
    struct spool *spool = (struct spool *)store;
    if (spool->file >= 0)
        close(spool->file);
    free(spool->pending.items);
}

struct store *spool_new(struct error *error) {
    static const struct store_ops ops = {
        .open = open_member, .read = read_member, .size = measure_member, .free = free_spool};
    struct spool *spool = (struct spool *)store_new(&ops, sizeof *spool, error);
    if (!spool)
        return NULL;
    spool->file = -1;
    if (ARRAY_PUSH(spool->store.members, ((struct member){.name = "spool"}), error))
        return &spool->store;
    store_free(&spool->store);
    return NULL;
}

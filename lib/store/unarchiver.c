#include "store/unarchiver.h"

#include <archive_entry.h>
#include <errno.h>

/* Reads start small, so that a look at an entry's first bytes decodes little else. */
enum { FIRST_READ = 1024, LARGEST_READ = 128 << 10 };

static la_ssize_t read_block(struct archive *archive, void *context, const void **block) {
    (void)archive;
    struct unarchiver *unarchiver = context;
    const struct span span = {unarchiver->range.offset + unarchiver->at,
                              MIN(unarchiver->read_size, unarchiver->range.size - unarchiver->at)};
    size_t got;
    if (!unarchiver->store->ops->read(unarchiver->store, unarchiver->handle, span,
                                      unarchiver->buffer, &got, unarchiver->error)) {
        unarchiver->store_failed = true;
        return ARCHIVE_FATAL;
    }
    unarchiver->read_size = MIN(2 * unarchiver->read_size, LARGEST_READ);
    unarchiver->at += got;
    *block = unarchiver->buffer;
    return (la_ssize_t)got;
}

static la_int64_t skip(struct archive *archive, void *context, la_int64_t wanted) {
    (void)archive;
    struct unarchiver *unarchiver = context;
    const uint64_t size = MIN((uint64_t)wanted, unarchiver->range.size - unarchiver->at);
    unarchiver->at += size;
    unarchiver->read_size = FIRST_READ;
    return (la_int64_t)size;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence) {
    (void)archive;
    struct unarchiver *unarchiver = context;
    const uint64_t base = whence == SEEK_SET   ? 0
                          : whence == SEEK_CUR ? unarchiver->at
                                               : unarchiver->range.size;
    const uint64_t target = base + (uint64_t)offset; /* huge if it is before the start */
    if (target > unarchiver->range.size)
        return ARCHIVE_FATAL;
    unarchiver->at = target;
    unarchiver->read_size = FIRST_READ;
    return (la_int64_t)target;
}

bool unarchiver_open(struct unarchiver *unarchiver, const struct store *store, uint32_t member,
                     struct span range, int (*enable)(struct archive *), struct error *error) {
    *unarchiver = (struct unarchiver){.archive = archive_read_new(),
                                      .header = archive_entry_new(),
                                      .store = store,
                                      .range = range,
                                      .buffer = malloc(LARGEST_READ),
                                      .read_size = FIRST_READ,
                                      .error = error};
    struct archive *archive = unarchiver->archive;
    if (!archive || !unarchiver->header || !unarchiver->buffer)
        return out_of_memory(error);
    unarchiver->is_open = store->ops->open(store, member, &unarchiver->handle, error);
    errno = 0;
    return unarchiver->is_open &&
           ((enable(archive) == ARCHIVE_OK &&
             archive_read_set_seek_callback(archive, seek) == ARCHIVE_OK &&
             archive_read_set_callback_data(archive, unarchiver) == ARCHIVE_OK &&
             archive_read_open2(archive, unarchiver, NULL, read_block, skip, NULL) == ARCHIVE_OK) ||
            unarchiver_fail(unarchiver));
}

bool archive_lacked_memory(struct archive *archive) {
    return errno == ENOMEM || archive_errno(archive) == ENOMEM;
}

bool unarchiver_fail(struct unarchiver *unarchiver) {
    if (unarchiver->store_failed)
        return false;
    if (archive_lacked_memory(unarchiver->archive))
        return out_of_memory(unarchiver->error);
    const char *cause = archive_error_string(unarchiver->archive);
    /* libarchive has no code for a wrong checksum. */
    if (cause && strstr(cause, "bad CRC"))
        return FAIL(unarchiver->error, FAULT_CHECKSUM, "its checksum is wrong");
    return FAIL(unarchiver->error, FAULT_MALFORMED, "it cannot be unpacked: %s",
                cause ? cause : "the archive is damaged");
}

void unarchiver_close(struct unarchiver *unarchiver) {
    archive_read_free(unarchiver->archive);
    archive_entry_free(unarchiver->header);
    if (unarchiver->is_open)
        store_close(unarchiver->store, unarchiver->handle);
    free(unarchiver->buffer);
}

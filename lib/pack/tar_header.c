#include "pack/tar_header.h"

#include <archive.h>
#include <archive_entry.h>

#include "store/pack_index.h"

/* 2000-01-01: GNU tar warns of a time of 0. */
enum { FIXED_TIME = 946684800 };

static la_ssize_t listen(struct archive *archive, void *context, const void *bytes, size_t size) {
    (void)archive;
    struct tar_headers *headers = context;
    /* After a failure that it is told of, libarchive does not free all that it has. */
    headers->has_failed |=
        headers->is_listening &&
        !ARRAY_RESERVE(headers->bytes, headers->bytes.count + size, headers->error);
    if (!headers->is_listening || headers->has_failed)
        return (la_ssize_t)size;
    memcpy(headers->bytes.items + headers->bytes.count, bytes, size);
    headers->bytes.count += size;
    return (la_ssize_t)size;
}

/* GNU's format takes a name's bytes as they are, in any locale, and any length and size. */
bool tar_headers_open(struct tar_headers *headers, struct error *error) {
    *headers = (struct tar_headers){
        .archive = archive_write_new(), .entry = archive_entry_new(), .error = error};
    return (headers->archive && headers->entry &&
            archive_write_set_format_gnutar(headers->archive) == ARCHIVE_OK &&
            archive_write_set_bytes_per_block(headers->archive, 0) == ARCHIVE_OK &&
            archive_write_open(headers->archive, headers, NULL, listen, NULL) == ARCHIVE_OK) ||
           out_of_memory(error);
}

bool tar_headers_make(struct tar_headers *headers, const char *path, bool is_folder,
                      uint64_t size) {
    struct archive_entry *entry = archive_entry_clear(headers->entry);
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, is_folder ? AE_IFDIR | 0755 : AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_entry_set_mtime(entry, FIXED_TIME, 0);
    archive_entry_copy_uname(entry, PACK_OWNER);
    headers->bytes.count = 0;
    headers->is_listening = true;
    const int status = archive_write_header(headers->archive, entry);
    headers->is_listening = false;
    /* Any name and size will do, so nothing else can go wrong. */
    return (status == ARCHIVE_OK && !headers->has_failed &&
            archive_write_finish_entry(headers->archive) == ARCHIVE_OK) ||
           out_of_memory(headers->error);
}

void tar_headers_close(struct tar_headers *headers) {
    archive_write_free(headers->archive);
    archive_entry_free(headers->entry);
    free(headers->bytes.items);
}

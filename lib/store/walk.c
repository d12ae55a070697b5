#include "store/walk.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "store/pack_index.h"
#include "store/unarchiver.h"

enum { TAR_BLOCK = 512, USTAR_MAGIC_AT = 257, READ_SIZE = 16 << 10 };

/* The tar of a dump of tiny tensors shrinks about 250 times; a bomb, by thousands. */
enum { TRUSTED_SIZE = 1 << 30, LARGEST_RATIO = 500 };

bool has_archive_magic(const uint8_t *bytes, size_t size) {
    return has_compression_magic(bytes, size) || (size >= 4 && !memcmp(bytes, "PK\3\4", 4)) ||
           (size >= TAR_BLOCK && !memcmp(bytes + USTAR_MAGIC_AT, "ustar", 5));
}

uint64_t expansion_limit(uint64_t archive_size) {
    return TRUSTED_SIZE + LARGEST_RATIO * MIN(archive_size, UINT64_MAX / (2 * LARGEST_RATIO));
}

bool fail_expansion(uint64_t limit, struct error *error) {
    return FAIL(error, FAULT_FATAL,
                "it expands to more than %" PRIu64
                " bytes; if you trust it, give tfdump-unpack a larger --max-bytes",
                limit);
}

/* Of a pipe, only what has come so far can vouch for anything. */
static bool check_expansion(struct walk *walk, uint64_t more, struct error *error) {
    const uint64_t size = walk->decoder ? decoder_state(walk->decoder)->consumed : 0;
    const uint64_t limit = walk->limit ? walk->limit : expansion_limit(MAX(size, walk->file_size));
    walk->is_stopped |= walk->expanded > limit || more > limit - walk->expanded;
    return !walk->is_stopped || fail_expansion(limit, error);
}

static size_t size_before_zeros(const uint8_t *bytes, size_t size) {
    while (size && !bytes[size - 1])
        size--;
    return size;
}

/* libarchive is told of a fault as the end of the file, so that it first yields what it has. */
static la_ssize_t feed(struct archive *archive, void *context, const void **block) {
    (void)archive;
    struct walk *walk = context;
    size_t size = 0;
    if (!walk->has_fault)
        walk->has_fault = !decoder_read(walk->decoder, block, &size, &walk->fault);
    if (walk->has_fault || !size)
        return 0;
    walk->fed += size;
    const size_t data_size = size_before_zeros(*block, size);
    walk->data_end = data_size ? walk->fed - size + data_size : walk->data_end;
    return (la_ssize_t)size;
}

static bool fail(struct walk *walk, bool is_last, struct error *error) {
    const char *cause = archive_error_string(walk->archive);
    walk->is_stopped |= is_last || walk->has_fault;
    if (walk->has_fault)
        *error = walk->fault;
    else if (archive_lacked_memory(walk->archive))
        out_of_memory(error);
    else if (errno == EIO) /* which libarchive calls a cut */
        file_fail(error);
    else if (cause && strcasestr(cause, "truncated"))
        error_set(error, FAULT_TORN, "it is cut short");
    else
        error_set(error, cause && strstr(cause, "CRC") ? FAULT_CHECKSUM : FAULT_MALFORMED, "%s",
                  cause ? cause : "the archive is damaged");
    return false;
}

bool walk_open(struct walk *walk, int file, uint64_t limit, struct error *error) {
    /* In the C locale, libarchive drops a zip's names that are not ASCII. */
    *walk = (struct walk){.archive = archive_read_new(),
                          .header = archive_entry_new(),
                          .locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL),
                          .file = file,
                          .limit = limit};
    struct stat status;
    uint8_t magic[MAGIC_SIZE];
    size_t size = 0;
    if (!walk->archive || !walk->header)
        return out_of_memory(error);
    if (fstat(file, &status) != 0)
        return file_fail(error);
    const bool is_whole_file = S_ISREG(status.st_mode) && lseek(file, 0, SEEK_CUR) == 0;
    if (is_whole_file && !file_read_some(file, (struct span){0, sizeof magic}, magic, &size, error))
        return false;
    walk->file_size = is_whole_file ? (uint64_t)status.st_size : 0;
    if (!is_whole_file || has_compression_magic(magic, size)) {
        walk->decoder = decoder_new(file, error);
        if (!walk->decoder)
            return false;
    }
    if (archive_read_support_format_tar(walk->archive) != ARCHIVE_OK ||
        archive_read_support_format_zip(walk->archive) != ARCHIVE_OK ||
        archive_read_set_callback_data(walk->archive, walk) != ARCHIVE_OK)
        return out_of_memory(error);
    errno = 0;
    if ((walk->decoder ? archive_read_open(walk->archive, walk, NULL, feed, NULL)
                       : archive_read_open_fd(walk->archive, file, READ_SIZE)) == ARCHIVE_OK &&
        (walk->decoder || errno != EIO))
        return true;
    return walk->has_fault || is_passing_failure(errno)
               ? fail(walk, true, error)
               : FAIL(error, FAULT_MALFORMED, "it holds neither a tar nor a zip");
}

static bool is_tar(const struct walk *walk) {
    return (archive_format(walk->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
}

static uint64_t position(const struct walk *walk) {
    return (uint64_t)archive_filter_bytes(walk->archive, 0);
}

static enum entry_type type_of(struct archive_entry *header) {
    if (archive_entry_hardlink(header))
        return TYPE_HARD_LINK;
    switch (archive_entry_filetype(header)) {
    case AE_IFREG: return TYPE_FILE;
    case AE_IFDIR: return TYPE_FOLDER;
    case AE_IFLNK: return TYPE_SYMLINK;
    default: return TYPE_SPECIAL;
    }
}

static bool describe(struct walk *walk, struct walked_entry *entry, struct error *error) {
    struct archive_entry *header = walk->header;
    const char *path = archive_entry_pathname(header), *owner = archive_entry_uname(header);
    if (!path && errno == ENOMEM)
        return out_of_memory(error);
    if (!path)
        return FAIL(error, FAULT_MALFORMED, "a file's name cannot be decoded");
    if (!ARRAY_RESERVE(walk->path, strlen(path) + 1, error))
        return false;
    stpcpy(walk->path.items, path);
    walk->is_pack |= owner && text_is(owner, PACK_OWNER);
    *entry = (struct walked_entry){
        .path = walk->path.items,
        .link = archive_entry_hardlink(header),
        .symlink = archive_entry_symlink(header),
        .type = type_of(header),
        .size = (uint64_t)MAX(archive_entry_size(header), 0),
        .is_in_place = !walk->decoder && is_tar(walk) && !archive_entry_sparse_count(header),
        .offset = position(walk),
    };
    /* A header costs time and an inode, however little follows it. */
    walk->expanded += walk->limit ? 0 : TAR_BLOCK;
    return check_expansion(walk, walk->file_size || walk->limit ? entry->size : 0, error);
}

/* For a tar that libarchive reads itself. */
static bool find_data_after_end(struct walk *walk, struct error *error) {
    uint8_t block[READ_SIZE];
    size_t size = 1;
    for (uint64_t at = position(walk); size && !walk->data_end; at += size) {
        if (!file_read_some(walk->file, (struct span){at, sizeof block}, block, &size, error))
            return false;
        walk->data_end = size_before_zeros(block, size) ? at + size : 0;
    }
    return true;
}

/* libarchive takes a tar for whole if it stops between two entries, or at any block of zeros. */
static bool finish(struct walk *walk, uint64_t end_of_entries, struct error *error) {
    const bool is_cut = is_tar(walk) && position(walk) == end_of_entries;
    for (size_t size = 1; walk->decoder && size;) {
        const void *block;
        size = (size_t)feed(walk->archive, walk, &block);
        walk->expanded += walk->limit ? 0 : size;
        if (!check_expansion(walk, 0, error))
            return false;
    }
    walk->is_stopped = true;
    if (walk->has_fault)
        return fail(walk, true, error);
    if (is_cut)
        return FAIL(error, FAULT_TORN, "it is cut short");
    if (!is_tar(walk))
        return true;
    return (walk->decoder || find_data_after_end(walk, error)) &&
           (walk->data_end <= position(walk) ||
            FAIL(error, FAULT_MALFORMED, "it has zeros or a second archive in place of a header"));
}

/* What is passed over is decoded all the same, so it counts towards the limit. */
static bool skip_rest(struct walk *walk, struct error *error) {
    uint8_t ignored[READ_SIZE];
    for (size_t got = 1; walk->decoder && got;) {
        if (!walk_read(walk, ignored, sizeof ignored, &got, error))
            return !walk->is_stopped;
    }
    return archive_read_data_skip(walk->archive) != ARCHIVE_FATAL || fail(walk, true, error);
}

static bool next_entry(struct walk *walk, struct walked_entry *entry, struct error *error) {
    if (walk->is_in_entry && !skip_rest(walk, error))
        return false;
    const uint64_t start = position(walk);
    const int status = archive_read_next_header2(walk->archive, walk->header);
    walk->is_in_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
    if (status == ARCHIVE_EOF)
        return finish(walk, start, error);
    return walk->is_in_entry ? describe(walk, entry, error) : fail(walk, true, error);
}

bool walk_next(struct walk *walk, struct walked_entry *entry, struct error *error) {
    const locale_t previous = uselocale(walk->locale);
    entry->path = NULL;
    errno = 0;
    const bool ok = next_entry(walk, entry, error);
    uselocale(previous);
    walk->is_stopped |= !ok;
    return ok;
}

bool walk_read(struct walk *walk, void *buffer, size_t size, size_t *got, struct error *error) {
    errno = 0;
    const la_ssize_t count = archive_read_data(walk->archive, buffer, size);
    if (count < 0)
        return fail(walk, count == ARCHIVE_FATAL, error);
    *got = (size_t)count;
    walk->expanded += *got;
    return check_expansion(walk, 0, error);
}

void walk_explain_stop(const struct walk *walk, struct error *error) {
    const struct error cause = *error;
    if (cause.fault == FAULT_FATAL || !walk->path.items)
        return;
    /* Only a stream's end has its checksum, unless it is in frames as a pack is. */
    const bool spoils_all = cause.fault != FAULT_TORN && !walk->is_pack && walk->decoder &&
                            decoder_state(walk->decoder)->is_compressed;
    error_set(error, cause.fault, "%.500s %s '%.1000s'; whatever followed is unknown%s", cause.text,
              walk->is_in_entry ? "in" : "after", walk->path.items,
              spoils_all ? ", and what came before may be wrong" : "");
}

bool walk_found_stray_index(const struct walk *walk) {
    return walk->is_pack && walk->decoder && decoder_state(walk->decoder)->has_trailer;
}

void walk_close(struct walk *walk) {
    archive_read_free(walk->archive);
    archive_entry_free(walk->header);
    decoder_free(walk->decoder);
    if (walk->locale)
        freelocale(walk->locale);
    free(walk->path.items);
}

#include "store/zip.h"

#include <inttypes.h>

#include "store/spool.h"
#include "store/unarchiver.h"

enum {
    LOCAL_MAGIC = 0x04034b50,
    CENTRAL_MAGIC = 0x02014b50,
    END_MAGIC = 0x06054b50,
    END64_MAGIC = 0x06064b50,
    LOCATOR_MAGIC = 0x07064b50,
    LOCAL_SIZE = 30,
    CENTRAL_SIZE = 46,
    END_SIZE = 22,
    END64_SIZE = 56,
    LOCATOR_SIZE = 20,
    ZIP64_EXTRA = 1,
    ENCRYPTED = 1,
    STORED = 0,
    DEFLATED = 8,
};

/* Zeros deflate a thousandfold, so a ratio marks a bomb only in an entry that could fill a disk. */
enum { TRUSTED_GIB = 4, LARGEST_RATIO = 100 };

struct directory {
    struct span span;
    uint64_t count;
};

static bool fail_directory(struct error *error) {
    return FAIL(error, FAULT_MALFORMED, "the zip's directory is damaged");
}

/* `end` is the offset of the classic end record. */
static bool read_zip64_end(struct window *window, uint64_t end, struct directory *directory,
                           struct error *error) {
    if (end < LOCATOR_SIZE + END64_SIZE)
        return true;
    const uint8_t *locator = window_at(window, end - LOCATOR_SIZE, LOCATOR_SIZE, error);
    if (!locator || load_u32(locator) != LOCATOR_MAGIC)
        return locator != NULL;
    const uint64_t offset = load_u64(locator + 8);
    if (offset > end - LOCATOR_SIZE - END64_SIZE)
        return fail_directory(error);
    const uint8_t *record = window_at(window, offset, END64_SIZE, error);
    if (!record)
        return false;
    *directory =
        (struct directory){{load_u64(record + 48), load_u64(record + 40)}, load_u64(record + 32)};
    return load_u32(record) == END64_MAGIC || fail_directory(error);
}

static bool find_directory(struct window *window, uint64_t file_size, struct directory *directory,
                           struct error *error) {
    const size_t size = MIN(file_size, END_SIZE + UINT16_MAX); /* a comment may follow the end */
    const uint8_t *tail = window_at(window, file_size - size, size, error);
    if (!tail)
        return false;
    for (size_t back = END_SIZE; back <= size; back++) {
        const uint8_t *record = tail + size - back;
        if (load_u32(record) != END_MAGIC)
            continue;
        const uint64_t end = file_size - back;
        *directory = (struct directory){{load_u32(record + 16), load_u32(record + 12)},
                                        load_u16(record + 10)};
        return read_zip64_end(window, end, directory, error) &&
               ((directory->span.offset <= end &&
                 directory->span.size <= end - directory->span.offset) ||
                fail_directory(error));
    }
    return FAIL(error, FAULT_TORN, "it has no zip directory: the file is cut, or is not a zip");
}

/* Each of the numbers that is at its 32-bit limit is in the zip64 field, in the same order. */
static void widen_numbers(const uint8_t *extra, size_t size, uint64_t *numbers, size_t count) {
    for (size_t at = 0, end; at + 4 <= size; at = end) {
        end = MIN(at + 4 + load_u16(extra + at + 2), size);
        if (load_u16(extra + at) != ZIP64_EXTRA)
            continue;
        at += 4;
        for (size_t i = 0; i < count && at + 8 <= end; i++) {
            if (numbers[i] == UINT32_MAX) {
                numbers[i] = load_u64(extra + at);
                at += 8;
            }
        }
    }
}

static bool read_central_header(struct window *window, uint64_t *at, uint64_t end,
                                struct zip_entry *entry, struct arena *arena, struct error *error) {
    if (end - *at < CENTRAL_SIZE)
        return fail_directory(error);
    const uint8_t *header = window_at(window, *at, CENTRAL_SIZE, error);
    if (!header)
        return false;
    const struct span name = {*at + CENTRAL_SIZE, load_u16(header + 28)};
    const struct span extra = {name.offset + name.size, load_u16(header + 30)};
    uint64_t numbers[] = {load_u32(header + 24), load_u32(header + 20), load_u32(header + 42)};
    *at = extra.offset + extra.size + load_u16(header + 32);
    if (load_u32(header) != CENTRAL_MAGIC || *at > end)
        return fail_directory(error);
    const uint8_t *fields = window_at(window, extra.offset, extra.size, error);
    if (!fields)
        return false;
    widen_numbers(fields, extra.size, numbers, COUNT_OF(numbers));
    *entry = (struct zip_entry){window_name(window, name, arena, error), {numbers[2], 0}, *numbers};
    return entry->name != NULL;
}

static int by_offset(const void *left, const void *right) {
    const struct zip_entry *a = left, *b = right;
    return COMPARE(a->room.offset, b->room.offset);
}

static bool read_directory(struct window *window, uint64_t file_size, struct zip_entries *entries,
                           struct arena *arena, struct error *error) {
    struct directory directory;
    if (!find_directory(window, file_size, &directory, error))
        return false;
    const uint64_t end = directory.span.offset + directory.span.size;
    for (uint64_t at = directory.span.offset; at < end;) {
        struct zip_entry entry;
        if (!read_central_header(window, &at, end, &entry, arena, error) ||
            !ARRAY_PUSH(entries->list, entry, error))
            return false;
    }
    ARRAY_SORT(entries->list, by_offset);
    uint64_t next = directory.span.offset;
    for (size_t i = entries->list.count; i--;) {
        struct span *room = &entries->list.items[i].room;
        if (room->offset >= next)
            return fail_directory(error);
        room->size = next - room->offset;
        next = room->offset;
    }
    return entries->list.count == directory.count || fail_directory(error);
}

static bool open_entry(struct unarchiver *unarchiver, const struct store *store, uint32_t member,
                       struct span room, struct error *error) {
    if (!unarchiver_open(unarchiver, store, member, room,
                         archive_read_support_format_zip_streamable, error))
        return false;
    /* The warning is for a name that the locale cannot spell. */
    const int status = archive_read_next_header2(unarchiver->archive, unarchiver->header);
    return status == ARCHIVE_OK || status == ARCHIVE_WARN || unarchiver_fail(unarchiver);
}

/* Decodes until `wanted` bytes are out, or the entry ends. */
static bool decode(struct unarchiver *unarchiver, uint64_t wanted, struct store *spool,
                   uint64_t *done) {
    for (*done = 0; *done < wanted;) {
        const void *block;
        size_t size;
        la_int64_t offset;
        const int status = archive_read_data_block(unarchiver->archive, &block, &size, &offset);
        if (status != ARCHIVE_OK)
            return status == ARCHIVE_EOF || unarchiver_fail(unarchiver);
        if (spool && !spool_append(spool, block, size, unarchiver->error))
            return false;
        *done += size;
    }
    return true;
}

static uint64_t largest_size(uint64_t packed_size) {
    uint64_t size;
    return __builtin_mul_overflow(packed_size, LARGEST_RATIO, &size)
               ? INT64_MAX
               : MIN(MAX(size, (uint64_t)TRUSTED_GIB << 30), INT64_MAX);
}

struct local_header {
    struct span name;
    uint64_t data_offset;
    bool is_deflated;
};

static bool read_local_header(struct window *window, struct span room, struct local_header *local,
                              struct error *error) {
    const uint8_t *header = window_at(window, room.offset, MIN(room.size, LOCAL_SIZE), error);
    if (!header)
        return false;
    if (room.size < LOCAL_SIZE || load_u32(header) != LOCAL_MAGIC ||
        room.size - LOCAL_SIZE < (uint64_t)load_u16(header + 26) + load_u16(header + 28))
        return FAIL(error, FAULT_MALFORMED, "its zip header is damaged");
    const unsigned method = load_u16(header + 8);
    local->name = (struct span){room.offset + LOCAL_SIZE, load_u16(header + 26)};
    local->data_offset = local->name.offset + local->name.size + load_u16(header + 28);
    local->is_deflated = method == DEFLATED;
    if (load_u16(header + 6) & ENCRYPTED)
        return FAIL(error, FAULT_UNREADABLE, "it is encrypted");
    return method == STORED || method == DEFLATED ||
           FAIL(error, FAULT_UNREADABLE,
                "it is compressed by zip method %u; only stored and deflated entries are read",
                method);
}

/* With no directory, an entry's end is found by decoding it. */
static bool recover_entry(struct member_reader *reader, struct zip_entry *entry,
                          struct arena *arena, struct error *error) {
    struct local_header local;
    if (!read_local_header(&reader->window, entry->room, &local, error))
        return false;
    entry->name = window_name(&reader->window, local.name, arena, error);
    if (!entry->name)
        return false;
    struct unarchiver unarchiver;
    const uint64_t limit = largest_size(entry->room.size);
    const bool ok = open_entry(&unarchiver, reader->store, reader->member, entry->room, error) &&
                    decode(&unarchiver, limit + 1, NULL, &entry->size) && entry->size <= limit &&
                    archive_read_data_skip(unarchiver.archive) == ARCHIVE_OK;
    if (ok)
        entry->room.size = (uint64_t)archive_filter_bytes(unarchiver.archive, 0);
    unarchiver_close(&unarchiver);
    return ok;
}

bool zip_list(struct member_reader *reader, struct zip_entries *entries, struct arena *arena,
              struct error *error) {
    uint64_t size;
    if (!member_size(reader, &size, error))
        return false;
    if (read_directory(&reader->window, size, entries, arena, error))
        return true;
    entries->list.count = 0;
    struct error ending; /* the directory's error already says that entries may be lost */
    for (uint64_t at = 0; error->fault != FAULT_FATAL && at < size;) {
        struct zip_entry entry = {.room = {at, size - at}};
        if (!recover_entry(reader, &entry, arena, &ending) ||
            !ARRAY_PUSH(entries->list, entry, error))
            break;
        at += entry.room.size;
    }
    return false;
}

bool zip_locate(struct member_reader *reader, const struct zip_entry *entry, uint64_t *stored_at,
                struct error *error) {
    struct local_header local;
    if (!read_local_header(&reader->window, entry->room, &local, error))
        return false;
    const uint8_t *name = window_at(&reader->window, local.name.offset, local.name.size, error);
    if (!name)
        return false;
    const uint64_t packed_size = entry->room.offset + entry->room.size - local.data_offset;
    if (local.name.size != strlen(entry->name) || memcmp(name, entry->name, local.name.size) != 0 ||
        (!local.is_deflated && entry->size > packed_size))
        return FAIL(error, FAULT_MALFORMED, "its zip header and the directory disagree");
    *stored_at = local.is_deflated ? 0 : local.data_offset;
    return entry->size <= largest_size(packed_size) ||
           FAIL(error, FAULT_MALFORMED,
                "it inflates to %" PRIu64 " bytes, which is over %d GiB and over %d times its "
                "size; if you trust it, unzip it first",
                entry->size, TRUSTED_GIB, LARGEST_RATIO);
}

bool zip_extract(const struct store *store, uint32_t member, const struct zip_entry *entry,
                 uint64_t wanted, struct store *spool, struct error *error) {
    struct unarchiver unarchiver;
    const bool is_whole = wanted >= entry->size;
    uint64_t done;
    const bool ok = open_entry(&unarchiver, store, member, entry->room, error) &&
                    decode(&unarchiver, is_whole ? entry->size + 1 : wanted, spool, &done);
    unarchiver_close(&unarchiver);
    return ok && ((is_whole ? done == entry->size : done >= wanted) ||
                  FAIL(error, FAULT_MALFORMED, "its size is not that in the zip's directory"));
}

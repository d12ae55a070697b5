#include "store/pack_index.h"

#include <inttypes.h>

#include "base/wire.h"

/* Each `code_` function writes what it is given if there is an `output`, and else reads into it. */
struct codec {
    struct index_bytes *output;
    struct wire input;
    struct pack_index *index;
    struct error *error;
    uint64_t path_bytes; /* read so far */
    struct map folders;
    char path[PATH_MAX];
};

static bool fail_as_malformed(const struct codec *codec) {
    return FAIL(codec->error, FAULT_MALFORMED, "its index is malformed");
}

bool index_bytes_add(struct index_bytes *bytes, const void *added, size_t size,
                     struct error *error) {
    if (!ARRAY_RESERVE(bytes->list, bytes->list.count + size + 1, error))
        return false;
    memcpy(bytes->list.items + bytes->list.count, added, size);
    bytes->list.count += size;
    return true;
}

static bool code_bytes(struct codec *codec, void *bytes, size_t size) {
    if (codec->output)
        return index_bytes_add(codec->output, bytes, size, codec->error);
    if (size > codec->input.end - codec->input.at)
        return fail_as_malformed(codec);
    memcpy(bytes, codec->input.window->bytes + codec->input.at, size);
    codec->input.at += size;
    return true;
}

static bool code_number(struct codec *codec, uint64_t *number) {
    uint8_t bytes[MAX_VARINT_SIZE];
    if (!codec->output && !wire_next_packed(&codec->input, 0, number))
        return fail_as_malformed(codec);
    /* Also in writing, so that no pack is made whose index would be refused. */
    return (*number <= INT64_MAX || fail_as_malformed(codec)) &&
           (!codec->output || code_bytes(codec, bytes, wire_put_varint(bytes, *number)));
}

/* A number that may be -1. The largest, which only a false record has, is written as that. */
static bool code_count(struct codec *codec, int64_t *count) {
    uint64_t number = *count == INT64_MAX ? 0 : (uint64_t)*count + 1;
    const bool ok = code_number(codec, &number);
    *count = (int64_t)(number - 1);
    return ok;
}

/* A number that is no less than `base`. */
static bool code_rise(struct codec *codec, uint64_t *number, uint64_t base) {
    uint64_t rise = *number - base;
    const bool ok = code_number(codec, &rise);
    *number = base + rise;
    return ok && (*number <= INT64_MAX || fail_as_malformed(codec));
}

/* `codec->path` goes from the list's last path to this one, which is `written` if there is an
 * output. */
static bool code_path(struct codec *codec, const char *written) {
    char *path = codec->path;
    uint64_t shared = 0, added = 0;
    const size_t last_size = strlen(path);
    if (codec->output) {
        while (written[shared] && written[shared] == path[shared])
            shared++;
        added = strlen(written) - shared;
    }
    if (!code_number(codec, &shared) || !code_number(codec, &added))
        return false;
    if (shared > last_size || added >= sizeof codec->path - shared)
        return fail_as_malformed(codec);
    path[shared + added] = '\0';
    if (codec->output)
        return code_bytes(codec, memcpy(path + shared, written + shared, added), added);
    if (!code_bytes(codec, path + shared, added))
        return false;
    const uint64_t most = codec->index->most_path_bytes;
    codec->path_bytes += shared + added;
    if (most && codec->path_bytes > most)
        return FAIL(codec->error, FAULT_MALFORMED,
                    "the paths in its index take more than %" PRIu64 " bytes", most);
    return (strlen(path) == shared + added && is_plain_path(path)) || fail_as_malformed(codec);
}

static bool code_split_path(struct codec *codec, struct split_path *path) {
    struct arena *arena = &codec->index->arena;
    char text[PATH_MAX];
    if (codec->output)
        return code_path(codec, path_join(text, *path));
    return code_path(codec, NULL) &&
           path_split(codec->path, path, &codec->folders, arena, codec->error) &&
           (path->name = arena_string(arena, path->name, codec->error));
}

typedef bool item_coder(struct codec *codec, void *item, const void *previous);

/* A list grows only as its items are read, so no count is taken on trust. */
static bool code_items(struct codec *codec, void *items, size_t *count, size_t *capacity,
                       size_t item_size, size_t first, uint64_t wanted, item_coder *code_item) {
    static const union {
        struct packed_file file;
        struct packed_stats stats;
        struct packed_place place;
    } nothing;
    for (size_t i = first; i - first < wanted; i++) {
        if (i == *capacity && !array_grow(items, capacity, i + 1, item_size, false, codec->error))
            return false;
        uint8_t *item;
        memcpy(&item, items, sizeof item);
        item += i * item_size;
        if (i == *count) {
            memset(item, 0, item_size);
            ++*count;
        }
        if (!code_item(codec, item, i > first ? (const void *)(item - item_size) : &nothing))
            return false;
    }
    return true;
}

#define CODE_ITEMS(codec, array, first, wanted, code_item)               \
    code_items(codec, &(array).items, &(array).count, &(array).capacity, \
               sizeof(__typeof__(*(array).items)), first, wanted, code_item)

#define CODE_LIST(codec, array, length, code_item) \
    (*(length) = (array).count,                    \
     code_number(codec, length) && CODE_ITEMS(codec, array, 0, *(length), code_item))

static bool code_frame(struct codec *codec, void *item, const void *previous) {
    (void)previous;
    struct packed_frame *frame = item;
    return code_number(codec, &frame->checksum) && code_number(codec, &frame->excerpt_size);
}

static bool code_extent(struct codec *codec, void *item, const void *previous) {
    struct packed_extent *extent = item;
    const struct packed_extent *before = previous;
    extent->start = before->start + before->size;
    return code_number(codec, &extent->size) && code_number(codec, &extent->address) &&
           ((extent->size && extent->size <= INT64_MAX - extent->start) ||
            fail_as_malformed(codec));
}

/* Files are in the tar's order, and those that are not in it come first. */
static bool code_file(struct codec *codec, void *item, const void *previous) {
    struct packed_file *file = item;
    const struct packed_file *before = previous;
    file->first_extent = before->first_extent + before->extent_count;
    return code_split_path(codec, &file->path) &&
           code_rise(codec, &file->address, before->address + before->size) &&
           code_number(codec, &file->size) && code_number(codec, &file->extent_count) &&
           ((file->size <= INT64_MAX - file->address && (file->address || !file->size)) ||
            fail_as_malformed(codec)) &&
           CODE_ITEMS(codec, codec->index->extents, file->first_extent, file->extent_count,
                      code_extent);
}

static bool code_folder(struct codec *codec, void *item, const void *previous) {
    const char **folder = item;
    if (!*(const char *const *)previous)
        *codec->path = '\0';
    return code_path(codec, *folder) &&
           (codec->output ||
            (*folder = arena_string(&codec->index->arena, codec->path, codec->error)));
}

static bool code_counts(struct codec *codec, struct packed_counts *counts) {
    return code_count(codec, &counts->nan) && code_count(codec, &counts->pos_inf) &&
           code_count(codec, &counts->neg_inf) && code_count(codec, &counts->zero);
}

static bool code_stats(struct codec *codec, void *item, const void *previous) {
    struct packed_stats *stats = item;
    const struct packed_stats *before = previous;
    return code_rise(codec, &stats->file, before->file) &&
           code_rise(codec, &stats->offset, stats->file == before->file ? before->offset : 0) &&
           code_counts(codec, &stats->counts) && code_number(codec, &stats->has_moments) &&
           (!stats->has_moments || code_bytes(codec, stats->moments, sizeof stats->moments));
}

static bool code_ghost(struct codec *codec, struct packed_place *place) {
    return code_number(codec, &place->dtype) && code_count(codec, &place->size) &&
           code_counts(codec, &place->counts) &&
           (!(place->flags & PLACE_HAS_MAGNITUDE) ||
            code_bytes(codec, &place->magnitude, sizeof place->magnitude));
}

static bool code_place(struct codec *codec, void *item, const void *previous) {
    struct packed_place *place = item;
    const struct packed_place *before = previous;
    return code_rise(codec, &place->file, before->file) &&
           code_rise(codec, &place->offset, place->file == before->file ? before->offset : 0) &&
           code_number(codec, &place->slot) && code_number(codec, &place->flags) &&
           code_number(codec, &place->step) && code_count(codec, &place->ordinal) &&
           code_count(codec, &place->index) &&
           (!(place->flags & PLACE_IS_GHOST) || code_ghost(codec, place));
}

static bool code_index(struct codec *codec) {
    struct pack_index *index = codec->index;
    uint64_t length;
    return code_number(codec, &index->flags) && code_number(codec, &index->seek_table_checksum) &&
           CODE_LIST(codec, index->frames, &length, code_frame) &&
           CODE_LIST(codec, index->files, &length, code_file) &&
           CODE_LIST(codec, index->empty_folders, &length, code_folder) &&
           CODE_LIST(codec, index->stats, &length, code_stats) &&
           CODE_LIST(codec, index->places, &length, code_place);
}

bool pack_index_write(struct pack_index *index, struct index_bytes *bytes, struct error *error) {
    return code_index(&(struct codec){.output = bytes, .index = index, .error = error});
}

bool pack_index_read(struct pack_index *index, const uint8_t *bytes, size_t size,
                     struct error *error) {
    struct window window = {bytes, 0, size, NULL};
    struct codec codec = {
        .input = wire_over(&window, (struct span){0, size}, error), .index = index, .error = error};
    const bool ok = code_index(&codec) && (codec.input.at == size || fail_as_malformed(&codec));
    map_release(&codec.folders);
    return ok;
}

int compare_packed_stats(const void *left, const void *right) {
    const struct packed_stats *a = left, *b = right;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->offset, b->offset);
}

int compare_packed_places(const void *left, const void *right) {
    const struct packed_place *a = left, *b = right;
    if (a->file != b->file)
        return COMPARE(a->file, b->file);
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->slot, b->slot);
}

const struct packed_stats *pack_index_find_stats(const struct pack_index *index, uint64_t file,
                                                 uint64_t offset) {
    const struct packed_stats key = {.file = file, .offset = offset};
    return index->stats.count ? bsearch(&key, index->stats.items, index->stats.count, sizeof key,
                                        compare_packed_stats)
                              : NULL;
}

const struct packed_place *pack_index_find_place(const struct pack_index *index, uint64_t file,
                                                 uint64_t offset, uint64_t slot) {
    const struct packed_place key = {.file = file, .offset = offset, .slot = slot};
    return index->places.count ? bsearch(&key, index->places.items, index->places.count, sizeof key,
                                         compare_packed_places)
                               : NULL;
}

void pack_index_release(struct pack_index *index) {
    free(index->frames.items);
    free(index->files.items);
    free(index->extents.items);
    free(index->empty_folders.items);
    free(index->stats.items);
    free(index->places.items);
    arena_release(&index->arena);
}

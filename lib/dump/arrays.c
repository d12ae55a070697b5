#include "dump/arrays.h"

#include <inttypes.h>

#include "base/text.h"
#include "dump/payload.h"
#include "dump/roster.h"
#include "numpy/convert.h"
#include "store/zip.h"
#include "tensor/respool.h"

enum { SUFFIX_SIZE = 4, USUAL_HEADER_SIZE = 128 };

struct array {
    const char *node;
    const char *file; /* the member's name, which orders arrays with the same node */
    uint32_t member;
    struct zip_entry entry; /* with no name if the member is an .npy file */
};

struct arrays {
    struct roster_source roster;
    ARRAY(struct array) list;
};

/* Leaves the reader on a spool that holds at least the first `wanted` bytes of the entry. */
static bool inflate(struct member_reader *reader, const struct array *array, uint64_t wanted,
                    struct error *error) {
    struct store *spool = spool_new(error);
    struct span inflated;
    const bool written =
        spool && zip_extract(reader->store, array->member, &array->entry, wanted, spool, error);
    return respool_finish(spool, written, reader, &inflated, error);
}

/* Leaves the reader where the .npy file is `*file`. If not `whole`, only its header need be. */
static bool open_array(struct member_reader *reader, const struct array *array, bool whole,
                       struct span *file, struct error *error) {
    *file = (struct span){0, array->entry.size};
    if (!member_open(reader, array->member, error))
        return false;
    if (!array->entry.name)
        return member_size(reader, &file->size, error);
    if (!zip_locate(reader, &array->entry, &file->offset, error))
        return false;
    if (file->offset) /* it is stored, so it is read in place once its checksum has passed */
        return !whole ||
               zip_extract(reader->store, array->member, &array->entry, file->size, NULL, error);
    if (whole)
        return inflate(reader, array, file->size, error);
    uint64_t size;
    return inflate(reader, array, USUAL_HEADER_SIZE, error) &&
           npy_header_size(&reader->window, *file, &size, error) &&
           (size <= USUAL_HEADER_SIZE || inflate(reader, array, size, error));
}

static bool note_excess(const struct dump *dump, const struct array *array, uint64_t excess,
                        struct problem **problem, struct arena *arena, struct error *error) {
    const char *path = store_member_path(dump->store, array->member, arena, error);
    if (path)
        *problem =
            problem_new(arena, error, SEVERITY_TAIL, "malformed", path,
                        "%" PRIu64 " bytes after the array '%s' are not read", excess, array->node);
    return *problem != NULL;
}

static bool describe(struct roster_source *source, struct workspace *workspace,
                     struct member_reader *reader, struct record *record, struct problem **problem,
                     struct arena *arena, struct error *error) {
    struct dump *dump = source->source.dump;
    const struct array *array = roster_detail(&source->source, record);
    struct npy_header header;
    struct span file;
    record->member = array->member;
    if (!open_array(reader, array, false, &file, error) ||
        !npy_header_read(&reader->window, file, &header, error)) {
        if (array->entry.name && error->fault != FAULT_FATAL)
            error_prefix(error, array->entry.name);
        *problem = dump_damage(dump, array->member, arena, error);
        return *problem != NULL;
    }
    struct tensor *tensor = &header.proto.tensor;
    const uint64_t excess = file.size - tensor->span.offset - tensor->span.size;
    if (array->entry.name || npy_needs_converting(&header)) {
        tensor->encoding = ENCODING_STAGED;
        tensor->span = (struct span){0};
    }
    record->bytes = (int64_t)(array->entry.name ? array->entry.room.size : file.size);
    record->unverified = array->entry.room;
    return payload_describe(dump, workspace, record, &header.proto, error) &&
           (!excess || note_excess(dump, array, excess, problem, arena, error));
}

static bool stage(const struct source *source, const struct record *record,
                  struct member_reader *reader, struct staging *staging, struct error *error) {
    struct npy_header header;
    struct span file;
    if (!open_array(reader, roster_detail(source, record), true, &file, error) ||
        !npy_header_read(&reader->window, file, &header, error))
        return false;
    if (header.proto.tensor.dtype != record->tensor.dtype ||
        header.proto.tensor.size != record->tensor.size)
        return FAIL(error, FAULT_UNREADABLE, "the file changed while it was being read");
    return npy_convert(reader, file.offset, &header, &staging->tensor, error);
}

static void free_arrays(struct source *source) {
    struct arrays *arrays = (struct arrays *)source;
    free(arrays->roster.tensors.items);
    free(arrays->list.items);
    free(arrays);
}

/* The path from the operand, without the suffix. */
static const char *stem_of(struct dump *dump, uint32_t member, struct error *error) {
    const struct member *file = &dump->store->members.items[member];
    const bool has_suffix = ends_with(file->name, ".npy") || ends_with(file->name, ".npz");
    return arena_format(&dump->arena, error, "%s%s%.*s",
                        dump->store->folders.items[file->folder].path, file->folder ? "/" : "",
                        (int)strlen(file->name) - (has_suffix ? SUFFIX_SIZE : 0), file->name);
}

static bool note_damage(struct dump *dump, uint32_t member, struct error *error) {
    return dump_add_problem(dump, dump_damage(dump, member, &dump->arena, error), error);
}

/* `zip` stands for the whole file. */
static bool add_entry(struct arrays *arrays, const struct array *zip, const struct zip_entry *entry,
                      struct error *error) {
    struct dump *dump = arrays->roster.source.dump;
    if (!ends_with(entry->name, ".npy") || is_litter_path(entry->name)) {
        /* Unless its header agrees, this may be an array whose name is damaged. */
        uint64_t unused;
        if (zip_locate(&dump->workspaces->reader, entry, &unused, error) ||
            error->fault == FAULT_UNREADABLE)
            return true;
        error_prefix(error, entry->name);
        return note_damage(dump, zip->member, error);
    }
    const bool is_named = dump->store->named_file != NULL;
    struct array array = *zip;
    array.entry = *entry;
    array.node =
        arena_format(&dump->arena, error, "%s%s%.*s", is_named ? "" : zip->node,
                     is_named ? "" : "/", (int)strlen(entry->name) - SUFFIX_SIZE, entry->name);
    return array.node && ARRAY_PUSH(arrays->list, array, error);
}

static bool add_zip(struct arrays *arrays, const struct array *zip, struct error *error) {
    struct dump *dump = arrays->roster.source.dump;
    struct member_reader *reader = &dump->workspaces->reader;
    struct zip_entries entries = {0};
    bool ok = (member_open(reader, zip->member, error) &&
               zip_list(reader, &entries, &dump->arena, error)) ||
              note_damage(dump, zip->member, error);
    for (size_t i = 0; ok && i < entries.list.count; i++)
        ok = add_entry(arrays, zip, &entries.list.items[i], error);
    free(entries.list.items);
    return ok;
}

static bool starts_as_npy(struct member_reader *reader, uint32_t member) {
    struct error ignored;
    uint64_t size;
    return member_open(reader, member, &ignored) && member_size(reader, &size, &ignored) &&
           npy_has_magic(reader->window.bytes, reader->window.size);
}

static bool is_array_file(struct dump *dump, uint32_t member) {
    const struct store *store = dump->store;
    const char *name = store->members.items[member].name;
    const bool has_suffix = ends_with(name, ".npy") || ends_with(name, ".npz");
    if (!store->named_file)
        return has_suffix && !store_is_litter(store, member);
    return text_is(name, store->named_file) &&
           (has_suffix || starts_as_npy(&dump->workspaces->reader, member));
}

static int by_node(const void *left, const void *right) {
    const struct array *a = left, *b = right;
    const int order = compare_naturally(a->node, b->node);
    return order ? order : strcmp(a->file, b->file);
}

/* Replaces each .npz file in the list by its arrays, in the order that they were saved. */
static bool open_zips(struct arrays *arrays, struct error *error) {
    const size_t file_count = arrays->list.count;
    for (size_t i = 0; i < file_count; i++) {
        const struct array file = arrays->list.items[i];
        if (!(ends_with(file.file, ".npz") ? add_zip(arrays, &file, error)
                                           : ARRAY_PUSH(arrays->list, file, error)))
            return false;
    }
    arrays->list.count -= file_count;
    memmove(arrays->list.items, arrays->list.items + file_count,
            arrays->list.count * sizeof *arrays->list.items);
    return true;
}

static bool list_arrays(struct arrays *arrays, struct error *error) {
    struct source *source = &arrays->roster.source;
    struct run *run = dump_add_run(source->dump, source, "numpy", NULL, error);
    ARRAY_SORT(arrays->list, by_node);
    if (!run || !open_zips(arrays, error))
        return false;
    run->step_count = 1;
    for (size_t i = 0; i < arrays->list.count; i++) {
        const struct array *array = &arrays->list.items[i];
        if (!roster_add(&arrays->roster, array->node, run, 0, array, error) &&
            !note_damage(source->dump, array->member, error))
            return false;
    }
    return true;
}

bool arrays_claim(struct dump *dump, struct error *error) {
    struct arrays *arrays = calloc(1, sizeof *arrays);
    if (!arrays)
        return out_of_memory(error);
    arrays->roster.describe = describe;
    arrays->roster.source = (struct source){
        .read = roster_read, .reload = roster_reload, .free = free_arrays, .stage = stage};
    bool ok = true;
    for (uint32_t member = 0; ok && member < dump->store->members.count; member++) {
        if (!is_array_file(dump, member))
            continue;
        const struct array file = {.node = stem_of(dump, member, error),
                                   .file = dump->store->members.items[member].name,
                                   .member = member};
        ok = file.node && ARRAY_PUSH(arrays->list, file, error);
    }
    if (ok && arrays->list.count)
        return dump_add_source(dump, &arrays->roster.source, error) && list_arrays(arrays, error);
    free_arrays(&arrays->roster.source);
    return ok;
}

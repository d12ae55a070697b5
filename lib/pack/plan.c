#include "pack/plan.h"

#include <inttypes.h>

#include "dump/tracebacks.h"
#include "pack/arrange.h"
#include "pack/partial.h"
#include "pack/rewrite.h"

/* A smaller tensor is measured faster than it is looked up, and is no larger than its entry. */
enum { SMALLEST_INDEXED = 1024 };

struct planned_file *plan_file(struct pack_plan *plan, uint32_t member, struct error *error) {
    const struct store *store = plan->dump->store;
    if (plan->by_member[member])
        return plan->by_member[member];
    struct planned_file *file = ARENA_NEW(&plan->arena, struct planned_file, error);
    if (!file)
        return NULL;
    *file = (struct planned_file){
        .path = store_split_path(store, member), .member = member, .rank = RANK_FOREIGN};
    return ARRAY_PUSH(plan->files, file, error) ? plan->by_member[member] = file : NULL;
}

bool plan_record(struct pack_plan *plan, const struct record *record, struct error *error) {
    struct planned_file *file = plan_file(plan, record->member, error);
    const struct tensor *tensor = &record->tensor;
    const struct stats *stats = &record->stats;
    if (!file)
        return false;
    if (file->rank == RANK_FOREIGN)
        file->time_us = record->time_us;
    file->rank = RANK_SMALL_RECORDS;
    if (record->site->debug_op) {
        file->size = (uint64_t)record->bytes;
        file->is_measured = true;
    }
    if (record->contents != CONTENTS_VALUES || tensor->encoding == ENCODING_STAGED ||
        tensor->span.size < SMALLEST_INDEXED)
        return true;
    /* A small TFRecord is read whole, for its checksum. */
    const bool is_framed = !record->site->debug_op && record->time_us != UNKNOWN;
    struct payload payload = {.stats = {record->member,
                                        tensor->span.offset,
                                        {stats->nan, stats->pos_inf, stats->neg_inf, stats->zero},
                                        stats->has_moments,
                                        {0}},
                              .size = tensor->span.size,
                              .is_hole = tensor->encoding == ENCODING_CONTENT &&
                                         (!is_framed || tensor->span.size > LARGEST_IN_PLACE)};
    if (stats->has_moments)
        memcpy(payload.stats.moments, &stats->moments, sizeof payload.stats.moments);
    return ARRAY_PUSH(plan->payloads, payload, error);
}

bool plan_pieces(struct pack_plan *plan, struct planned_file *file, const struct piece *pieces,
                 size_t count, struct error *error) {
    file->pieces = (void *)arena_copy(&plan->arena, pieces, count * sizeof *pieces, error);
    file->piece_count = count;
    file->size = 0;
    for (size_t i = 0; i < count; i++)
        file->size += pieces[i].homes & IN_TAR ? pieces[i].size : 0;
    return file->pieces != NULL;
}

static bool plan_every_record(struct pack_plan *plan, struct error *error) {
    const struct pack_request *request = plan->request;
    const struct selection everything = {0};
    const struct query query = {
        .selection = &everything, .needs = NEEDS_STATS, .on_progress = request->on_progress};
    struct scan *scan = scan_open(plan->dump, &query, error);
    struct entry *entry = NULL;
    bool ok = scan != NULL;
    while (ok && (ok = scan_next(scan, &entry, error)) && entry) {
        if (entry->kind == ENTRY_PROBLEM)
            request->report(request->context, entry->problem);
        else
            ok = plan_record(plan, &entry->record, error);
        plan->records += entry->kind == ENTRY_RECORD;
    }
    plan->all_records = plan->records;
    scan_close(scan);
    return ok;
}

static bool is_debugger_structure(const char *name) {
    return starts_with(name, "_tfdbg_") || starts_with(name, "tfdbg_events.");
}

static size_t stem_size(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? (size_t)(dot - name) + 1 : strlen(name);
}

/* A named file stands for its set or its checkpoint, whose files differ only in their suffix. */
static bool find_stems(const struct pack_plan *plan, struct map *stems, struct error *error) {
    const struct store *store = plan->dump->store;
    for (uint32_t member = 0; member < store->members.count; member++) {
        const char *name = store->members.items[member].name;
        if ((plan->by_member[member] || text_is(name, store->named_file)) &&
            !map_put(stems, name, stem_size(name), stems, error))
            return false;
    }
    return true;
}

static bool belongs(const struct pack_plan *plan, const struct map *stems, const char *name) {
    static const char *const sets[] = {"tfdbg_events.*", "*.index", "*.data-*-of-*", NULL};
    const char *named = plan->dump->store->named_file;
    if (plan->index.flags & PACK_IS_PARTIAL && !is_debugger_structure(name))
        return false;
    return !named || text_is(name, named) ||
           (matches_one_of(name, sets) && map_get(stems, name, stem_size(name)));
}

static bool add_other_files(struct pack_plan *plan, struct error *error) {
    const struct store *store = plan->dump->store;
    struct map stems = {0};
    bool ok = !store->named_file || find_stems(plan, &stems, error);
    for (uint32_t member = 0; ok && member < store->members.count; member++) {
        const char *name = store->members.items[member].name;
        if (plan->by_member[member] || !belongs(plan, &stems, name))
            continue;
        struct planned_file *file = plan_file(plan, member, error);
        if (file && (is_debugger_structure(name) || ends_with(name, ".index")))
            file->rank = RANK_STRUCTURE;
        ok = file != NULL;
    }
    map_release(&stems);
    return ok;
}

static bool add_empty_folders(struct pack_plan *plan, struct error *error) {
    const struct store *store = plan->dump->store;
    bool *is_used = arena_array(&plan->arena, store->folders.count, sizeof *is_used, error);
    if (!is_used)
        return false;
    for (size_t i = 0; i < store->members.count; i++)
        is_used[store->members.items[i].folder] = true;
    for (size_t i = 0; i < store->folders.count; i++)
        is_used[store->folders.items[i].parent] = true;
    for (uint32_t i = 0; i < store->folders.count; i++) {
        const struct folder *folder = &store->folders.items[i];
        if (folder->failure) {
            const char *path = store_path_in(store, i, "", &plan->arena, error);
            const struct problem lost = {.file = path, .message = strerror(folder->failure)};
            if (!path)
                return false;
            plan->request->lose(plan->request->context, &lost);
        } else if (!is_used[i] && !(plan->index.flags & PACK_IS_PARTIAL) &&
                   !ARRAY_PUSH(plan->index.empty_folders, folder->path, error)) {
            return false;
        }
    }
    return true;
}

static bool measure_member(const struct store *store, uint32_t member, uint64_t *size,
                           struct error *error) {
    int handle;
    if (!store->ops->open(store, member, &handle, error))
        return false;
    const bool ok = store->ops->size(store, handle, size, error);
    store_close(store, handle);
    return ok;
}

/* A file is packed at the size that it has now, after its records were read. */
static bool measure_files(struct pack_plan *plan, struct error *error) {
    size_t kept = 0;
    for (size_t i = 0; i < plan->files.count; i++) {
        struct planned_file *file = plan->files.items[i];
        if (file->is_measured || file->is_rewritten ||
            measure_member(plan->dump->store, file->member, &file->size, error)) {
            plan->files.items[kept++] = file;
            continue;
        }
        const struct problem *lost = dump_damage(plan->dump, file->member, &plan->arena, error);
        if (!lost)
            return false;
        plan->request->lose(plan->request->context, lost);
        plan->by_member[file->member] = NULL;
    }
    plan->files.count = kept;
    return true;
}

static bool strip_sources(struct pack_plan *plan, struct error *error) {
    static const char *const names[] = {"tfdbg_events.*.source_files", NULL};
    struct map stripped = {0};
    bool ok = true;
    plan->index.flags |= PACK_LACKS_SOURCE;
    for (size_t i = 0; ok && i < plan->files.count; i++) {
        struct planned_file *file = plan->files.items[i];
        if (file->member == NO_MEMBER_BEHIND)
            continue;
        const char *name = file->path.name;
        if (matches_one_of(name, names))
            ok = rewrite_source_files(plan, file, error);
        else if (starts_with(name, TRACEBACKS_PREFIX) || starts_with(name, SOURCE_FILES_PREFIX))
            ok = rewrite_served_source(plan, file, &stripped, error);
    }
    map_release(&stripped);
    return ok;
}

static bool is_record_log(const struct store *store, uint32_t member) {
    return starts_with(store->members.items[member].name, "tfdbg_events.");
}

/* A file that is rewritten does not tell by its own size whether its source has grown. */
static bool measure_logs(struct pack_plan *plan, struct error *error) {
    const struct store *store = plan->dump->store;
    for (uint32_t member = 0; !store->is_archive && member < store->members.count; member++) {
        struct first_size first = {.member = member};
        if (is_record_log(store, member) && measure_member(store, member, &first.size, error) &&
            !ARRAY_PUSH(plan->first_sizes, first, error))
            return false;
    }
    return true;
}

bool pack_plan_make(struct pack_plan *plan, struct error *error) {
    const struct pack_request *request = plan->request;
    const bool is_partial = !selection_takes_all(request->selection) || request->refs ||
                            request->upstream || plan->dump->part.is_numbered;
    plan->by_member = arena_array(&plan->arena, plan->dump->store->members.count,
                                  sizeof(struct planned_file *), error);
    if (!plan->by_member ||
        ((is_partial || request->strips_source) && !measure_logs(plan, error)) ||
        !(is_partial ? plan_part(plan, error) : plan_every_record(plan, error)))
        return false;
    if (is_partial && !plan->records)
        return true;
    if (plan->dump->store->members.count == 1 && !plan->dump->store->named_file)
        plan->index.flags |= PACK_IS_OF_FOLDER;
    return add_other_files(plan, error) && add_empty_folders(plan, error) &&
           measure_files(plan, error) && (!request->strips_source || strip_sources(plan, error)) &&
           arrange_files(plan, error);
}

static void note_growth(const struct pack_plan *plan, const char *path, const char *message) {
    const struct problem problem = {SEVERITY_TAIL, GROWTH_KIND, path, NULL, UNKNOWN, message};
    plan->request->report(plan->request->context, &problem);
}

static bool check_size(const struct pack_plan *plan, struct first_size first, struct error *error) {
    const struct store *store = plan->dump->store;
    struct arena arena = {0};
    uint64_t size;
    if (!measure_member(store, first.member, &size, error) || size == first.size)
        return true;
    const char *path = store_member_path(store, first.member, &arena, error);
    if (path)
        note_growth(plan, path, "it is still being written, and is packed as it was");
    arena_release(&arena);
    return path != NULL;
}

bool pack_plan_note_growth(const struct pack_plan *plan, struct error *error) {
    const struct store *store = plan->dump->store;
    if (store->is_archive)
        return true;
    for (size_t i = 0; i < plan->files.count; i++) {
        const struct planned_file *file = plan->files.items[i];
        if (!file->is_measured && !file->is_rewritten &&
            !check_size(plan, (struct first_size){file->member, file->size}, error))
            return false;
    }
    for (size_t i = 0; i < plan->first_sizes.count; i++) {
        const struct planned_file *file = plan->by_member[plan->first_sizes.items[i].member];
        if (file && file->is_rewritten && !check_size(plan, plan->first_sizes.items[i], error))
            return false;
    }
    struct store *now = store->named_file ? NULL : store_open_path(plan->dump->path, error);
    if (now && now->members.count > store->members.count)
        note_growth(plan, plan->dump->path,
                    "it is still being written, and its newest files are not packed");
    store_free(now);
    return true;
}

void pack_plan_release(struct pack_plan *plan) {
    free(plan->files.items);
    free(plan->payloads.items);
    free(plan->first_sizes.items);
    pack_index_release(&plan->index);
    arena_release(&plan->arena);
}

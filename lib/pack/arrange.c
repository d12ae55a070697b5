#include "pack/arrange.h"

#include "store/decoder.h"

/* A reader looks this far into a field to learn its length. */
enum { LOOK_AHEAD = 32 };

/* Excerpts repeat bytes of the tar, so a file gets them only if they are a small part of it. */
enum {
    EXCERPT_SHARE = 4,
    SMALLEST_GROUPED = 1024,
    LARGEST_GROUPED = LARGEST_FRAME / 2 - (1 << 20)
};

struct pieces {
    ARRAY(struct piece) list;
};

static bool add_range(struct pieces *pieces, uint64_t start, uint64_t end, unsigned homes,
                      struct error *error) {
    const struct piece piece = {.offset = start, .size = end - start, .homes = homes};
    return start == end || ARRAY_PUSH(pieces->list, piece, error);
}

/* Returns how many of its bytes are in holes through `*hollow`. */
static bool cut_around_holes(const struct planned_file *file, const struct payload *payloads,
                             size_t count, struct pieces *pieces, uint64_t *hollow,
                             struct error *error) {
    uint64_t at = 0;
    pieces->list.count = *hollow = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t start = payloads[i].stats.offset + LOOK_AHEAD;
        const uint64_t end = payloads[i].stats.offset + payloads[i].size;
        if (!payloads[i].is_hole || start < at || end > file->size)
            continue;
        if (!add_range(pieces, at, start, IN_TAR | IN_EXCERPTS, error) ||
            !add_range(pieces, start, end, IN_TAR, error))
            return false;
        *hollow += end - start;
        at = end;
    }
    return add_range(pieces, at, file->size, IN_TAR | IN_EXCERPTS, error);
}

/* Equal payloads have equal statistics, so none needs hashing. The writer compares their bytes. */
static uint64_t likeness_of(const struct planned_file *file, const struct payload *payloads,
                            size_t count) {
    if (file->size < SMALLEST_GROUPED || file->size > LARGEST_GROUPED)
        return 0;
    if (file->rank == RANK_STRUCTURE) /* a folder of runs has the same graph in each */
        return file->size;
    if (file->rank != RANK_LARGE_RECORDS || count != 1)
        return 0;
    const struct packed_stats *stats = &payloads->stats;
    return hash_bytes(stats->moments, sizeof stats->moments,
                      hash_bytes(&stats->counts, sizeof stats->counts, payloads->size)) |
           1;
}

static bool cut_file(struct pack_plan *plan, struct planned_file *file,
                     const struct payload *payloads, size_t count, struct pieces *pieces,
                     struct error *error) {
    uint64_t hollow;
    if (!cut_around_holes(file, payloads, count, pieces, &hollow, error))
        return false;
    if (hollow && file->size - hollow <= file->size / EXCERPT_SHARE) {
        file->rank = RANK_LARGE_RECORDS;
    } else {
        pieces->list.count = 0;
        if (!add_range(pieces, 0, file->size, IN_TAR, error))
            return false;
    }
    file->likeness = likeness_of(file, payloads, count);
    return plan_pieces(plan, file, pieces->list.items, pieces->list.count, error);
}

static bool cut_files(struct pack_plan *plan, struct error *error) {
    struct pieces pieces = {0};
    bool ok = true;
    ARRAY_SORT(plan->payloads, compare_packed_stats);
    for (size_t member = 0, next = 0; ok && member < plan->dump->store->members.count; member++) {
        struct planned_file *file = plan->by_member[member];
        const size_t first = next;
        while (next < plan->payloads.count && plan->payloads.items[next].stats.file == member)
            next++;
        if (file && !file->is_rewritten)
            ok = cut_file(plan, file, next > first ? plan->payloads.items + first : NULL,
                          next - first, &pieces, error);
    }
    free(pieces.list.items);
    return ok;
}

/* Members are numbered as the disk lists them, so only paths and times may decide. */
static int by_time(const struct planned_file *a, const struct planned_file *b) {
    return a->time_us != b->time_us ? COMPARE(a->time_us, b->time_us)
                                    : compare_split_paths(a->path, b->path);
}

static int by_likeness(const void *left, const void *right) {
    const struct planned_file *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->likeness != b->likeness ? COMPARE(a->likeness, b->likeness) : by_time(a, b);
}

static int by_group(const void *left, const void *right) {
    const struct planned_file *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->leader != b->leader ? by_time(a->leader, b->leader) : by_time(a, b);
}

static bool are_alike(const struct planned_file *a, const struct planned_file *b) {
    return a->likeness && a->likeness == b->likeness && a->rank == b->rank;
}

static bool number_files(struct pack_plan *plan, struct error *error) {
    struct pack_index *index = &plan->index;
    for (size_t i = 0; i < plan->files.count; i++)
        plan->files.items[i]->number = i;
    for (size_t i = 0; i < plan->payloads.count; i++) {
        struct packed_stats stats = plan->payloads.items[i].stats;
        const struct planned_file *file = plan->by_member[stats.file];
        if (!file || file->is_rewritten)
            continue;
        stats.file = file->number;
        if (!ARRAY_PUSH(index->stats, stats, error))
            return false;
    }
    for (size_t i = 0; i < index->places.count; i++)
        index->places.items[i].file = plan->by_member[index->places.items[i].file]->number;
    ARRAY_SORT(index->stats, compare_packed_stats);
    ARRAY_SORT(index->places, compare_packed_places);
    return true;
}

bool arrange_files(struct pack_plan *plan, struct error *error) {
    struct planned_file **files = plan->files.items;
    if (!cut_files(plan, error))
        return false;
    ARRAY_SORT(plan->files, by_likeness);
    for (size_t i = 0; i < plan->files.count; i++)
        files[i]->leader = i && are_alike(files[i - 1], files[i]) ? files[i - 1]->leader : files[i];
    ARRAY_SORT(plan->files, by_group);
    return number_files(plan, error);
}

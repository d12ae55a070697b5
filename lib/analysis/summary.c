#include "analysis/summary.h"

#include <inttypes.h>

struct site_rows {
    struct tally_row *scope;
};

static struct tally_row *row_named(struct tally_table *table, const char *name, size_t size,
                                   struct arena *arena, struct error *error) {
    struct tally_row *row = map_get(&table->by_name, name, size);
    if (row)
        return row;
    row = ARENA_NEW(arena, struct tally_row, error);
    if (!row)
        return NULL;
    row->name = arena_copy(arena, name, size, error);
    const bool ok = row->name && ARRAY_PUSH(table->rows, row, error) &&
                    map_put(&table->by_name, row->name, size, row, error);
    return ok ? row : NULL;
}

static bool note_name(struct tally_table *table, const char *name, struct arena *arena,
                      struct error *error) {
    return !name || row_named(table, name, strlen(name), arena, error);
}

static size_t scope_size(const char *node, int64_t depth) {
    const char *end = strchrnul(node, '/');
    while (--depth > 0 && *end)
        end = strchrnul(end + 1, '/');
    return (size_t)(end - node);
}

/* For a record that is not of the same step as the one before it. */
static bool note_step(struct summary *summary, struct run_summary *run, const struct record *record,
                      struct error *error) {
    const int64_t key[] = {record->run->id, record->step};
    run->last_step = record->step;
    if (map_get(&summary->steps_seen, key, sizeof key))
        return true;
    run->steps++;
    summary->steps++;
    if (record->run->is_in_order)
        return true;
    char *kept = arena_copy(&summary->arena, key, sizeof key, error);
    return kept && map_put(&summary->steps_seen, kept, sizeof key, kept, error);
}

static bool note_run(struct summary *summary, const struct record *record, struct error *error) {
    if (!ARRAY_COVER(summary->runs, record->run->id, error))
        return false;
    struct run_summary *run = &summary->runs.items[record->run->id];
    if ((!run->run || run->last_step != record->step) && !note_step(summary, run, record, error))
        return false;
    if (run->run)
        return true;
    run->run = record->run;
    summary->run_count++;
    return note_name(&summary->formats, record->run->format, &summary->arena, error) &&
           note_name(&summary->versions, record->run->version, &summary->arena, error);
}

bool summary_add(struct summary *summary, const struct record *record, struct error *error) {
    const struct site *site = record->site;
    if (!note_run(summary, record, error) || !ARRAY_COVER(summary->sites, site->id, error))
        return false;
    struct site_rows *rows = &summary->sites.items[site->id];
    if (!rows->scope) {
        const char *node = site->name->node;
        rows->scope = row_named(&summary->scopes, node, scope_size(node, summary->depth),
                                &summary->arena, error);
        if (!rows->scope || !note_name(&summary->devices, site->device, &summary->arena, error))
            return false;
    }
    rows->scope->records++;
    rows->scope->bytes += record->bytes;
    summary->records++;
    summary->bytes += record->bytes;
    return true;
}

static int by_bytes_and_name(const void *left, const void *right) {
    const struct tally_row *a = *(struct tally_row *const *)left;
    const struct tally_row *b = *(struct tally_row *const *)right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

void summary_sort(struct summary *summary) {
    ARRAY_SORT(summary->formats.rows, by_bytes_and_name);
    ARRAY_SORT(summary->versions.rows, by_bytes_and_name);
    ARRAY_SORT(summary->devices.rows, by_bytes_and_name);
    ARRAY_SORT(summary->scopes.rows, by_bytes_and_name);
}

bool summary_step_marker(struct summary *summary, const struct run *run, const char **marker,
                         struct error *error) {
    const struct site *site = run->step_marker;
    struct arena *arena = &summary->arena;
    *marker = NULL;
    if (!site)
        return true;
    /* Graphs share names, as training and validation do in Keras, so it takes the id. */
    if (site->kind == KIND_GRAPH)
        *marker = arena_format(
            arena, error, "kind==\"graph\" && graph_id==\"%s\" && node==\"%s\" && slot==%" PRId32,
            site->graph_id, site->name->node, site->name->slot);
    else if (site->source)
        *marker = arena_format(arena, error, "kind==\"eager\" && op==\"%s\" && line==%" PRId32,
                               site->op, site->source->line);
    else
        *marker = arena_format(arena, error, "kind==\"eager\" && op==\"%s\"", site->op);
    return *marker != NULL;
}

void summary_release(struct summary *summary) {
    struct tally_table *tables[] = {&summary->formats, &summary->versions, &summary->devices,
                                    &summary->scopes};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        free(tables[i]->rows.items);
        map_release(&tables[i]->by_name);
    }
    map_release(&summary->steps_seen);
    free(summary->runs.items);
    free(summary->sites.items);
    arena_release(&summary->arena);
}

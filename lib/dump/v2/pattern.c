#include "dump/v2/pattern.h"

struct recipe {
    const struct tfrecord *record;
    const struct site *site;
    uint64_t mode;
    const struct tensor *summary;
};

static void *make_pattern(struct catalog *catalog, const void *context, struct error *error) {
    const struct recipe *recipe = context;
    const struct span data = recipe->record->data;
    struct trace_pattern *pattern =
        arena_array(&catalog->arena, 1, sizeof *pattern + data.size, error);
    if (!pattern)
        return NULL;
    pattern->site = recipe->site;
    pattern->mode = recipe->mode;
    pattern->summary = *recipe->summary;
    pattern->summary.span.offset -= data.offset;
    pattern->size = data.size;
    memcpy(pattern->bytes, recipe->record->bytes, data.size);
    return pattern;
}

struct trace_pattern *trace_pattern_of(struct dump *dump, struct workspace *workspace,
                                       const struct tfrecord *record, const struct site *site,
                                       uint64_t mode, const struct tensor *summary,
                                       struct error *error) {
    const uint32_t key[] = {KEY_TRACE_PATTERN, site->id};
    const struct recipe recipe = {record, site, mode, summary};
    return catalog_intern(&dump->catalog, &workspace->cache, key, sizeof key, make_pattern, &recipe,
                          error);
}

#include "diff/strands.h"

#include <math.h>

#include "analysis/repeats.h"
#include "diff/crowds.h"
#include "diff/tolerances.h"
#include "dump/payload.h"

/* Past this, an eager line is in a loop, not a model. */
enum { MOST_CALLS_OF_A_LINE = 4096 };

struct strand_key {
    const struct tensor_name *name;
    uint64_t kind;
    uint64_t place; /* a hash of its function's name, or of an eager op's source line */
    int64_t nth;
};

struct keyed_strand {
    struct strand strand;
    struct strand_key key;
};

static uint64_t place_of(const struct site *site) {
    if (site->kind == KIND_EAGER)
        return hash_source_line(site);
    return site->graph_name ? hash_bytes(site->graph_name, strlen(site->graph_name), 0) : 0;
}

static struct strand *add_to_strand(struct strands *strands, const struct record *record,
                                    int64_t nth, uint32_t item, struct error *error) {
    const struct site *site = record->site;
    const struct strand_key key = {site->name, site->kind, place_of(site), nth};
    struct strand *strand = map_get(&strands->by_key, &key, sizeof key);
    if (!strand) {
        struct keyed_strand *keyed = ARENA_NEW(&strands->arena, struct keyed_strand, error);
        if (!keyed)
            return NULL;
        strand = &keyed->strand;
        *keyed = (struct keyed_strand){{.site = site, .nth = nth, .root = strand}, key};
        if (!map_put(&strands->by_key, &keyed->key, sizeof key, strand, error) ||
            !ARRAY_PUSH(strands->all, strand, error))
            return NULL;
    }
    if (record->step < strands->first_step || record->contents < CONTENTS_SUMMARY ||
        record->contents == CONTENTS_UNINITIALIZED || is_in_input_pipeline(site))
        return strand;
    if (!strand->count++)
        strand->first_step = record->step;
    strand->first_step_count += record->step == strand->first_step;
    strand->is_repeated |= record->nth > 0;
    if (strand->sketch_count < MOST_SKETCHES)
        strand->items[strand->sketch_count++] = item;
    return strand;
}

/* A line that runs often in a step is a model's layers, or one layer in a loop; it is tried as
 * both. */
bool strands_visit(void *context, const struct record *record, uint32_t item, struct error *error) {
    struct strands *strands = context;
    const bool is_eager = record->site->kind == KIND_EAGER;
    struct strand *line = is_eager ? add_to_strand(strands, record, EVERY_CALL, item, error) : NULL;
    if (is_eager && !line)
        return false;
    if (is_eager && record->nth >= MOST_CALLS_OF_A_LINE) {
        line->further_calls = MAX(line->further_calls, record->nth + 1 - MOST_CALLS_OF_A_LINE);
        return true;
    }
    if (!ARRAY_COVER(strands->by_item, item, error))
        return false;
    struct strand *strand = add_to_strand(strands, record, is_eager ? record->nth : 0, item, error);
    if (strand)
        strand->line = line;
    strands->by_item.items[item] = strand;
    return strand != NULL;
}

static void drop_lines_that_never_repeat(struct strands *strands) {
    size_t kept = 0;
    for (size_t i = 0; i < strands->all.count; i++) {
        struct strand *strand = strands->all.items[i];
        if (strand->nth != EVERY_CALL || strand->is_repeated)
            strands->all.items[kept++] = strand;
    }
    strands->all.count = kept;
}

/* Sketching stops at a record that tells nothing, or is damaged. */
static bool sketch_strand(struct strands *strands, struct strand *strand, struct error *error) {
    const struct listing *listing = strands->listing;
    const size_t count = strand->sketch_count;
    strand->sketches = arena_array(&strands->arena, count, sizeof *strand->sketches, error);
    for (strand->sketch_count = 0; strand->sketches && strand->sketch_count < count;) {
        struct sketch *sketch = &strand->sketches[strand->sketch_count];
        struct workspace *workspace = listing->dump->workspaces;
        struct record record;
        if (!listing_reload(listing, workspace, strand->items[strand->sketch_count], &record,
                            error) ||
            !sketch_make(listing->dump, workspace, &record, sketch, error)) {
            const struct problem *damage =
                payload_damage(listing->dump, &record, &strands->arena, error);
            if (damage)
                listing->report(listing->context, damage);
            return damage != NULL;
        }
        if (sketch->detail == DETAIL_NONE)
            break;
        const struct dtype *dtype = record.tensor.dtype;
        strand->sketch_count++;
        strand->is_floating = !dtype || dtype_is_floating(dtype);
        strands->rounding = MAX(strands->rounding, default_tolerance(dtype, NULL).rtol);
    }
    return strand->sketches != NULL;
}

/* Zeros, ones, shapes and axes are everywhere; so are numbers like 0.5, unless they then change. */
static bool is_distinctive(const struct strand *strand) {
    const struct sketch *first = strand->sketches;
    if (!strand->is_floating)
        return !first->is_uniform && first->size > 8;
    const double thousandths = first->moments[0] * 1000;
    return !first->is_uniform ||
           (first->detail > DETAIL_SIGNS && fabs(thousandths - round(thousandths)) > 1e-3);
}

size_t strand_agreement(const struct strand *a, const struct strand *b, double leeway) {
    size_t count = 0;
    while (count < MIN(a->sketch_count, b->sketch_count) &&
           sketch_distance(&a->sketches[count], &b->sketches[count]) <= leeway)
        count++;
    return count;
}

static bool is_cast(const struct strand *strand) {
    return strand->site->op && text_is(strand->site->op, "Cast");
}

/* Whether its op only hands on what is elsewhere: an Identity, an argument, a result or a read. */
static bool is_conduit(const struct strand *strand) {
    return is_function_result(strand->site) || is_cast(strand) || strand_is_variable(strand) ||
           strand->traits & (TRAIT_PASSES | TRAIT_FEED);
}

/* The dump may not record the link, so the source is the latest earlier tensor with its values. */
static bool find_root(const struct strands *strands, struct crowds *copies, struct strand *alias,
                      struct error *error) {
    const double leeway = is_cast(alias) ? 2 * strands->rounding : 0;
    /* All the sketches must agree, so the search goes by one that few others are likely to have. */
    if (!crowds_search(copies, alias, alias->is_distinctive ? 0 : alias->sketch_count - 1, leeway,
                       error))
        return false;
    const struct strand *source = NULL;
    for (size_t i = 0; i < copies->near.count; i++) {
        const struct strand *other = crowd_last_before(copies->near.items[i], alias->items[0]);
        if (other && other->count == alias->count &&
            (!source || other->items[0] > source->items[0]) &&
            strand_agreement(alias, other, leeway) == alias->sketch_count)
            source = other;
    }
    if (source)
        alias->root = source->root;
    return true;
}

static bool find_roots(const struct strands *strands, struct error *error) {
    struct crowds copies;
    bool ok = crowds_gather(&copies, strands, CROWD_COPIES, error);
    for (size_t i = 0; ok && i < strands->all.count; i++) {
        struct strand *strand = strands->all.items[i];
        if (strand->sketch_count && strand->sketches->detail > DETAIL_SIGNS && is_conduit(strand))
            ok = find_root(strands, &copies, strand, error);
    }
    crowds_release(&copies);
    return ok;
}

static void note_namesake(struct strand *strand, const struct strand *other) {
    const struct site *site = strand->site, *others = other->site;
    if (site->kind != others->kind) {
        strand->needs_kind = true;
    } else if (site->kind != KIND_EAGER) {
        strand->needs_graph = true;
    } else if (!site->source || !others->source || site->source->line != others->source->line) {
        strand->needs_line = true;
    } else if (!text_is(site->source->file, others->source->file)) {
        strand->needs_line = strand->needs_file = true;
    } else {
        strand->needs_line = true;
        strand->needs_nth = strand->nth != EVERY_CALL;
    }
}

static int by_name_and_line(const void *left, const void *right) {
    const struct strand *a = *(struct strand *const *)left, *b = *(struct strand *const *)right;
    const struct frame *x = a->site->source, *y = b->site->source;
    if (a->site->name != b->site->name)
        return COMPARE(a->site->name->id, b->site->name->id);
    if (a->site->kind != b->site->kind || !x || !y)
        return a->site->kind != b->site->kind ? COMPARE(a->site->kind, b->site->kind) : !y - !x;
    const int order = x->line != y->line ? COMPARE(x->line, y->line) : strcmp(x->file, y->file);
    return order ? order : COMPARE(a->nth, b->nth);
}

/* In this order, what tells any two of a name apart tells two neighbours apart. */
static bool find_needed_tests(struct strands *strands, struct error *error) {
    const size_t count = strands->all.count;
    struct strand **sorted =
        (void *)arena_copy(&strands->arena, strands->all.items, count * sizeof(void *), error);
    if (!sorted)
        return false;
    qsort(sorted, count, sizeof(void *), by_name_and_line);
    for (size_t start = 0, end = 0; start < count; start = end) {
        bool needs_kind = false, needs_file = false;
        for (end = start + 1; end < count && sorted[end]->site->name == sorted[start]->site->name;
             end++) {
            note_namesake(sorted[end], sorted[end - 1]);
            note_namesake(sorted[end - 1], sorted[end]);
            needs_kind |= sorted[end]->needs_kind;
            needs_file |= sorted[end]->needs_file;
        }
        for (size_t i = start; i < end; i++) {
            sorted[i]->needs_kind = needs_kind;
            sorted[i]->needs_file = needs_file && sorted[i]->needs_line;
        }
    }
    return true;
}

static bool sketch_all(struct strands *strands, struct trait_cache *cache, struct error *error) {
    for (size_t i = 0; i < strands->all.count; i++) {
        struct strand *strand = strands->all.items[i];
        struct traits traits;
        if (!traits_of(cache, strand->site->op, &traits, error) ||
            !sketch_strand(strands, strand, error))
            return false;
        strand->traits = traits.flags;
        strand->is_distinctive = strand->sketch_count && is_distinctive(strand);
        if (strands->listing->on_progress)
            strands->listing->on_progress((int64_t)i);
    }
    return true;
}

bool strands_finish(struct strands *strands, struct error *error) {
    struct trait_cache cache = {0};
    drop_lines_that_never_repeat(strands);
    const bool ok = sketch_all(strands, &cache, error) && find_needed_tests(strands, error) &&
                    ARRAY_COVER(strands->by_item, strands->listing->items.count, error);
    trait_cache_release(&cache);
    return ok && find_roots(strands, error);
}

/* oneDNN gives ops a prefix, and releases give them a version. */
static size_t op_stem(const char **op) {
    static const char *const prefixes[] = {"_MklNative", "_Mkl", "Bias"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        *op += starts_with(*op, prefixes[i]) ? strlen(prefixes[i]) : 0;
    const size_t size = strlen(*op);
    return size > 2 && (*op)[size - 2] == 'V' ? size - 2 : size;
}

bool strands_are_kin(const struct strand *a, const struct strand *b) {
    const char *x = a->site->op, *y = b->site->op;
    if (!x || !y)
        return false;
    const size_t size = op_stem(&x);
    return (size == op_stem(&y) && !memcmp(x, y, size)) ||
           (strand_is_variable(a) && strand_is_variable(b));
}

void strands_release(struct strands *strands) {
    for (size_t i = 0; i < strands->all.count; i++) {
        free(strands->all.items[i]->inputs.items);
        free(strands->all.items[i]->consumers.items);
    }
    free(strands->all.items);
    free(strands->by_item.items);
    map_release(&strands->by_key);
    arena_release(&strands->arena);
}

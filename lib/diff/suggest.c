#include "diff/suggest.h"

#include <inttypes.h>

#include "diff/matching.h"

/* Whether a map file would give it back as it is, inside a string of an EXPR too. */
static bool is_plain_text(const char *text) {
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' || strchr("\"\\\x7f", *at))
            return false;
    }
    return true;
}

static bool can_be_named(const struct strand *strand) {
    const struct site *site = strand->site;
    const char *name = site->name->text;
    if (!is_plain_text(name) || strchr(" #'", *name) || strstr(name, " #") ||
        strstr(name, " if ") || strstr(name, " if("))
        return false;
    if (strand->needs_graph)
        return site->graph_name && is_plain_text(site->graph_name);
    return !strand->needs_line ||
           (site->source && (!strand->needs_file || is_plain_text(site->source->file)));
}

static const char *cell_for(const struct strand *strand, struct arena *arena, struct error *error) {
    const struct site *site = strand->site;
    const char *tests[4];
    size_t count = 0;
    if (strand->needs_graph)
        tests[count++] = arena_format(arena, error, "graph==\"%s\"", site->graph_name);
    else if (strand->needs_kind)
        tests[count++] = site->kind == KIND_EAGER ? "kind==\"eager\"" : "kind==\"graph\"";
    if (strand->needs_file)
        tests[count++] = arena_format(arena, error, "file==\"%s\"", site->source->file);
    if (strand->needs_line)
        tests[count++] = arena_format(arena, error, "line==%" PRId32, site->source->line);
    if (strand->needs_nth)
        tests[count++] = arena_format(arena, error, "nth==%" PRId64, strand->nth);
    const char *cell = site->name->text;
    for (size_t i = 0; cell && i < count; i++)
        cell = tests[i] ? arena_format(arena, error, "%s %s %s", cell, i ? "&&" : "if", tests[i])
                        : NULL;
    return cell;
}

static bool is_worth_listing(const struct strand *strand) {
    return strand->sketch_count && (!(strand->traits & TRAIT_CONSTANT) || strand->is_distinctive ||
                                    strand_is_learning_rate(strand));
}

static bool is_mapped(const struct strand *strand) {
    return strand->root->partner && can_be_named(strand) && can_be_named(strand->root->partner);
}

static bool measure_coverage(const struct strands *strands, struct coverage *coverage,
                             struct arena *arena, struct error *error) {
    for (size_t i = 0; i < strands->all.count; i++) {
        const struct strand *strand = strands->all.items[i];
        if (!strand->is_selected || !is_worth_listing(strand))
            continue;
        if (strand->nth == EVERY_CALL) {
            coverage->tensors += strand->further_calls;
            coverage->paired += is_mapped(strand) ? strand->further_calls : 0;
            continue;
        }
        coverage->tensors++;
        coverage->has_only_counts |= strand->sketches->detail == DETAIL_SIGNS;
        if (is_mapped(strand) || (strand->line && is_mapped(strand->line))) {
            coverage->paired++;
            continue;
        }
        if (strand->root->is_crowded && !coverage->crowded++)
            coverage->first_crowded = strand->site->name->text;
        if (!coverage->first_unpaired && strand->is_floating && strand->is_distinctive &&
            (strand->follows_pair || !strand->site->op) && !strand->is_vouched_for &&
            !strand->is_backward) {
            coverage->first_unpaired =
                can_be_named(strand) ? cell_for(strand, arena, error) : strand->site->name->text;
            if (!coverage->first_unpaired)
                return false;
        }
    }
    return true;
}

static void mark_selected(const struct strands *strands) {
    for (uint32_t item = 0; item < strands->listing->items.count; item++) {
        struct strand *strand = strands->by_item.items[item];
        if (!strand || !strands->listing->items.items[item].is_selected)
            continue;
        strand->is_selected = true;
        if (strand->line)
            strand->line->is_selected = true;
    }
}

static bool list_suggestions(const struct strands *strands, struct suggestions *suggestions,
                             struct error *error) {
    for (size_t i = 0; i < strands->all.count; i++) {
        const struct strand *a = strands->all.items[i], *b = a->root->partner;
        if (!a->is_selected || !is_worth_listing(a) || !is_mapped(a))
            continue;
        const struct suggestion suggestion = {
            {cell_for(a, &suggestions->arena, error), cell_for(b, &suggestions->arena, error)},
            b->evidence};
        if (!suggestion.cells[SIDE_A] || !suggestion.cells[SIDE_B] ||
            !ARRAY_PUSH(suggestions->list, suggestion, error))
            return false;
    }
    return true;
}

/* Rounding adds up through a model, so tensors may be further apart than one op would put them. */
static double leeway_for(const struct diff *diff, const struct strands *sides) {
    const struct tolerance_rule *given = &diff->options->tolerances.base;
    const double rounding = MAX(sides[SIDE_A].rounding, sides[SIDE_B].rounding);
    return MAX(MAX(1e-3, MIN(20 * rounding, 0.06)), MIN(given->bounds[BOUND_RTOL], 0.25));
}

/* How far apart they may be if nothing is wrong. */
static double rounding_for(const struct diff *diff, const struct strands *sides) {
    const double of_one_op = MAX(sides[SIDE_A].rounding, sides[SIDE_B].rounding);
    return MAX(10 * of_one_op, diff->options->tolerances.base.bounds[BOUND_RTOL]);
}

bool diff_suggest(struct diff *diff, struct suggestions *suggestions, struct error *error) {
    const struct diff_options *options = diff->options;
    struct strands sides[SIDE_COUNT] = {
        {.listing = &diff->listings[SIDE_A], .first_step = -options->step_offset},
        {.listing = &diff->listings[SIDE_B], .first_step = options->step_offset},
    };
    bool ok = true;
    for (size_t side = 0; ok && side < SIDE_COUNT; side++) {
        const struct listing_visitor visitor = {strands_visit, &sides[side], NEEDS_NTH};
        ok = listing_read(&diff->listings[side], options->selection, visitor, error) &&
             strands_finish(&sides[side], error);
    }
    ok = ok && match_by_values(sides, leeway_for(diff, sides), error) &&
         match_by_place(sides, rounding_for(diff, sides), error) &&
         listing_select(&diff->listings[SIDE_A], options->selection, options->targets[SIDE_A],
                        error);
    for (size_t side = 0; ok && side < SIDE_COUNT; side++) {
        mark_selected(&sides[side]);
        ok = measure_coverage(&sides[side], &suggestions->coverage[side], &suggestions->arena,
                              error);
    }
    ok = ok && list_suggestions(&sides[SIDE_A], suggestions, error);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        strands_release(&sides[side]);
    return ok;
}

void suggestions_release(struct suggestions *suggestions) {
    free(suggestions->list.items);
    arena_release(&suggestions->arena);
}

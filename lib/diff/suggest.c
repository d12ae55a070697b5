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
    if (!is_plain_text(name) || strchr(" #'", *name) || strchr(name, '[') || strstr(name, " #") ||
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

static bool list_suggestions(const struct strands *strands, struct suggestions *suggestions,
                             struct error *error) {
    const struct listing *listing = strands->listing;
    for (uint32_t item = 0; item < listing->items.count; item++) {
        if (strands->by_item.items[item] && listing->items.items[item].is_selected)
            strands->by_item.items[item]->is_selected = true;
    }
    for (size_t i = 0; i < strands->all.count; i++) {
        const struct strand *a = strands->all.items[i], *b = a->root->partner;
        if (!a->is_selected || !a->sketch_count ||
            (a->traits & TRAIT_CONSTANT && !a->is_distinctive))
            continue;
        suggestions->candidates++;
        if (!b || !can_be_named(a) || !can_be_named(b))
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
    if (ok)
        match_by_values(sides, leeway_for(diff, sides));
    ok = ok && match_by_place(sides, error) &&
         listing_select(&diff->listings[SIDE_A], options->selection, options->targets[SIDE_A],
                        error) &&
         list_suggestions(&sides[SIDE_A], suggestions, error);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        strands_release(&sides[side]);
    return ok;
}

void suggestions_release(struct suggestions *suggestions) {
    free(suggestions->list.items);
    arena_release(&suggestions->arena);
}

/* --suggest-map: a map file on standard output, and how it was found on standard error. */
#include <inttypes.h>

#include "cli/report.h"
#include "diff/printing.h"
#include "diff/suggest.h"

/* A terminal gets the file's own form too, so that it can be copied from there. */
const struct layout suggestion_layout = {
    .own = {"a", "b", "evidence"}, .json = "a,b,evidence", .pipe = "a,b"};

static void print_coverage(const struct coverage *coverage, const char *path) {
    if (coverage->has_only_counts)
        note(
            "%s: warning: it has counts in place of values, which pair few tensors and may mislead; record with " VALUE_MODES,
            path);
    if (!coverage->tensors)
        trouble("%s: cannot tell: no selected tensor has values; record with " VALUE_MODES, path);
    else if (coverage->paired < coverage->tensors)
        note("%s: the map leaves out %" PRId64 " of %" PRId64 " tensors%s%s", path,
             coverage->tensors - coverage->paired, coverage->tensors,
             coverage->first_unpaired ? "; look first at " : "",
             coverage->first_unpaired ? coverage->first_unpaired : "");
    if (coverage->crowded)
        trouble("%s: cannot tell the partner of %" PRId64
                " tensor%s, such as %s: more than %d others are nearly the same",
                path, coverage->crowded, coverage->crowded == 1 ? "" : "s", coverage->first_crowded,
                MOST_NEIGHBOURS);
}

bool print_suggestions(struct diff *diff, struct table *table) {
    struct suggestions suggestions = {0};
    struct error error;
    if (!diff_suggest(diff, &suggestions, &error)) {
        trouble("%s", error.text);
        suggestions_release(&suggestions);
        return false;
    }
    const size_t count = suggestions.list.count;
    size_t by_place = 0;
    for (size_t i = 0; i < count; i++) {
        const struct suggestion *suggestion = &suggestions.list.items[i];
        const struct value own[] = {
            text_value(suggestion->cells[SIDE_A]), text_value(suggestion->cells[SIDE_B]),
            text_value(suggestion->evidence == EVIDENCE_PLACE ? "place" : "values")};
        by_place += suggestion->evidence == EVIDENCE_PLACE;
        table_row(table, NULL, own, false);
    }
    note("%zu pair%s: %zu by values, %zu by place", count, count == 1 ? "" : "s", count - by_place,
         by_place);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        print_coverage(&suggestions.coverage[side], diff->listings[side].dump->path);
    suggestions_release(&suggestions);
    return count > 0;
}

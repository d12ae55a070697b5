/* --suggest-map: a map file on standard output, and how it was found on standard error. */
#include <inttypes.h>

#include "cli/report.h"
#include "diff/printing.h"
#include "diff/suggest.h"

/* A terminal gets the file's own form too, so that it can be copied from there. */
const struct layout suggestion_layout = {
    .own = {"a", "b", "evidence"}, .json = "a,b,evidence", .pipe = "a,b"};

bool print_suggestions(struct diff *diff, struct table *table) {
    struct suggestions suggestions = {0};
    struct error error;
    require(diff_suggest(diff, &suggestions, &error), &error);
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
    if (suggestions.candidates)
        note("%zu of A's %" PRId64
             " tensors have a partner: %zu by their values, %zu by their place",
             count, suggestions.candidates, count - by_place, by_place);
    else
        trouble("%s: cannot tell: no selected tensor has values; record with FULL_TENSOR or "
                "DebugIdentity",
                diff->listings[SIDE_A].dump->path);
    suggestions_release(&suggestions);
    return count > 0;
}

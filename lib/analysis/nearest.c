#include "analysis/nearest.h"

#include <ctype.h>
#include <stdbool.h>

#include "base/bytes.h"

/* Only the ends of longer names are compared. */
enum { COMPARED = 128, EDIT_COST = 16 };

/* Edit distance, ignoring case. Leaving out the start of `name`, as of a scope, costs little. */
static size_t distance(const char *wanted, size_t wanted_size, const char *name) {
    const size_t rows = MIN(wanted_size, COMPARED), columns = MIN(strlen(name), COMPARED);
    wanted += wanted_size - rows;
    name += strlen(name) - columns;
    size_t costs[COMPARED + 1] = {0};
    for (size_t j = 1; j <= columns; j++)
        costs[j] = name[j - 1] == '/' ? MIN(j, EDIT_COST) : costs[j - 1] + EDIT_COST;
    for (size_t i = 0; i < rows; i++) {
        size_t diagonal = costs[0];
        costs[0] += EDIT_COST;
        for (size_t j = 1; j <= columns; j++) {
            const bool same =
                tolower((unsigned char)wanted[i]) == tolower((unsigned char)name[j - 1]);
            const size_t replaced = diagonal + (same ? 0 : EDIT_COST);
            diagonal = costs[j];
            costs[j] = MIN(replaced, MIN(costs[j], costs[j - 1]) + EDIT_COST);
        }
    }
    return costs[columns];
}

void nearest_offer(struct nearest *nearest, const char *name) {
    const size_t apart = distance(nearest->wanted, nearest->wanted_size, name);
    for (size_t at = 0; at < NEAREST_COUNT; at++) {
        if (nearest->best[at].name &&
            (nearest->best[at].distance != apart ? nearest->best[at].distance < apart
                                                 : strcmp(nearest->best[at].name, name) < 0))
            continue;
        memmove(nearest->best + at + 1, nearest->best + at,
                (NEAREST_COUNT - at - 1) * sizeof *nearest->best);
        nearest->best[at].name = name;
        nearest->best[at].distance = apart;
        return;
    }
}

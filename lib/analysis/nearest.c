#include "analysis/nearest.h"

#include <ctype.h>

#include "base/bytes.h"

/* Only the ends of longer names are compared. */
enum { COMPARED = 128, EDIT_COST = 16 };

/* A name that holds the wanted one comes after those one edit away, and before those two away. */
enum { SHORTEST_PART = 3, PART_COST = EDIT_COST * 3 / 2 };

static bool is_same(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edit distance, in which a swap is one edit. Leaving out the start of `name`, as of a scope, costs
 * little. */
static size_t distance(const char *wanted, size_t wanted_size, const char *name) {
    const size_t rows = MIN(wanted_size, COMPARED), columns = MIN(strlen(name), COMPARED);
    wanted += wanted_size - rows;
    name += strlen(name) - columns;
    size_t table[3][COMPARED + 1] = {0};
    size_t *costs = table[0];
    for (size_t j = 1; j <= columns; j++)
        costs[j] = name[j - 1] == '/' ? MIN(j, EDIT_COST) : costs[j - 1] + EDIT_COST;
    for (size_t i = 1; i <= rows; i++) {
        const size_t *above = costs, *two_above = table[(i + 1) % 3];
        costs = table[i % 3];
        costs[0] = above[0] + EDIT_COST;
        for (size_t j = 1; j <= columns; j++) {
            const size_t replaced =
                above[j - 1] + (is_same(wanted[i - 1], name[j - 1]) ? 0 : EDIT_COST);
            costs[j] = MIN(replaced, MIN(above[j], costs[j - 1]) + EDIT_COST);
            if (i > 1 && j > 1 && is_same(wanted[i - 1], name[j - 2]) &&
                is_same(wanted[i - 2], name[j - 1]))
                costs[j] = MIN(costs[j], two_above[j - 2] + EDIT_COST);
        }
    }
    return costs[columns];
}

/* Whether the wanted name, less its slot, is a part of this one, as "loss" is of a scope's name. */
static bool is_part_of(const struct nearest *nearest, const char *name) {
    const char *slot = memchr(nearest->wanted, ':', nearest->wanted_size);
    const size_t size = slot ? (size_t)(slot - nearest->wanted) : nearest->wanted_size;
    return size >= SHORTEST_PART && memmem(name, strlen(name), nearest->wanted, size);
}

void nearest_offer(struct nearest *nearest, const char *name) {
    for (size_t at = 0; at < NEAREST_COUNT && nearest->best[at].name; at++) {
        if (strcmp(nearest->best[at].name, name) == 0)
            return;
    }
    size_t apart = distance(nearest->wanted, nearest->wanted_size, name);
    if (apart > PART_COST && is_part_of(nearest, name))
        apart = PART_COST + MIN(strlen(name) / 8, EDIT_COST / 2 - 1);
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

void nearest_explain(const struct nearest *nearest, struct error *error) {
    for (size_t at = 0; at < NEAREST_COUNT && nearest->best[at].name; at++)
        error_append(error, "%s%.1000s", at ? ", " : "; the nearest are ", nearest->best[at].name);
}

#include "trace/lanes.h"

#include <stdlib.h>

#include "base/bytes.h"

enum { NEVER_USED = -1 };

static bool double_lanes(struct lanes *lanes, struct error *error) {
    const size_t leaves = MAX(2 * lanes->leaves, 1);
    int64_t *ends = calloc(2 * leaves, sizeof *ends);
    if (!ends)
        return out_of_memory(error);
    for (size_t i = 0; i < leaves; i++)
        ends[leaves + i] = i < lanes->leaves ? lanes->ends[lanes->leaves + i] : NEVER_USED;
    for (size_t at = leaves - 1; at; at--)
        ends[at] = MIN(ends[2 * at], ends[2 * at + 1]);
    free(lanes->ends);
    *lanes = (struct lanes){ends, leaves};
    return true;
}

bool lanes_take(struct lanes *lanes, int64_t start, int64_t end, uint32_t *lane,
                struct error *error) {
    if ((!lanes->leaves || lanes->ends[1] >= start) && !double_lanes(lanes, error))
        return false;
    int64_t *ends = lanes->ends;
    size_t at = 1;
    while (at < lanes->leaves)
        at = 2 * at + (ends[2 * at] >= start);
    *lane = (uint32_t)(at - lanes->leaves);
    ends[at] = end;
    for (at /= 2; at; at /= 2)
        ends[at] = MIN(ends[2 * at], ends[2 * at + 1]);
    return true;
}

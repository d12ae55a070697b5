/* The field `nth`, which tells apart the layers that one eager line runs. */
#pragma once

#include "dump/record.h"

/* A zeroed one has seen nothing. */
struct repeats {
    struct map counters;                    /* by run, name and source line */
    ARRAY(struct repeat_counter *) by_site; /* the last that each site used */
    struct arena arena;
};

/* Stands for the source line that `nth` counts by. */
uint64_t hash_source_line(const struct site *site);
/* Sets the record's `nth`. It must be given every record of that name, in order. */
bool repeats_count(struct repeats *repeats, struct record *record, struct error *error);

void repeats_release(struct repeats *repeats);

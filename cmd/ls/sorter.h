/* Holds records, as compactly as their columns allow, until all can be printed in order. */
#pragma once

#include "cli/table.h"

/* In the order of --sort's choices. */
enum sort_key { SORT_TIME, SORT_SIZE, SORT_OP, SORT_NAME };

/* Zeroed but for the first three fields, it is empty. */
struct sorter {
    enum sort_key key;
    bool reverse;
    bool keeps_figures; /* the fields that a scan works out only when asked */
    ARRAY(const struct kept_record *) records;
    struct arena arena;
};

void sorter_add(struct sorter *sorter, const struct record *record);

/* Prints the records and releases them. Ties keep their order, unless all is reversed. */
void sorter_print(struct sorter *sorter, struct table *table);

/* Tells an error that is new at a record from one that it inherited. */
#pragma once

#include "lineage/feeders.h"

enum cause { CAUSE_UNKNOWN, CAUSE_NEW, CAUSE_INHERITED };

/* `*differs` is unknown for an item that cannot be compared; the search looks through those. */
typedef bool item_judge(void *context, uint32_t item, enum truth *differs, struct error *error);

/* Zeroed but for the wiring's listing, the judge and its context, it is ready for use. */
struct causes {
    struct wiring wiring;
    item_judge *judge;
    void *context;
    ARRAY(uint8_t) states; /* by item */
    ARRAY(struct cause_step) trail;
    struct feeders feeders;
    uint32_t first_difference; /* nothing before it differs */
};

bool causes_find(struct causes *causes, uint32_t item, enum cause *cause, struct error *error);
void causes_release(struct causes *causes);

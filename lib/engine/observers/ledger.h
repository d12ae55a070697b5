/* The observer that says what was in memory when the heap's limit made an op fail. */
#pragma once

#include "engine/plan.h"

struct ledger_entry {
    const char *name; /* NODE:SLOT, or a variable's; NULL if no step has seen it */
    bool is_variable;
    const struct dtype *dtype;
    char shape[SHAPE_TEXT_SIZE];
    uint64_t bytes;
};

/* It can observe any of a runtime's plans. */
struct ledger {
    struct observer observer;
    struct runtime *runtime;
    ARRAY(struct ledger_entry) entries; /* the largest first. Tiny tensors have none. */
    uint64_t used;                      /* in all; 0 unless the limit was met */
    struct map labels;
    struct arena arena;
};

void ledger_open(struct ledger *ledger, struct runtime *runtime);
void ledger_close(struct ledger *ledger);

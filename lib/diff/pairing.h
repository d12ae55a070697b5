/* Which record of A meets which of B. */
#pragma once

#include "diff/map_file.h"

enum pair_status {
    PAIR_PENDING,
    PAIR_EQUAL,
    PAIR_DIFFERS,
    PAIR_ONLY_A,
    PAIR_ONLY_B,
    PAIR_INCOMPARABLE,
    PAIR_STATUS_COUNT,
};

struct pair {
    uint32_t items[SIDE_COUNT]; /* one may be NO_ITEM */
    uint8_t status;             /* enum pair_status */
    bool is_selected;
};

/* Zeroed but for the first three fields, it has no pairs. */
struct pairing {
    const struct listing *listings; /* of both sides */
    bool by_step;                   /* also where the counts of records agree */
    int64_t step_offset;            /* A's step 0 is this one of B */
    ARRAY(struct pair) pairs;
    ARRAY(uint32_t) sorted[SIDE_COUNT];
};

/* Pairs the records of one tensor with those of its partner. */
bool pairing_add(struct pairing *pairing, struct series a, struct series b, struct error *error);

/* Pairs every tensor with the one that has its plain name. */
bool pairing_add_namesakes(struct pairing *pairing, struct naming namings[SIDE_COUNT],
                           struct error *error);

/* Puts the pairs in A's order, then what only B has in its own, and drops repeats. */
void pairing_finish(struct pairing *pairing);

void pairing_release(struct pairing *pairing);

/* A few bytes of every record of a dump, in order: enough to pair them, link them and reload any.
 */
#pragma once

#include "analysis/scan.h"

#define NO_ITEM UINT32_MAX

/* A record, or an eager call. */
struct listed {
    const struct site *site;
    uint64_t locator;
    int64_t step;
    uint32_t ordinal, index, member, run;
    uint32_t position; /* of a call: how many inputs it has */
    uint32_t call;     /* whose output it is, or NO_ITEM */
    union {
        uint32_t kibibytes;
        uint32_t first_producer; /* of a call */
    };
    bool is_call : 1;
    bool is_lost : 1; /* it is damaged, and only keeps its place */
    bool is_selected : 1;
    bool is_ghost : 1;
    bool slot_unknown : 1;
};

static inline bool is_function_result(const struct site *site) {
    return site->kind == KIND_EAGER && site->graph_name;
}

/* Items, in order. */
struct series {
    const uint32_t *items;
    size_t count;
};

#define SERIES_OF(array) ((struct series){(array).items, (array).count})

/* Zeroed but for the first five fields, it is ready to be read. */
struct listing {
    struct dump *dump;
    problem_handler *report;
    void *context;
    void (*on_progress)(int64_t records); /* may be NULL */
    bool takes_ghosts;                    /* of a partial pack */

    ARRAY(struct listed) items;
    ARRAY(uint32_t) calls;
    /* For each input of each call: the record that is it, the call that last wrote it, or NO_ITEM.
     */
    ARRAY(uint32_t) producers;
    size_t name_count;
    struct series *by_name;
    int64_t *ordinal_ends;  /* by name: one more than the last, or 0 */
    struct verdict verdict; /* of the last selection */
    struct arena arena;
};

/* Sees each record as it is listed, with the fields that it `needs`. */
struct listing_visitor {
    bool (*visit)(void *context, const struct record *record, uint32_t item, struct error *error);
    void *context;
    unsigned needs;
};

/* Lists every record, as selected. Of the selection it uses only what starts a step. */
bool listing_read(struct listing *listing, const struct selection *selection,
                  struct listing_visitor visitor, struct error *error);

/* Leaves selected only the records that the selection and the targets, which may be NULL, take. */
bool listing_select(struct listing *listing, const struct selection *selection,
                    struct targets *targets, struct error *error);

/* The whole record again, as yet unmeasured. Any thread may call it with its own workspace. */
bool listing_reload(const struct listing *listing, struct workspace *workspace, uint32_t item,
                    struct record *record, struct error *error);

/* The item of a ref, or NO_ITEM. */
uint32_t listing_find(const struct listing *listing, const struct tensor_name *name,
                      int64_t ordinal);

/* Says why the dump has no such tensor, with the nearest names. */
void listing_explain(const struct listing *listing, const struct target *target,
                     struct error *error);

/* How many of the series' items come before this one. */
size_t series_rank(struct series series, uint32_t item);

void listing_release(struct listing *listing);

/* A few bytes of every record of one source, in order: enough to link them and to reload any. */
#pragma once

#include "analysis/scan.h"

#define NONE UINT32_MAX

enum health {
    HEALTH_GOOD,
    HEALTH_BAD,
    HEALTH_UNKNOWN, /* it may be floating-point, and the dump does not say how it is */
    HEALTH_OPAQUE,  /* a variant, or of a type that the mode passes over */
    HEALTH_NOT_FLOAT,
    HEALTH_CALL, /* no record, but an eager call; its outputs follow */
};

struct item {
    const struct site *site;
    uint64_t locator; /* the record's; of a call, its place in `calls` */
    uint32_t ordinal, step, index, member, run;
    uint32_t vertex; /* in the flow, or NONE */
    uint16_t position;
    uint8_t health;
    uint8_t kinds; /* of a bad one: SEEK_NAN and SEEK_INF; both if it is only known to be bad */
    bool kinds_known;
    bool has_only_minus_inf;
    bool slot_unknown;
    bool is_asked; /* the user named it */
};

struct history {
    struct dump *dump;
    struct source *source;
    ARRAY(struct item) items;
    ARRAY(const struct call *) calls;
    bool has_bad;
    struct arena arena;
};

/* One history for each source. A zeroed set is empty. */
struct histories {
    ARRAY(struct history *) all;
    ARRAY(struct history *) by_run;
};

/* Takes any entry but a problem, from a scan for linking that measures health. */
struct item *histories_add(struct histories *histories, struct dump *dump,
                           const struct entry *entry, struct error *error);

/* Puts v1 runs that overlap in time one after another. */
void history_order_steps(struct history *history);

void histories_release(struct histories *histories);

/* The whole record again, with all its statistics. */
bool history_reload(const struct history *history, const struct item *item, struct record *record,
                    struct error *error);

/* The end of the step that starts at `start`. */
size_t history_step_end(const struct history *history, size_t start);

bool history_has_bad(const struct history *history, size_t start, size_t end);

static inline bool history_is_v1(const struct history *history) {
    return history->items.count && history->items.items[0].site->kind == KIND_NONE;
}

/* Tensors that are asked for by name: NODE, NODE:SLOT or a ref, each perhaps with a slice. */
#pragma once

#include "analysis/fields.h"
#include "dump/catalog.h"
#include "tensor/view.h"

struct target {
    const char *spelled; /* without its slice */
    const char *name;    /* NODE:SLOT */
    int64_t ordinal;     /* UNKNOWN for all its records */
    int64_t time_us;     /* that its record should have; 0 if any will do */
    struct slice slice;
    bool found;
    bool served, refused; /* for the caller: whether it could use one of the records, or not */
    struct target *same;  /* the next with this name and ordinal */
};

/* A zeroed set is empty. */
struct targets {
    ARRAY(struct target *) all;
    struct map by_name; /* to a struct target_name */
    size_t unfound_refs;
    bool has_whole_names;
    const struct target *outdated; /* one whose record has another time */
    struct arena arena;
};

/* Where it starts, or else the text's end. A name may have brackets too, as JAX's keys do. */
const char *find_slice(const char *text);

/* Fills in what the text says, and nothing else. */
bool target_parse(struct target *target, const char *text, struct arena *arena,
                  struct error *error);

bool targets_add(struct targets *targets, const char *text, struct error *error);
/* For the ref of a row that must be of this very record, and not of a later dump in its place. */
bool targets_add_timed(struct targets *targets, const char *text, int64_t time_us,
                       struct error *error);
/* Makes every target unfound, for another dump. */
void targets_reset(struct targets *targets);
void targets_release(struct targets *targets);

/* A feed of x:0 runs as _arg_x_0_INDEX, or in TensorFlow 1.1 as _recv_x_0. NULL for other names. */
const char *fed_name(const struct tensor_name *name, char buffer[VALUE_TEXT_SIZE]);

/* Whether any target has this name, or for a fed placeholder the name that it was fed by. */
bool targets_have_name(const struct targets *targets, const struct tensor_name *name);

enum { TARGET_CHAINS = 4 };

/* Fills `chains` with lists, linked by `same`, of the targets that name a record; returns how many.
 */
size_t targets_of(const struct targets *targets, const struct record *record,
                  struct target *chains[TARGET_CHAINS]);

/* Marks the targets that name a record as found, and says whether there are any. */
bool targets_mark(struct targets *targets, const struct record *record);

static inline bool targets_all_found(const struct targets *targets) {
    return !targets->has_whole_names && !targets->unfound_refs;
}

/* Says why a target was not found. `counts` is how many records each name has had, by its id. */
void target_explain(const struct target *target, const struct catalog *catalog,
                    const int64_t *counts, size_t count_size, struct error *error);

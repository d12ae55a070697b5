/* The names that tensors are paired by. */
#pragma once

#include "analysis/regex.h"
#include "dump/record.h"

struct rename {
    struct regex *regex;
    const char *replacement;
};

/* A zeroed list changes nothing. */
struct renames {
    ARRAY(struct rename) list;
};

/* "REGEX=TEXT", which is not copied. */
bool renames_add(struct renames *renames, const char *text, struct error *error);
void renames_release(struct renames *renames);

struct paired_name {
    const char *renamed; /* NODE:SLOT */
    /* The same, without what differs between runs: a feed's place, or a function's number. */
    const char *plain;
};

/* Zeroed but for `renames`, which may be NULL, it is ready for the names of one dump. */
struct naming {
    const struct renames *renames;
    ARRAY(struct paired_name) by_id;
    struct arena arena;
};

bool naming_get(struct naming *naming, const struct tensor_name *name, struct paired_name *paired,
                struct error *error);
void naming_release(struct naming *naming);

/* What tfdump-cat's modes work on, and the modes. */
#pragma once

#include "cli/table.h"
#include "tensor/view.h"

/* A record, or a slice of one. */
struct piece {
    const struct record *record; /* with the slice's shape and size */
    const struct shape *whole_shape;
    const struct kernels *kernels;
    struct values *values; /* NULL for an uninitialized tensor, which has no view either */
    const struct view *view;
};

enum outcome {
    OUTCOME_SHOWN,
    OUTCOME_EMPTY,      /* there was nothing to show, and that is an answer */
    OUTCOME_WRONG_TYPE, /* the mode cannot take this dtype */
    OUTCOME_FAILED,     /* the error says why */
};

struct mode {
    const char *flag;
    /* Returns the enum needs of the fields that it prints. May be NULL. */
    unsigned (*open)(const char *argument, bool has_several_dumps);
    enum outcome (*show)(const struct piece *piece, struct error *error);
    void (*close)(void); /* may be NULL */
    bool shows_uninitialized;
};

extern const struct mode values_mode, raw_mode, npy_mode, export_mode, locate_mode, histogram_mode;

extern struct cat_options {
    int64_t edge_items; /* UNKNOWN unless given; 0 for all */
    int64_t bins;
} cat_options;

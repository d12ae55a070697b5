/* A few numbers that stand for a tensor, so that thousands can be compared with each other. */
#pragma once

#include "dump/dump.h"

enum { SKETCH_BUCKETS = 16 };

enum sketch_detail { DETAIL_NONE, DETAIL_SIGNS, DETAIL_MOMENTS, DETAIL_VALUES };

struct sketch {
    enum sketch_detail detail;
    bool is_uniform; /* all its elements are one number, as far as can be told */
    const struct shape *shape;
    int rank; /* may be UNKNOWN */
    int64_t size, negative, zero, non_finite;
    double norm;       /* of the finite elements */
    double moments[4]; /* min, max, mean and std */
    /* Each element is added to one, with a sign that its place decides. That keeps distances. */
    double buckets[SKETCH_BUCKETS];
};

/* DETAIL_NONE for a record that is not numeric, or tells nothing of its numbers. */
bool sketch_make(const struct dump *dump, struct workspace *workspace, struct record *record,
                 struct sketch *sketch, struct error *error);

bool sketch_shapes_agree(const struct sketch *a, const struct sketch *b);

/* About |a - b| / |b| over the whole tensor, from the detail that both have; or infinity. */
double sketch_distance(const struct sketch *a, const struct sketch *b);

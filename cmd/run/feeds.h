/* --feed and --feed-steps. */
#pragma once

#include "cli/options.h"
#include "engine/session.h"

struct feeding {
    struct words fixed, stepped; /* the options' arguments */
    ARRAY(struct stepped_feed) series;
    ARRAY(const char *) files; /* that values were read from */
    struct arena arena;
};

/* JSON or a file, for the tensor of that name. `dtype` may be NULL. */
struct ndarray *read_value(struct heap *heap, const char *name, const struct dtype *dtype,
                           const char *value, struct error *error);

/* Reads each value and feeds it, or its first slice. These end the command on a mistake. */
void feeding_start(struct feeding *feeding, struct session *session, int64_t steps);

/* After the last slice comes the first again. */
void feeding_advance(const struct feeding *feeding, struct session *session, int64_t step);

/* Before the session is closed. */
void feeding_release(struct feeding *feeding);

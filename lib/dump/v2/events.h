/* Reads the small streams of a tfdbg2 set, one DebugEvent after another. */
#pragma once

#include "debug_event.pb-c.h"
#include "dump/v2/model.h"

/* Unless the error is fatal, a visitor that fails has only found that record damaged. */
struct v2_visitor {
    void *context;
    /* One of these is set. `index` is the record's number in its file. */
    bool (*in_place)(void *context, struct wire event, int64_t index);
    bool (*unpacked)(void *context, const Pb__Event *event, struct error *error);
};

/* Goes on from the file's cursor. Damage is added to the dump's problems, and sets `*damaged`. */
bool v2_visit_events(struct dump *dump, struct v2_set *set, enum v2_file file,
                     const struct v2_visitor *visitor, bool *damaged, struct error *error);

/*
 * A model as its user runs it: load, name the feeds, fetches and targets, start, and then step.
 * A feed or a fetch is a key of the signature, or else NODE:SLOT or NODE. Errors name the model.
 */
#pragma once

#include "engine/names.h"
#include "engine/plan.h"

struct name_list {
    ARRAY(const char *) list;
};

struct feed_list {
    struct name_list tensors;
    ARRAY(struct ndarray *) values;
};

/* A zeroed one can be closed. */
struct session {
    struct engine *engine;
    const char *path;
    const Pb__SignatureEntry *signature; /* may be NULL */
    bool names_signature;
    struct feed_list feeds;     /* the user's, and the assets */
    struct name_list spellings; /* of the fetches */
    struct name_list fetches, targets, inits;
    struct plan *plan;               /* NULL until it is needed, and after a name is added */
    struct observer *start_observer; /* of restoring and of the inits; may be NULL */
    bool is_started;
    struct arena arena;
};

/* The checkpoint and the signature may be NULL. It needs closing either way. */
bool session_load(struct session *session, const char *path, const char *checkpoint,
                  const char *signature, unsigned threads, struct error *error);

/* What the graph says of a tensor that is to be fed. */
bool session_describe(struct session *session, const char *name, struct declaration *declared,
                      struct error *error);

/* Converts the value if the graph tells the dtype, and holds it until that name is fed again. */
bool session_feed(struct session *session, const char *name, struct ndarray *value,
                  struct error *error);

bool session_add_fetch(struct session *session, const char *name, struct error *error);
bool session_add_target(struct session *session, const char *name, struct error *error);
bool session_add_init(struct session *session, const char *name, struct error *error);

/* Plans, and runs nothing. With nothing to fetch or run, it fetches the signature's outputs. */
bool session_plan(struct session *session, struct error *error);

/* Restores the variables if that is yet to do, and runs each init that has not run. */
bool session_start(struct session *session, struct error *error);

/* Does those two if need be. An error of the step itself names its node, and not the model. */
bool session_step(struct session *session, struct observer *observer, struct error *error);

void session_close(struct session *session);

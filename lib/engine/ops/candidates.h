/* The classes that a sampled loss, such as nce_loss, sets against the true ones. */
#pragma once

#include "engine/ops/philox.h"

enum candidates { ALL_CANDIDATES, UNIFORM_CANDIDATES, LOG_UNIFORM_CANDIDATES };

/* TensorFlow sets this many blocks aside for each candidate. */
enum { CANDIDATE_BLOCKS = 512 };

/* The op's form is an enum candidates. */
bool candidates_draw(struct op_call *call, struct philox stream);

bool candidates_find_hits(struct op_call *call);

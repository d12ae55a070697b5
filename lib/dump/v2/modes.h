/* What a TensorProto says of the watched tensor, in each of tfdbg2's modes. */
#pragma once

#include "dump/dump.h"

enum v2_mode {
    MODE_NO_TENSOR = 1,
    MODE_CURT_HEALTH = 2,
    MODE_CONCISE_HEALTH = 3,
    MODE_FULL_HEALTH = 4,
    MODE_SHAPE = 5,
    MODE_FULL_TENSOR = 7,
    MODE_THREE_SLOTS = 8,
};

/* These fill in the record. If a summary contradicts itself or its op, `*flaw` says how, unless
 * `flaw` is NULL. */
bool v2_take_tensor(struct dump *dump, struct workspace *workspace, uint64_t mode,
                    struct window *window, const struct tensor_proto *proto, struct record *record,
                    const char **flaw, struct error *error);

/* For any mode but FULL_TENSOR. */
bool v2_take_summary(struct dump *dump, struct workspace *workspace, uint64_t mode,
                     struct window *window, const struct tensor *vector, struct record *record,
                     const char **flaw, struct error *error);

/* A task's output as a record, so that EXPR and the rules of tfdump-why apply to it. */
#pragma once

#include "analysis/selection.h"
#include "engine/plan.h"
#include "why/evidence.h"

/* It points into itself, so it must not move. It can be measured only while the value lasts. */
struct live_record {
    struct held_record held;
    struct site site;
    struct tensor_name name;
    char text[MAX_NAME_SIZE + 64];
    int64_t shape_room[1 + MAX_RANK];
};

const struct shape *shape_in(int64_t room[1 + MAX_RANK], int rank, const int64_t *dims);

/* With NULL for the value, it has only a name and an op. */
void live_describe(struct live_record *live, const struct task *task, size_t slot,
                   const struct ndarray *value);

bool live_measure(struct live_record *live, enum depth depth, struct error *error);

/* Measures only if that can decide. */
bool live_test(struct live_record *live, const struct expr *condition, enum truth *truth,
               struct error *error);

/* A feed is tested by the name that it was fed by too. */
bool task_is_selected(const struct selection *selection, const struct plan *plan,
                      const struct task *task);

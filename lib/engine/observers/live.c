#include "engine/observers/live.h"

#include <stdio.h>

#include "base/clock.h"
#include "dump/v1_writer.h"

const struct shape *shape_in(int64_t room[1 + MAX_RANK], int rank, const int64_t *dims) {
    memcpy(room + 1, dims, (size_t)rank * sizeof *dims);
    return memcpy(room, &(struct shape){rank}, sizeof(struct shape));
}

void live_describe(struct live_record *live, const struct task *task, size_t slot,
                   const struct ndarray *value) {
    static const struct run run;
    struct record *record = &live->held.record;
    snprintf(live->text, sizeof live->text, "%s:%zu", task->name, slot);
    live->name = (struct tensor_name){live->text, task->name, (int32_t)slot, 0};
    live->site = (struct site){.name = &live->name, .op = task->op->name, .device = LOCAL_CPU};
    record_init(record, &run, 0);
    record->site = &live->site;
    record->time_us = wall_ns() / 1000;
    if (!value)
        return;
    record->shape = shape_in(live->shape_room, value->rank, value->dims);
    record->rank = (int16_t)value->rank;
    record->tensor = tensor_of(value, &live->held.window);
    record->bytes = (int64_t)ndarray_bytes(value);
    record->contents =
        value->data || ndarray_is(value, DT_VARIANT) ? CONTENTS_VALUES : CONTENTS_UNINITIALIZED;
    if (value->data && dtype_is_numeric(value->dtype))
        record->measured = DEPTH_NONE;
    else
        stats_set_counts(&record->stats, 0, 0, 0);
}

bool live_measure(struct live_record *live, enum depth depth, struct error *error) {
    struct record *record = &live->held.record;
    if (record->measured >= depth)
        return true;
    record->measured = depth;
    return stats_measure(kernels_for(cpu_level()), &live->held.window, &record->tensor, depth,
                         &record->stats, error);
}

bool live_test(struct live_record *live, const struct expr *condition, enum truth *truth,
               struct error *error) {
    *truth = expr_test(condition, &live->held.record);
    if (*truth != TRUTH_UNKNOWN)
        return expr_check(condition, error);
    if (!live_measure(live, depth_for(condition->needs), error))
        return false;
    *truth = expr_test(condition, &live->held.record);
    return expr_check(condition, error);
}

static bool is_selected(const struct selection *selection, const char *node, const char *op) {
    const struct site site = {.name = &(struct tensor_name){.node = node}, .op = op};
    return selection_test_site(selection, &site) != TRUTH_FALSE;
}

bool task_is_selected(const struct selection *selection, const struct plan *plan,
                      const struct task *task) {
    char node[MAX_NAME_SIZE + 1];
    int32_t slot;
    const char *fed =
        task->number < plan->request.feed_count ? plan->request.feeds[task->number] : NULL;
    if (fed)
        snprintf(node, sizeof node, "%.*s", (int)split_slot(fed, strlen(fed), &slot), fed);
    return is_selected(selection, task->name, task->op->name) &&
           (!fed || is_selected(selection, node, task->op->name));
}

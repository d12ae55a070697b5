#include "engine/observers/lookout.h"

static bool see(struct observer *observer, const struct task *task, size_t slot,
                const struct ndarray *value, struct error *error) {
    struct lookout *lookout = (struct lookout *)observer;
    const struct selection *selection = lookout->selection;
    if (lookout->has_match || !lookout->is_tested[task->number] ||
        (lookout->watcher && !watcher_takes(lookout->watcher, task, slot)))
        return true;
    if (!recall_note(&lookout->recall, task, slot, value, lookout->step, &lookout->match, error))
        return false;
    for (size_t i = 0; !lookout->has_match && i < selection->conditions.count; i++) {
        enum truth truth;
        if (!live_test(&lookout->match, selection->conditions.items[i], &truth, error))
            return false;
        lookout->has_answer |= truth != TRUTH_UNKNOWN;
        lookout->has_match = truth == TRUTH_TRUE;
    }
    return !lookout->has_match || live_measure(&lookout->match, DEPTH_FULL, error);
}

bool lookout_open(struct lookout *lookout, struct plan *plan, struct error *error) {
    struct recall *recall = &lookout->recall;
    lookout->observer.see = see;
    recall->keeps_values = recall->measures_change = lookout->selection->needs & NEEDS_CHANGE;
    lookout->is_tested = arena_array(&recall->arena, plan->tasks.count, sizeof(bool), error);
    for (size_t i = 0; lookout->is_tested && i < plan->tasks.count; i++)
        lookout->is_tested[i] = plan->tasks.items[i]->op &&
                                task_is_selected(lookout->selection, plan, plan->tasks.items[i]);
    return lookout->is_tested && recall_open(recall, plan, error);
}

void lookout_close(struct lookout *lookout) {
    recall_close(&lookout->recall);
}

#include "engine/observers/sentry.h"

static bool see(struct observer *observer, const struct task *task, size_t slot,
                const struct ndarray *value, struct error *error) {
    struct sentry *sentry = (struct sentry *)observer;
    const struct selection *selection = sentry->selection;
    if (sentry->has_match || !sentry->is_tested[task->number] ||
        (sentry->watcher && !watcher_takes(sentry->watcher, task, slot)))
        return true;
    if (!recall_note(&sentry->recall, task, slot, value, sentry->step, &sentry->match, error))
        return false;
    for (size_t i = 0; !sentry->has_match && i < selection->conditions.count; i++) {
        enum truth truth;
        if (!live_test(&sentry->match, selection->conditions.items[i], &truth, error))
            return false;
        sentry->has_answer |= truth != TRUTH_UNKNOWN;
        sentry->has_match = truth == TRUTH_TRUE;
    }
    return !sentry->has_match || live_measure(&sentry->match, DEPTH_FULL, error);
}

bool sentry_open(struct sentry *sentry, struct plan *plan, struct error *error) {
    struct recall *recall = &sentry->recall;
    sentry->observer.see = see;
    recall->keeps_values = recall->measures_change = sentry->selection->needs & NEEDS_CHANGE;
    sentry->is_tested = arena_array(&recall->arena, plan->tasks.count, sizeof(bool), error);
    for (size_t i = 0; sentry->is_tested && i < plan->tasks.count; i++)
        sentry->is_tested[i] = plan->tasks.items[i]->op &&
                               task_is_selected(sentry->selection, plan, plan->tasks.items[i]);
    return sentry->is_tested && recall_open(recall, plan, error);
}

void sentry_close(struct sentry *sentry) {
    recall_close(&sentry->recall);
}

#include "why/activations.h"

static struct activation *nth_activation(struct activations *activations, struct plan *plan,
                                         uint32_t n, uint32_t item) {
    struct error *error = activations->flow->error;
    if (n < plan->activations.count)
        return plan->activations.items[n];
    struct activation *activation = ARENA_NEW(&activations->arena, struct activation, error);
    if (!activation)
        return NULL;
    *activation = (struct activation){.plan = plan, .first = item, .latest_link = NONE};
    const bool ok = ARRAY_PUSH(activations->all, activation, error) &&
                    ARRAY_PUSH(plan->activations, activation, error);
    return ok ? activation : NULL;
}

/* A function's ops are traced in order of creation, so those before its first trace were lost. */
static bool missed_first_activation(const struct activations *activations, const struct plan *plan,
                                    const struct site *site) {
    if (!plan->graph->name || !plan->activations.count)
        return false;
    const struct item *first =
        &activations->flow->history->items.items[plan->activations.items[0]->first];
    return site->node->position < first->site->node->position;
}

bool activations_find(struct activations *activations, const uint32_t *traces, size_t count,
                      bool may_start_inside) {
    struct flow *flow = activations->flow;
    for (size_t i = 0; i < count; i++) {
        const struct site *site = flow->history->items.items[traces[i]].site;
        struct plan *plan = &activations->plans->all[site->graph->number];
        if (!ARRAY_COVER(activations->counts, site->id, flow->error))
            return false;
        uint32_t *seen = &activations->counts.items[site->id];
        if (!*seen && may_start_inside && missed_first_activation(activations, plan, site))
            *seen = 1;
        struct activation *activation = nth_activation(activations, plan, (*seen)++, traces[i]);
        if (!activation ||
            !ARRAY_PUSH(activations->links,
                        ((struct trace_link){traces[i], activation->latest_link}), flow->error))
            return false;
        activation->latest_link = (uint32_t)activations->links.count - 1;
    }
    return true;
}

struct activation *activation_peek(struct plan *plan, uint32_t limit) {
    while (plan->taken < plan->activations.count && plan->activations.items[plan->taken]->is_taken)
        plan->taken++;
    struct activation *next =
        plan->taken < plan->activations.count ? plan->activations.items[plan->taken] : NULL;
    return next && next->first < limit ? next : NULL;
}

void activations_clear(struct activations *activations) {
    const struct item *items = activations->flow->history->items.items;
    for (size_t i = 0; i < activations->links.count; i++)
        activations->counts.items[items[activations->links.items[i].item].site->id] = 0;
    for (size_t i = 0; i < activations->all.count; i++)
        activations->all.items[i]->plan->activations.count =
            activations->all.items[i]->plan->taken = 0;
    activations->all.count = activations->links.count = 0;
    arena_release(&activations->arena);
}

void activations_release(struct activations *activations) {
    free(activations->all.items);
    free(activations->links.items);
    free(activations->counts.items);
    arena_release(&activations->arena);
}

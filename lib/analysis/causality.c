#include "analysis/causality.h"

#include <inttypes.h>
#include <stdio.h>

struct first_dump {
    const struct site *site;
    int64_t time_us;
    uint32_t step, member, run;
};

/* It is never 0, so a zeroed state is in no step. Roots that keep their own numbers may share one.
 */
static uint64_t step_key(const struct first_dump *first) {
    return ((uint64_t)first->step + 1) << 32 | first->run;
}

struct name_state {
    uint64_t noted_step, checked_step;
    int64_t noted_time;
    const char *noted_debug_op;
    const struct first_dump *first; /* in checked_step */
};

struct run_state {
    bool warned;
    bool overlaps; /* several Session.runs wrote to the root at once */
};

static bool report(const struct causality *causality, struct problem *problem, const char *node,
                   int64_t step) {
    if (!problem)
        return false;
    problem->node = node;
    problem->step = step;
    causality->report(causality->context, problem);
    return true;
}

static bool warn_unchecked(struct causality *causality, const struct record *record,
                           const char *cause, struct error *error) {
    const struct store *store = causality->dump->store;
    if (causality->runs.items[record->run->id].warned)
        return true;
    causality->runs.items[record->run->id].warned = true;
    struct arena arena = {0};
    const char *path =
        store_path_in(store, 0, record->run->name ? record->run->name : "", &arena, error);
    const bool ok = path && report(causality,
                                   problem_new(&arena, error, SEVERITY_DOUBT, "unchecked", path,
                                               "causality cannot be checked %s", cause),
                                   NULL, UNKNOWN);
    arena_release(&arena);
    return ok;
}

/* The runtime makes these for feeds, so the graph that a user saved does not have them. */
static bool is_feed(const char *node) {
    return starts_with(node, "_arg_") || starts_with(node, "_recv_");
}

/* Devices take turns, so the answer is kept for each graph. Without memory, it is found again. */
static bool has_loop(struct causality *causality, const struct site *site) {
    static char yes, no;
    const char *answer = map_get(&causality->has_loop, &site->graph, sizeof(void *));
    if (answer)
        return answer == &yes;
    bool found = false;
    struct error ignored;
    for (size_t i = 0; !found && i < site->graph->nodes.count; i++)
        found = strstr(site->graph->nodes.items[i]->op, "NextIteration") != NULL;
    map_put(&causality->has_loop, &site->graph, sizeof(void *), found ? &yes : &no, &ignored);
    return found;
}

/* Only an op in a loop is dumped twice in one run. */
static bool may_repeat(struct causality *causality, const struct site *site) {
    const struct node *node = site->node;
    return !node || (has_loop(causality, site) &&
                     (node->input_count || node->control_count || node->sender));
}

bool causality_note(struct causality *causality, const struct record *record, struct error *error) {
    const struct site *site = record->site;
    if (!ARRAY_COVER(causality->runs, record->run->id, error))
        return false;
    if (!site->node && (!site->graph || causality->graph_damaged))
        return warn_unchecked(causality, record, "without the graph; give it with --graph", error);
    if (!site->node && site->graph == causality->supplied && is_feed(site->name->node))
        return true;
    if (!ARRAY_COVER(causality->names, site->name->id, error))
        return false;
    const struct first_dump first = {site, record->time_us, (uint32_t)record->step, record->member,
                                     record->run->id};
    struct name_state *state = &causality->names.items[site->name->id];
    if (state->noted_step == step_key(&first)) {
        if (state->noted_time == record->time_us ||
            !text_is(state->noted_debug_op, site->debug_op) || may_repeat(causality, site))
            return true;
        causality->runs.items[first.run].overlaps = true;
        return warn_unchecked(
            causality, record,
            "where runs overlap in one folder, nor steps told apart; give each run its own", error);
    }
    *state = (struct name_state){.noted_step = step_key(&first),
                                 .noted_time = record->time_us,
                                 .noted_debug_op = site->debug_op};
    return ARRAY_PUSH(causality->firsts, first, error);
}

static const struct first_dump *first_of(const struct causality *causality, struct edge input,
                                         uint64_t step) {
    const struct tensor_name *name = catalog_find_name(&causality->dump->catalog, input);
    if (!name || name->id >= causality->names.capacity)
        return NULL;
    const struct name_state *state = &causality->names.items[name->id];
    return state->checked_step == step ? state->first : NULL;
}

enum timing { TIMING_FINE, TIMING_ABSENT, TIMING_LATE };

/* An input is absent if it is watched and has no file, as on a branch that was not taken. */
static enum timing timing_of(const struct first_dump *consumer, struct edge input,
                             const struct first_dump *dumped) {
    static const char *const loop_entries[] = {"Enter", "RefEnter", "NextIteration",
                                               "RefNextIteration", NULL};
    const struct node *producer = graph_find(consumer->site->graph, input.node);
    bool watched = false;
    for (const struct watch *watch = producer ? producer->watches : NULL; watch;
         watch = watch->next) {
        if (watch->slot == input.slot && watch->muted)
            return TIMING_FINE;
        watched |= watch->slot == input.slot;
    }
    if (producer && is_one_of(producer->op, loop_entries))
        return TIMING_FINE;
    if (!dumped)
        return watched ? TIMING_ABSENT : TIMING_FINE;
    return dumped->time_us > consumer->time_us ? TIMING_LATE : TIMING_FINE;
}

/* A Merge needs only one of its inputs. Any other node ran with all, so one that is absent is lost.
 */
static const struct first_dump *find_late_input(const struct causality *causality,
                                                const struct first_dump *first,
                                                const struct edge **lost) {
    const struct node *node = first->site->node;
    const bool is_merge = node_is_merge(node);
    const struct node *fed = node->sender ? node->sender : node;
    const struct first_dump *late = NULL;
    for (size_t i = 0; i < fed->input_count; i++) {
        const struct first_dump *dumped = first_of(causality, fed->inputs[i], step_key(first));
        const enum timing timing = timing_of(first, fed->inputs[i], dumped);
        if (timing == TIMING_FINE && is_merge)
            return NULL;
        if (timing == TIMING_ABSENT && !is_merge)
            *lost = &fed->inputs[i];
        if (timing == TIMING_LATE && !late)
            late = dumped;
    }
    return late;
}

static bool check_first(struct causality *causality, const struct first_dump *first,
                        struct error *error) {
    const struct site *site = first->site;
    const struct edge *lost = NULL;
    if (site->node && causality->runs.items[first->run].overlaps)
        return true;
    const struct first_dump *late = site->node ? find_late_input(causality, first, &lost) : NULL;
    /* A partial pack lacks files by design, and may lack an input's first turns in a loop. */
    const struct partiality *part = &causality->dump->part;
    if (part->is_partial) {
        lost = NULL;
        late = late && !part->has_whole_steps && may_repeat(causality, site) ? NULL : late;
    }
    if (site->node && !late && !lost)
        return true;
    struct arena arena = {0};
    const char *path = store_member_path(causality->dump->store, first->member, &arena, error);
    struct problem *problem = NULL;
    if (path && late)
        problem = problem_new(&arena, error, SEVERITY_INCONSISTENCY, "causality", path,
                              "%s is dumped %" PRId64 " us before its input %s", site->name->text,
                              late->time_us - first->time_us, late->site->name->text);
    else if (path && lost)
        problem = problem_new(&arena, error, SEVERITY_DOUBT, "unchecked", path,
                              "its input %s:%" PRId32 " is watched, but the file is missing",
                              lost->node, lost->slot);
    else if (path)
        problem = problem_new(&arena, error, SEVERITY_INCONSISTENCY, "unknown_node", path,
                              "%s is dumped, but no graph has its node", site->name->text);
    const bool ok = report(causality, problem, site->name->node, first->step);
    arena_release(&arena);
    return ok;
}

static int by_step_and_time(const void *left, const void *right) {
    const struct first_dump *a = left, *b = right;
    if (step_key(a) != step_key(b))
        return COMPARE(step_key(a), step_key(b));
    return a->time_us != b->time_us ? COMPARE(a->time_us, b->time_us)
                                    : strcmp(a->site->name->text, b->site->name->text);
}

bool causality_check(struct causality *causality, struct error *error) {
    ARRAY_SORT(causality->firsts, by_step_and_time);
    const struct first_dump *firsts = causality->firsts.items;
    for (size_t start = 0, end = 0; start < causality->firsts.count; start = end) {
        /* Where runs overlap in time, a tensor may have been noted more than once in a step. */
        for (; end < causality->firsts.count && step_key(&firsts[end]) == step_key(&firsts[start]);
             end++) {
            struct name_state *state = &causality->names.items[firsts[end].site->name->id];
            if (state->checked_step != step_key(&firsts[end]))
                *state = (struct name_state){.checked_step = step_key(&firsts[end]),
                                             .first = &firsts[end]};
        }
        for (size_t i = start; i < end; i++) {
            if (causality->names.items[firsts[i].site->name->id].first == &firsts[i] &&
                !check_first(causality, &firsts[i], error))
                return false;
        }
    }
    return true;
}

void causality_release(struct causality *causality) {
    free(causality->firsts.items);
    free(causality->names.items);
    free(causality->runs.items);
    map_release(&causality->has_loop);
}

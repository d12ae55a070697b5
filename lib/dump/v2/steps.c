#include "dump/v2/steps.h"

#include "base/text.h"

enum {
    MARKS_NO_STEPS = -1,
    SMALL_SIZE = 1 << 20, /* so many bytes of a followed run can be read again in any round */
};

static bool is_training_graph(const struct v2_graph *graph) {
    return graph->own_work & (WORK_GRADIENTS | WORK_UPDATES);
}

static bool is_outermost_training_graph(const struct v2_run *run, const struct v2_graph *graph) {
    for (const struct graph *outer = graph->graph.outer; outer && outer->name;
         outer = outer->outer) {
        if (is_training_graph(run->graphs.items[outer->number]))
            return false;
    }
    return is_training_graph(graph);
}

/* Called by the program itself, and not by an input pipeline. */
static bool is_top_level(const struct graph *graph) {
    return (!graph->outer || !graph->outer->name) &&
           !(graph->name && starts_with(graph->name, "Dataset_"));
}

static void choose_step_graphs(struct v2_steps *steps) {
    const struct v2_run *run = steps->run;
    const struct eager_site *anchor = steps->loop.anchor;
    bool found = false;
    if (!anchor || (anchor->is_function && (anchor->work & (WORK_GRADIENTS | WORK_UPDATES)))) {
        for (size_t i = 0; i < run->graphs.count; i++) {
            const struct v2_graph *graph = run->graphs.items[i];
            /* Beside a function that trains, one that only updates is no step of its own. */
            const unsigned needed = anchor ? anchor->work & WORK_GRADIENTS : 0;
            steps->holds_step.items[i] =
                is_outermost_training_graph(run, graph) && (graph->all_work & needed) == needed;
            found |= steps->holds_step.items[i];
        }
    }
    if (anchor && anchor->site.graph)
        steps->holds_step.items[anchor->site.graph->number] |= !found;
    for (size_t i = 0; !anchor && !found && i < run->graphs.count; i++)
        steps->holds_step.items[i] = is_top_level(&run->graphs.items[i]->graph);
}

bool v2_steps_init(struct v2_steps *steps, struct v2_run *run, const struct request *request,
                   struct error *error) {
    *steps = (struct v2_steps){.run = run, .request = request};
    run->run->step_marker = NULL;
    steps->is_followed = run->source.dump->following && !request->starts_step;
    if (request->starts_step || steps->is_followed)
        return true;
    if (!ARRAY_COVER(steps->holds_step, run->graphs.count, error) ||
        !ARRAY_COVER(steps->turns, run->sets.count, error) ||
        !v2_find_loop(run, &steps->loop, error))
        return false;
    choose_step_graphs(steps);
    return true;
}

void v2_steps_release(struct v2_steps *steps) {
    free(steps->holds_step.items);
    free(steps->turns.items);
    free(steps->turn_after.items);
    free(steps->by_calls.list.items);
    free(steps->by_traces.list.items);
}

static uint64_t bytes_of(const struct v2_run *run, enum v2_file file) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < run->sets.count; i++)
        bytes += run->sets.items[i]->cursors[file].end;
    return bytes;
}

/* A function's first call is recorded when it ends. Until then, set-up would pass for the loop. */
static bool awaits_training(const struct v2_run *run, const struct v2_loop *loop) {
    if (loop->is_final || !loop->anchor || (loop->anchor->work & (WORK_GRADIENTS | WORK_UPDATES)))
        return false;
    for (size_t i = 0; i < run->graphs.count; i++) {
        if (run->graphs.items[i]->own_work & WORK_GRADIENTS)
            return true;
    }
    return false;
}

static bool find_loop_again(struct v2_steps *steps, bool *has_changed, struct error *error) {
    const struct v2_run *run = steps->run;
    const uint64_t bytes = bytes_of(run, V2_EXECUTION);
    const bool has_grown = bytes > steps->sampled + (bytes < SMALL_SIZE ? 0 : steps->sampled / 4);
    if (!run->has_new_sites && (steps->loop.is_final || !(has_grown || run->has_new_program)))
        return true;
    struct v2_loop loop;
    if (!v2_find_loop(run, &loop, error))
        return false;
    if (awaits_training(run, &loop))
        loop = (struct v2_loop){0};
    *has_changed = loop.anchor_key != steps->loop.anchor_key ||
                   loop.head_identity != steps->loop.head_identity;
    steps->loop = loop;
    steps->sampled = bytes;
    return true;
}

bool v2_steps_revise(struct v2_steps *steps, bool *must_recount, struct error *error) {
    struct v2_run *run = steps->run;
    *must_recount = false;
    if (!steps->is_followed)
        return true;
    if (!find_loop_again(steps, must_recount, error))
        return false;
    *must_recount |=
        run->has_new_sites && bytes_of(run, V2_EXECUTION) + bytes_of(run, V2_TRACES) < SMALL_SIZE;
    if (*must_recount) {
        struct v2_steps spent = *steps;
        *steps = (struct v2_steps){.run = run,
                                   .request = steps->request,
                                   .loop = steps->loop,
                                   .is_followed = true,
                                   .sampled = steps->sampled};
        v2_steps_release(&spent);
    }
    if (!ARRAY_COVER(steps->holds_step, run->graphs.count, error) ||
        !ARRAY_COVER(steps->turns, run->sets.count, error))
        return false;
    if (*must_recount || run->has_new_program) {
        memset(steps->holds_step.items, 0, run->graphs.count * sizeof(bool));
        choose_step_graphs(steps);
        for (size_t i = 0; i < steps->turn_after.capacity; i++)
            steps->turn_after.items[i] = MAX(steps->turn_after.items[i], 0);
    }
    run->has_new_program = run->has_new_sites = false;
    return true;
}

/* Drops the starts before a time, and returns the step of the last; 0 if there are none. */
static int64_t take_starts(struct v2_starts *starts, int64_t time_us) {
    int64_t step = 0;
    while (starts->taken < starts->list.count &&
           starts->list.items[starts->taken].time_us < time_us)
        step = starts->list.items[starts->taken++].step;
    if (starts->taken == starts->list.count)
        starts->taken = starts->list.count = 0;
    return step;
}

static void bring_traces_to(struct v2_steps *steps, int64_t step) {
    steps->step = MAX(steps->step, step);
    for (size_t set = 0; set < steps->run->sets.count; set++)
        steps->turns.items[set] = MAX(steps->turns.items[set], step);
}

/* Traces alone miss the start of a step in which another graph trains, as for a smaller batch. */
static void make_up_missed_starts(struct v2_steps *steps) {
    struct v2_starts *ahead = &steps->by_traces;
    const int64_t missed =
        steps->call_step + (int64_t)(ahead->list.count - ahead->taken) - steps->step;
    if (missed <= 0)
        return;
    steps->step += missed;
    for (size_t i = ahead->taken; i < ahead->list.count; i++)
        ahead->list.items[i].step += missed;
    for (size_t set = 0; set < steps->run->sets.count; set++)
        steps->turns.items[set] += missed;
    for (size_t i = 0; i < steps->turn_after.capacity; i++)
        steps->turn_after.items[i] += steps->turn_after.items[i] > 0 ? missed : 0;
}

static void start_step(struct v2_steps *steps, const struct site *marker) {
    struct run *run = steps->run->run;
    steps->step++;
    steps->anchor_done = false;
    /* Where a call holds several steps, only a trace marks them all. */
    if (!run->step_marker || (run->step_marker->kind == KIND_EAGER && marker->kind == KIND_GRAPH))
        run->step_marker = marker;
}

static void mark_if_asked(struct v2_steps *steps, const struct entry *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (steps->request->starts_step(steps->request->context, &entries[i].record)) {
            steps->marked.marks++;
            break;
        }
    }
    steps->step = step_counter_step(&steps->marked);
}

static bool is_anchor(const struct v2_steps *steps, const struct entry *call) {
    const struct eager_site *site = (const struct eager_site *)call->record.site;
    return steps->loop.anchor && (site->work == 0) == (steps->loop.anchor->work == 0) &&
           v2_anchor_key(call) == steps->loop.anchor_key;
}

bool v2_steps_begin_call(struct v2_steps *steps, const struct entry *call, struct error *error) {
    const struct eager_site *site = (const struct eager_site *)call->record.site;
    if (steps->request->starts_step) {
        const size_t outputs = ((const struct call *)call->detail)->output_count;
        mark_if_asked(steps, outputs ? call + 1 : call, MAX(outputs, 1));
        return true;
    }
    steps->call_is_late = steps->marker_us > steps->call_us;
    if (!steps->anchor_done ||
        (site->identity != steps->loop.head_identity && !is_anchor(steps, call)))
        return true;
    if (steps->is_followed) {
        steps->anchor_done = false;
        return ARRAY_PUSH(steps->by_calls.list,
                          ((struct v2_start){steps->call_us, ++steps->call_step}), error);
    }
    start_step(steps, &site->site);
    bring_traces_to(steps, steps->step);
    return true;
}

void v2_steps_end_call(struct v2_steps *steps, const struct entry *call) {
    const bool ends_turn = is_anchor(steps, call);
    if (steps->is_followed) {
        steps->call_us = call->record.time_us;
        const int64_t step = take_starts(&steps->by_traces, steps->call_us + 1);
        steps->anchor_done &= step <= steps->call_step;
        steps->call_step = MAX(steps->call_step, step);
        if (ends_turn && steps->call_is_late)
            make_up_missed_starts(steps);
    }
    steps->anchor_done |= ends_turn;
}

static bool start_traced_step(struct v2_steps *steps, const struct record *trace,
                              struct error *error) {
    if (steps->is_followed)
        return ARRAY_PUSH(steps->by_traces.list, ((struct v2_start){trace->time_us, ++steps->step}),
                          error);
    start_step(steps, trace->site);
    return true;
}

static bool marks_steps(const struct v2_steps *steps, const struct site *site) {
    /* With its graphs lost, all that a dump has to go by is what repeats. */
    if (site->graph ? !steps->holds_step.items[site->graph->number] : steps->run->graphs.count)
        return false;
    /* In a tf.Session's one graph, the ops of a while loop are traced many times in a run. */
    return site->graph_name || !strstr(site->name->node, "while");
}

bool v2_steps_trace(struct v2_steps *steps, const struct record *trace, struct error *error) {
    const struct site *site = trace->site;
    if (steps->request->starts_step) {
        steps->marked.marks += steps->request->starts_step(steps->request->context, trace);
        steps->step = step_counter_step(&steps->marked);
        return true;
    }
    if (steps->by_calls.list.count)
        bring_traces_to(steps, take_starts(&steps->by_calls, trace->time_us));
    if (!ARRAY_COVER(steps->turn_after, site->id, error))
        return false;
    int64_t *turn_after = &steps->turn_after.items[site->id];
    if (*turn_after == MARKS_NO_STEPS || (*turn_after == 0 && !marks_steps(steps, site))) {
        *turn_after = MARKS_NO_STEPS;
        return true;
    }
    int64_t *turn = &steps->turns.items[site->process];
    if (*turn_after > *turn && ++*turn > steps->step && !start_traced_step(steps, trace, error))
        return false;
    steps->marker_us = trace->time_us;
    *turn_after = *turn + 1;
    return true;
}

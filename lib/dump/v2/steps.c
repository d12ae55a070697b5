#include "dump/v2/steps.h"

#include "base/text.h"

enum { MARKS_NO_STEPS = -1 };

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
    if (request->starts_step)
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

void v2_steps_begin_call(struct v2_steps *steps, const struct entry *call) {
    const struct eager_site *site = (const struct eager_site *)call->record.site;
    if (steps->request->starts_step) {
        const size_t outputs = ((const struct call *)call->detail)->output_count;
        mark_if_asked(steps, outputs ? call + 1 : call, MAX(outputs, 1));
    } else if (steps->anchor_done &&
               (site->identity == steps->loop.head_identity || is_anchor(steps, call))) {
        start_step(steps, &site->site);
        for (size_t set = 0; set < steps->run->sets.count; set++)
            steps->turns.items[set] = steps->step;
    }
}

void v2_steps_end_call(struct v2_steps *steps, const struct entry *call) {
    steps->anchor_done |= is_anchor(steps, call);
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
    if (!ARRAY_COVER(steps->turn_after, site->id, error))
        return false;
    int64_t *turn_after = &steps->turn_after.items[site->id];
    if (*turn_after == MARKS_NO_STEPS || (*turn_after == 0 && !marks_steps(steps, site))) {
        *turn_after = MARKS_NO_STEPS;
        return true;
    }
    int64_t *turn = &steps->turns.items[site->process];
    if (*turn_after > *turn && ++*turn > steps->step)
        start_step(steps, site);
    *turn_after = *turn + 1;
    return true;
}

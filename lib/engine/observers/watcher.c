#include "engine/observers/watcher.h"

#include <stdio.h>

#include "engine/encode.h"

enum { WATCHED = 1, AWAITS_DTYPE = 2, WAS_SKIPPED = 4 };

bool patterns_add(struct patterns *patterns, const char *pattern, struct error *error) {
    struct regex *regex = regex_compile_anchored(pattern, error);
    if (regex && ARRAY_PUSH(patterns->list, regex, error))
        return true;
    regex_free(regex);
    return false;
}

static bool passes(const struct patterns *patterns, const char *text) {
    for (size_t i = 0; i < patterns->list.count; i++) {
        if (regex_search(patterns->list.items[i], text) != TRUTH_FALSE)
            return true;
    }
    return !patterns->list.count;
}

static bool check_patterns(const struct watch_request *request, struct error *error) {
    const struct patterns *all[] = {&request->nodes, &request->ops, &request->dtypes};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        for (size_t k = 0; k < all[i]->list.count; k++) {
            if (!regex_check(all[i]->list.items[k], error))
                return false;
        }
    }
    return true;
}

void watch_request_release(struct watch_request *request) {
    struct patterns *all[] = {&request->nodes, &request->ops, &request->dtypes};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        for (size_t k = 0; k < all[i]->list.count; k++)
            regex_free(all[i]->list.items[k]);
        free(all[i]->list.items);
    }
    free(request->tensors.items);
}

/* Warns once for each tensor. */
static void skip(struct watcher *watcher, const struct task *task, size_t slot, const char *cause) {
    uint8_t *state = &watcher->states[task->number][slot];
    struct error message;
    error_set(&message, FAULT_FATAL, "%.1000s:%zu: warning: skipped: %s", task->name, slot, cause);
    if (!(*state & WAS_SKIPPED))
        watcher->request->warn(message.text);
    *state |= WAS_SKIPPED;
}

static bool write_value(struct watcher *watcher, const struct task *task, size_t slot,
                        enum debug_op op, const struct ndarray *value, struct error *error) {
    struct v1_tensor tensor = {LOCAL_CPU, task->name, debug_op_names[op], slot,
                               .rest = value->data};
    watcher->tensor.bytes.count = 0;
    watcher->tensor.error = error;
    const bool is_encoded = encode_ndarray(&watcher->tensor, value, &tensor.rest_size);
    tensor.head = watcher->tensor.bytes.items;
    tensor.head_size = watcher->tensor.bytes.count;
    if (is_encoded && v1_write_tensor(&watcher->writer, &tensor, error))
        return true;
    if (error->fault == FAULT_FATAL)
        return false;
    skip(watcher, task, slot, error->text);
    return v1_mark_loss(&watcher->writer, ".", error);
}

static bool write_summary(struct watcher *watcher, const struct task *task, size_t slot,
                          enum debug_op op, const struct ndarray *value, struct error *error) {
    if (!can_summarize(value->dtype)) {
        error_set(error, FAULT_MALFORMED, "%s cannot summarize a %s tensor", debug_op_names[op],
                  value->dtype->name);
        skip(watcher, task, slot, error->text);
        return true;
    }
    struct ndarray *summary = summarize(op, value, error);
    const bool ok = summary && write_value(watcher, task, slot, op, summary, error);
    drop(summary);
    return ok;
}

static unsigned debug_ops_of(const struct watcher *watcher) {
    return watcher->request->debug_ops ? watcher->request->debug_ops : 1u << DEBUG_IDENTITY;
}

static bool see(struct observer *observer, const struct task *task, size_t slot,
                const struct ndarray *value, struct error *error) {
    struct watcher *watcher = (struct watcher *)observer;
    const unsigned ops = debug_ops_of(watcher);
    uint8_t *state = &watcher->states[task->number][slot];
    if (*state == AWAITS_DTYPE) {
        *state = passes(&watcher->request->dtypes, value->dtype->name) ? WATCHED : 0;
        if (!check_patterns(watcher->request, error))
            return false;
    }
    if (!(*state & WATCHED))
        return true;
    watcher->has_taken = true;
    if (!v1_can_name(task->name)) {
        skip(watcher, task, slot, "no file can have that name");
        return v1_mark_loss(&watcher->writer, ".", error);
    }
    for (enum debug_op op = 0; op < DEBUG_OP_COUNT; op++) {
        if (ops >> op & 1 && !(op == DEBUG_IDENTITY ? write_value : write_summary)(
                                 watcher, task, slot, op, value, error))
            return false;
    }
    return true;
}

/* As in TensorFlow, feeds are watched only when everything is. */
static bool watch_by_patterns(struct watcher *watcher, struct error *error) {
    const struct watch_request *request = watcher->request;
    const bool has_patterns =
        request->nodes.list.count || request->ops.list.count || request->dtypes.list.count;
    bool has_any = request->tensors.count > 0;
    for (size_t i = 0; i < watcher->plan->tasks.count; i++) {
        const struct task *task = watcher->plan->tasks.items[i];
        watcher->states[i] = arena_array(&watcher->arena, task->output_count, 1, error);
        if (!watcher->states[i])
            return false;
        if (!task->output_count || task->is_plumbing)
            continue;
        const bool passes_op =
            passes(&request->ops, task->op->name) || passes(&request->ops, task->definition->op);
        if (has_patterns ? !task->is_feed && passes_op && passes(&request->nodes, task->name)
                         : !request->tensors.count) {
            memset(watcher->states[i], AWAITS_DTYPE, task->output_count);
            has_any = true;
        }
    }
    return has_any || !has_patterns ||
           FAIL(
               error, FAULT_FATAL,
               "no node that a step runs would be watched; a pattern must match from the start of the name");
}

static bool watch_tensor(struct watcher *watcher, const char *name, struct error *error) {
    const struct port port = plan_find(watcher->plan, name);
    if (port.task && !port.task->is_plumbing && port.slot < port.task->output_count) {
        watcher->states[port.task->number][port.slot] = WATCHED;
        return true;
    }
    error_set(error, FAULT_FATAL, "a step computes no tensor '%.1000s' to watch", name);
    if (!port.task)
        append_nearest_tasks(watcher->plan, name, error);
    return false;
}

bool watcher_takes(const struct watcher *watcher, const struct task *task, size_t slot) {
    return watcher->states[task->number][slot] & WATCHED;
}

bool watcher_is_idle(const struct watcher *watcher) {
    return watcher->has_graph && watcher->request->dtypes.list.count && !watcher->has_taken;
}

bool watcher_open(struct watcher *watcher, const struct watch_request *request,
                  const struct plan *plan, struct error *error) {
    *watcher =
        (struct watcher){.observer.see = see,
                         .request = request,
                         .plan = plan,
                         .writer.outlet = {request->root, request->limit, request->keep, -1}};
    watcher->states = arena_array(&watcher->arena, plan->tasks.count, sizeof(uint8_t *), error);
    bool ok =
        watcher->states && watch_by_patterns(watcher, error) && check_patterns(request, error);
    for (size_t i = 0; ok && i < request->tensors.count; i++)
        ok = watch_tensor(watcher, request->tensors.items[i], error);
    return ok && outlet_open(&watcher->writer.outlet, error);
}

/* A reader takes a watched tensor with no file for dead, so only sure watches are declared. */
static bool encode_watches(struct encoder *graph, const struct watcher *watcher) {
    const bool takes_any_dtype = !watcher->request->dtypes.list.count;
    for (size_t i = 0;
         debug_ops_of(watcher) & 1 << DEBUG_IDENTITY && i < watcher->plan->tasks.count; i++) {
        struct task *task = watcher->plan->tasks.items[i];
        for (uint32_t slot = 0; slot < task->output_count && v1_can_name(task->name); slot++) {
            const uint8_t state = watcher->states[i][slot];
            if ((state == WATCHED || (state == AWAITS_DTYPE && takes_any_dtype)) &&
                !encode_watch(graph, (struct port){task, slot, false},
                              debug_op_names[DEBUG_IDENTITY]))
                return false;
        }
    }
    return true;
}

static bool write_graph(struct watcher *watcher, struct error *error) {
    struct encoder graph = {.error = error};
    watcher->has_graph =
        encode_plan(&graph, watcher->plan, LOCAL_CPU, true) && encode_watches(&graph, watcher) &&
        v1_write_graph(&watcher->writer, LOCAL_CPU, graph.bytes.items, graph.bytes.count, error);
    if (watcher->writer.outlet.is_full)
        error_append(error, "; the graph alone takes over %zu", graph.bytes.count);
    free(graph.bytes.items);
    return watcher->has_graph;
}

bool watcher_start_step(struct watcher *watcher, int64_t step, struct error *error) {
    const struct plan_request *asked = &watcher->plan->request;
    const struct v1_run run = {step,
                               asked->feeds,
                               asked->fetches,
                               asked->targets,
                               asked->feed_count,
                               asked->fetch_count,
                               asked->target_count};
    return (watcher->has_graph || write_graph(watcher, error)) &&
           v1_write_run(&watcher->writer, &run, error);
}

void watcher_close(struct watcher *watcher) {
    outlet_withdraw(&watcher->writer.outlet);
    v1_writer_close(&watcher->writer);
    free(watcher->tensor.bytes.items);
    arena_release(&watcher->arena);
}

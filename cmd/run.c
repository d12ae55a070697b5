/* tfdump-run: executes a TensorFlow model, prints what is fetched, and dumps what is watched. */
#include "base/clock.h"
#include "cli/escape.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "engine/gemm.h"
#include "run/controls.h"
#include "run/options.h"
#include "run/rows.h"
#include "run/sources.h"

enum { USUAL_BURN_ITERS = 2, USUAL_MIN_ITERS = 10 };

static struct session session;
static struct controls controls;

/* Lines and tabs are the graph's to lay out; other control characters are not. */
static void print_for_graph(void *context, const char *text, size_t size) {
    (void)context;
    erase_progress();
    for (size_t start = 0, end = 0; end <= size; end++) {
        if (end < size && text[end] != '\n' && text[end] != '\t')
            continue;
        print_escaped(stderr, text + start, end - start, ESCAPE_MESSAGE);
        fwrite(text + end, 1, end < size, stderr);
        start = end + 1;
    }
}

static void add_names(const struct words *names,
                      bool (*add)(struct session *, const char *, struct error *)) {
    struct error error;
    for (size_t i = 0; i < names->list.count; i++)
        require(add(&session, names->list.items[i], &error), &error);
}

static void prepare(const char *path) {
    struct error error;
    require(
        session_load(&session, path, options.checkpoint, options.signature, thread_count(), &error),
        &error);
    session.engine->runtime.print = print_for_graph;
    if (options.max_memory)
        session.engine->runtime.heap.limit = options.max_memory;
    add_names(&options.inits, session_add_init);
    add_names(&options.fetches, session_add_fetch);
    add_names(&options.targets, session_add_target);
    feeding_start(&options.feeding, &session, options.benches ? 1 : options.steps);
    if (options.trace)
        check_trace_path(options.trace, &session, &options.feeding);
    require(session_plan(&session, &error), &error);
}

static void run_steps(struct table *table) {
    const int64_t steps = MAX(options.steps, 1);
    for (int64_t step = 0; step < steps && !controls.is_over; step++) {
        const bool is_traced = selection_has_step(&options.traced, step, steps);
        if (!controls_step(&controls, step, is_traced))
            return;
        print_fetches(table, &session, step);
        if (options.is_interactive) /* whose own tables come between */
            reopen_table(table);
        else
            report_steps(step + 1, steps);
    }
}

static int by_duration(const void *left, const void *right) {
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* As in TensorFlow's benchmarks, a traced step comes after the timed ones. */
static void bench(struct table *table) {
    const int64_t burnt = options.burn_iters == UNKNOWN ? USUAL_BURN_ITERS : options.burn_iters;
    const int64_t timed = options.min_iters == UNKNOWN ? USUAL_MIN_ITERS : options.min_iters;
    struct heap *heap = &session.engine->runtime.heap;
    ARRAY(int64_t) durations = {0};
    struct error error;
    heap->peak = heap->used;
    for (int64_t step = 0; step < burnt + timed && !controls.is_over; step++) {
        const int64_t start = steady_ns();
        if (controls_step(&controls, step, false) && step >= burnt)
            require(ARRAY_PUSH(durations, steady_ns() - start, &error), &error);
        report_steps(step + 1, burnt + timed);
    }
    if (!controls.is_over && durations.count) {
        ARRAY_SORT(durations, by_duration);
        const int64_t middles = durations.items[(timed - 1) / 2] + durations.items[timed / 2];
        print_timing(table, timed, (double)MAX(middles, 1) / 2e9, MAX(options.batch_size, 1),
                     heap->peak);
        if (options.trace)
            controls_step(&controls, burnt + timed, true);
    }
    free(durations.items);
}

static void run(const char *path) {
    struct table table;
    table_open(&table, options.benches ? &timing_layout : &fetch_layout, false);
    prepare(path);
    if (controls_start(&controls, &session))
        (options.benches ? bench : run_steps)(&table);
    table_close(&table);
    controls_finish(&controls);
    feeding_release(&options.feeding);
    session_close(&session);
}

int main(int argc, char **argv) {
    gemm_choose_kernels();
    const char *path = read_options(argc, argv);
    if (path)
        run(path);
    else
        list_ops();
    release_options();
    return finish(!controls.has_stopped);
}

/* Loading, planning and running a model, in little memory and for few tasks. */
#include "../seeds.h"
#include "base/text.h"
#include "engine/call.h"
#include "engine/encode.h"
#include "engine/observers/numerics.h"
#include "engine/observers/tracer.h"
#include "engine/observers/watcher.h"
#include "engine/session.h"
#include "graph/message.h"

enum { MEMORY = 1 << 20, MOST_TASKS_RUN = 2000, MOST_NAMED = 64, MOST_MENDED = 4096, STEPS = 2 };

enum { RUN_PLAINLY, RUN_CHECKED, RUN_WATCHED, WAY_COUNT = 8 };

struct budget {
    struct observer observer;
    int spent;
};

static bool spend(struct observer *observer, const struct task *task, struct ndarray *const *inputs,
                  struct error *error) {
    (void)inputs;
    return ++((struct budget *)observer)->spent < MOST_TASKS_RUN ||
           FAIL_TASK(task, error, "enough");
}

/* It reads all that a value holds, for the sanitizer. */
static bool encode(struct observer *observer, const struct task *task, size_t slot,
                   const struct ndarray *value, struct error *error) {
    (void)observer, (void)task, (void)slot;
    struct encoder encoder = {.error = error};
    size_t lacking;
    if (value->data && value->size && dtype_is_numeric(value->dtype))
        (void)((volatile char *)value->data)[ndarray_bytes(value) - 1];
    else if (value->data && value->size < MOST_NAMED)
        accepts(encode_ndarray(&encoder, value, &lacking));
    free(encoder.bytes.items);
    return true;
}

/* A constant whose shape or dtype was changed repeats its bytes to fit, or else it would be
 * refused. */
static void mend_constant(const struct node *node) {
    const Pb__AttrValue *value = node->definition ? node_def_attr(node->definition, "value") : NULL;
    Pb__Tensor *tensor =
        value && value->kind_case == PB__ATTR_VALUE__KIND_TENSOR ? value->tensor : NULL;
    const struct dtype *dtype = tensor ? dtype_from_number((uint64_t)tensor->dtype) : NULL;
    struct extents shape;
    int64_t size;
    if (!dtype || !dtype_is_numeric(dtype) || !tensor->tensor_content.len ||
        !tensor->tensor_shape || !extents_from_proto(tensor->tensor_shape, &shape, &last_error) ||
        !count_elements(shape.dims, shape.rank, &size, &last_error) || size > MOST_MENDED)
        return;
    const ProtobufCBinaryData old = tensor->tensor_content;
    const size_t bytes = (size_t)size * dtype->width;
    uint8_t *data = arena_array(&input_arena, bytes, 1, &last_error);
    EXPECT(data);
    for (size_t i = 0; i < bytes; i++)
        data[i] = old.data[i % old.len];
    tensor->tensor_content = (ProtobufCBinaryData){bytes, data};
}

static void feed_zeros(struct session *session, const char *name) {
    struct declaration declared;
    if (!accepts(session_describe(session, name, &declared, &last_error)) || !declared.dtype ||
        declared.dtype->class > CLASS_STRING)
        return;
    struct extents *shape = &declared.shape;
    shape->rank = MAX(shape->rank, 0);
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = shape->dims[axis] == UNKNOWN ? 2 : shape->dims[axis];
    struct ndarray *zeros = ndarray_new(&session->engine->runtime.heap, declared.dtype, shape->rank,
                                        shape->dims, &last_error);
    if (!accepts(zeros))
        return;
    memset(zeros->data, 0, ndarray_bytes(zeros));
    accepts(session_feed(session, name, zeros, &last_error));
    drop(zeros);
}

/* The names are those of the op tests and of tests/data/runs. With none, a signature is run. */
static void name_nodes(struct session *session) {
    const struct graph *graph = session->engine->model.graph;
    for (size_t i = 0, named = 0; i < graph->nodes.count && named < MOST_NAMED; i++) {
        const struct node *node = graph->nodes.items[i];
        mend_constant(node);
        if (text_is(node->op, "Placeholder") && ++named)
            feed_zeros(session, node->name);
        else if (text_is(node->name, "init"))
            accepts(session_add_init(session, node->name, &last_error));
        else if (text_is(node->name, "train"))
            accepts(session_add_target(session, node->name, &last_error));
        else if (starts_with(node->name, "got/") && ++named)
            accepts(session_add_fetch(session, node->name, &last_error));
    }
}

static void run_steps(struct session *session, struct budget *budget, struct observer *next,
                      struct watcher *watcher) {
    bool ok = session_start(session, &last_error);
    budget->observer.next = next;
    for (int step = 0; ok && step < STEPS; step++)
        ok = (!watcher || watcher_start_step(watcher, step, &last_error)) &&
             session_step(session, &budget->observer, &last_error);
    budget->observer.next = NULL;
    accepts(ok);
}

static void run_checked(struct session *session, struct budget *budget) {
    struct numerics_check check = {.selection = &everything};
    if (accepts(numerics_open(&check, session->plan, &last_error)))
        run_steps(session, budget, &check.observer, NULL);
    numerics_close(&check);
}

static void ignore_warning(const char *message) {
    (void)message;
}

static void run_watched(struct session *session, struct budget *budget) {
    const struct watch_request request = {.debug_ops = 7,
                                          .root = format_text("%s/run/dump", scratch_folder()),
                                          .limit = MEMORY,
                                          .keep = 1,
                                          .warn = ignore_warning};
    const char *trace = format_text("%s/run/trace", scratch_folder());
    struct watcher watcher;
    struct tracer tracer;
    EXPECT(write_file(trace, bytes_of_text("")));
    if (accepts(watcher_open(&watcher, &request, session->plan, &last_error)) &&
        accepts(tracer_open(&tracer, trace, session->plan, &last_error))) {
        tracer.observer.next = &watcher.observer;
        run_steps(session, budget, &tracer.observer, &watcher);
        EXPECT(tracer_close(&tracer, &last_error));
    }
    watcher_close(&watcher);
}

static void run_model(struct bytes input) {
    const struct tree *tree = tree_read(input);
    const char *path = tree_write(tree, format_text("%s/model", scratch_folder()));
    struct budget budget = {{.see = encode, .before = spend}, 0};
    struct session session;
    if (accepts(session_load(&session, path, NULL, NULL, 1, &last_error))) {
        struct runtime *runtime = &session.engine->runtime;
        runtime->heap.limit = MAX(runtime->heap.used, MEMORY);
        runtime->assets = runtime->assets ? runtime->assets : "tests/data/ops/assets";
        session.start_observer = &budget.observer;
        name_nodes(&session);
        if (accepts(session_plan(&session, &last_error))) {
            switch (tree->question % WAY_COUNT) {
            case RUN_CHECKED: run_checked(&session, &budget); break;
            case RUN_WATCHED: run_watched(&session, &budget); break;
            default: run_steps(&session, &budget, NULL, NULL);
            }
        }
    }
    session_close(&session);
}

static void seed_run(void) {
    enum { CASE_GRAPH = 2, LARGEST_CASE = 24 << 10 };
    add_data_seeds("runs/{served,train/model.meta}", RUN_WATCHED + 1);
    for (const char *const *path = data_paths("ops/*.pb"); *path; path++) {
        struct bytes cases = read_file(*path);
        for (struct input_field field; next_field(&cases, &field);) {
            const struct bytes graph = find_field(field.bytes, BYTES_FIELD(CASE_GRAPH)).bytes;
            if (graph.size <= LARGEST_CASE)
                add_seed(join_bytes(tree_of_file("graph.pb", FILE_RAW, graph),
                                    wrap_number(TREE_QUESTION, graph.size % WAY_COUNT)));
        }
    }
}

const struct fuzz_target run_target = {"run", run_model, seed_run};

/* Every op against the values that TensorFlow computed. OP_CASES=TEXT runs only some cases. */
#include "engine/convert.h"
#include "engine/saved.h"
#include "op_cases.h"

struct tally {
    struct map ops; /* that some case has */
    struct arena arena;
    int failures;
};

static bool is_close(double got, double wanted, double size, const struct op_case *op_case) {
    return got == wanted || (isnan(got) && isnan(wanted)) ||
           (isfinite(wanted) && fabs(got - wanted) <= op_case->atol + op_case->rtol * size);
}

static bool compare_element(const struct ndarray *got, const struct ndarray *wanted, int64_t i,
                            const struct op_case *op_case) {
    const struct dtype *dtype = got->dtype;
    const void *a = (char *)got->data + i * dtype->width,
               *b = (char *)wanted->data + i * dtype->width;
    if (dtype->class == CLASS_STRING) {
        const struct cell x = *(const struct cell *)a, y = *(const struct cell *)b;
        return (x.size == y.size && !memcmp(cell_bytes(x), cell_bytes(y), x.size)) ||
               FAIL(&last_error, FAULT_FATAL, "'%s', not '%s'", cell_bytes(x), cell_bytes(y));
    }
    double x[2] = {0}, y[2] = {0};
    if (dtype_is_computable(dtype)) {
        convert_elements(dtype_from_number(DT_COMPLEX128), x, dtype, a, 1);
        convert_elements(dtype_from_number(DT_COMPLEX128), y, dtype, b, 1);
    }
    const double size = fmax(isfinite(y[0]) ? fabs(y[0]) : 0, isfinite(y[1]) ? fabs(y[1]) : 0);
    return !memcmp(a, b, dtype->width) ||
           (dtype_is_floating(dtype) && dtype_is_computable(dtype) &&
            is_close(x[0], y[0], size, op_case) && is_close(x[1], y[1], size, op_case)) ||
           FAIL(&last_error, FAULT_FATAL, "%.17g%+gj, not %.17g%+gj", x[0], x[1], y[0], y[1]);
}

static bool compare(const struct ndarray *got, const struct ndarray *wanted,
                    const struct op_case *op_case) {
    if (got->dtype != wanted->dtype || !same_shape(got, wanted))
        return FAIL(&last_error, FAULT_FATAL, "%s %s, not %s %s", got->dtype->name, SHAPE_TEXT(got),
                    wanted->dtype->name, SHAPE_TEXT(wanted));
    for (int64_t i = 0; i < got->size; i++) {
        if (!compare_element(got, wanted, i, op_case)) {
            error_append(&last_error, " at element %" PRId64, i);
            return false;
        }
    }
    return true;
}

static bool matches_wanted(struct plan *plan, const struct op_case *op_case) {
    struct window window = {op_case->bytes, 0, op_case->whole.offset + op_case->whole.size, NULL};
    struct wire wire = wire_over(&window, op_case->whole, &last_error);
    size_t number = 0;
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag != BYTES_FIELD(3))
            continue;
        const size_t result = number++ % op_case->result_count;
        if (!result && !plan_step(plan, NULL, &last_error))
            return false;
        struct ndarray *wanted =
            ndarray_from_proto(&plan->engine->runtime.heap, op_case->bytes + field.span.offset,
                               field.span.size, &last_error);
        const bool ok = wanted && compare(plan_fetched(plan, result), wanted, op_case);
        drop(wanted);
        if (!ok) {
            error_append(&last_error, " in result %zu of step %zu", result,
                         (number - 1) / op_case->result_count);
            return false;
        }
    }
    return number > 0;
}

static bool is_refused(struct plan *plan, bool has_started, const char *refusal) {
    enum { MOST_STEPS = 10 };
    int step = 0;
    while (has_started && step < MOST_STEPS && plan_step(plan, NULL, &last_error))
        step++;
    if (step == MOST_STEPS)
        return FAIL(&last_error, FAULT_FATAL, "it is not refused");
    const bool says_why = strstr(last_error.text, refusal);
    error_append(&last_error, "; expected '%s'", refusal);
    return says_why;
}

static void note_ops(struct tally *tally, const struct graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const char *op = graph->nodes.items[i]->op;
        if (!map_get_text(&tally->ops, op))
            CHECK_OK(map_put_text(&tally->ops, arena_string(&tally->arena, op, &last_error), tally,
                                  &last_error));
    }
}

static void run_case(const struct op_case *op_case, void *context) {
    struct tally *tally = context;
    struct engine *engine = op_case_load(op_case, 2);
    const struct plan_request start = {.targets = (const char *[]){"init"}, .target_count = 1};
    const struct plan_request request = {.fetches = op_case->results,
                                         .fetch_count = op_case->result_count};
    struct plan *init = plan_new(engine, &start, &last_error);
    struct plan *plan = init ? plan_new(engine, &request, &last_error) : NULL;
    const bool has_started = plan && plan_step(init, NULL, &last_error);
    if (!(op_case->refusal ? is_refused(plan, has_started, op_case->refusal)
                           : has_started && matches_wanted(plan, op_case))) {
        fprintf(stderr, "%s: %s: %s\n", op_case->file, op_case->name, last_error.text);
        tally->failures++;
    }
    note_ops(tally, engine->model.graph);
    for (size_t i = 0; i < engine->model.functions.count; i++)
        note_ops(tally, engine->model.functions.items[i].graph);
    plan_free(init);
    plan_free(plan);
    engine_free(engine);
}

TEST(every_op_gives_what_tensorflow_gave) {
    /* Python cannot make the first, and the second needs the files that tests/run.bats has. */
    static const char *const exempt[] = {"HostConst", "RestoreV2", NULL};
    struct tally tally = {0};
    const bool ran_all = each_op_case(run_case, &tally);
    for (const struct op_family *const *family = op_families; ran_all && *family; family++) {
        for (const struct op *op = (*family)->ops; op->name; op++) {
            if (is_planners_own(op) || is_one_of(op->name, exempt) ||
                map_get_text(&tally.ops, op->name))
                continue;
            fprintf(stderr, "no case has %s\n", op->name);
            tally.failures++;
        }
    }
    map_release(&tally.ops);
    arena_release(&tally.arena);
    note("all cases");
    CHECK_INT(tally.failures, 0);
}

TEST(no_op_has_two_rows) {
    struct map seen = {0};
    for (const struct op_family *const *family = op_families; *family; family++) {
        for (const struct op *op = (*family)->ops; op->name; op++) {
            note("%s", op->name);
            CHECK(!map_get_text(&seen, op->name));
            CHECK_OK(map_put_text(&seen, op->name, &seen, &last_error));
        }
    }
    map_release(&seen);
}

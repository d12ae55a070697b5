/*
 * Each op test again, with some of its constants and attributes replaced at random. A run may fail,
 * with the name of a node, but never crash or hang. OP_ROUNDS=N runs more rounds of each case.
 */
#include <unistd.h>

#include "engine/convert.h"
#include "engine/saved.h"
#include "op_cases.h"

enum { USUAL_ROUNDS = 12, MOST_FED = 3, MOST_VALUES_SEEN = 3000, MEMORY = 8 << 20, SECONDS = 60 };

static int64_t odd_integer(void) {
    static const int64_t extremes[] = {
        INT64_MAX,        INT64_MIN, INT32_MAX, INT32_MIN, INT64_C(1) << 32,
        INT64_C(1) << 62, 1 << 20,   255,       1000};
    return random_below(6) ? random_between(-3, 6) : RANDOM_ITEM(extremes);
}

static void fill(struct ndarray *array, const struct ndarray *like) {
    static const double reals[] = {NAN, HUGE_VAL, -HUGE_VAL, 0, -1, 0.5, 3, 1e30, -1e30};
    static const char *const texts[] = {"", "a", "1 2", "%s{}", "\xff\xc3"};
    const bool keeps_most = array->dtype == like->dtype && like->size && random_below(3);
    array->holds_cells = !dtype_is_numeric(array->dtype);
    for (int64_t i = 0; i < array->size; i++) {
        void *element = (char *)array->data + i * array->dtype->width;
        const char *text = RANDOM_ITEM(texts);
        const int64_t integer = odd_integer();
        if (array->holds_cells)
            CHECK_OK(string_new(array->object.heap, text, strlen(text), element, &last_error));
        else if (keeps_most && random_below((size_t)MIN(array->size, 4)))
            memcpy(element, (char *)like->data + i % like->size * like->dtype->width,
                   like->dtype->width);
        else if (dtype_is_floating(array->dtype))
            convert_elements(array->dtype, element, dtype_from_number(DT_FLOAT64),
                             &RANDOM_ITEM(reals), 1);
        else
            convert_elements(array->dtype, element, dtype_from_number(DT_INT64), &integer, 1);
    }
}

/* Mostly it differs in one way only, so that it gets past the first checks. */
static struct ndarray *vary(const struct ndarray *like) {
    static const enum dtype_number dtypes[] = {DT_FLOAT32, DT_FLOAT64, DT_FLOAT16,
                                               DT_INT32,   DT_INT64,   DT_UINT8,
                                               DT_BOOL,    DT_STRING,  DT_COMPLEX64};
    const struct dtype *dtype = like->dtype;
    struct extents shape;
    extents_copy(&shape, like);
    const size_t way = random_below(10);
    if (way == 0 || !(dtype_is_computable(dtype) || dtype->class == CLASS_STRING))
        dtype = dtype_from_number(RANDOM_ITEM(dtypes));
    if (way == 1 || (way == 2 && !shape.rank))
        shape.dims[shape.rank++] = random_between(0, 2);
    else if (way == 2)
        shape.rank--;
    else if (way < 6 && shape.rank)
        shape.dims[random_below((size_t)shape.rank)] = random_between(0, 5);
    struct ndarray *array =
        ndarray_new(like->object.heap, dtype, shape.rank, shape.dims, &last_error);
    if (array)
        fill(array, like);
    return array;
}

static void vary_attr(Pb__AttrValue *value) {
    Pb__AttrList *list = value->kind_case == PB__ATTR_VALUE__KIND_LIST ? value->list : NULL;
    if (value->kind_case == PB__ATTR_VALUE__KIND_I)
        value->i = odd_integer();
    else if (value->kind_case == PB__ATTR_VALUE__KIND_B)
        value->b = !value->b;
    else if (value->kind_case == PB__ATTR_VALUE__KIND_F)
        value->f = random_below(2) ? NAN : (float)odd_integer();
    else if (value->kind_case == PB__ATTR_VALUE__KIND_TYPE)
        value->type = (Pb__DataType)random_below(32);
    else if (value->kind_case == PB__ATTR_VALUE__KIND_S && value->s.len)
        value->s.data[random_below(value->s.len)] = (uint8_t) "ai.,->{ "[random_below(8)];
    else if (list && list->n_i && random_below(4))
        list->i[random_below(list->n_i)] = odd_integer();
    else if (list && list->n_i)
        list->n_i--;
    else
        value->kind_case = PB__ATTR_VALUE__KIND__NOT_SET;
}

static bool is_of_the_harness(const struct node *node) {
    return text_is(node->op, "Const") || starts_with(node->name, "got/");
}

static void vary_some_attr(const struct graph *graph) {
    for (int tries = 0; tries < 10; tries++) {
        const struct node *node = graph->nodes.items[random_below(graph->nodes.count)];
        if (!is_of_the_harness(node) && node->definition->n_attr) {
            vary_attr(node->definition->attr[random_below(node->definition->n_attr)]->value);
            return;
        }
    }
}

struct feeds {
    const char *names[MOST_FED];
    struct ndarray *values[MOST_FED];
    size_t count;
};

static void vary_some_constant(struct engine *engine, struct feeds *feeds) {
    const struct graph *graph = engine->model.graph;
    for (int tries = 0; tries < 10; tries++) {
        const struct node *node = graph->nodes.items[random_below(graph->nodes.count)];
        if (!text_is(node->op, "Const"))
            continue;
        struct plan *plan = plan_new(
            engine, &(struct plan_request){.fetches = &node->name, .fetch_count = 1}, &last_error);
        if (plan && !node->control_count && plan_step(plan, NULL, &last_error)) {
            feeds->names[feeds->count] = node->name;
            feeds->values[feeds->count] = vary(plan_fetched(plan, 0));
            feeds->count += feeds->values[feeds->count] != NULL;
        }
        plan_free(plan);
        return;
    }
}

struct budget {
    struct observer observer;
    int seen;
};

/* It reads each value's last byte, for the sanitizer, and ends a loop that would not. */
static bool spend(struct observer *observer, const struct task *task, size_t slot,
                  const struct ndarray *value, struct error *error) {
    (void)slot;
    if (value->data && value->size)
        (void)((volatile char *)value->data)[ndarray_bytes(value) - 1];
    return ++((struct budget *)observer)->seen < MOST_VALUES_SEEN ||
           FAIL_TASK(task, error, "enough");
}

static void run_with(struct engine *engine, struct plan_request request,
                     const struct feeds *feeds) {
    struct budget budget = {{.see = spend}, 0};
    request.feeds = feeds->names;
    request.feed_count = feeds->count;
    last_error.text[0] = '\0';
    struct plan *plan = plan_new(engine, &request, &last_error);
    for (size_t i = 0; plan && i < feeds->count; i++)
        plan_feed(plan, i, feeds->values[i]);
    if (plan && !plan_step(plan, &budget.observer, &last_error)) {
        CHECK_CONTAINS(last_error.text, "): ");
        CHECK(!strstr(last_error.text, "): ;")); /* it gave no cause */
    }
    plan_free(plan);
}

static void abuse_case(const struct op_case *op_case, void *context) {
    for (long round = 0; round < *(const long *)context; round++) {
        struct engine *engine = op_case_load(op_case, 1);
        struct feeds feeds = {0};
        engine->runtime.heap.limit = MEMORY;
        if (getenv("OP_ROUNDS"))
            fprintf(stderr, "%s, round %ld\033[K\r", op_case->name, round);
        alarm(SECONDS);
        for (size_t changes = 1 + random_below(2) * random_below(MOST_FED); changes--;) {
            if (random_below(4))
                vary_some_constant(engine, &feeds);
            else
                vary_some_attr(engine->model.graph);
        }
        run_with(engine,
                 (struct plan_request){.targets = (const char *[]){"init"}, .target_count = 1},
                 &feeds);
        run_with(engine,
                 (struct plan_request){.fetches = op_case->results,
                                       .fetch_count = op_case->result_count},
                 &feeds);
        alarm(0);
        for (size_t i = 0; i < feeds.count; i++)
            drop(feeds.values[i]);
        engine_free(engine);
    }
}

TEST(no_input_or_attribute_makes_an_op_crash) {
    const char *given = getenv("OP_ROUNDS");
    long rounds = given ? strtol(given, NULL, 10) : USUAL_ROUNDS;
    each_op_case(abuse_case, &rounds);
}

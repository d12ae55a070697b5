/* The public header's calls for running a model. */
#include <string.h>

#include "harness.h"
#include "tfdump.h"

#define SERVED "tests/data/runs/served"

#define CHECK_DONE(model, call) \
    ((call) ? fail_at(PLACE(#call), "failed: %s", tfdump_model_message(model)) : (void)0)
#define CHECK_FAILED(model, call, message) \
    (CHECK_INT(call, TFDUMP_FAILED), CHECK_CONTAINS(tfdump_model_message(model), message))

static tfdump_model *load(const char *path, const char *signature) {
    tfdump_model *model = tfdump_model_new(1);
    CHECK(model != NULL);
    CHECK_DONE(model, tfdump_model_load(model, path, NULL, signature));
    return model;
}

static const tfdump_tensor *result_of(tfdump_model *model, const char *name) {
    const tfdump_tensor *tensor;
    CHECK_DONE(model, tfdump_model_result(model, name, &tensor));
    return tensor;
}

static void check_result(tfdump_model *model, const char *name, const void *wanted,
                         size_t wanted_size) {
    size_t size;
    const void *data = tfdump_tensor_data(result_of(model, name), &size);
    CHECK_INT(size, wanted_size);
    CHECK_BYTES(data, wanted, size);
}

static void feed_pair(tfdump_model *model, double first, double second) {
    const double x[] = {first, second};
    CHECK_DONE(model, tfdump_model_feed(model, "x", "float64", (int64_t[]){1, 2}, 2, x, sizeof x));
}

TEST(a_model_is_fed_anew_and_gives_its_signatures_outputs) {
    tfdump_model *model = load(SERVED, NULL);
    const int64_t *dims;
    for (int step = 1; step <= 2; step++) {
        feed_pair(model, step, 3);
        CHECK_DONE(model, tfdump_model_step(model, NULL, NULL));
        check_result(model, "scaled", (float[]){(float)step, 1.5f}, 2 * sizeof(float));
    }
    CHECK_TEXT(tfdump_tensor_dtype(result_of(model, "scaled")), "float32");
    CHECK_INT(tfdump_tensor_shape(result_of(model, "scaled"), &dims), 2);
    CHECK_BYTES(dims, ((int64_t[]){1, 2}), 2 * sizeof *dims);
    tfdump_model_free(model);
}

TEST(strings_go_in_and_come_out) {
    tfdump_model *model = load(SERVED, "lookup");
    const char *const words[] = {"blue", "red\0dish"};
    size_t size;
    CHECK_DONE(model, tfdump_model_feed_strings(model, "words", (int64_t[]){2}, 1, words,
                                                (size_t[]){4, 8}));
    CHECK_DONE(model, tfdump_model_add_fetch(model, "ids"));
    CHECK_DONE(model, tfdump_model_add_fetch(model, "lookup_words:0"));
    CHECK_DONE(model, tfdump_model_step(model, NULL, NULL));
    check_result(model, "ids", (int64_t[]){2, -1}, 2 * sizeof(int64_t));
    const tfdump_tensor *fed = result_of(model, "lookup_words:0");
    CHECK_BYTES(tfdump_tensor_string(fed, 1, &size), words[1], 9);
    CHECK_INT(size, 8);
    CHECK(!tfdump_tensor_string(fed, 2, &size) && !tfdump_tensor_data(fed, &size));
    tfdump_model_free(model);
}

TEST(variables_last_when_more_is_asked_of_a_model) {
    tfdump_model *model = load("tests/data/models/counter.meta", NULL);
    CHECK_DONE(model, tfdump_model_add_target(model, "loop/Exit"));
    CHECK_FAILED(model, tfdump_model_step(model, NULL, NULL), "'count' is not initialized");
    CHECK_DONE(model, tfdump_model_add_init(model, "count/Assign"));
    CHECK_DONE(model, tfdump_model_step(model, NULL, NULL));
    CHECK_DONE(model, tfdump_model_add_fetch(model, "loop/Exit"));
    CHECK_DONE(model, tfdump_model_step(model, NULL, NULL));
    check_result(model, "loop/Exit", &(int32_t){3}, sizeof(int32_t));
    tfdump_model_free(model);
}

struct hunt {
    tfdump_model *model;
    const char *node;
};

static int stop_at_infinity(void *context, const char *node, size_t slot,
                            const tfdump_tensor *value) {
    struct hunt *hunt = context;
    volatile float tiny = 1e-30f;
    size_t size;
    const float *numbers = tfdump_tensor_data(value, &size);
    CHECK(tiny * 1e-10f > 0); /* subnormals are not flushed here */
    CHECK_FAILED(hunt->model, tfdump_model_step(hunt->model, NULL, NULL), "an observer cannot");
    if (strcmp(tfdump_tensor_dtype(value), "float32") != 0 || !isinf(numbers[0]))
        return 0;
    hunt->node = scratch_format("%s:%zu", node, slot);
    return 1;
}

TEST(an_observer_sees_inside_functions_and_can_end_a_step) {
    struct hunt hunt = {load(SERVED, NULL), NULL};
    const tfdump_tensor *tensor;
    feed_pair(hunt.model, 0, 1);
    CHECK_FAILED(hunt.model, tfdump_model_step(hunt.model, stop_at_infinity, &hunt),
                 "(Log): the observer ended");
    CHECK_CONTAINS(hunt.node, "/PartitionedCall/Log:0");
    CHECK_FAILED(hunt.model, tfdump_model_result(hunt.model, "scaled", &tensor),
                 "no step has just fetched");
    feed_pair(hunt.model, 1, 2);
    CHECK_DONE(hunt.model, tfdump_model_step(hunt.model, stop_at_infinity, &hunt));
    check_result(hunt.model, "scaled", (float[]){1, 1}, 2 * sizeof(float));
    tfdump_model_free(hunt.model);
}

TEST(a_mistake_with_a_model_says_what_it_was) {
    tfdump_model *model = tfdump_model_new(0);
    const int64_t dims[] = {1, 2};
    const float x[2] = {0};
    CHECK_FAILED(model, tfdump_model_step(model, NULL, NULL), "no model is loaded");
    CHECK_FAILED(model, tfdump_model_load(model, "absent", NULL, NULL), "absent");
    CHECK_DONE(model, tfdump_model_load(model, SERVED, NULL, NULL));
    CHECK_FAILED(model, tfdump_model_load(model, SERVED, NULL, NULL), "loaded already");
    CHECK_FAILED(model, tfdump_model_step(model, NULL, NULL), "a feed is missing");
    CHECK_FAILED(model, tfdump_model_feed(model, "x", "float", dims, 2, x, sizeof x),
                 "no numeric dtype");
    CHECK_FAILED(model, tfdump_model_feed(model, "x", "float32", dims, 2, x, 4),
                 "takes 8 bytes, not 4");
    CHECK_FAILED(model, tfdump_model_feed(model, "x", "float32", dims + 1, 1, x, sizeof x),
                 "it is float32 [?,2]");
    tfdump_model_free(model);
}

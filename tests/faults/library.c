/*
 * A user of tfdump.h: library dump PATH, or library model PATH [SIGNATURE].
 *
 * TFDUMP_FAILED promises that the call did nothing, so such a call is made once more, and all must
 * then go as if it had not failed.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tfdump.h"

enum { TROUBLE = 2 };

static tfdump_status status;
static int exit_status;

static int is_sound(const char *message) {
    if (status >= TFDUMP_TORN) {
        fprintf(stderr, "%s\n", message);
        exit_status = TROUBLE;
    }
    return status < TFDUMP_TORN;
}

#define TWICE(call) (status = (call), status = status == TFDUMP_FAILED ? (call) : status)
#define ASK_DUMP(call) (TWICE(call), is_sound(tfdump_message(dump)))
#define ASK_MODEL(call) (TWICE(call), is_sound(tfdump_model_message(model)))

static void print_hex(const void *bytes, size_t size) {
    putchar(' ');
    for (size_t i = 0; i < size; i++)
        printf("%02x", ((const unsigned char *)bytes)[i]);
}

static void print_record(tfdump *dump) {
    static const char *const texts[] = {"ref", "op", "file"}, *const reals[] = {"mean", "change"};
    unsigned char bytes[32] = {0};
    const char *text;
    const int64_t *dims;
    int64_t size = 0;
    double real;
    size_t rank;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        if (ASK_DUMP(tfdump_text(dump, texts[i], &text)) && status == TFDUMP_OK)
            printf("%s ", text);
    }
    for (size_t i = 0; i < sizeof reals / sizeof *reals; i++) {
        if (ASK_DUMP(tfdump_real(dump, reals[i], &real)) && status == TFDUMP_OK)
            printf("%a ", real);
    }
    if (ASK_DUMP(tfdump_shape(dump, &dims, &rank)) && status == TFDUMP_OK)
        print_hex(dims, rank * sizeof *dims);
    if (ASK_DUMP(tfdump_integer(dump, "size", &size)) && size &&
        ASK_DUMP(tfdump_read(dump, (uint64_t)size - 1, 1, bytes, sizeof bytes)))
        print_hex(bytes, sizeof bytes);
    putchar('\n');
}

static void read_dump(tfdump *dump, const char *path) {
    if (!ASK_DUMP(tfdump_set_threads(dump, 1)) ||
        !ASK_DUMP(tfdump_select(dump, "dtype =~ \"float|int\" && node != \"none\"")) ||
        !ASK_DUMP(tfdump_prefetch(dump, "change")) || !ASK_DUMP(tfdump_open(dump, path)))
        return;
    while ((status = tfdump_next(dump)) != TFDUMP_END) {
        if (is_sound(tfdump_message(dump)))
            print_record(dump);
    }
}

static int count_values(void *count, const char *node, size_t slot, const tfdump_tensor *value) {
    (void)node, (void)slot, (void)value;
    ++*(int *)count;
    return 0;
}

static int print_step(tfdump_model *model, const char *fetch) {
    const tfdump_tensor *tensor;
    const int64_t *dims;
    size_t size;
    int count;
    if (!ASK_MODEL((count = 0, tfdump_model_step(model, count_values, &count))) ||
        !ASK_MODEL(tfdump_model_result(model, fetch, &tensor)))
        return 0;
    printf("%d values; %s of rank %zu", count, tfdump_tensor_dtype(tensor),
           tfdump_tensor_shape(tensor, &dims));
    const void *data = tfdump_tensor_data(tensor, &size);
    if (!data)
        data = tfdump_tensor_string(tensor, 0, &size);
    print_hex(data, size);
    return putchar('\n');
}

static int run_served(tfdump_model *model) {
    const double x[] = {0.25, 3};
    return ASK_MODEL(tfdump_model_feed(model, "x", "float64", (int64_t[]){1, 2}, 2, x, sizeof x)) &&
           print_step(model, "scaled");
}

static int run_lookup(tfdump_model *model) {
    const char *const words[] = {"a word too long to lie in its cell", "blue"};
    return ASK_MODEL(tfdump_model_feed_strings(model, "words", (int64_t[]){2}, 1, words, NULL)) &&
           ASK_MODEL(tfdump_model_add_fetch(model, "ids")) && print_step(model, "ids") &&
           ASK_MODEL(tfdump_model_add_fetch(model, "lookup_words:0")) &&
           print_step(model, "lookup_words:0");
}

static int run_counter(tfdump_model *model) {
    return ASK_MODEL(tfdump_model_add_init(model, "count/Assign")) &&
           ASK_MODEL(tfdump_model_add_target(model, "loop/Exit")) &&
           ASK_MODEL(tfdump_model_add_fetch(model, "loop/Exit")) && print_step(model, "loop/Exit");
}

static void run_model(tfdump_model *model, const char *path, const char *signature) {
    if (ASK_MODEL(tfdump_model_load(model, path, NULL, signature)))
        (signature ? run_lookup : strstr(path, "counter") ? run_counter : run_served)(model);
}

int main(int argc, char **argv) {
    const int is_dump = argc > 2 && strcmp(argv[1], "dump") == 0;
    tfdump *dump = is_dump ? tfdump_new() : NULL;
    tfdump_model *model = argc > 2 && !is_dump ? tfdump_model_new(1) : NULL;
    if (dump)
        read_dump(dump, argv[2]);
    else if (model)
        run_model(model, argv[2], argv[3]);
    else
        status = TFDUMP_FAILED, is_sound("out of memory");
    tfdump_free(dump);
    tfdump_model_free(model);
    if (fflush(stdout) != 0 || ferror(stdout))
        return perror("standard output"), TROUBLE;
    return exit_status;
}

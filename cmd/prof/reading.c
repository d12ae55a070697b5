#include "prof/reading.h"

#include <inttypes.h>

#include "cli/report.h"

static int compare_numbers(const void *left, const void *right) {
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* Traces are often of every hundredth step, so a negative bound counts those that there are. */
static void keep_ranges(struct trace_steps *steps, const struct selection *selection) {
    ARRAY(int64_t) numbers = {0};
    struct error error;
    for (size_t i = 0; i < steps->list.count; i++)
        require(ARRAY_PUSH(numbers, steps->list.items[i].number, &error), &error);
    ARRAY_SORT(numbers, compare_numbers);
    size_t distinct = 0, kept = 0;
    for (size_t i = 0; i < numbers.count; i++) {
        if (!distinct || numbers.items[distinct - 1] != numbers.items[i])
            numbers.items[distinct++] = numbers.items[i];
    }
    for (size_t i = 0; i < steps->list.count; i++) {
        const int64_t number = steps->list.items[i].number;
        const int64_t *found =
            bsearch(&number, numbers.items, distinct, sizeof number, compare_numbers);
        const int64_t from_end = found - (numbers.items + distinct);
        bool is_wanted = false;
        for (size_t at = 0; at < selection->steps.count; at++) {
            const struct step_range range = selection->steps.items[at];
            is_wanted |= (range.start < 0 ? from_end : number) >= range.start &&
                         (range.stop < 0 ? from_end : number) < range.stop;
        }
        if (is_wanted)
            steps->list.items[kept++] = steps->list.items[i];
    }
    if (!kept)
        note("--step matches no trace; the steps run from %" PRId64 " to %" PRId64
             ", and --list shows them",
             numbers.items[0], numbers.items[distinct - 1]);
    steps->list.count = kept;
    free(numbers.items);
}

static void keep_tags(struct trace_steps *steps, const struct words *tags) {
    size_t kept = 0;
    for (size_t i = 0; i < steps->list.count; i++) {
        const char *tag = steps->list.items[i].tag;
        bool is_wanted = false;
        for (size_t at = 0; tag && at < tags->list.count; at++)
            is_wanted |= text_is(tag, tags->list.items[at]);
        if (is_wanted)
            steps->list.items[kept++] = steps->list.items[i];
    }
    if (!kept)
        note("--tag matches no trace; --list shows the tags");
    steps->list.count = kept;
}

void find_steps(const struct words *operands, const struct selection *selection,
                const struct words *tags, struct trace_steps *steps) {
    struct error error;
    for (size_t i = 0; i < operands->list.count; i++) {
        if (trace_steps_add(steps, operands->list.items[i], &error))
            continue;
        require(error.fault != FAULT_FATAL, &error);
        trouble("%s", error.text);
    }
    for (size_t i = 0; i < steps->problems.count; i++)
        report_problem(steps->problems.items[i]);
    if (steps->list.count && tags->list.count)
        keep_tags(steps, tags);
    if (steps->list.count && selection->steps.count)
        keep_ranges(steps, selection);
}

void read_steps(const struct trace_steps *steps, step_handler *handler, void *context) {
    for (size_t i = 0; i < steps->list.count; i++) {
        const struct trace_step *step = &steps->list.items[i];
        struct trace_reader reader;
        struct error error;
        if (!trace_open(&reader, step, &error)) {
            trouble("%s", error.text);
        } else if (!handler(context, &reader, &error)) {
            if (step->tag)
                error_prefix(&error, step->tag);
            error_prefix(&error, step->path);
            require(error.fault != FAULT_FATAL, &error);
            trouble("%s", error.text);
        }
        trace_close(&reader);
        report_steps((int64_t)i + 1, (int64_t)steps->list.count);
    }
}

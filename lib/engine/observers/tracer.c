#include "engine/observers/tracer.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/field_numbers.h"
#include "base/file.h"
#include "dump/v1_writer.h"
#include "engine/encode.h"
#include "engine/variable.h"

/* Each batch is a step_stats of its own. Readers of protobuf join them. */
enum { BATCH_BYTES = 16 << 20 };

static const char allocator[] = "cpu";

static bool write_bytes(struct tracer *tracer, const struct encoder *encoder, struct error *error) {
    return file_write(tracer->file, encoder->bytes.items, encoder->bytes.count, error);
}

/* A device or a pipe is not ours to remove. */
static void remove_file(const struct tracer *tracer) {
    struct stat status;
    if (lstat(tracer->path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(tracer->path);
}

static void drop_torn_end(const struct tracer *tracer) {
    const off_t size = (off_t)tracer->written;
    if (ftruncate(tracer->file, size) != 0 || lseek(tracer->file, size, SEEK_SET) != size)
        remove_file(tracer);
}

static bool write_records(struct tracer *tracer, struct error *error) {
    enum { LARGEST_HEAD = 128 };
    struct encoder head = {.error = error};
    const size_t size = tracer->records.bytes.count;
    size_t starts[2];
    bool ok = (tracer->written + size + LARGEST_HEAD < INT32_MAX ||
               FAIL(error, FAULT_FATAL, "a trace holds at most 2 GiB; trace fewer steps")) &&
              encode_open(&head, PB_RUN_STEP_STATS, &starts[0]) &&
              encode_open(&head, PB_STEP_DEVICE, &starts[1]) &&
              encode_text(&head, PB_DEVICE_NAME, LOCAL_CPU);
    for (size_t i = 0; ok && i < COUNT_OF(starts); i++)
        encode_close_before(&head, starts[i], size);
    ok = ok && write_bytes(tracer, &head, error) && write_bytes(tracer, &tracer->records, error);
    if (ok) {
        tracer->written += head.bytes.count + size;
    } else {
        drop_torn_end(tracer);
        error_prefix(error, tracer->path);
    }
    tracer->records.bytes.count = 0;
    free(head.bytes.items);
    return ok;
}

static bool append(struct encoder *encoder, const char *text) {
    return encode_bytes(encoder, text, strlen(text));
}

/* NAME = OP(INPUT, INPUT:1, ^CONTROL) */
static bool encode_label(struct encoder *record, const struct task *task) {
    size_t start;
    bool ok = encode_open(record, PB_RECORD_LABEL, &start) && append(record, task->name) &&
              append(record, " = ") && append(record, encoded_op(task)) && append(record, "(");
    for (size_t i = 0; ok && i < task->inputs.count; i++) {
        char slot[16] = "";
        if (task->inputs.items[i].slot)
            snprintf(slot, sizeof slot, ":%u", task->inputs.items[i].slot);
        ok = append(record, i ? ", " : "") && append(record, task->inputs.items[i].task->name) &&
             append(record, slot);
    }
    for (size_t i = 0; ok && i < task->controls.count; i++)
        ok = append(record, i || task->inputs.count ? ", ^" : "^") &&
             append(record, task->controls.items[i]->name);
    if (!ok || !append(record, ")"))
        return false;
    encode_close(record, start);
    return true;
}

static bool encode_output(struct encoder *record, size_t slot, const struct ndarray *value) {
    size_t starts[3];
    if (!encode_open(record, PB_RECORD_OUTPUT, &starts[0]) ||
        !encode_number(record, PB_OUTPUT_SLOT, slot) ||
        !encode_open(record, PB_OUTPUT_DESCRIPTION, &starts[1]) || !encode_type(record, value) ||
        !encode_open(record, PB_DESCRIPTION_ALLOCATION, &starts[2]) ||
        !encode_number(record, PB_ALLOCATION_REQUESTED, ndarray_bytes(value)) ||
        !encode_number(record, PB_ALLOCATION_ALLOCATED, ndarray_bytes(value)) ||
        !encode_text(record, PB_ALLOCATION_ALLOCATOR, allocator) ||
        !encode_number(record, PB_ALLOCATION_ID, ndarray_owner(value)->serial + 1))
        return false;
    for (size_t i = COUNT_OF(starts); i--;)
        encode_close(record, starts[i]);
    return true;
}

/* What a kernel makes lasts until it ends, so its peak is its total. */
static bool encode_memory(struct tracer *tracer, const struct task *task) {
    struct encoder *record = &tracer->records;
    const uint64_t total = tracer->heap->tensor_bytes - tracer->tensor_bytes;
    uint64_t live = 0;
    size_t start;
    for (size_t slot = 0; slot < task->output_count; slot++) {
        const struct ndarray *value = shown_value(task->outputs[slot]);
        if (value && value->data && !encode_output(record, slot, value))
            return false;
        if (value && ndarray_owner(value)->serial >= tracer->tensor_bytes)
            live += ndarray_bytes(value);
    }
    if (!total)
        return true;
    if (!encode_open(record, PB_RECORD_ALLOCATOR_USE, &start) ||
        !encode_text(record, PB_USE_ALLOCATOR, allocator) ||
        !encode_number(record, PB_USE_TOTAL, total) || !encode_number(record, PB_USE_PEAK, total) ||
        !encode_number(record, PB_USE_LIVE, MIN(live, total)) ||
        !encode_number(record, PB_USE_ALL, tracer->heap->used))
        return false;
    encode_close(record, start);
    return true;
}

static bool before(struct observer *observer, const struct task *task,
                   struct ndarray *const *inputs, struct error *error) {
    struct tracer *tracer = (struct tracer *)observer;
    (void)task, (void)inputs, (void)error;
    tracer->tensor_bytes = tracer->heap->tensor_bytes;
    tracer->start_ns = steady_ns();
    return true;
}

static bool after(struct observer *observer, struct task *task, struct error *error) {
    struct tracer *tracer = (struct tracer *)observer;
    struct encoder *record = &tracer->records;
    const uint64_t span = (uint64_t)(steady_ns() - tracer->start_ns);
    const uint64_t start = (uint64_t)(tracer->epoch_ns + tracer->start_ns);
    const uint64_t micros = (start + span) / 1000 - start / 1000;
    const uint64_t times[][2] = {
        {PB_RECORD_START, start / 1000}, {PB_RECORD_OP_END, micros},
        {PB_RECORD_END, micros},         {PB_RECORD_SCHEDULED, start / 1000},
        {PB_RECORD_START_NS, start},     {PB_RECORD_OP_END_NS, span},
        {PB_RECORD_END_NS, span},        {PB_RECORD_SCHEDULED_NS, start}};
    const size_t whole = record->bytes.count;
    size_t opened;
    record->error = error;
    bool ok = encode_open(record, PB_DEVICE_RECORD, &opened) &&
              encode_text(record, PB_RECORD_NODE, task->name);
    for (size_t i = 0; ok && i < COUNT_OF(times); i++)
        ok = encode_number(record, (uint32_t)times[i][0], times[i][1]);
    if (!ok || !encode_memory(tracer, task) || !encode_label(record, task)) {
        record->bytes.count = whole;
        return false;
    }
    encode_close(record, opened);
    return record->bytes.count < BATCH_BYTES || write_records(tracer, error);
}

bool tracer_open(struct tracer *tracer, const char *path, const struct plan *plan,
                 struct error *error) {
    struct encoder graph = {.error = error};
    size_t start;
    *tracer = (struct tracer){.observer = {.before = before, .after = after},
                              .heap = &plan->engine->runtime.heap,
                              .path = path,
                              .file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
                              .epoch_ns = wall_ns() - steady_ns()};
    bool ok = (tracer->file >= 0 || file_fail(error)) &&
              encode_open(&graph, PB_RUN_PARTITION, &start) &&
              encode_plan(&graph, plan, LOCAL_CPU, false);
    if (ok)
        encode_close(&graph, start);
    ok = ok && write_bytes(tracer, &graph, error);
    tracer->written = graph.bytes.count;
    free(graph.bytes.items);
    if (!ok)
        error_prefix(error, path);
    if (!ok && tracer->file >= 0) {
        close(tracer->file);
        remove_file(tracer);
    }
    return ok;
}

bool tracer_close(struct tracer *tracer, struct error *error) {
    bool ok = !tracer->records.bytes.count || write_records(tracer, error);
    if (close(tracer->file) != 0) {
        ok = file_fail(error);
        error_prefix(error, tracer->path);
        remove_file(tracer);
    }
    free(tracer->records.bytes.items);
    return ok;
}

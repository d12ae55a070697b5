/* --chrome: the Trace Event Format, one event a line. */
#include "cli/escape.h"
#include "cli/number.h"
#include "cli/report.h"
#include "prof/outputs.h"
#include "prof/reading.h"
#include "tensor/tensor.h"
#include "trace/peaks.h"

enum { ALLOCATORS_PID = 0 };

struct drawing {
    struct timeline timeline;
    struct memory_changes changes;
    int64_t flows;
    bool shows_memory;
};

static int64_t compute_pid(const struct timeline_device *device) {
    return 2 * (int64_t)device->number + 1;
}

static int64_t tensors_pid(const struct timeline_device *device) {
    return compute_pid(device) + 1;
}

static void put(const char *text) {
    fputs_unlocked(text, stdout);
}

static void put_text(const char *before, struct snippet text) {
    put(before);
    putc_unlocked('"', stdout);
    print_escaped(stdout, text.at, text.size, ESCAPE_JSON);
    putc_unlocked('"', stdout);
}

static void put_number(const char *before, int64_t number) {
    put(before);
    print_integer(stdout, number);
}

/* The text that starts an event of a phase and category, up to its name. */
#define EVENT(phase, category) ",\n{\"ph\":\"" phase "\",\"cat\":\"" category "\",\"name\":"

struct place {
    int64_t pid, tid, time;
};

static void start_event(const char *event, struct snippet name, struct place place) {
    put_text(event, name);
    put_number(",\"pid\":", place.pid);
    put_number(",\"tid\":", place.tid);
    put_number(",\"ts\":", place.time);
}

static void put_with_id(const char *event, const char *name, struct place place, int64_t id) {
    start_event(event, snippet_of(name), place);
    put_number(",\"id\":", id);
    put("}");
}

static void name_process(int64_t pid, const char *name, const char *suffix) {
    put_number("\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":", pid);
    put(",\"args\":{\"name\":\"");
    print_escaped(stdout, name, strlen(name), ESCAPE_JSON);
    put(suffix);
    put("\"}}");
}

static void draw_device(void *context, const struct timeline_device *device) {
    (void)context;
    put(",");
    name_process(compute_pid(device), device->name, " Compute");
    put(",");
    name_process(tensors_pid(device), device->name, " Tensors");
}

static struct place start_of(const struct timeline_slice *slice) {
    return (struct place){compute_pid(slice->device), slice->lane, slice->record->start};
}

static void draw_slice(void *context, const struct timeline_slice *slice) {
    (void)context;
    start_event(EVENT("X", "Op"), slice->op, start_of(slice));
    put_number(",\"dur\":", slice->record->duration);
    put_text(",\"args\":{\"name\":", slice->name);
    put_text(",\"op\":", slice->op);
    int64_t count = 0;
    for (struct snippet inputs = slice->inputs, input; label_next_input(&inputs, &input);) {
        put_number(",\"input", count++);
        put_text("\":", input);
    }
    put("}}");
    check_output();
}

static void draw_flow(void *context, const struct timeline_slice *slice,
                      const struct timeline_tensor *tensor) {
    struct drawing *drawing = context;
    const struct place from = {compute_pid(tensor->device), tensor->lane, tensor->completed};
    const struct place to = start_of(slice);
    /* Only a loop's last turn is known, and it cannot have fed an earlier one. */
    if ((from.pid == to.pid && from.tid == to.tid) || (tensor->is_repeated && from.time > to.time))
        return;
    put_with_id(EVENT("s", "DataFlow"), tensor->name, from, drawing->flows);
    put_with_id(EVENT("t", "DataFlow"), tensor->name, to, drawing->flows++);
}

static void describe_output(struct trace_record *record, const struct trace_output *output) {
    const struct dtype *dtype = dtype_from_number(output->dtype_number);
    struct tensor_proto shape = {0};
    struct error ignored;
    put("\"dtype: ");
    put(dtype ? dtype->name : "unknown");
    if (tensor_shape_read(wire_over(&record->window, output->shape, &ignored), &shape)) {
        put("\\nshape: [");
        for (int axis = 0; axis < shape.rank; axis++)
            put_number(axis ? "," : "", shape.dims[axis]);
        put("]");
    }
    put_number("\\nrequested_bytes: ", output->requested_bytes);
    put_number("\\nallocated_bytes: ", output->allocated_bytes);
    put("\\nallocator_name: ");
    print_escaped(stdout, output->allocator.at, output->allocator.size, ESCAPE_JSON);
    put("\"");
}

static void draw_tensor(void *context, const struct timeline_slice *slice,
                        const struct timeline_tensor *tensor, const struct trace_output *output) {
    (void)context;
    struct place place = {tensors_pid(tensor->device), tensor->lane, tensor->created};
    put_with_id(EVENT("N", "Tensor"), tensor->name, place, (int64_t)tensor->id);
    place.time = tensor->completed - 1;
    start_event(EVENT("O", "Tensor"), snippet_of(tensor->name), place);
    put_number(",\"id\":", (int64_t)tensor->id);
    put(",\"args\":{\"snapshot\":{\"tensor_description\":");
    describe_output(slice->record, output);
    put("}}}");
}

static bool draw_memory(struct drawing *drawing, struct error *error) {
    for (size_t i = 0; i < drawing->timeline.tensors.count; i++) {
        const struct timeline_tensor *tensor = drawing->timeline.tensors.items[i];
        put_with_id(EVENT("D", "Tensor"), tensor->name,
                    (struct place){tensors_pid(tensor->device), 0, tensor->released},
                    (int64_t)tensor->id);
    }
    if (!memory_changes_of(&drawing->timeline, &drawing->changes, error))
        return false;
    for (size_t i = 0; i < drawing->changes.list.count; i++) {
        const struct memory_change *change = &drawing->changes.list.items[i];
        const struct snippet allocator = snippet_of(change->tensor->allocator->name);
        start_event(EVENT("C", "Memory"), allocator,
                    (struct place){ALLOCATORS_PID, 0, change->time});
        put_text(",\"args\":{", allocator);
        put_number(":", change->in_use);
        put("}}");
    }
    return true;
}

static bool draw_step(void *context, struct trace_reader *reader, struct error *error) {
    struct drawing *drawing = context;
    const bool whole = timeline_add_step(&drawing->timeline, reader, error);
    return (whole || error->fault != FAULT_FATAL) &&
           (!drawing->shows_memory || draw_memory(drawing, error)) && whole;
}

bool print_chrome(const struct trace_steps *steps, bool shows_memory) {
    struct drawing drawing = {.shows_memory = shows_memory};
    const struct timeline_observer observer = {draw_device, draw_slice, draw_flow,
                                               shows_memory ? draw_tensor : NULL, &drawing};
    drawing.timeline.observer = &observer;
    put("{\"traceEvents\":[");
    name_process(ALLOCATORS_PID, "Allocators", "");
    read_steps(steps, draw_step, &drawing);
    put("\n]}\n");
    free(drawing.changes.list.items);
    timeline_release(&drawing.timeline);
    return true;
}

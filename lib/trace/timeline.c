#include "trace/timeline.h"

#include <stdio.h>

enum { TENSOR_NAME_SIZE = MAX_NAME_SIZE + 32 };

static bool enter_device(void *context, const char *name, struct error *error) {
    struct timeline *timeline = context;
    timeline->device = map_get_text(&timeline->devices_by_name, name);
    if (timeline->device)
        return true;
    struct timeline_device *device = ARENA_NEW(&timeline->arena, struct timeline_device, error);
    const char *copy = arena_string(&timeline->arena, name, error);
    if (!device || !copy)
        return false;
    *device = (struct timeline_device){.name = copy,
                                       .number = (uint32_t)timeline->devices.count,
                                       .is_gpu_activity = is_gpu_activity(name)};
    timeline->device = device;
    if (timeline->observer)
        timeline->observer->device(timeline->observer->context, device);
    return map_put_text(&timeline->devices_by_name, copy, device, error) &&
           ARRAY_PUSH(timeline->devices, device, error);
}

static const struct timeline_allocator *allocator_named(struct timeline *timeline,
                                                        struct snippet name, struct error *error) {
    struct map *known = &timeline->allocators_by_name;
    struct timeline_allocator *allocator = map_get(known, name.at, name.size);
    if (allocator)
        return allocator;
    allocator = ARENA_NEW(&timeline->arena, struct timeline_allocator, error);
    const char *copy = arena_copy(&timeline->arena, name.at, name.size, error);
    if (!allocator || !copy)
        return NULL;
    *allocator = (struct timeline_allocator){copy, (uint32_t)known->count};
    return map_put(known, copy, name.size, allocator, error) ? allocator : NULL;
}

static struct snippet output_name(const struct trace_record *record, size_t place,
                                  char buffer[TENSOR_NAME_SIZE]) {
    if (!place)
        return record->name;
    const int size = snprintf(buffer, TENSOR_NAME_SIZE, "%.*s:%zu", (int)record->name.size,
                              record->name.at, place);
    return (struct snippet){buffer, (size_t)size};
}

static struct timeline_tensor *find_tensor(const struct timeline *timeline, struct snippet name) {
    return map_get(&timeline->tensors_by_name, name.at, name.size);
}

static struct timeline_tensor *tensor_to_fill(struct timeline *timeline, struct snippet name,
                                              struct error *error) {
    struct timeline_tensor *tensor = find_tensor(timeline, name);
    if (tensor) {
        tensor->is_repeated = true;
        return tensor;
    }
    tensor = ARENA_NEW(&timeline->step_arena, struct timeline_tensor, error);
    if (!tensor)
        return NULL;
    tensor->id = timeline->tensors_made++;
    tensor->name = arena_copy(&timeline->step_arena, name.at, name.size, error);
    return tensor->name &&
                   map_put(&timeline->tensors_by_name, tensor->name, name.size, tensor, error) &&
                   ARRAY_PUSH(timeline->tensors, tensor, error)
               ? tensor
               : NULL;
}

static bool produce(void *context, struct trace_record *record, struct error *error) {
    struct timeline *timeline = context;
    const int64_t end = record->start + record->duration;
    uint32_t lane = 0;
    if (timeline->observer &&
        (!lanes_take(&timeline->device->lanes, record->start, end, &lane, error) ||
         !ARRAY_PUSH(timeline->lanes, lane, error)))
        return false;
    for (size_t i = 0; i < record->outputs.count; i++) {
        char buffer[TENSOR_NAME_SIZE];
        const struct trace_output *output = &record->outputs.items[i];
        const struct timeline_allocator *allocator =
            allocator_named(timeline, output->allocator, error);
        struct timeline_tensor *tensor =
            allocator ? tensor_to_fill(timeline, output_name(record, i, buffer), error) : NULL;
        if (!tensor)
            return false;
        tensor->allocator = allocator;
        tensor->device = timeline->device;
        tensor->bytes = output->requested_bytes;
        tensor->created = record->start;
        tensor->completed = tensor->released = end;
        tensor->producer = timeline->records_read;
        tensor->lane = lane;
    }
    timeline->records_read++;
    return true;
}

/* Newer GPU tracers put "@@NODE:OP#" in a kernel's label, and the kernel's own name in its name. */
static struct snippet kernel_name(const struct trace_record *record) {
    const char *start = memmem(record->label.at, record->label.size, "@@", 2);
    const char *end = memchr(record->label.at, '#', record->label.size);
    return start && end && end - start > 2 ? (struct snippet){start + 2, (size_t)(end - start - 2)}
                                           : record->name;
}

static struct timeline_slice slice_of(const struct timeline *timeline,
                                      struct trace_record *record) {
    struct timeline_slice slice = {
        .record = record, .device = timeline->device, .name = record->name};
    if (timeline->device->is_gpu_activity) {
        slice.name = split_kernel_name(kernel_name(record), &slice.op);
    } else if (snippet_is(record->name, "RecvTensor")) {
        slice.op = record->name;
    } else {
        const struct label label = label_parse(record->label);
        slice.op = label.op;
        slice.inputs = label.inputs;
    }
    if (!slice.op.size)
        slice.op = snippet_of("unknown");
    return slice;
}

static void show_outputs(const struct timeline *timeline, const struct timeline_slice *slice) {
    const struct trace_record *record = slice->record;
    for (size_t i = 0; i < record->outputs.count; i++) {
        char buffer[TENSOR_NAME_SIZE];
        const struct timeline_tensor *tensor =
            find_tensor(timeline, output_name(record, i, buffer));
        if (tensor && tensor->producer == timeline->records_read)
            timeline->observer->output(timeline->observer->context, slice, tensor,
                                       &record->outputs.items[i]);
    }
}

static bool consume(void *context, struct trace_record *record, struct error *error) {
    struct timeline *timeline = context;
    const struct timeline_observer *observer = timeline->observer;
    struct timeline_slice slice = slice_of(timeline, record);
    if (observer) {
        if (timeline->records_read >= timeline->lanes.count)
            return FAIL(error, FAULT_UNREADABLE, "the file changed while it was being read");
        slice.lane = timeline->lanes.items[timeline->records_read];
        observer->slice(observer->context, &slice);
        if (observer->output)
            show_outputs(timeline, &slice);
    }
    for (struct snippet inputs = slice.inputs, input; label_next_input(&inputs, &input);) {
        struct timeline_tensor *tensor = find_tensor(timeline, input);
        if (!tensor)
            tensor = find_tensor(timeline, input_before_partitioning(input));
        if (!tensor)
            continue;
        tensor->released = MAX(tensor->released, record->start + record->duration - 1);
        if (observer)
            observer->input(observer->context, &slice, tensor);
    }
    timeline->records_read++;
    return true;
}

static void forget_step(struct timeline *timeline) {
    timeline->tensors.count = timeline->lanes.count = timeline->records_read = 0;
    map_release(&timeline->tensors_by_name);
    arena_release(&timeline->step_arena);
}

bool timeline_add_step(struct timeline *timeline, struct trace_reader *reader,
                       struct error *error) {
    forget_step(timeline);
    const bool whole =
        trace_walk(reader, &(struct trace_visitor){enter_device, produce, timeline}, error);
    if (!whole && error->fault == FAULT_FATAL)
        return false;
    timeline->records_read = 0;
    struct error later;
    if (trace_walk(reader, &(struct trace_visitor){enter_device, consume, timeline}, &later))
        return whole;
    if (whole || later.fault == FAULT_FATAL)
        *error = later;
    return false;
}

void timeline_release(struct timeline *timeline) {
    forget_step(timeline);
    for (size_t i = 0; i < timeline->devices.count; i++)
        free(timeline->devices.items[i]->lanes.ends);
    free(timeline->devices.items);
    free(timeline->tensors.items);
    free(timeline->lanes.items);
    map_release(&timeline->devices_by_name);
    map_release(&timeline->allocators_by_name);
    arena_release(&timeline->arena);
}

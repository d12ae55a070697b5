#include "grpc/intake.h"

#include "analysis/fields.h"
#include "base/file_window.h"
#include "dump/payload.h"
#include "dump/v1/event.h"

struct tally {
    int64_t stored;
    bool was_skipped;
};

/* A tensor, as the record that readers will make of it. */
struct arrival {
    const struct event *event;
    struct root *root;
    struct tally *tally;
    struct tensor_name name;
    struct site site;
    struct run run;
    struct record record;
    bool is_gated, is_skipped;
};

bool intake_open(struct intake *intake, struct error *error) {
    intake->roots.writer = &intake->writer;
    intake->roots.has_selection = !selection_takes_all(intake->selection);
    if (!outlet_open(&intake->writer.outlet, error))
        return false;
    struct store *store = store_in_memory("", error);
    intake->dump = store ? dump_new(intake->writer.outlet.root, store, 1, error) : NULL;
    return intake->dump != NULL;
}

static struct root *start_root(struct intake *intake, struct feed *feed,
                               const struct event *event) {
    struct root *root = roots_start(&intake->roots, &feed->sender, event);
    if (root)
        intake->audience->on_run(root->name, root->step, root->time_us, root->origin.name,
                                 event->kind == EVENT_METADATA ? &event->run : NULL);
    return root;
}

static bool take_graph(struct intake *intake, struct feed *feed, const struct event *event,
                       struct assembly *assembly) {
    if ((!event->index && !assembly_begin(assembly, &intake->writer, event)) ||
        !assembly_add(assembly, &intake->writer, event))
        return false;
    if (!event_is_last(event))
        return true;
    struct partition *partition =
        partitions_add(&intake->roots.partitions, event->device, assembly->hash,
                       &assembly->draft.file, event->whole.error);
    return partition && roots_take_graph(&intake->roots, &feed->sender, event, partition);
}

static struct tally *tally_of(struct intake *intake, const char *tensor, struct error *error) {
    struct tally *tally = map_get_text(&intake->tallies, tensor);
    if (tally)
        return tally;
    const char *key = arena_string(&intake->arena, tensor, error);
    tally = key ? ARENA_NEW(&intake->arena, struct tally, error) : NULL;
    return tally && map_put_text(&intake->tallies, key, tally, error) ? tally : NULL;
}

/* Fills in all that can be known without the tensor's values. */
static bool place(struct intake *intake, struct feed *feed, struct arrival *arrival) {
    const struct event *event = arrival->event;
    const struct watch_key *key = &event->key;
    struct partition *partition;
    struct root *root = roots_find(&intake->roots, &feed->sender, event);
    arrival->root = root = root ? root : start_root(intake, feed, event);
    arrival->tally = root ? tally_of(intake, key->tensor, event->whole.error) : NULL;
    if (!arrival->tally ||
        !roots_find_graph(&intake->roots, root, &feed->sender, event, &partition))
        return false;
    const struct node *node = partition ? graph_find(partition->graph, key->node) : NULL;
    const struct program *program = programs_find(&intake->roots.programs, root->program);
    const struct op_stack *stack =
        program ? tracebacks_find(&program->tracebacks, key->node) : NULL;
    arrival->is_gated = partition && partition_watching(partition, key) == WATCHED_BY_GATE;
    arrival->name = (struct tensor_name){key->tensor, key->node, key->slot, 0};
    arrival->site = (struct site){&arrival->name, node ? node->op : NULL, event->device,
                                  key->debug_op, .source = stack ? stack->source : NULL};
    arrival->run = (struct run){.dump = intake->dump->path, .name = root->name};
    record_init(&arrival->record, &arrival->run, 0);
    arrival->record.site = &arrival->site;
    arrival->record.time_us = event->time_us;
    arrival->record.step = root->step;
    return true;
}

/* Warns once for each tensor of what the error says. */
static void skip(const struct intake *intake, struct arrival *arrival) {
    struct error message;
    error_set(&message, FAULT_MALFORMED, "%.1000s: warning: skipped: %.200s", arrival->name.text,
              arrival->event->whole.error->text);
    if (!arrival->tally->was_skipped)
        intake->audience->warn(message.text);
    arrival->tally->was_skipped = arrival->is_skipped = true;
}

/* What a file of the tensor takes at least. */
static uint64_t least_size(const struct event *event) {
    const struct tensor *tensor = &event->proto.tensor;
    const uint64_t width =
        tensor->dtype && dtype_is_numeric(tensor->dtype) ? tensor->dtype->width : 1;
    return event->is_uninitialized ? 0 : MIN((uint64_t)tensor->size, UINT32_MAX) * width;
}

static bool can_store(const struct intake *intake, struct arrival *arrival) {
    const struct event *event = arrival->event;
    struct error *error = event->whole.error;
    if ((v1_can_name(event->key.node) ||
         FAIL(error, FAULT_MALFORMED, "no file can have that name")) &&
        v1_check_size(least_size(event), error))
        return true;
    skip(intake, arrival);
    return false;
}

/* With no graph the op is unknown, and a tensor that may be wanted is kept. */
static bool is_wanted(const struct intake *intake, struct arrival *arrival,
                      const struct passage *passage) {
    const struct selection *selection = intake->selection;
    const bool is_selected = !(passage->is_closed && arrival->is_gated) &&
                             selection_has_run(selection, &arrival->run) &&
                             selection_has_step(selection, arrival->record.step, 0) &&
                             selection_test_site(selection, &arrival->site) != TRUTH_FALSE;
    struct error gave_up;
    selection_check(selection, &gave_up); /* so that the next name gets an answer of its own */
    return !intake->writer.outlet.is_full && (passage->stops || is_selected) &&
           can_store(intake, arrival);
}

/* The event is as it will lie in the file. */
static bool measure(struct intake *intake, struct arrival *arrival, struct wire event) {
    struct arena arena = {0};
    const struct v1_watch *other = NULL;
    const bool ok =
        v1_event_read_tensor(intake->dump, intake->dump->workspaces, event, &arrival->record,
                             &arena, &other) &&
        payload_measure_in(intake->dump, event.window, &arrival->record, DEPTH_FULL, event.error);
    arena_release(&arena);
    return ok;
}

/* A tensor that came whole is its own file, which is written only now. */
static bool store(struct intake *intake, struct arrival *arrival, struct outlet_file *file) {
    const struct event *event = arrival->event;
    struct outlet *outlet = &intake->writer.outlet;
    struct error *error = event->whole.error;
    const struct v1_tensor tensor = {event->device, event->key.node, event->key.debug_op,
                                     .slot = (size_t)event->key.slot};
    const bool ok =
        (file->is_open || (outlet_begin(outlet, file, error) &&
                           outlet_append(outlet, file, event->whole.window,
                                         (struct span){0, event->whole.end}, error))) &&
        v1_name_tensor(&intake->writer, file,
                       (struct v1_place){arrival->root->name, event->time_us}, &tensor, error);
    if (ok) {
        arrival->record.ordinal = arrival->tally->stored++;
        intake->audience->on_tensor(&arrival->record, event->key.text);
    } else if (error->fault != FAULT_FATAL) {
        skip(intake, arrival);
    }
    return ok || error->fault != FAULT_FATAL || outlet->is_full;
}

static bool finish_tensor(struct intake *intake, struct arrival *arrival, struct outlet_file *file,
                          const struct passage *passage) {
    const struct selection *selection = intake->selection;
    struct wire event = arrival->event->whole;
    struct file_window reader;
    if (file->is_open) {
        file_window_open(&reader, file->made.file);
        event = wire_over(&reader.window, (struct span){0, file->size}, event.error);
    }
    if (!measure(intake, arrival, event))
        return false;
    struct record numbered = arrival->record;
    numbered.ordinal = arrival->tally->stored;
    const bool is_selected = selection_test_dtype(selection, numbered.tensor.dtype) == TRUTH_TRUE &&
                             selection_test_conditions(selection, &numbered) == TRUTH_TRUE;
    struct error gave_up;
    const bool may_be_selected = !selection_check(selection, &gave_up) || is_selected;
    return !(may_be_selected || passage->stops) || store(intake, arrival, file);
}

/* Only strings and variants, or a size just short of the limit, pass it unforeseen. */
static bool add_chunk(struct intake *intake, struct arrival *arrival, struct assembly *assembly) {
    const struct event *event = arrival->event;
    if (!v1_check_size(assembly->draft.file.size + event->values.size, event->whole.error)) {
        skip(intake, arrival);
        v1_draft_release(&assembly->draft);
    }
    return assembly_add(assembly, &intake->writer, event);
}

/* Spares the disk a tensor that is sure to be selected, and sure not to fit. */
static bool may_fit(struct intake *intake, const struct event *event) {
    const struct selection *selection = intake->selection;
    return selection->conditions.count || selection->patterns[PATTERN_DTYPE].count ||
           outlet_has_room(&intake->writer.outlet, least_size(event), event->whole.error);
}

static bool take_tensor(struct intake *intake, struct feed *feed, const struct event *event,
                        struct assembly *assembly, struct passage *passage) {
    struct arrival arrival = {.event = event};
    if (!place(intake, feed, &arrival))
        return false;
    passage->may_be_gated = arrival.is_gated || (arrival.root->lost_graph && !arrival.site.op);
    bool is_kept = !event->index && is_wanted(intake, &arrival, passage);
    if (event->count > 1) {
        if (is_kept && may_fit(intake, event) && !assembly_begin(assembly, &intake->writer, event))
            return false;
        if (!add_chunk(intake, &arrival, assembly))
            return false;
        is_kept = assembly->draft.file.is_open;
    }
    if (event_is_last(event) && is_kept &&
        !finish_tensor(intake, &arrival, &assembly->draft.file, passage))
        return false;
    if ((arrival.is_skipped || intake->writer.outlet.is_full) &&
        !v1_mark_loss(&intake->writer, arrival.root->name, event->whole.error))
        return false;
    if (event_is_last(event) && passage->stops)
        intake->audience->on_break(&arrival.record, event->key.text);
    return true;
}

static bool take_chunk(struct intake *intake, struct feed *feed, const struct event *event,
                       struct passage *passage) {
    struct assembly *assembly = assembly_for(&feed->assemblies, event);
    if (!assembly)
        return false;
    const bool ok = event->kind == EVENT_GRAPH
                        ? take_graph(intake, feed, event, assembly)
                        : take_tensor(intake, feed, event, assembly, passage);
    if (event_is_last(event))
        assembly_remove(&feed->assemblies, assembly);
    return ok;
}

static void tell_if_full(struct intake *intake) {
    struct error message;
    if (intake->said_full || !intake->writer.outlet.is_full)
        return;
    intake->said_full = !outlet_has_room(&intake->writer.outlet, 0, &message);
    error_append(&message, "; nothing more is stored, and the clients go on");
    intake->audience->warn(message.text);
}

bool intake_take(struct intake *intake, struct feed *feed, const struct event *event,
                 struct passage *passage) {
    const bool ok = event->kind == EVENT_METADATA ? start_root(intake, feed, event) != NULL
                    : event->kind == EVENT_OTHER  ? true
                                                  : take_chunk(intake, feed, event, passage);
    tell_if_full(intake);
    return ok;
}

void feed_release(struct feed *feed) {
    sender_release(&feed->sender);
    assemblies_release(&feed->assemblies);
    *feed = (struct feed){.sender.origin = feed->sender.origin};
}

void intake_close(struct intake *intake) {
    roots_release(&intake->roots);
    dump_close(intake->dump);
    v1_writer_close(&intake->writer);
    map_release(&intake->tallies);
    arena_release(&intake->arena);
}

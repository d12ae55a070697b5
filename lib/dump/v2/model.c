#include "dump/v2/model.h"

#include <inttypes.h>

#include "base/text.h"
#include "dump/follow.h"
#include "dump/v2/events.h"
#include "dump/v2/hints.h"

enum { MAX_GRAPH_NESTING = 256 };

/* Stands in graphs_by_name for a name that several graphs have. */
static char several_graphs;

struct early_frame {
    struct frame *frame;
    const struct v2_set *set;
    int32_t file_index;
};

struct early_op {
    struct node *node;
    char **frame_ids;
    size_t frame_count;
};

struct loader {
    struct dump *dump;
    struct v2_run *run;
    struct v2_set *set;
    uint32_t member;
    int64_t unresolved; /* references in this member to a file or a frame that is not there */
    bool has_nested;    /* it has put a graph inside another */
};

static const char *keep_name(struct arena *arena, const char *name, struct error *error) {
    if (strlen(name) <= MAX_NAME_SIZE)
        return arena_string(arena, name, error);
    error_set(error, FAULT_MALFORMED, "a name is longer than %d bytes", MAX_NAME_SIZE);
    return NULL;
}

static bool report(struct loader *loader, enum severity severity, const char *kind,
                   const char *node, const char *message, struct error *error) {
    struct dump *dump = loader->dump;
    const char *path = store_member_path(dump->store, loader->member, &dump->arena, error);
    struct problem *problem =
        path && message ? problem_new(&dump->arena, error, severity, kind, path, "%s", message)
                        : NULL;
    if (problem)
        problem->node = node;
    return dump_add_problem(dump, problem, error);
}

static bool take_metadata(void *context, const Pb__Event *event, struct error *error) {
    struct loader *loader = context;
    const Pb__Metadata *metadata = event->metadata;
    if (!metadata)
        return FAIL(error, FAULT_MALFORMED, "it holds no metadata");
    if (loader->set->metadata_count++)
        return report(loader, SEVERITY_INCONSISTENCY, "malformed", NULL,
                      "more than one metadata record", error);
    struct v2_set *set = loader->set;
    struct arena *arena = &loader->dump->arena;
    set->start_time = event->seconds;
    set->version = keep_name(arena, metadata->tensorflow_version, error);
    if (*metadata->run_id) /* TensorFlow 2.2 and 2.3 write none */
        set->run_id = keep_name(arena, metadata->run_id, error);
    return set->version && (set->run_id || !*metadata->run_id);
}

bool v2_read_metadata(struct dump *dump, struct v2_set *set, struct error *error) {
    struct loader loader = {.dump = dump, .set = set, .member = set->members[V2_METADATA]};
    const struct v2_visitor visitor = {.context = &loader, .unpacked = take_metadata};
    bool damaged = false;
    if (!v2_visit_events(dump, set, V2_METADATA, &visitor, &damaged, error))
        return false;
    return damaged || set->metadata_count || dump_may_grow(dump) || loader.member == NO_MEMBER ||
           set->cursors[V2_METADATA].offset ||
           report(&loader, SEVERITY_DAMAGE, "malformed", NULL, "the file is empty", error);
}

/* Only the path is read: the text of every library on a stack follows it. */
static bool take_source_file(void *context, struct wire event, int64_t index) {
    struct loader *loader = context;
    struct span file = {0};
    if (!wire_find(event, BYTES_FIELD(4), &file))
        return false;
    struct wire fields = wire_over(event.window, file, event.error);
    for (struct wire_field field; wire_next(&fields, &field);) {
        if (field.tag != BYTES_FIELD(1))
            continue;
        const char *path = window_name(event.window, field.span, &loader->dump->arena, event.error);
        if (!path || !ARRAY_COVER(loader->set->files, index, event.error))
            return false;
        loader->set->files_ambiguous |= map_get_text(&loader->set->paths, path) != NULL;
        if (!map_put_text(&loader->set->paths, path, loader, event.error))
            return false;
        loader->set->files.items[index] = (struct frame){
            .file = path, .is_users = is_users_path(path), .member = loader->member, .text = file};
        break;
    }
    return !fields.failed;
}

static bool find_file(const struct v2_set *set, int32_t index, struct frame *frame) {
    if (set->files_ambiguous || index < 0 || (size_t)index >= set->files.capacity)
        return false;
    struct frame found = set->files.items[index];
    found.line = frame->line;
    found.function = frame->function;
    *frame = found;
    return frame->file != NULL;
}

static bool take_frame(void *context, const Pb__Event *event, struct error *error) {
    struct loader *loader = context;
    struct arena *arena = &loader->dump->arena;
    if (!event->frame)
        return FAIL(error, FAULT_MALFORMED, "it holds no stack frame");
    const Pb__Place *place = event->frame->place;
    struct frame *frame = ARENA_NEW(arena, struct frame, error);
    const char *id = frame ? keep_name(arena, event->frame->id, error) : NULL;
    if (!id)
        return false;
    const int32_t file_index = place ? place->file_index : 0;
    frame->line = place ? place->line : 0;
    frame->function = keep_name(arena, place ? place->function : "", error);
    if (!find_file(loader->set, file_index, frame) && loader->dump->following &&
        !ARRAY_PUSH(loader->run->early_frames,
                    ((struct early_frame){frame, loader->set, file_index}), error))
        return false;
    loader->unresolved += !frame->file && !loader->set->files_ambiguous;
    return frame->function && map_put_text(&loader->run->frames_by_id, id, frame, error);
}

static bool name_graph(struct v2_run *run, struct v2_graph *graph, const char *name,
                       struct error *error) {
    if (graph->graph.name || !*name)
        return true;
    name = graph->graph.name = keep_name(&graph->graph.arena, name, error);
    if (!name)
        return false;
    const bool taken = map_get_text(&run->graphs_by_name, name);
    return map_put_text(&run->graphs_by_name, name, taken ? (void *)&several_graphs : graph, error);
}

/* A graph exists from its first mention, since its own record may come later or be lost. */
static struct v2_graph *graph_with_id(struct v2_run *run, const char *id, struct error *error) {
    struct v2_graph *graph = map_get_text(&run->graphs_by_id, id);
    if (graph)
        return graph;
    graph = calloc(1, sizeof *graph);
    if (!graph || !ARRAY_PUSH(run->graphs, graph, error)) {
        free(graph);
        out_of_memory(error);
        return NULL;
    }
    graph->graph.number = (uint32_t)run->graphs.count - 1;
    graph->graph.id = keep_name(&graph->graph.arena, id, error);
    const bool ok =
        graph->graph.id && map_put_text(&run->graphs_by_id, graph->graph.id, graph, error);
    return ok ? graph : NULL;
}

static bool take_graph(struct v2_run *run, const Pb__Graph *message, struct error *error) {
    struct v2_graph *graph = graph_with_id(run, message->id, error);
    if (!graph || !name_graph(run, graph, message->name, error))
        return false;
    if (*message->outer_id) {
        const struct v2_graph *outer = graph_with_id(run, message->outer_id, error);
        if (!outer)
            return false;
        graph->graph.outer = &outer->graph;
    }
    return true;
}

/* Cuts cycles and absurd chains, so that walking outwards always ends soon. */
static bool bound_nesting(struct loader *loader, struct error *error) {
    const struct v2_run *run = loader->run;
    bool has_cut = false;
    for (size_t i = 0; i < run->graphs.count; i++) {
        struct graph *graph = &run->graphs.items[i]->graph;
        int depth = 0;
        for (const struct graph *at = graph->outer; at && graph->outer; at = at->outer) {
            if (++depth > MAX_GRAPH_NESTING)
                graph->outer = NULL;
        }
        has_cut |= depth > MAX_GRAPH_NESTING;
    }
    return !has_cut || report(loader, SEVERITY_DAMAGE, "malformed", NULL,
                              arena_format(&loader->dump->arena, error,
                                           "graphs are nested more than %d deep, or in a cycle",
                                           MAX_GRAPH_NESTING),
                              error);
}

/* Returns how many of the frames are not there. */
static int64_t find_frames(const struct v2_run *run, char *const *ids, size_t count,
                           struct node *node) {
    int64_t missing = 0;
    node->stack_size = 0;
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = map_get_text(&run->frames_by_id, ids[i]);
        missing += !frame;
        if (frame && frame->file)
            node->stack[node->stack_size++] = frame;
        if (frame && frame->is_users)
            node->source = frame;
    }
    node->lacks_frames = node->stack_size < count;
    return missing;
}

static bool take_stack(struct loader *loader, const Pb__Stack *stack, struct node *node,
                       struct arena *arena, struct error *error) {
    const size_t count = stack->n_frame_ids;
    node->stack = arena_array(arena, count, sizeof(const struct frame *), error);
    if (!node->stack)
        return false;
    loader->unresolved += find_frames(loader->run, stack->frame_ids, count, node);
    if (!node->lacks_frames || !loader->dump->following)
        return true;
    const struct early_op early = {node, arena_array(arena, count, sizeof(char *), error), count};
    bool ok = early.frame_ids != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = (early.frame_ids[i] = arena_string(arena, stack->frame_ids[i], error)) != NULL;
    return ok && ARRAY_PUSH(loader->run->early_ops, early, error);
}

static void complete_early_stacks(struct v2_run *run) {
    for (size_t i = run->early_frames.count; i--;) {
        struct early_frame *early = &run->early_frames.items[i];
        if (find_file(early->set, early->file_index, early->frame))
            *early = run->early_frames.items[--run->early_frames.count];
    }
    for (size_t i = run->early_ops.count; i--;) {
        struct early_op *early = &run->early_ops.items[i];
        find_frames(run, early->frame_ids, early->frame_count, early->node);
        if (!early->node->lacks_frames)
            *early = run->early_ops.items[--run->early_ops.count];
    }
}

static bool describe_op(struct loader *loader, const Pb__Op *op, struct node *node,
                        struct arena *arena, struct error *error) {
    node->name = keep_name(arena, op->name, error);
    node->op = node->name ? keep_name(arena, op->type, error) : NULL;
    node->inputs = node->op ? arena_array(arena, op->n_inputs, sizeof *node->inputs, error) : NULL;
    if (!node->inputs)
        return false;
    for (; node->input_count < op->n_inputs; node->input_count++) {
        char *input = arena_string(arena, op->inputs[node->input_count], error);
        if (!input)
            return false;
        node->inputs[node->input_count] = edge_from_name(input);
    }
    if (op->stack && !take_stack(loader, op->stack, node, arena, error))
        return false;
    node->sequence = loader->run->op_count++;
    node->output_count = (size_t)MAX(op->output_count, 0);
    if (op->n_output_ids != node->output_count)
        return true;
    node->output_ids =
        (void *)arena_copy(arena, op->output_ids, op->n_output_ids * sizeof *op->output_ids, error);
    return node->output_ids != NULL;
}

static bool take_op(struct loader *loader, const Pb__Op *op, struct error *error) {
    struct v2_graph *graph = graph_with_id(loader->run, op->graph_id, error);
    if (!graph || !name_graph(loader->run, graph, op->graph_name, error))
        return false;
    const struct node *twin = graph_find(&graph->graph, op->name);
    if (twin)
        return report(loader, SEVERITY_INCONSISTENCY, "malformed", twin->name,
                      "two ops of one graph have this name", error);
    struct node *node = ARENA_NEW(&graph->graph.arena, struct node, error);
    return node && describe_op(loader, op, node, &graph->graph.arena, error) &&
           graph_add(&graph->graph, node, error);
}

static bool take_device(struct loader *loader, const Pb__Device *device, struct error *error) {
    struct arena *arena = &loader->dump->arena;
    const char *id = arena_copy(arena, &device->id, sizeof device->id, error);
    char *name = id ? arena_string(arena, device->name, error) : NULL;
    return name && map_put(&loader->run->devices_by_id, id, sizeof device->id, name, error);
}

static bool take_graph_event(void *context, const Pb__Event *event, struct error *error) {
    struct loader *loader = context;
    if (event->op)
        return take_op(loader, event->op, error);
    loader->has_nested |= event->graph != NULL;
    if (event->graph)
        return take_graph(loader->run, event->graph, error);
    if (event->device)
        return take_device(loader, event->device, error);
    return FAIL(error, FAULT_MALFORMED, "it holds no op, graph or device");
}

/* `explained` says that the stream which the references lead to is damaged. */
static bool report_unresolved(struct loader *loader, const char *what, bool explained,
                              struct error *error) {
    const int64_t count = loader->unresolved;
    loader->unresolved = 0;
    return !count || loader->dump->following ||
           report(loader, explained ? SEVERITY_DOUBT : SEVERITY_INCONSISTENCY,
                  explained ? "unchecked" : "unknown_source", NULL,
                  arena_format(&loader->dump->arena, error,
                               "%" PRId64 " references to %s that the dump does not hold", count,
                               what),
                  error);
}

/* Each thread that turns recording on numbers the files anew, and nothing tells whose a frame is.
 */
static bool report_ambiguous(struct loader *loader, struct error *error) {
    return !loader->set->files_ambiguous || loader->dump->following ||
           report(loader, SEVERITY_DOUBT, "unchecked", NULL,
                  "source lines are unknown, since several threads each turned recording on",
                  error);
}

/* Any record refers to a graph or a device, and so to frames and files, in the run's first set. */
static bool is_needed(const struct v2_run *run, const struct v2_set *set) {
    for (size_t i = 0; !set->has_program && i < run->sets.count; i++) {
        if (run->sets.items[i]->has_program)
            return false; /* a followed worker can come before its chief */
    }
    return set == run->sets.items[0] &&
           (v2_has_bytes(set, V2_EXECUTION) || v2_has_bytes(set, V2_TRACES));
}

static bool load_file(struct loader *loader, enum v2_file file, struct v2_visitor visitor,
                      bool *damaged, struct error *error) {
    visitor.context = loader;
    loader->member = loader->set->members[file];
    if (loader->set->is_empty[file] && is_needed(loader->run, loader->set) &&
        !dump_may_grow(loader->dump)) {
        *damaged = true;
        return report(
            loader, SEVERITY_TAIL, "empty", NULL,
            "the file is empty, so ops or source lines are unknown: the job was killed, is still writing, or is only a worker",
            error);
    }
    return v2_visit_events(loader->dump, loader->set, file, &visitor, damaged, error);
}

bool v2_load_program(struct v2_run *run, struct error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < run->sets.count; i++) {
        struct loader loader = {.dump = run->source.dump, .run = run, .set = run->sets.items[i]};
        ok = load_file(&loader, V2_SOURCE_FILES, (struct v2_visitor){.in_place = take_source_file},
                       &loader.set->files_damaged, error) &&
             report_ambiguous(&loader, error) &&
             load_file(&loader, V2_STACK_FRAMES, (struct v2_visitor){.unpacked = take_frame},
                       &run->frames_damaged, error) &&
             report_unresolved(&loader, "source files", loader.set->files_damaged, error) &&
             load_file(&loader, V2_GRAPHS, (struct v2_visitor){.unpacked = take_graph_event},
                       &run->graphs_damaged, error) &&
             report_unresolved(&loader, "stack frames", run->frames_damaged, error);
        if (loader.has_nested)
            ok = bound_nesting(&loader, error) && ok;
    }
    complete_early_stacks(run);
    v2_weigh_graphs(run);
    return ok && v2_read_notes(run, error);
}

const struct v2_graph *v2_graph_named(const struct v2_run *run, const char *name) {
    const void *found = map_get_text(&run->graphs_by_name, name);
    return found == &several_graphs ? NULL : found;
}

void v2_release_program(struct v2_run *run) {
    for (size_t i = 0; i < run->graphs.count; i++)
        graph_free(&run->graphs.items[i]->graph);
    for (size_t i = 0; i < run->sets.count; i++) {
        free(run->sets.items[i]->files.items);
        map_release(&run->sets.items[i]->paths);
    }
    free(run->early_frames.items);
    free(run->early_ops.items);
    free(run->graphs.items);
    map_release(&run->graphs_by_id);
    map_release(&run->graphs_by_name);
    map_release(&run->frames_by_id);
    map_release(&run->devices_by_id);
}

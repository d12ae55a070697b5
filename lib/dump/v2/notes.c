#include "dump/v2/notes.h"

#include <inttypes.h>
#include <math.h>

#include "base/json_field.h"
#include "base/text.h"
#include "dump/follow.h"
#include "dump/v2/model.h"

enum { NOTES_VERSION = 1, MAX_DEPTH = 16, MAX_STEP = 100000000, MOST_BAD_LINES = 10 };

struct reading {
    struct v2_run *run;
    struct dump *dump;
    uint32_t member;
    struct v2_notes *notes;
};

static bool report(struct reading *reading, enum severity severity, const char *kind,
                   struct error *error) {
    struct problem *problem =
        dump_damage(reading->dump, reading->member, &reading->dump->arena, error);
    if (problem) {
        problem->severity = severity;
        problem->kind = kind ? kind : problem->kind;
    }
    return dump_add_problem(reading->dump, problem, error);
}

static bool take_header(struct reading *reading, const struct json_object *line,
                        struct error *error) {
    const char *format = json_text(line, "format");
    const int64_t version = json_count(line, "version", UNKNOWN);
    if (!format || !text_is(format, "tfdump-notes") || version < 1)
        return FAIL(error, FAULT_MALFORMED, "it is not the header of tfdump-record's notes");
    if (version <= NOTES_VERSION)
        return true;
    reading->notes->ended = true;
    error_set(error, FAULT_MALFORMED,
              "these notes are of version %" PRId64 ", and this tfdump reads up to %d; so steps "
              "are inferred and count from 0, not from the program's start: upgrade tfdump",
              version, NOTES_VERSION);
    return report(reading, SEVERITY_DOUBT, "newer_notes", error);
}

/* A clock that was set back leaves the marks in the order of the file. */
static bool add_mark(struct v2_timeline *marks, const struct json_object *line, struct v2_note mark,
                     struct error *error) {
    mark.time_us = json_count(line, "time_us", UNKNOWN);
    if (mark.time_us == UNKNOWN)
        return FAIL(error, FAULT_MALFORMED, "it has no time");
    if (marks->list.count)
        mark.time_us = MAX(mark.time_us, marks->list.items[marks->list.count - 1].time_us);
    return ARRAY_PUSH(marks->list, mark, error);
}

static bool take_step(struct reading *reading, const struct json_object *line,
                      struct error *error) {
    struct v2_timeline *steps = &reading->notes->steps;
    const struct json_object *scale = json_field(line, "loss_scale", json_type_double);
    scale = scale ? scale : json_field(line, "loss_scale", json_type_int);
    const struct step_note step = {.number = json_count(line, "step", UNKNOWN),
                                   .epoch = json_count(line, "epoch", UNKNOWN),
                                   .batch = json_count(line, "batch", UNKNOWN),
                                   .loss_scale = scale ? json_object_get_double(scale) : NAN};
    if (step.number == UNKNOWN || step.number > MAX_STEP)
        return FAIL(error, FAULT_MALFORMED, "it has no step from 0 to %d", MAX_STEP);
    if (steps->list.count && step.number <= steps->list.items[steps->list.count - 1].step.number)
        return FAIL(error, FAULT_MALFORMED, "step %" PRId64 " is out of order", step.number);
    return add_mark(steps, line, (struct v2_note){.step = step}, error);
}

static bool take_eager(struct reading *reading, const struct json_object *line,
                       struct error *error) {
    const char *name = json_text(line, "layer");
    const char *layer = name ? arena_string(&reading->dump->arena, name, error) : NULL;
    return (layer || !name) &&
           add_mark(&reading->notes->eager_layers, line, (struct v2_note){.layer = layer}, error);
}

/* A graph or a node may be lost with the end of its own file, which is reported there. */
static bool take_nodes(struct reading *reading, const struct json_object *line,
                       struct error *error) {
    const char *graph_id = json_text(line, "graph_id"), *name = json_text(line, "layer");
    const struct json_object *nodes = json_field(line, "nodes", json_type_array);
    if (!graph_id || !name || !nodes)
        return FAIL(error, FAULT_MALFORMED, "it needs a graph_id, a layer and nodes");
    const struct graph *graph = map_get_text(&reading->run->graphs_by_id, graph_id);
    char *layer = arena_string(&reading->dump->arena, name, error);
    for (size_t i = 0; layer && i < json_object_array_length(nodes); i++) {
        struct json_object *item = json_object_array_get_idx(nodes, i);
        if (!json_object_is_type(item, json_type_string))
            return FAIL(error, FAULT_MALFORMED, "a node's name is not a string");
        const struct node *node = graph_find(graph, json_object_get_string(item));
        if (node && !map_put(&reading->notes->layers_by_node, &node->sequence,
                             sizeof node->sequence, layer, error))
            return false;
    }
    return layer != NULL;
}

static bool take_object(struct reading *reading, const struct json_object *line,
                        struct error *error) {
    const char *kind = json_text(line, "kind");
    if (reading->notes->line == 1)
        return take_header(reading, line, error);
    if (!kind)
        return FAIL(error, FAULT_MALFORMED, "it has no kind");
    if (text_is(kind, "step"))
        return take_step(reading, line, error);
    if (text_is(kind, "eager"))
        return take_eager(reading, line, error);
    /* Any other kind is a later release's, and safe to pass over. */
    return !text_is(kind, "nodes") || take_nodes(reading, line, error);
}

static bool take_line(struct reading *reading, const char *text, size_t size, struct error *error) {
    struct json_object *line;
    if (!json_parse(text, size, STRICT_JSON(MAX_DEPTH), &line, error))
        return false;
    const bool ok = json_object_is_type(line, json_type_object)
                        ? take_object(reading, line, error)
                        : FAIL(error, FAULT_MALFORMED, "it is not a JSON object");
    json_object_put(line);
    return ok;
}

/* Without the header, nothing tells what the other lines mean. */
static bool report_line(struct reading *reading, struct error *error) {
    reading->notes->ended |=
        reading->notes->line == 1 || ++reading->notes->bad_lines == MOST_BAD_LINES;
    error_append(error, " (line %" PRId64 "); %s", reading->notes->line,
                 reading->notes->line == 1 ? "steps are inferred and count from 0"
                 : reading->notes->ended ? "the rest is not read, so steps and layers may be wrong"
                                         : "a step or a layer may be wrong");
    return report(reading, error->fault == FAULT_TORN ? SEVERITY_TAIL : SEVERITY_DAMAGE, NULL,
                  error);
}

/* Gives the size of the line at `offset` with its newline, from the window if that has it all. */
static const char *find_line(struct window *window, uint64_t offset, uint64_t end, size_t *size,
                             struct error *error) {
    const size_t most = MIN(end - offset, WINDOW_SIZE);
    size_t span = window_holds(window, offset, 1) ? window->start + window->size - offset : most;
    for (span = MIN(span, most);; span = most) {
        const char *text = span ? (const char *)window_at(window, offset, span, error) : "";
        const char *newline = text ? memchr(text, '\n', span) : NULL;
        *size = newline ? (size_t)(newline - text) + 1 : 0;
        if (newline || !text)
            return text;
        if (span == most)
            break;
    }
    if (most == WINDOW_SIZE)
        error_set(error, FAULT_MALFORMED, "a line is longer than %d KiB", WINDOW_SIZE >> 10);
    else
        error_set(error, FAULT_TORN, "the file ends within a line");
    return NULL;
}

static bool read_lines(struct reading *reading, struct error *error) {
    struct member_reader *reader = &reading->dump->workspaces->reader;
    struct v2_notes *notes = reading->notes;
    uint64_t end;
    if (!member_open(reader, reading->member, error) || !member_size(reader, &end, error)) {
        notes->ended = true;
        return report(reading, SEVERITY_DAMAGE, NULL, error);
    }
    while (!notes->ended && (notes->offset < end || !notes->line)) {
        size_t size;
        const char *text = find_line(&reader->window, notes->offset, end, &size, error);
        if (!text && error->fault == FAULT_TORN && dump_may_grow(reading->dump))
            break;
        notes->line++;
        notes->ended = !text;
        if (!(text && take_line(reading, text, size, error)) && !report_line(reading, error))
            return false;
        notes->offset += size;
    }
    return true;
}

bool v2_read_notes(struct v2_run *run, struct error *error) {
    struct reading reading = {.run = run,
                              .dump = run->source.dump,
                              .member = run->sets.items[0]->notes,
                              .notes = &run->notes};
    return reading.member == NO_MEMBER || run->notes.ended || read_lines(&reading, error);
}

void v2_release_notes(struct v2_notes *notes) {
    free(notes->steps.list.items);
    free(notes->eager_layers.list.items);
    map_release(&notes->layers_by_node);
}

/* The last mark that is not after the time; NULL if all are. */
static const struct v2_note *mark_at(const struct v2_timeline *marks, int64_t time_us) {
    size_t low = 0, high = marks->list.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (marks->list.items[middle].time_us <= time_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &marks->list.items[low - 1] : NULL;
}

int64_t v2_noted_step(const struct v2_notes *notes, int64_t time_us) {
    const struct v2_note *mark = mark_at(&notes->steps, time_us);
    return (mark ? mark : notes->steps.list.items)->step.number;
}

void v2_annotate(const struct source *source, const struct record *record,
                 struct annotation *annotation) {
    const struct v2_notes *notes = &((const struct v2_run *)source)->notes;
    const struct v2_note *step = mark_at(&notes->steps, record->time_us);
    const struct v2_note *eager = mark_at(&notes->eager_layers, record->time_us);
    const struct node *node = record->site->node;
    annotation->step = step && step->step.number == record->step ? &step->step : NULL;
    if (record->site->kind == KIND_EAGER)
        annotation->layer = eager ? eager->layer : NULL;
    else if (node)
        annotation->layer = map_get(&notes->layers_by_node, &node->sequence, sizeof node->sequence);
}

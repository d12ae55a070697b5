#include "grpc/programs.h"

#include <inttypes.h>
#include <stdio.h>

struct program *programs_find(struct programs *programs, uint64_t id) {
    struct program *program = &programs->ring[id % MOST_PROGRAMS];
    return id && program->id == id ? program : NULL;
}

static void release_program(struct program *program) {
    outlet_end(&program->calls.file);
    outlet_end(&program->sources.file);
    tracebacks_release(&program->tracebacks);
    *program = (struct program){0};
}

/* A file that a root has must not change, so a copy takes its place. */
static bool append(struct program_file *kept, struct outlet *outlet, struct wire message) {
    const struct span span = {message.at, message.end - message.at};
    if (!kept->file.is_open && !outlet_begin(outlet, &kept->file, message.error))
        return false;
    if (kept->is_named && !outlet_renew(outlet, &kept->file, message.error))
        return false;
    kept->is_named = false;
    if (window_hash(message.window, span, &kept->hash, message.error) &&
        outlet_append(outlet, &kept->file, message.window, span, message.error))
        return true;
    outlet_end(&kept->file);
    return false;
}

bool programs_take_tracebacks(struct programs *programs, struct outlet *outlet,
                              const struct origin *origin, struct wire message) {
    struct program program = {programs->last_id + 1, .origin = *origin};
    bool ok = tracebacks_read(&program.tracebacks, message, 0);
    /* Those of an eager call have no ops. */
    const bool has_ops = ok && program.tracebacks.by_op.count;
    if (has_ops && (ok = append(&program.calls, outlet, message))) {
        struct program *slot = &programs->ring[++programs->last_id % MOST_PROGRAMS];
        release_program(slot);
        *slot = program;
    } else {
        release_program(&program);
    }
    return ok;
}

bool programs_take_sources(struct programs *programs, struct outlet *outlet,
                           const struct origin *origin, struct wire message) {
    struct tracebacks checked = {0};
    const bool is_sound = tracebacks_read_sources(&checked, message, 0);
    tracebacks_release(&checked);
    if (!is_sound)
        return false;
    struct program *owner = NULL, *program;
    for (uint64_t id = programs->last_id; (program = programs_find(programs, id)); id--) {
        if (program->origin.connection == origin->connection)
            return append(&program->sources, outlet, message);
        if (!owner && text_is(program->origin.host, origin->host))
            owner = program;
    }
    return !owner || append(&owner->sources, outlet, message);
}

/* The share of the graph's nodes that it knows, among those that the runtime did not add. */
static double coverage(const struct program *program, const struct graph *graph) {
    size_t known = 0, all = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        all += node->op[0] != '_';
        known += node->op[0] != '_' && tracebacks_find(&program->tracebacks, node->name);
    }
    return (double)known / (double)MAX(all, 1);
}

static bool has_gates(const struct graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (graph->nodes.items[i]->gates)
            return true;
    }
    return false;
}

/* A session's count of runs only grows, and a wrapper gates all of its watches or none. */
static bool may_be_of(const struct program *program, const struct program_query *query,
                      bool is_gated) {
    const bool is_used = program->calls.is_named;
    return !query->host || (text_is(program->origin.host, query->host) &&
                            (!is_used || (query->session_run_index > program->last_run_index &&
                                          program->had_gates == is_gated)));
}

struct program *programs_match(struct programs *programs, const struct program_query *query) {
    const bool is_gated = programs->last_id && has_gates(query->graph);
    struct program *best = NULL, *program;
    double best_score = 0;
    for (uint64_t id = programs->last_id; (program = programs_find(programs, id)); id--) {
        const bool is_used = program->calls.is_named;
        const double score =
            may_be_of(program, query, is_gated) ? coverage(program, query->graph) : 0;
        const bool wins_tie = best && score == best_score && best->calls.is_named && !is_used;
        if ((score > best_score || wins_tie) && (!is_used || score >= 0.5)) {
            best = program;
            best_score = score;
        }
    }
    if (best)
        best->had_gates = is_gated;
    return best;
}

static bool name_file(struct program_file *kept, struct outlet *outlet, const char *root,
                      const char *prefix, struct error *error) {
    char path[128];
    snprintf(path, sizeof path, "%s/%s%" PRIu64, root, prefix, kept->hash);
    kept->is_named = kept->file.is_open;
    return !kept->file.is_open || outlet_name(outlet, &kept->file, path, error);
}

bool program_name(struct program *program, struct outlet *outlet, const char *root,
                  int64_t session_run_index, struct error *error) {
    program->last_run_index = session_run_index;
    return name_file(&program->sources, outlet, root, SOURCE_FILES_PREFIX, error) &&
           name_file(&program->calls, outlet, root, TRACEBACKS_PREFIX, error);
}

void programs_release(struct programs *programs) {
    for (size_t i = 0; i < MOST_PROGRAMS; i++)
        release_program(&programs->ring[i]);
}

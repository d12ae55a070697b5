/* Tells a model from a dump, loads it, and reports what is wrong with it. */
#include <sys/stat.h>

#include "base/text.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "graph/model_file.h"
#include "graph/program.h"
#include "graph/records.h"
#include "store/archive.h"

enum { MOST_REPORTED = 10 };

static void add_model(struct program *program) {
    struct model *model = &program->model;
    const char *path = program->input->path;
    struct error error;
    require(model_finish(model, &error), &error);
    program_add_graph(program, model->graph, false);
    for (size_t i = 0; i < model->functions.count; i++)
        program_add_graph(program, model->functions.items[i].graph, false);
    for (size_t i = 0; i < MIN(model->flaws.count, MOST_REPORTED); i++)
        trouble("%s: %s", path, model->flaws.items[i]);
    if (model->repeated_name)
        trouble("%s: two nodes are named '%s'; the first is shown", path, model->repeated_name);
}

static void explain_no_graph(const struct dump *dump) {
    const struct run *run = dump->runs.count ? dump->runs.items[0] : NULL;
    if (run && !run->source->add_to_model && !run->source->list_graphs) {
        trouble("%s: there is no graph in this format (%s), only values; name a GraphDef, a .meta "
                "file or a SavedModel folder instead",
                dump->path, run->format);
        return;
    }
    const bool is_traced = run && text_is(run->format, "tfdbg2");
    trouble("%s: the dump has no graph: %s", dump->path,
            is_traced ? "tfdbg2 records one only for a tf.function that is traced while it is on"
                      : "no _tfdbg_graph_ file is readable, so ops and edges are unknown; name the "
                        "model's own file instead");
}

static void load_dump(struct program *program) {
    struct dump *dump = program->input->dump;
    struct dump_graphs traced = {0};
    struct error error;
    require(dump_load_model(dump, &program->model, &traced, &error), &error);
    for (size_t i = 0; i < dump->problems.count; i++) {
        report_problem(dump->problems.items[i]);
        program->is_cut |= dump->problems.items[i]->severity <= SEVERITY_TAIL;
    }
    dump->problems.count = 0; /* or a scan would repeat them */
    add_model(program);
    for (size_t i = 0; i < traced.list.count; i++)
        program_add_graph(program, traced.list.items[i].graph, true);
    free(traced.list.items);
    if (program->parts.count)
        return;
    explain_no_graph(dump);
    add_recorded_nodes(dump, program->model.graph);
    program_add_graph(program, program->model.graph, false);
}

/* A file that is no model may still be part of a dump. */
static void load_file(struct program *program) {
    struct input *input = program->input;
    struct error error, as_dump = {.fault = FAULT_MISSING};
    program->is_cut = !model_add_path(&program->model, input->path, &error);
    if (program->is_cut && !program->model.builder.nodes_read &&
        !is_saved_model_folder(input->path))
        input->dump = dump_open(input->path, thread_count(), &as_dump);
    if (!input->dump && (lacked_memory(&as_dump) || as_dump.fault == FAULT_UNREADABLE))
        error = as_dump;
    /* A SavedModel with no variables is no dump. */
    struct store *own = NULL;
    if (as_dump.fault == FAULT_FATAL && !lacked_memory(&as_dump) && !input->dump &&
        !store_open_archive(input->path, &own, &as_dump))
        error = as_dump;
    struct store *store = input->dump ? input->dump->store : own;
    uint32_t member;
    const bool is_archived_model =
        store && store->is_archive && find_saved_model_member(store, &member);
    if (is_archived_model)
        program->is_cut = !model_add_member(&program->model, store, member, input->path, &error);
    store_free(own);
    if (input->dump && !is_archived_model) {
        program->is_cut = false;
        load_dump(program);
        return;
    }
    if (program->is_cut)
        trouble("%s", error.text);
    add_model(program);
}

/* tfdbg2 has no creation record for calls, nor for ops made before it was turned on. */
static void report_dangling_inputs(const struct program *program) {
    size_t count = 0;
    for (size_t i = 0; i < program->all.list.count; i++) {
        const struct vertex *vertex = program->all.list.items[i];
        if (!vertex->is_missing || vertex->part->is_traced || ++count > MOST_REPORTED)
            continue;
        const char *function = vertex->part->graph->name;
        trouble("%s: '%s' has an input from '%s', which is not a node of %s", program->input->path,
                vertex->links[DOWNSTREAM].items[0]->ends[DOWNSTREAM]->node->name,
                vertex->node->name, function ? function : "the graph");
    }
    if (count > MOST_REPORTED)
        trouble("%s: %zu more nodes are missing", program->input->path, count - MOST_REPORTED);
}

static bool is_dump_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && !is_saved_model_folder(path);
}

bool program_load(struct program *program, struct input *input, enum model_detail detail) {
    *program = (struct program){.input = input, .model.detail = detail};
    if (!is_dump_folder(input->path))
        load_file(program);
    else if (input_open(input))
        load_dump(program);
    if (!program->is_cut)
        report_dangling_inputs(program);
    return program->parts.count > 0;
}

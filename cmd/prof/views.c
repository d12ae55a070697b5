/* Reads the steps into a profile, and says what it leaves out. */
#include "prof/views.h"

#include <inttypes.h>

#include "cli/report.h"
#include "cli/settings.h"
#include "prof/reading.h"

struct loading {
    struct profile profile;
    struct model partitions;
    const struct view_request *request;
};

static bool load_step(void *context, struct trace_reader *reader, struct error *error) {
    struct loading *loading = context;
    struct profile *profile = &loading->profile;
    const size_t known = profile->nodes.count;
    if (!profile_add_step(profile, reader, error))
        return false;
    /* Graphs can be most of a file, and are read only for what its new nodes need. */
    bool needs_graph = false;
    for (size_t i = known; i < profile->nodes.count; i++)
        needs_graph |= loading->request->kind == VIEW_GRAPH || !profile->nodes.items[i]->op;
    return !needs_graph || loading->request->graph ||
           trace_add_graphs(reader, &loading->partitions, error);
}

static void report_omissions(const struct profile *profile, const struct trace_steps *steps) {
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct profile_device *device = profile->devices.items[i];
        if (device->role == ROLE_UNKNOWN && device->has_records)
            note("'%s' is neither a CPU nor a GPU, so its records do not count; --chrome has them",
                 device->name);
    }
    if (profile->strays)
        note("a node counts only on its first device, which leaves out %" PRId64
             " record%s, first one of '%s'; --chrome has them",
             profile->strays, profile->strays == 1 ? "" : "s", profile->first_stray->name);
    if (!profile->nodes.count && !had_trouble())
        trouble("%s: no record is of an op on a CPU or a GPU; was it traced with FULL_TRACE?",
                steps->list.items[0].path);
}

static void check_graph_fits(const struct profile *profile, const struct graph *graph) {
    for (size_t i = 0; i < profile->nodes.count; i++) {
        if (graph_find(graph, profile->nodes.items[i]->name))
            return;
    }
    if (profile->nodes.count)
        trouble("--graph: it has none of the nodes that ran");
}

bool print_view(const struct trace_steps *steps, struct view_request request,
                struct extent extent) {
    struct loading loading = {.profile.keeps_inputs = request.kind == VIEW_GRAPH,
                              .request = &request};
    struct error error;
    struct view view;
    read_steps(steps, load_step, &loading);
    report_omissions(&loading.profile, steps);
    require(model_finish(&loading.partitions, &error), &error);
    if (request.graph)
        check_graph_fits(&loading.profile, request.graph);
    else
        request.graph = loading.partitions.graph;
    request.profile = &loading.profile;
    require(view_build(&view, &request, &error), &error);
    if (is_for_terminal() && !settings.fields)
        print_view_page(&view, &request, extent);
    else
        print_view_rows(&view, &request, extent);
    const bool found = view.top.nodes > 0;
    view_release(&view);
    model_release(&loading.partitions);
    profile_release(&loading.profile);
    return found;
}

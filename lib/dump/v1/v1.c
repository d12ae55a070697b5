/* Streams a v1 dump. Names and graphs are resolved in order; tensor files are read by any thread.
 */
#include "dump/v1/v1.h"

#include "base/text.h"
#include "dump/part.h"
#include "dump/payload.h"
#include "dump/pipeline.h"
#include "dump/v1/event.h"
#include "dump/v1/graphs.h"

enum {
    FILES_PER_BATCH = 128,
    /* A file up to this size is measured while it is open; a larger one is a job by itself. */
    SMALL_FILE_SIZE = 64 << 10,
};

struct v1_source {
    struct source source;
    struct v1_layout layout;
    struct v1_graph_set graph_set;
};

struct v1_stream {
    struct stream stream;
    struct v1_source *source;
    struct dump *dump;
    const struct request *request;
    struct pipeline pipeline;
    struct v1_graphs *graphs; /* by root */
    size_t next_file;
    int64_t tail_time; /* the files from this time on are all cut short */
    struct step_counter steps;
};

/* The start of a site's key; the debug op and the node follow. */
struct site_key {
    uint64_t space;
    const struct node *node;
    const struct graph *graph;
    uint64_t device_hash;
    int64_t slot;
};

struct site_recipe {
    const struct site_key *key;
    const struct v1_watch *watch;
    const char *device;
};

static void *make_site(struct catalog *catalog, const void *context, struct error *error) {
    const struct site_recipe *recipe = context;
    const struct node *node = recipe->key->node;
    struct site *site =
        catalog_new_site(catalog, sizeof *site, recipe->watch->node, recipe->watch->slot, error);
    if (!site)
        return NULL;
    site->graph = recipe->key->graph;
    site->node = node;
    site->op = node ? node->op : NULL;
    site->device = recipe->device || !node ? recipe->device : node->device;
    site->debug_op = arena_string(&catalog->arena, recipe->watch->debug_op, error);
    return site->debug_op && catalog_join_track(catalog, site, 0, error) ? site : NULL;
}

/* Looks in the run's graph, then in all the root's, then in the one that the user supplied. */
static bool find_node(struct v1_stream *v1, struct v1_graphs *graphs, const char *name,
                      struct site_key *key, struct error *error) {
    const struct graph *others[] = {NULL, v1->request->graph};
    key->node = graph_find(key->graph, name);
    if (!key->node && !v1_graphs_all(graphs, &others[0], error))
        return false;
    for (size_t i = 0; !key->node && i < COUNT_OF(others); i++) {
        key->node = graph_find(others[i], name);
        if (key->node || !key->graph)
            key->graph = others[i];
    }
    return true;
}

static const struct site *find_site(struct v1_stream *v1, uint32_t member,
                                    const struct graph *graph, const struct v1_watch *watch,
                                    struct error *error) {
    const struct v1_folder *folder = v1_folder_of(&v1->source->layout, v1->dump->store, member);
    struct {
        struct site_key head;
        char names[MAX_NAME_SIZE + 2];
    } key;
    key.head = (struct site_key){
        .space = KEY_V1_SITE,
        .graph = graph,
        .device_hash = folder->device ? hash_bytes(folder->device, strlen(folder->device), 0) : 0,
        .slot = watch->slot,
    };
    if (!find_node(v1, &v1->graphs[folder->root], watch->node, &key.head, error))
        return NULL;
    const char *end = stpcpy(stpcpy(key.names, watch->debug_op) + 1, watch->node);
    const struct site_recipe recipe = {&key.head, watch, folder->device};
    return catalog_intern(&v1->dump->catalog, &v1->dump->workspaces->cache, &key,
                          (size_t)(end - (const char *)&key), make_site, &recipe, error);
}

/* Turns an entry into the damage that `error` describes. False if that is fatal. */
static bool mark_damaged(const struct v1_stream *v1, struct batch *batch, struct entry *entry,
                         struct error *error) {
    const struct record *record = &entry->record;
    const bool is_tail = error->fault == FAULT_TORN && record->time_us >= v1->tail_time;
    if (is_tail)
        error_prefix(error, "the job was killed or is still writing");
    entry->kind = ENTRY_PROBLEM;
    entry->problem = dump_damage(v1->dump, record->member, &batch->arena, error);
    if (!entry->problem)
        return false;
    entry->problem->severity = is_tail ? SEVERITY_TAIL : SEVERITY_DAMAGE;
    if (record->site) {
        entry->problem->node = record->site->name->node;
        entry->problem->step = record->step;
    }
    return true;
}

static struct entry *add_entry(struct batch *batch, const struct v1_graphs *graphs,
                               const struct v1_file *file, struct error *error) {
    struct entry *entry = batch_add(batch, graphs->root->run, file->member, error);
    if (entry) {
        entry->record.time_us = file->time_us;
        entry->record.step = file->step;
        entry->record.locator = (uint64_t)file->time_us;
    }
    return entry;
}

static bool plan_tensor(struct v1_stream *v1, struct batch *batch, struct v1_graphs *graphs,
                        const struct v1_file *file, struct error *error) {
    const struct request *request = v1->request;
    char buffer[V1_NAME_BUFFER];
    const struct v1_watch watch =
        v1_watch_from_path(&v1->source->layout, v1->dump->store, file->member, buffer);
    const struct graph *graph;
    struct entry *entry = add_entry(batch, graphs, file, error);
    if (!entry || !v1_graphs_current(graphs, &graph, error))
        return false;
    const struct site *site = find_site(v1, file->member, graph, &watch, error);
    entry->record.site = site;
    if (!site)
        return false;
    /* A file can go unread only if its path surely gives its name, which refs are counted by. */
    if (is_ghost_file(v1->dump, file->member) ||
        (request->wants && !request->starts_step && site->node &&
         !v1->source->graph_set.has_odd_names &&
         !request->wants(request->context, site, entry->record.run, file->step)))
        entry->kind = ENTRY_SKIPPED;
    else
        batch->needs_work = true;
    return true;
}

static bool take_metadata(struct v1_stream *v1, struct v1_graphs *graphs, uint32_t member,
                          struct error *error) {
    struct wire event;
    uint64_t signature;
    if (v1_event_open(&v1->dump->workspaces->reader, member, &event, error) &&
        v1_event_read_metadata(event, &signature))
        return v1_graphs_start_run(graphs, signature, error);
    graphs->current = NULL;
    return false;
}

static bool plan_file(struct v1_stream *v1, struct batch *batch, const struct v1_file *file,
                      struct error *error) {
    struct v1_graphs *graphs =
        &v1->graphs[v1_folder_of(&v1->source->layout, v1->dump->store, file->member)->root];
    if (file->type == V1_TENSOR)
        return plan_tensor(v1, batch, graphs, file, error);
    if (file->type == V1_GRAPH ? v1_graphs_add(graphs, file->member, error)
                               : take_metadata(v1, graphs, file->member, error))
        return true;
    struct entry *entry = add_entry(batch, graphs, file, error);
    return entry && mark_damaged(v1, batch, entry, error);
}

static bool plan(struct pipeline *pipeline, struct batch *batch, struct error *error) {
    struct v1_stream *v1 = pipeline->owner;
    const struct v1_layout *layout = &v1->source->layout;
    const size_t end = MIN(v1->next_file + FILES_PER_BATCH, layout->files.count);
    /* Names lie in the order that they were listed, so in order of time each is a cache miss. */
    for (size_t i = v1->next_file; i < end; i++)
        __builtin_prefetch(v1->dump->store->members.items[layout->files.items[i].member].name);
    for (; v1->next_file < end; v1->next_file++) {
        if (!plan_file(v1, batch, &layout->files.items[v1->next_file], error))
            return false;
    }
    pipeline->ended = end == layout->files.count;
    return true;
}

static bool read_tensor(const struct v1_stream *v1, struct workspace *workspace,
                        struct batch *batch, struct entry *entry, struct error *error) {
    struct record *record = &entry->record;
    const struct v1_watch *other = NULL;
    struct wire event;
    if (!v1_event_open(&workspace->reader, record->member, &event, error) ||
        !v1_event_read_tensor(v1->dump, workspace, event, record, &batch->arena, &other))
        return false;
    entry->detail = other;
    return record->bytes > SMALL_FILE_SIZE ||
           payload_measure_in(v1->dump, event.window, record, v1->request->depth, error);
}

static bool work(struct batch *batch, unsigned thread, struct error *error) {
    const struct v1_stream *v1 = batch->pipeline->owner;
    for (size_t i = 0; i < batch->entries.count; i++) {
        struct entry *entry = &batch->entries.items[i];
        if (entry->kind == ENTRY_RECORD &&
            !read_tensor(v1, &v1->dump->workspaces[thread], batch, entry, error) &&
            !mark_damaged(v1, batch, entry, error))
            return false;
    }
    return true;
}

static bool next_entry(struct stream *stream, struct entry **next, struct error *error) {
    struct v1_stream *v1 = (struct v1_stream *)stream;
    if (!pipeline_next(&v1->pipeline, next, error))
        return false;
    if (!*next || (*next)->kind != ENTRY_RECORD)
        return true;
    struct record *record = &(*next)->record;
    if ((*next)->detail)
        record->site = find_site(v1, record->member, record->site->graph, (*next)->detail, error);
    if (record->site && v1->request->starts_step) {
        v1->steps.marks += v1->request->starts_step(v1->request->context, record);
        record->step = step_counter_step(&v1->steps);
    }
    return record->site != NULL;
}

static void close_stream(struct stream *stream) {
    struct v1_stream *v1 = (struct v1_stream *)stream;
    pipeline_release(&v1->pipeline);
    for (size_t i = 0; i < v1->source->layout.roots.count; i++)
        v1_graphs_release(&v1->graphs[i]);
    free(v1->graphs);
    free(v1);
}

/* A cut file is a torn tail if no whole one was written after it. */
static int64_t find_tail(const struct v1_layout *layout, struct member_reader *reader) {
    struct error error;
    struct wire event;
    int64_t time = INT64_MAX;
    for (size_t i = layout->files.count; i--; time = layout->files.items[i].time_us) {
        if (v1_event_open(reader, layout->files.items[i].member, &event, &error) ||
            error.fault != FAULT_TORN)
            break;
    }
    return time;
}

static struct stream *read_source(struct source *source, const struct request *request,
                                  struct error *error) {
    static const struct pipeline_ops ops = {sizeof(struct batch), plan, work, NULL};
    struct v1_source *v1_source = (struct v1_source *)source;
    const struct v1_layout *layout = &v1_source->layout;
    struct dump *dump = source->dump;
    struct v1_stream *v1 = malloc(sizeof *v1);
    struct v1_graphs *graphs = calloc(layout->roots.count, sizeof *graphs);
    if (!v1 || !graphs) {
        free(v1);
        free(graphs);
        out_of_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < layout->roots.count; i++)
        graphs[i] = (struct v1_graphs){
            .dump = dump, .set = &v1_source->graph_set, .root = &layout->roots.items[i]};
    *v1 = (struct v1_stream){
        .stream = {next_entry, close_stream},
        .source = v1_source,
        .dump = dump,
        .request = request,
        .pipeline = {.ops = &ops,
                     .pool = dump->pool,
                     .owner = v1,
                     .most_batches = 4 * (size_t)dump->threads},
        .graphs = graphs,
        .tail_time = find_tail(layout, &dump->workspaces->reader),
    };
    return &v1->stream;
}

static bool reload(struct source *source, struct workspace *workspace, struct record *record,
                   struct error *error) {
    struct arena arena = {0};
    struct wire event;
    const struct v1_watch *other = NULL;
    record->time_us = (int64_t)record->locator;
    const bool ok = v1_event_open(&workspace->reader, record->member, &event, error) &&
                    v1_event_read_tensor(source->dump, workspace, event, record, &arena, &other);
    arena_release(&arena);
    return ok;
}

static bool add_to_model(struct source *source, struct model *model, struct error *error) {
    return v1_add_to_model(source->dump, &((struct v1_source *)source)->layout, model, error);
}

static void free_source(struct source *source) {
    struct v1_source *v1 = (struct v1_source *)source;
    v1_layout_release(&v1->layout);
    v1_graph_set_release(&v1->graph_set);
    free(v1);
}

static bool report_missing_metadata(struct dump *dump, const struct v1_root *root,
                                    struct error *error) {
    if (!root->run || root->has_metadata)
        return true;
    const char *path = store_path_in(dump->store, root->folder, "", &dump->arena, error);
    return path &&
           dump_add_problem(
               dump,
               problem_new(&dump->arena, error, SEVERITY_DOUBT, "unchecked", path,
                           "no _tfdbg_core_metadata_ file: its tensors are taken as one step"),
               error);
}

bool v1_claim(struct dump *dump, struct error *error) {
    struct v1_source *v1 = calloc(1, sizeof *v1);
    if (!v1)
        return out_of_memory(error);
    v1->source = (struct source){.read = read_source,
                                 .reload = reload,
                                 .add_to_model = add_to_model,
                                 .free = free_source,
                                 .dump = dump};
    bool ok = v1_layout_read(&v1->layout, &v1->source, error);
    for (size_t i = 0; ok && i < v1->layout.roots.count; i++)
        ok = report_missing_metadata(dump, &v1->layout.roots.items[i], error);
    if (ok && v1->layout.files.count)
        return dump_add_source(dump, &v1->source, error);
    free_source(&v1->source);
    return ok;
}

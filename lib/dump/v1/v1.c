/* Streams a v1 dump. Names and graphs are resolved in order; tensor files are read by any thread.
 */
#include "dump/v1/v1.h"

#include "base/text.h"
#include "dump/follow.h"
#include "dump/part.h"
#include "dump/payload.h"
#include "dump/pipeline.h"
#include "dump/v1/event.h"
#include "dump/v1/graphs.h"

enum {
    FILES_PER_BATCH = 128,
    /* A file up to this size is measured while it is open; a larger one is a job by itself. */
    SMALL_FILE_SIZE = 64 << 10,
    MOST_RETRIED = 64, /* in a round, since a full disk leaves empty files by the thousand */
};

/* A followed file that was half-written. It keeps its place in the count until it is whole. */
struct unfinished {
    struct v1_file file;
    const struct site *site; /* NULL unless it is of a tensor */
    int64_t ordinal;
    uint64_t size;
};

/* What a stream has learnt so far. */
struct progress {
    ARRAY(struct v1_graphs) graphs; /* by root */
    struct step_counter steps;
    ARRAY(struct unfinished) unfinished;
    size_t next_retried;
};

struct v1_source {
    struct source source;
    struct v1_layout layout;
    struct v1_graph_set graph_set;
    /* Of a followed dump. */
    struct progress progress;
    ARRAY(struct unfinished) finished; /* to be read first in this round */
};

struct v1_stream {
    struct stream stream;
    struct v1_source *source;
    struct dump *dump;
    const struct request *request;
    struct pipeline pipeline;
    struct progress *progress, own_progress;
    size_t next_finished, next_file;
    int64_t tail_time;               /* the files from this time on are all cut short */
    const struct record *unfinished; /* the last one yielded, which the caller has since numbered */
};

static struct v1_graphs *graphs_of(const struct v1_stream *v1, uint32_t member) {
    const struct v1_layout *layout = &v1->source->layout;
    const uint32_t root = v1_folder_of(layout, v1->dump->store, member)->root;
    struct v1_graphs *graphs = &v1->progress->graphs.items[root];
    graphs->dump = v1->dump;
    graphs->set = &v1->source->graph_set;
    graphs->root = &layout->roots.items[root];
    return graphs;
}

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
    site->source = node ? node->source : NULL;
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
    if (!find_node(v1, graphs_of(v1, member), watch->node, &key.head, error))
        return NULL;
    const char *end = stpcpy(stpcpy(key.names, watch->debug_op) + 1, watch->node);
    const struct site_recipe recipe = {&key.head, watch, folder->device};
    return catalog_intern(&v1->dump->catalog, &v1->dump->workspaces->cache, &key,
                          (size_t)(end - (const char *)&key), make_site, &recipe, error);
}

static bool is_at_tail(const struct v1_stream *v1, const struct record *record) {
    const struct v1_layout *layout = &v1->source->layout;
    if (!v1->dump->following)
        return record->time_us >= v1->tail_time;
    /* The job may be running yet, with several files of its latest step open. */
    return record->step ==
           layout->roots.items[v1_folder_of(layout, v1->dump->store, record->member)->root].step;
}

/* Turns an entry into the damage that `error` describes. False if that is fatal. */
static bool mark_damaged(const struct v1_stream *v1, struct batch *batch, struct entry *entry,
                         struct error *error) {
    const struct record *record = &entry->record;
    const bool is_awaited = error->fault == FAULT_TORN && dump_may_grow(v1->dump);
    const bool is_tail = error->fault == FAULT_TORN && is_at_tail(v1, record);
    if (is_tail)
        error_prefix(error, "the job was killed or is still writing");
    entry->kind = ENTRY_PROBLEM;
    entry->problem = dump_damage(v1->dump, record->member, &batch->arena, error);
    if (!entry->problem)
        return false;
    if (is_awaited || is_tail)
        entry->problem->severity = is_awaited ? SEVERITY_DOUBT : SEVERITY_TAIL;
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
    struct v1_graphs *graphs = graphs_of(v1, file->member);
    if (file->type == V1_TENSOR)
        return plan_tensor(v1, batch, graphs, file, error);
    if (file->type == V1_GRAPH && v1->dump->following)
        graphs->all = NULL; /* it was made before this graph came */
    if (file->type == V1_GRAPH ? v1_graphs_add(graphs, file->member, error)
                               : take_metadata(v1, graphs, file->member, error))
        return true;
    struct entry *entry = add_entry(batch, graphs, file, error);
    return entry && mark_damaged(v1, batch, entry, error);
}

static bool plan_finished(struct v1_stream *v1, struct batch *batch, const struct unfinished *late,
                          struct error *error) {
    if (!late->site)
        return plan_file(v1, batch, &late->file, error);
    struct entry *entry = add_entry(batch, graphs_of(v1, late->file.member), &late->file, error);
    if (!entry)
        return false;
    entry->record.site = late->site;
    entry->record.ordinal = late->ordinal;
    batch->needs_work = true;
    return true;
}

static bool plan(struct pipeline *pipeline, struct batch *batch, struct error *error) {
    struct v1_stream *v1 = pipeline->owner;
    const struct v1_layout *layout = &v1->source->layout;
    const size_t end = MIN(v1->next_file + FILES_PER_BATCH, layout->files.count);
    for (; v1->next_finished < v1->source->finished.count; v1->next_finished++) {
        if (!plan_finished(v1, batch, &v1->source->finished.items[v1->next_finished], error))
            return false;
    }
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

static bool await_unfinished(struct v1_stream *v1, struct error *error) {
    const struct record *record = v1->unfinished;
    struct unfinished unfinished = {.site = record->site, .ordinal = record->ordinal};
    v1_parse_file_name(v1->dump->store->members.items[record->member].name, &unfinished.file);
    unfinished.file.member = record->member;
    unfinished.file.step = (uint32_t)record->step;
    v1->unfinished = NULL;
    return ARRAY_PUSH(v1->progress->unfinished, unfinished, error);
}

static bool next_entry(struct stream *stream, struct entry **next, struct error *error) {
    struct v1_stream *v1 = (struct v1_stream *)stream;
    if ((v1->unfinished && !await_unfinished(v1, error)) ||
        !pipeline_next(&v1->pipeline, next, error))
        return false;
    if (*next && (*next)->kind == ENTRY_PROBLEM && (*next)->problem->severity == SEVERITY_DOUBT)
        v1->unfinished = &(*next)->record;
    if (!*next || !(*next)->record.site)
        return true;
    struct record *record = &(*next)->record;
    const bool is_read = (*next)->kind == ENTRY_RECORD;
    if (is_read && (*next)->detail)
        record->site = find_site(v1, record->member, record->site->graph, (*next)->detail, error);
    if (!record->site)
        return false;
    step_counter_take(&v1->progress->steps, v1->request, record, !is_read);
    return true;
}

static void release_progress(struct progress *progress) {
    for (size_t i = 0; i < progress->graphs.capacity; i++)
        v1_graphs_release(&progress->graphs.items[i]);
    free(progress->graphs.items);
    free(progress->unfinished.items);
}

static void close_stream(struct stream *stream) {
    struct v1_stream *v1 = (struct v1_stream *)stream;
    pipeline_release(&v1->pipeline);
    release_progress(&v1->own_progress);
    free(v1);
}

/* A cut file is a torn tail if no whole one was written after it. */
static int64_t find_tail(const struct v1_layout *layout, struct member_reader *reader) {
    int64_t time = INT64_MAX;
    for (size_t i = layout->files.count; i--; time = layout->files.items[i].time_us) {
        if (!v1_event_is_cut(reader, layout->files.items[i].member))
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
    if (!v1) {
        out_of_memory(error);
        return NULL;
    }
    *v1 = (struct v1_stream){
        .stream = {next_entry, close_stream},
        .source = v1_source,
        .dump = dump,
        .request = request,
        .pipeline = {.ops = &ops,
                     .pool = dump->pool,
                     .owner = v1,
                     .most_batches = 4 * (size_t)dump->threads},
        .progress = dump->following ? &v1_source->progress : &v1->own_progress,
        .tail_time = dump->following ? 0 : find_tail(layout, &dump->workspaces->reader),
    };
    if (ARRAY_COVER(v1->progress->graphs, layout->roots.count, error))
        return &v1->stream;
    close_stream(&v1->stream);
    return NULL;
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
    struct v1_source *v1 = (struct v1_source *)source;
    return v1_add_to_model(source->dump, &v1->layout, &v1->graph_set, model, error);
}

static void free_source(struct source *source) {
    struct v1_source *v1 = (struct v1_source *)source;
    release_progress(&v1->progress);
    free(v1->finished.items);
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

static struct v1_source *new_source(struct dump *dump, struct error *error) {
    struct v1_source *v1 = calloc(1, sizeof *v1);
    if (!v1) {
        out_of_memory(error);
        return NULL;
    }
    v1->source = (struct source){.read = read_source,
                                 .reload = reload,
                                 .add_to_model = add_to_model,
                                 .free = free_source,
                                 .dump = dump};
    return v1;
}

bool v1_claim(struct dump *dump, struct error *error) {
    struct v1_source *v1 = new_source(dump, error);
    if (!v1)
        return false;
    bool ok = v1_layout_read(&v1->layout, &v1->source, error);
    for (size_t i = 0; ok && i < v1->layout.roots.count; i++)
        ok = report_missing_metadata(dump, &v1->layout.roots.items[i], error);
    if (ok && v1->layout.files.count)
        return dump_add_source(dump, &v1->source, error);
    free_source(&v1->source);
    return ok;
}

struct source *v1_follow(struct dump *dump, struct error *error) {
    struct v1_source *v1 = new_source(dump, error);
    return v1 && dump_add_source(dump, &v1->source, error) ? &v1->source : NULL;
}

static bool is_still_unfinished(struct dump *dump, struct unfinished *unfinished) {
    struct member_reader *reader = &dump->workspaces->reader;
    const uint64_t before = unfinished->size;
    struct error ignored; /* it is met again when the file is read */
    const bool is_cut = v1_event_is_cut(reader, unfinished->file.member) &&
                        member_size(reader, &unfinished->size, &ignored);
    dump->following->has_grown |= !is_cut || unfinished->size != before;
    return is_cut && dump_may_grow(dump);
}

static int by_time(const void *left, const void *right) {
    const struct v1_file *a = &((const struct unfinished *)left)->file,
                         *b = &((const struct unfinished *)right)->file;
    return a->time_us != b->time_us ? COMPARE(a->time_us, b->time_us) : COMPARE(a->type, b->type);
}

bool v1_catch_up(struct source *source, struct error *error) {
    struct v1_source *v1 = (struct v1_source *)source;
    struct progress *progress = &v1->progress;
    size_t tries = progress->unfinished.count;
    if (dump_may_grow(source->dump))
        tries = MIN(tries, MOST_RETRIED);
    v1->finished.count = 0;
    if (tries == progress->unfinished.count)
        progress->next_retried = 0;
    /* Going backwards, what takes the place of a finished file has had its turn. */
    while (tries--) {
        progress->next_retried =
            (progress->next_retried ? progress->next_retried : progress->unfinished.count) - 1;
        struct unfinished *unfinished = &progress->unfinished.items[progress->next_retried];
        if (is_still_unfinished(source->dump, unfinished))
            continue;
        if (!ARRAY_PUSH(v1->finished, *unfinished, error))
            return false;
        *unfinished = progress->unfinished.items[--progress->unfinished.count];
    }
    ARRAY_SORT(v1->finished, by_time);
    const bool ok = v1_layout_advance(&v1->layout, source, error);
    source->is_idle = !v1->finished.count && !v1->layout.files.count;
    return ok;
}

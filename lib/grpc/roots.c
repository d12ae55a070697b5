#include "grpc/roots.h"

#include <inttypes.h>
#include <stdio.h>

#include "dump/v1/annex.h"

enum { MOST_RECENT = 4096 };

#define NO_GRAPH UINT64_C(0)
#define ANY_GRAPH UINT64_MAX

static bool is_local_device(const char *device) {
    return starts_with(device, "/job:localhost/");
}

static struct v1_place place_of(const struct root *root) {
    return (struct v1_place){root->name, root->time_us};
}

static bool or_is_full(const struct roots *roots, bool ok) {
    return ok || roots->writer->outlet.is_full;
}

static bool attach_program(struct roots *roots, struct root *root, struct program *program,
                           struct error *error) {
    root->program = program ? program->id : 0;
    return !program || or_is_full(roots, program_name(program, &roots->writer->outlet, root->name,
                                                      root->run.session_run_index, error));
}

/* The graph takes the run's time, as readers look for it just before the run's tensors. */
static bool attach_graph(struct roots *roots, struct root *root, struct partition *partition,
                         uint64_t heirs, struct error *error) {
    char path[PATH_MAX];
    for (size_t i = 0; i < root->graphs.count; i++) {
        if (root->graphs.items[i].hash == partition->hash) {
            root->graphs.items[i].heirs &= heirs;
            return true;
        }
    }
    partitions_touch(&roots->partitions, partition);
    root->is_local |= is_local_device(partition->device);
    v1_graph_path(path, place_of(root), partition->device, partition->hash);
    const struct program_query query = {partition->graph, root->is_local ? root->origin.host : NULL,
                                        root->run.session_run_index};
    return (root->program ||
            attach_program(roots, root, programs_match(&roots->programs, &query), error)) &&
           or_is_full(roots, outlet_name(&roots->writer->outlet, &partition->file, path, error)) &&
           ARRAY_PUSH(root->graphs, ((struct root_graph){partition->hash, heirs}), error);
}

/* TensorFlow's reader takes only one graph for each device, so this one replaces any it can. */
static bool settle_graph(struct roots *roots, struct root *root, struct partition *partition,
                         uint64_t heirs, struct error *error) {
    for (size_t i = root->graphs.count; i--;) {
        struct root_graph *entry = &root->graphs.items[i];
        const struct partition *other = partitions_find(&roots->partitions, entry->hash);
        char path[PATH_MAX];
        if (!(entry->heirs & partition->bit) || !other || other == partition ||
            !text_is(other->device, partition->device))
            continue;
        v1_graph_path(path, place_of(root), other->device, other->hash);
        outlet_remove(&roots->writer->outlet, path);
        heirs &= entry->heirs;
        *entry = root->graphs.items[--root->graphs.count];
    }
    return attach_graph(roots, root, partition, heirs, error);
}

/* The same session's last run with these feeds and fetches, as far as its counters tell. */
static struct root *find_predecessor(const struct roots *roots, const struct root *root) {
    struct root *best = NULL;
    int best_score = -1;
    for (size_t i = roots->recent.count; i-- && best_score < 3;) {
        struct root *other = roots->recent.items[i];
        if (other->run.signature != root->run.signature ||
            !text_is(other->origin.host, root->origin.host))
            continue;
        const bool follows = other->run.executor_step_index == root->run.executor_step_index - 1 &&
                             other->run.session_run_index < root->run.session_run_index;
        const int score = 2 * follows + !other->has_successor;
        if (score > best_score) {
            best = other;
            best_score = score;
        }
    }
    return best;
}

static bool inherit(struct roots *roots, struct root *root, struct error *error) {
    struct root *earlier = find_predecessor(roots, root);
    root->lost_graph = !earlier || earlier->lost_graph;
    if (!earlier)
        return true;
    earlier->has_successor = true;
    if (!attach_program(roots, root, programs_find(&roots->programs, earlier->program), error))
        return false;
    for (size_t i = 0; i < earlier->graphs.count; i++) {
        struct partition *partition =
            partitions_find(&roots->partitions, earlier->graphs.items[i].hash);
        root->lost_graph |= !partition;
        if (partition && !attach_graph(roots, root, partition, ANY_GRAPH, error))
            return false;
    }
    return true;
}

static bool find_graphs(struct roots *roots, struct root *root, struct sender *sender,
                        struct error *error) {
    if (!sender->unowned.count && root->run.executor_step_index > 0)
        return inherit(roots, root, error);
    root->awaits_graphs = !sender->unowned.count;
    while (sender->unowned.count) {
        struct partition *partition =
            partitions_find(&roots->partitions, sender->unowned.items[--sender->unowned.count]);
        if (partition && !attach_graph(roots, root, partition, ANY_GRAPH, error))
            return false;
    }
    return true;
}

static bool write_file(struct roots *roots, char *path, struct wire bytes) {
    struct outlet *outlet = &roots->writer->outlet;
    struct outlet_file file = {0};
    const struct span span = {bytes.at, bytes.end - bytes.at};
    const bool ok = outlet_has_room(outlet, span.size, bytes.error) &&
                    outlet_begin(outlet, &file, bytes.error) &&
                    (!span.size || outlet_append(outlet, &file, bytes.window, span, bytes.error)) &&
                    outlet_name(outlet, &file, path, bytes.error);
    outlet_end(&file);
    return or_is_full(roots, ok);
}

static void free_root(struct root *root) {
    free(root->graphs.items);
    free(root);
}

/* A rare kind of run, such as an evaluation, must outlast the many between two of them. */
static void forget_one(struct roots *roots) {
    struct root **items = roots->recent.items;
    size_t chosen = SIZE_MAX;
    for (size_t i = MOST_RECENT / 2; i--;) {
        if (!items[i]->users &&
            (chosen == SIZE_MAX || items[i]->has_successor >= items[chosen]->has_successor))
            chosen = i;
    }
    if (chosen == SIZE_MAX)
        return;
    free_root(items[chosen]);
    memmove(items + chosen, items + chosen + 1,
            (--roots->recent.count - chosen) * sizeof(struct root *));
}

static bool fill_root(struct roots *roots, struct root *root, struct sender *sender,
                      const struct event *event) {
    struct error *error = event->whole.error;
    char path[PATH_MAX];
    if (event->kind == EVENT_METADATA) {
        /* First, so that a root whose other files fail still counts as a step. */
        v1_run_path(path, place_of(root), MAX(root->run.session_run_index, 0));
        if (!write_file(roots, path, event->whole))
            return false;
    }
    snprintf(path, sizeof path, "%s/" V1_SELECTION_MARK, root->name);
    return (!roots->has_selection || write_file(roots, path, (struct wire){.error = error})) &&
           (event->kind != EVENT_METADATA || find_graphs(roots, root, sender, error));
}

struct root *roots_start(struct roots *roots, struct sender *sender, const struct event *event) {
    struct error *error = event->whole.error;
    if (roots->recent.count >= MOST_RECENT)
        forget_one(roots);
    struct root *root = malloc(sizeof *root);
    if (!root || !ARRAY_RESERVE(roots->recent, roots->recent.count + 1, error)) {
        free(root);
        out_of_memory(error);
        return NULL;
    }
    const bool is_known = event->kind == EVENT_METADATA;
    *root = (struct root){
        .step = roots->count,
        .time_us = event->time_us,
        .origin = sender->origin,
        .run = is_known ? event->run : (struct run_metadata){NULL, UNKNOWN, UNKNOWN, UNKNOWN, 0},
        .is_local = !is_known && is_local_device(event->device),
        .lost_graph = !is_known};
    root->run.path = NULL;
    snprintf(root->name, sizeof root->name, "run_%06" PRId64, root->step);
    const uint64_t size = roots->writer->outlet.size;
    const bool ok = fill_root(roots, root, sender, event);
    roots->count += ok || roots->writer->outlet.size > size;
    if (!ok) {
        free_root(root);
        return NULL;
    }
    roots->recent.items[roots->recent.count++] = root;
    if (is_known) {
        if (sender->root)
            sender->root->users--;
        sender->root = root;
        root->users++;
    }
    return root;
}

struct root *roots_find(const struct roots *roots, const struct sender *sender,
                        const struct event *event) {
    if (sender->root)
        return sender->root;
    const bool is_local = is_local_device(event->device);
    for (size_t i = roots->recent.count; i--;) {
        struct root *root = roots->recent.items[i];
        if (root->time_us <= event->time_us && root->is_local == is_local &&
            (!is_local || text_is(root->origin.host, sender->origin.host)))
            return root;
    }
    return NULL;
}

static bool has_device(const struct roots *roots, const struct root *root, const char *device) {
    for (size_t i = 0; i < root->graphs.count; i++) {
        const struct partition *partition =
            partitions_find(&roots->partitions, root->graphs.items[i].hash);
        if (partition && text_is(partition->device, device))
            return true;
    }
    return false;
}

bool roots_take_graph(struct roots *roots, struct sender *sender, const struct event *event,
                      struct partition *partition) {
    struct error *error = event->whole.error;
    const bool is_local = is_local_device(partition->device);
    struct root *root = roots_find(roots, sender, event);
    /* A local session sends its graphs before the metadata, and a distributed one after it. */
    if (root && sender->root && !is_local)
        return settle_graph(roots, root, partition, NO_GRAPH, error);
    if (root && !is_local && root->awaits_graphs && !has_device(roots, root, partition->device) &&
        !attach_graph(roots, root, partition, ANY_GRAPH, error))
        return false;
    for (size_t i = 0; i < sender->unowned.count; i++) {
        if (sender->unowned.items[i] == partition->hash)
            return true;
    }
    return ARRAY_PUSH(sender->unowned, partition->hash, error);
}

static bool explains(const struct partition *partition, const struct event *tensor) {
    return partition && text_is(partition->device, tensor->device) &&
           partition_watching(partition, &tensor->key) != NOT_WATCHED;
}

static struct partition *search(const struct roots *roots, const struct root *root,
                                const struct sender *sender, const struct event *tensor) {
    const struct partitions *all = &roots->partitions;
    struct partition *partition;
    for (size_t i = 0; i < root->graphs.count; i++) {
        if (explains(partition = partitions_find(all, root->graphs.items[i].hash), tensor))
            return partition;
    }
    for (size_t i = sender->unowned.count; i--;) {
        if (explains(partition = partitions_find(all, sender->unowned.items[i]), tensor))
            return partition;
    }
    /* Where the right graph is known to be lost, one that looks like it will not do. */
    for (size_t i = all->list.count; !root->lost_graph && i--;) {
        if (explains(all->list.items[i], tensor))
            return all->list.items[i];
    }
    return NULL;
}

bool roots_find_graph(struct roots *roots, struct root *root, const struct sender *sender,
                      const struct event *tensor, struct partition **partition) {
    const struct partitions *all = &roots->partitions;
    uint64_t fits = 0;
    for (size_t i = 0; i < all->list.count; i++)
        fits |= explains(all->list.items[i], tensor) ? all->list.items[i]->bit : 0;
    *partition = search(roots, root, sender, tensor);
    return !*partition || settle_graph(roots, root, *partition, fits, tensor->whole.error);
}

void sender_release(struct sender *sender) {
    if (sender->root)
        sender->root->users--;
    free(sender->unowned.items);
}

void roots_release(struct roots *roots) {
    for (size_t i = 0; i < roots->recent.count; i++)
        free_root(roots->recent.items[i]);
    free(roots->recent.items);
    partitions_release(&roots->partitions);
    programs_release(&roots->programs);
}

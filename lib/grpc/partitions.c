#include "grpc/partitions.h"

#include "base/file_window.h"
#include "graph/graph_def.h"

enum { MOST_PARTITIONS = 512, MOST_NODES = 2 << 20 };

static void free_partition(struct partition *partition) {
    graph_free(partition->graph);
    outlet_end(&partition->file);
    free(partition->device);
    free(partition);
}

static struct graph *read_graph(const struct outlet_file *file, struct error *error) {
    struct graph_builder builder = {0};
    struct file_window reader;
    file_window_open(&reader, file->made.file);
    struct wire event = wire_over(&reader.window, (struct span){0, file->size}, error);
    const bool ok = graph_builder_add(&builder, &event);
    struct graph *graph = graph_builder_finish(&builder, error);
    if (ok)
        return graph;
    graph_free(graph);
    return NULL;
}

static void take_out(struct partitions *partitions, size_t place) {
    for (partitions->list.count--; place < partitions->list.count; place++)
        partitions->list.items[place] = partitions->list.items[place + 1];
}

void partitions_touch(struct partitions *partitions, struct partition *partition) {
    size_t place = partitions->list.count - 1;
    while (partitions->list.items[place] != partition)
        place--;
    take_out(partitions, place);
    partitions->list.items[partitions->list.count++] = partition;
}

static void make_room(struct partitions *partitions) {
    while (partitions->list.count &&
           (partitions->list.count == MOST_PARTITIONS || partitions->node_count > MOST_NODES)) {
        struct partition *oldest = partitions->list.items[0];
        take_out(partitions, 0);
        partitions->node_count -= oldest->graph->nodes.count;
        free_partition(oldest);
    }
}

struct partition *partitions_add(struct partitions *partitions, const char *device, uint64_t hash,
                                 struct outlet_file *file, struct error *error) {
    hash = hash_bytes(device, strlen(device), hash);
    struct partition *partition = partitions_find(partitions, hash);
    if (partition) {
        partitions_touch(partitions, partition);
        return partition;
    }
    make_room(partitions);
    partition = malloc(sizeof *partition);
    if (!partition) {
        out_of_memory(error);
        return NULL;
    }
    *partition = (struct partition){hash, strdup(device), read_graph(file, error), *file,
                                    UINT64_C(1) << partitions->added++ % 64};
    *file = (struct outlet_file){0};
    if (!partition->graph || !(partition->device || out_of_memory(error)) ||
        !ARRAY_PUSH(partitions->list, partition, error)) {
        free_partition(partition);
        return NULL;
    }
    partitions->node_count += partition->graph->nodes.count;
    return partition;
}

struct partition *partitions_find(const struct partitions *partitions, uint64_t hash) {
    for (size_t i = partitions->list.count; i--;) {
        if (partitions->list.items[i]->hash == hash)
            return partitions->list.items[i];
    }
    return NULL;
}

static bool has_watch(const struct watch *watch, const struct watch_key *key) {
    while (watch && (watch->slot != key->slot || !text_is(watch->debug_op, key->debug_op)))
        watch = watch->next;
    return watch != NULL;
}

enum watching partition_watching(const struct partition *partition, const struct watch_key *key) {
    const struct node *node = graph_find(partition->graph, key->node);
    if (node && has_watch(node->watches, key))
        return WATCHED_ALWAYS;
    return node && has_watch(node->gates, key) ? WATCHED_BY_GATE : NOT_WATCHED;
}

void partitions_release(struct partitions *partitions) {
    for (size_t i = 0; i < partitions->list.count; i++)
        free_partition(partitions->list.items[i]);
    free(partitions->list.items);
}

#include "dump/v1/layout.h"

#include "base/text.h"
#include "dump/v1/event.h"

#define DEVICE_PREFIX "_tfdbg_device_"
#define NO_ROOT UINT32_MAX

/* The parts of NODE_SLOT_DEBUGOP_TIME. Each pointer is at the underscore before its part. */
struct name_parts {
    const char *slot_at, *debug_op_at, *time_at;
    int32_t slot;
};

static bool split_tensor_name(const char *name, struct name_parts *parts) {
    int64_t slot;
    parts->time_at = strrchr(name, '_');
    parts->debug_op_at =
        parts->time_at ? memrchr(name, '_', (size_t)(parts->time_at - name)) : NULL;
    if (!parts->debug_op_at || !starts_with(parts->debug_op_at, "_Debug"))
        return false;
    parts->slot_at = memrchr(name, '_', (size_t)(parts->debug_op_at - name));
    if (!parts->slot_at || !parse_digits(parts->slot_at + 1, parts->debug_op_at, &slot) ||
        slot > INT32_MAX)
        return false;
    parts->slot = (int32_t)slot;
    return true;
}

/* False for a file that is no part of a v1 dump. */
static bool parse_file_name(const char *name, struct v1_file *file) {
    struct name_parts parts;
    if (split_tensor_name(name, &parts))
        file->type = V1_TENSOR;
    else if (starts_with(name, "_tfdbg_graph_"))
        file->type = V1_GRAPH;
    else if (starts_with(name, "_tfdbg_core_metadata_"))
        file->type = V1_METADATA;
    else
        return false;
    const char *dash = strchrnul(parts.time_at, '-');
    int64_t collision = 0;
    if (!parse_digits(parts.time_at + 1, dash, &file->time_us) ||
        (*dash && !parse_digits(dash + 1, dash + strlen(dash), &collision)))
        return false;
    file->collision = (uint32_t)MIN(collision, UINT32_MAX);
    return true;
}

struct v1_watch v1_watch_from_path(const struct v1_layout *layout, const struct store *store,
                                   uint32_t member, char buffer[V1_NAME_BUFFER]) {
    const char *name = store->members.items[member].name;
    const char *scope = v1_folder_of(layout, store, member)->scope;
    struct name_parts parts;
    if (!split_tensor_name(name, &parts) || strlen(scope) + strlen(name) + 2 > V1_NAME_BUFFER)
        return (struct v1_watch){.node = name, .debug_op = ""};
    char *copy = stpcpy(stpcpy(buffer, scope), *scope ? "/" : "");
    memcpy(copy, name, (size_t)(parts.time_at - name));
    copy[parts.slot_at - name] = copy[parts.time_at - name] = '\0';
    return (struct v1_watch){buffer, copy + (parts.debug_op_at - name) + 1, parts.slot};
}

static bool list_files(struct v1_layout *layout, struct dump *dump, struct error *error) {
    const struct store *store = dump->store;
    for (uint32_t member = 0; member < store->members.count; member++) {
        const char *name = store->members.items[member].name;
        struct v1_file file = {.member = member};
        if ((store->named_file && !text_is(name, store->named_file)) ||
            !parse_file_name(name, &file))
            continue;
        /* macOS leaves a ._NAME beside each file, but a node's name may start that way too. */
        if (starts_with(name, "._") && !v1_event_names_dot_file(&dump->workspaces->reader, member))
            continue;
        if (!ARRAY_PUSH(layout->files, file, error))
            return false;
    }
    return true;
}

/* ",job_a,device_XLA_CPU_0" is "/job:a/device:XLA_CPU:0". */
static const char *decode_device(const char *encoded, struct arena *arena, struct error *error) {
    char *device = arena_string(arena, encoded, error);
    for (char *part = device; part && *part;) {
        char *end = strchrnul(part, ',');
        char *first = memchr(part, '_', (size_t)(end - part));
        char *last = memrchr(part, '_', (size_t)(end - part));
        if (starts_with(part, "device_") && last)
            *last = ':';
        if (first)
            *first = ':';
        if (*end)
            *end++ = '/';
        part = end;
    }
    return device;
}

static bool is_device_folder(const struct store *store, uint32_t folder) {
    return starts_with(store->folders.items[folder].name, DEVICE_PREFIX);
}

/* A root holds metadata, a graph or a device's folder. Other files belong to the top. */
static void mark_roots(struct v1_layout *layout, const struct store *store) {
    for (size_t folder = 1; folder < store->folders.count; folder++)
        layout->folders[folder].root = NO_ROOT;
    for (uint32_t folder = 1; folder < store->folders.count; folder++) {
        if (is_device_folder(store, folder))
            layout->folders[store->folders.items[folder].parent].root = 0;
    }
    for (size_t i = 0; i < layout->files.count; i++) {
        const uint32_t folder = store->members.items[layout->files.items[i].member].folder;
        if (layout->files.items[i].type != V1_TENSOR && !is_device_folder(store, folder))
            layout->folders[folder].root = 0;
    }
}

static bool place_folders(struct v1_layout *layout, struct dump *dump, struct error *error) {
    const struct store *store = dump->store;
    layout->folders =
        arena_array(&dump->arena, store->folders.count, sizeof *layout->folders, error);
    if (!layout->folders)
        return false;
    mark_roots(layout, store);
    for (uint32_t i = 0; i < store->folders.count; i++) {
        const struct folder *folder = &store->folders.items[i];
        struct v1_folder *placed = &layout->folders[i];
        if (placed->root != NO_ROOT) {
            *placed = (struct v1_folder){.root = (uint32_t)layout->roots.count, .scope = ""};
            if (!ARRAY_PUSH(layout->roots, ((struct v1_root){.folder = i}), error))
                return false;
            continue;
        }
        *placed = layout->folders[folder->parent];
        if (is_device_folder(store, i)) {
            placed->device =
                decode_device(folder->name + strlen(DEVICE_PREFIX), &dump->arena, error);
            if (!placed->device)
                return false;
        } else {
            placed->scope =
                *placed->scope ? folder->name - 1 - strlen(placed->scope) : folder->name;
        }
    }
    return true;
}

struct order_context {
    const struct v1_layout *layout;
    const struct store *store;
};

static int break_tie(const struct v1_file *a, const struct v1_file *b,
                     const struct order_context *context) {
    char a_buffer[V1_NAME_BUFFER], b_buffer[V1_NAME_BUFFER];
    const struct store *store = context->store;
    const struct v1_watch x = v1_watch_from_path(context->layout, store, a->member, a_buffer);
    const struct v1_watch y = v1_watch_from_path(context->layout, store, b->member, b_buffer);
    const int orders[] = {
        COMPARE(a->type, b->type),
        COMPARE(a->collision, b->collision),
        strcmp(x.node, y.node),
        COMPARE(x.slot, y.slot),
        strcmp(x.debug_op, y.debug_op),
        strcmp(store->folders.items[store->members.items[a->member].folder].path,
               store->folders.items[store->members.items[b->member].folder].path),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return 0;
}

static int by_time(const void *left, const void *right, void *context) {
    const struct v1_file *a = left, *b = right;
    return a->time_us != b->time_us ? COMPARE(a->time_us, b->time_us) : break_tie(a, b, context);
}

struct root_clock {
    bool started;
    uint32_t step;
};

static bool find_own_step(const char *name, uint32_t *step) {
    const char *mark = strstr(name, V1_OWN_STEP_MARK "_");
    int64_t number;
    if (!mark || !starts_with(name, V1_RUN_PREFIX) ||
        !parse_digits(name + strlen(V1_RUN_PREFIX), mark, &number) || number >= V1_MOST_STEPS)
        return false;
    *step = (uint32_t)number;
    return true;
}

/* Each metadata file starts a step. Tensors before a root's first belong to that one. */
static bool number_steps(struct v1_layout *layout, struct source *source, struct root_clock *clocks,
                         struct error *error) {
    struct dump *dump = source->dump;
    uint32_t steps = 0;
    int64_t step_count = 0;
    for (size_t i = 0; i < layout->files.count; i++) {
        struct v1_file *file = &layout->files.items[i];
        const uint32_t number = v1_folder_of(layout, dump->store, file->member)->root;
        struct v1_root *root = &layout->roots.items[number];
        struct root_clock *clock = &clocks[number];
        if (!root->run) {
            const char *name = root->folder ? dump->store->folders.items[root->folder].path : NULL;
            root->run = dump_add_run(dump, source, "tfdbg v1", name, error);
        }
        if (!root->run ||
            (file->type == V1_GRAPH && !ARRAY_PUSH(root->graphs, file->member, error)))
            return false;
        if (file->type != V1_GRAPH &&
            (!clock->started || (file->type == V1_METADATA && root->has_metadata))) {
            uint32_t step = steps;
            if (!find_own_step(dump->store->members.items[file->member].name, &step))
                steps++;
            *clock = (struct root_clock){true, clock->started ? MAX(step, clock->step + 1) : step};
        }
        root->has_metadata |= file->type == V1_METADATA;
        file->step = clock->step;
        if (file->type == V1_TENSOR)
            step_count = MAX(step_count, file->step + 1);
    }
    for (size_t i = 0; i < layout->roots.count; i++) {
        if (layout->roots.items[i].run)
            layout->roots.items[i].run->step_count = step_count;
    }
    return true;
}

bool v1_layout_read(struct v1_layout *layout, struct source *source, struct error *error) {
    struct dump *dump = source->dump;
    if (!list_files(layout, dump, error))
        return false;
    if (!layout->files.count)
        return true;
    if (!place_folders(layout, dump, error))
        return false;
    struct order_context context = {layout, dump->store};
    qsort_r(layout->files.items, layout->files.count, sizeof *layout->files.items, by_time,
            &context);
    struct root_clock *clocks =
        arena_array(&dump->arena, layout->roots.count, sizeof *clocks, error);
    return clocks && number_steps(layout, source, clocks, error);
}

void v1_layout_release(struct v1_layout *layout) {
    for (size_t i = 0; i < layout->roots.count; i++)
        free(layout->roots.items[i].graphs.items);
    free(layout->roots.items);
    free(layout->files.items);
}

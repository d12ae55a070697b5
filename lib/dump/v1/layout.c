#include "dump/v1/layout.h"

#include "base/text.h"
#include "dump/follow.h"
#include "dump/v1/event.h"
#include "dump/v1/v1.h"

#define DEVICE_PREFIX "_tfdbg_device_"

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

bool v1_parse_file_name(const char *name, struct v1_file *file) {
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

/* macOS leaves a ._NAME beside each file, but a node's name may start that way too. */
static bool is_litter(struct dump *dump, uint32_t member) {
    return starts_with(dump->store->members.items[member].name, "._") &&
           !v1_event_names_dot_file(&dump->workspaces->reader, member);
}

static bool note_loss(struct dump *dump, uint32_t member, struct error *error) {
    if (dump->has_losses || !text_is(dump->store->members.items[member].name, V1_LOSS_MARK))
        return true;
    dump->has_losses = true;
    const char *path = store_member_path(dump->store, member, &dump->arena, error);
    return path && dump_add_problem(dump,
                                    problem_new(&dump->arena, error, SEVERITY_TAIL, "incomplete",
                                                path, "some tensors were computed and not stored"),
                                    error);
}

static bool list_files(struct v1_layout *layout, struct dump *dump, struct error *error) {
    const struct store *store = dump->store;
    for (uint32_t member = 0; member < store->members.count; member++) {
        const char *name = store->members.items[member].name;
        struct v1_file file = {.member = member};
        if (store->named_file && !text_is(name, store->named_file))
            continue;
        if (!note_loss(dump, member, error) ||
            (v1_parse_file_name(name, &file) && !is_litter(dump, member) &&
             !ARRAY_PUSH(layout->files, file, error)))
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

bool v1_is_device_folder(const char *name) {
    return starts_with(name, DEVICE_PREFIX);
}

static void mark_root(struct v1_layout *layout, const struct store *store, uint32_t root) {
    struct v1_folder *folders = layout->folders.items;
    const bool was_scope = folders[root].is_placed && !folders[root].is_root;
    folders[root].is_root = true;
    if (!was_scope)
        return;
    folders[root].is_placed = false;
    for (size_t i = root + 1; i < store->folders.count; i++)
        folders[i].is_placed &=
            folders[i].is_root || folders[store->folders.items[i].parent].is_placed;
}

/* A root holds metadata, a graph or a device's folder. Other files belong to the top. */
static bool mark_roots(struct v1_layout *layout, const struct store *store, uint32_t first_folder,
                       const struct v1_file *files, size_t file_count, struct error *error) {
    if (!ARRAY_COVER(layout->folders, store->folders.count, error))
        return false;
    mark_root(layout, store, 0);
    for (uint32_t folder = first_folder; folder < store->folders.count; folder++) {
        if (v1_is_device_folder(store->folders.items[folder].name))
            mark_root(layout, store, store->folders.items[folder].parent);
    }
    for (size_t i = 0; i < file_count; i++) {
        const uint32_t folder = store->members.items[files[i].member].folder;
        if (files[i].type != V1_TENSOR && !v1_is_device_folder(store->folders.items[folder].name))
            mark_root(layout, store, folder);
    }
    return true;
}

/* Its parent is placed, unless it is a root. */
static bool place_folder(struct v1_layout *layout, struct dump *dump, uint32_t number,
                         struct error *error) {
    const struct folder *folder = &dump->store->folders.items[number];
    struct v1_folder *placed = &layout->folders.items[number];
    if (placed->is_root) {
        *placed = (struct v1_folder){
            .is_root = true, .is_placed = true, .root = (uint32_t)layout->roots.count, .scope = ""};
        return ARRAY_PUSH(layout->roots, ((struct v1_root){.folder = number}), error);
    }
    *placed = layout->folders.items[folder->parent];
    placed->is_root = false;
    if (v1_is_device_folder(folder->name)) {
        placed->device = decode_device(folder->name + strlen(DEVICE_PREFIX), &dump->arena, error);
        return placed->device != NULL;
    }
    placed->scope = *placed->scope ? folder->name - 1 - strlen(placed->scope) : folder->name;
    return true;
}

static bool place_with_parents(struct v1_layout *layout, struct dump *dump, uint32_t number,
                               struct error *error) {
    const struct v1_folder *folders = layout->folders.items;
    while (!folders[number].is_placed) {
        uint32_t outermost = number;
        for (uint32_t parent;
             !folders[outermost].is_root &&
             !folders[parent = dump->store->folders.items[outermost].parent].is_placed;)
            outermost = parent;
        if (!place_folder(layout, dump, outermost, error))
            return false;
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
static bool order_files(struct v1_layout *layout, struct source *source, struct error *error) {
    struct dump *dump = source->dump;
    struct order_context context = {layout, dump->store};
    if (layout->files.count)
        qsort_r(layout->files.items, layout->files.count, sizeof *layout->files.items, by_time,
                &context);
    for (size_t i = 0; i < layout->files.count; i++) {
        struct v1_file *file = &layout->files.items[i];
        const uint32_t number = v1_folder_of(layout, dump->store, file->member)->root;
        struct v1_root *root = &layout->roots.items[number];
        if (!root->run) {
            const char *name = root->folder ? dump->store->folders.items[root->folder].path : NULL;
            root->run = dump_add_run(dump, source, "tfdbg v1", name, error);
        }
        if (!root->run ||
            (file->type == V1_GRAPH && !ARRAY_PUSH(root->graphs, file->member, error)))
            return false;
        if (file->type != V1_GRAPH &&
            (!root->has_started || (file->type == V1_METADATA && root->has_metadata))) {
            uint32_t step = layout->steps;
            if (!find_own_step(dump->store->members.items[file->member].name, &step))
                layout->steps++;
            root->step = root->has_started ? MAX(step, root->step + 1) : step;
            root->has_started = true;
        }
        root->has_metadata |= file->type == V1_METADATA;
        file->step = root->step;
    }
    return true;
}

static void count_steps(struct v1_layout *layout) {
    int64_t step_count = 0;
    for (size_t i = 0; i < layout->files.count; i++) {
        const struct v1_file *file = &layout->files.items[i];
        if (file->type == V1_TENSOR)
            step_count = MAX(step_count, file->step + 1);
    }
    for (size_t i = 0; i < layout->roots.count; i++) {
        if (layout->roots.items[i].run)
            layout->roots.items[i].run->step_count = step_count;
    }
}

bool v1_layout_read(struct v1_layout *layout, struct source *source, struct error *error) {
    struct dump *dump = source->dump;
    if (!list_files(layout, dump, error))
        return false;
    if (!layout->files.count)
        return true;
    bool ok = mark_roots(layout, dump->store, 1, layout->files.items, layout->files.count, error);
    for (uint32_t folder = 0; ok && folder < dump->store->folders.count; folder++)
        ok = place_folder(layout, dump, folder, error);
    if (!ok || !order_files(layout, source, error))
        return false;
    count_steps(layout);
    return true;
}

static bool list_new_files(struct v1_layout *layout, struct dump *dump, struct error *error) {
    const struct store *store = dump->store;
    struct following *following = dump->following;
    const size_t known = layout->waiting.count;
    for (uint32_t member = following->first_new_member; member < store->members.count; member++) {
        struct v1_file file = {.member = member};
        if (!note_loss(dump, member, error) ||
            (v1_parse_file_name(store->members.items[member].name, &file) &&
             !ARRAY_PUSH(layout->waiting, file, error)))
            return false;
    }
    const size_t count = layout->waiting.count - known;
    following->has_grown |= count > 0;
    return mark_roots(layout, store, following->first_new_folder,
                      count ? &layout->waiting.items[known] : NULL, count, error);
}

bool v1_layout_advance(struct v1_layout *layout, struct source *source, struct error *error) {
    struct dump *dump = source->dump;
    int64_t horizon = -1; /* every file up to this time has now been seen */
    for (size_t i = 0; i < layout->waiting.count; i++)
        horizon = MAX(horizon, layout->waiting.items[i].time_us);
    if (!list_new_files(layout, dump, error))
        return false;
    size_t kept = layout->files.count = 0;
    for (size_t i = 0; i < layout->waiting.count; i++) {
        const struct v1_file file = layout->waiting.items[i];
        const bool is_due = file.time_us <= horizon;
        if (is_due && !is_litter(dump, file.member)) {
            if (!ARRAY_PUSH(layout->files, file, error) ||
                !place_with_parents(layout, dump, dump->store->members.items[file.member].folder,
                                    error))
                return false;
        } else if (!is_due || v1_event_is_cut(&dump->workspaces->reader, file.member)) {
            layout->waiting.items[kept++] = file;
        }
    }
    layout->waiting.count = kept;
    return order_files(layout, source, error);
}

void v1_layout_release(struct v1_layout *layout) {
    for (size_t i = 0; i < layout->roots.count; i++)
        free(layout->roots.items[i].graphs.items);
    free(layout->roots.items);
    free(layout->files.items);
    free(layout->folders.items);
    free(layout->waiting.items);
}

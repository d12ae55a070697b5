#include "dump/v1/annex.h"

#include <limits.h>
#include <stdio.h>

struct annex_files {
    uint32_t tracebacks, sources; /* a member plus 1, or 0 */
    bool has_mark;
};

static bool find_files(struct v1_annex *annex, const struct store *store, struct error *error) {
    for (; annex->members_seen < store->members.count; annex->members_seen++) {
        const struct member *member = &store->members.items[annex->members_seen];
        if (!starts_with(member->name, "_tfdbg_"))
            continue;
        if (!ARRAY_COVER(annex->by_folder, member->folder, error))
            return false;
        struct annex_files *files = &annex->by_folder.items[member->folder];
        const uint32_t number = (uint32_t)annex->members_seen + 1;
        if (starts_with(member->name, TRACEBACKS_PREFIX))
            files->tracebacks = number;
        else if (starts_with(member->name, SOURCE_FILES_PREFIX))
            files->sources = number;
        files->has_mark |= text_is(member->name, V1_SELECTION_MARK);
    }
    return true;
}

static bool read_file(struct dump *dump, uint32_t member, struct tracebacks *tracebacks,
                      bool (*read)(struct tracebacks *, struct wire, uint32_t),
                      struct error *error) {
    struct member_reader *reader = &dump->workspaces->reader;
    struct span whole = {0};
    return (member_open(reader, member, error) && member_size(reader, &whole.size, error) &&
            read(tracebacks, wire_over(&reader->window, whole, error), member)) ||
           dump_add_problem(dump, dump_damage(dump, member, &dump->arena, error), error);
}

static const struct tracebacks *load(struct v1_annex *annex, struct dump *dump,
                                     struct annex_files files, struct error *error) {
    const struct member *members = dump->store->members.items;
    char names[2 * NAME_MAX + 2];
    snprintf(names, sizeof names, "%s/%s", members[files.tracebacks - 1].name,
             files.sources ? members[files.sources - 1].name : "");
    struct tracebacks *tracebacks = map_get_text(&annex->by_names, names);
    if (tracebacks)
        return tracebacks;
    const char *key = arena_string(&annex->arena, names, error);
    tracebacks = key ? ARENA_NEW(&annex->arena, struct tracebacks, error) : NULL;
    if (!tracebacks || !ARRAY_PUSH(annex->all, tracebacks, error))
        return NULL;
    tracebacks->keeps_stacks = true;
    const bool ok = (!files.sources || read_file(dump, files.sources - 1, tracebacks,
                                                 tracebacks_read_sources, error)) &&
                    read_file(dump, files.tracebacks - 1, tracebacks, tracebacks_read, error) &&
                    map_put_text(&annex->by_names, key, tracebacks, error);
    return ok ? tracebacks : NULL;
}

bool v1_annex_of(struct v1_annex *annex, struct dump *dump, uint32_t folder,
                 struct v1_root_annex *found, struct error *error) {
    if (!find_files(annex, dump->store, error) || !ARRAY_COVER(annex->by_folder, folder, error))
        return false;
    const struct annex_files files = annex->by_folder.items[folder];
    *found = (struct v1_root_annex){files.tracebacks ? load(annex, dump, files, error) : NULL,
                                    files.has_mark};
    return found->tracebacks || !files.tracebacks;
}

void v1_annex_apply(const struct v1_root_annex *annex, struct graph *graph, size_t first) {
    for (size_t i = first; (annex->tracebacks || annex->had_selection) && i < graph->nodes.count;
         i++) {
        struct node *node = graph->nodes.items[i];
        const struct op_stack *stack =
            annex->tracebacks ? tracebacks_find(annex->tracebacks, node->name) : NULL;
        if (annex->had_selection)
            node->watches = NULL;
        if (stack) {
            node->source = stack->source;
            node->stack = stack->frames;
            node->stack_size = stack->size;
        }
    }
}

void v1_annex_release(struct v1_annex *annex) {
    for (size_t i = 0; i < annex->all.count; i++)
        tracebacks_release(annex->all.items[i]);
    free(annex->all.items);
    free(annex->by_folder.items);
    map_release(&annex->by_names);
    arena_release(&annex->arena);
}

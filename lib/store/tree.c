#include "store/tree.h"

/* Each folder keeps its whole path, so one deep name can take a thousand times its bytes. */
enum { TRUSTED_MIB = 64, LARGEST_PATH_RATIO = 16 };

struct branch {
    const char *name;
    struct branch *parent;
    uint32_t depth, number;
};

struct tree {
    struct branch top;
    struct map by_path;
    ARRAY(struct branch *) branches;
    uint64_t room; /* for the paths of further branches */
    struct arena arena;
};

/* Of the first `size` bytes of a path, which outlives the tree. */
static struct branch *branch_of(struct tree *tree, const char *path, size_t size,
                                struct error *error) {
    struct branch *branch = size ? map_get(&tree->by_path, path, size) : &tree->top;
    if (branch)
        return branch;
    if (size > tree->room) {
        error_set(
            error, FAULT_FATAL,
            "the paths of its folders take more than %d MiB and %d times those of its entries",
            TRUSTED_MIB, LARGEST_PATH_RATIO);
        return NULL;
    }
    tree->room -= size;
    const char *slash = memrchr(path, '/', size), *name = slash ? slash + 1 : path;
    struct branch *parent = branch_of(tree, path, slash ? (size_t)(slash - path) : 0, error);
    branch = parent ? ARENA_NEW(&tree->arena, struct branch, error) : NULL;
    if (!branch)
        return NULL;
    *branch = (struct branch){arena_copy(&tree->arena, name, size - (size_t)(name - path), error),
                              parent, parent->depth + 1, 0};
    const bool ok = branch->name && map_put(&tree->by_path, path, size, branch, error) &&
                    ARRAY_PUSH(tree->branches, branch, error);
    return ok ? branch : NULL;
}

static struct branch *branch_at(struct tree *tree, const char *folder, struct error *error) {
    return branch_of(tree, folder, strlen(folder), error);
}

static int by_depth(const void *left, const void *right) {
    return COMPARE((*(struct branch *const *)left)->depth, (*(struct branch *const *)right)->depth);
}

static int by_parent_and_name(const void *left, const void *right) {
    const struct branch *a = *(struct branch *const *)left, *b = *(struct branch *const *)right;
    return a->parent != b->parent ? COMPARE(a->parent->number, b->parent->number)
                                  : strcmp(a->name, b->name);
}

/* Level by level, since readers break ties by a folder's number. */
static bool add_folders(struct tree *tree, struct store *store, struct error *error) {
    struct branch **branches = tree->branches.items;
    ARRAY_SORT(tree->branches, by_depth);
    for (size_t start = 0, end = 0; start < tree->branches.count;) {
        while (end < tree->branches.count && branches[end]->depth == branches[start]->depth)
            end++;
        qsort(branches + start, end - start, sizeof(struct branch *), by_parent_and_name);
        for (; start < end; start++) {
            branches[start]->number = (uint32_t)store->folders.count;
            if (!store_add_folder(store, branches[start]->parent->number, branches[start]->name,
                                  error))
                return false;
        }
    }
    return true;
}

bool store_add_tree(struct store *store, const struct split_path *files, size_t file_count,
                    const char *const *folders, size_t folder_count, struct error *error) {
    struct tree tree = {.room = (uint64_t)TRUSTED_MIB << 20};
    for (size_t i = 0; i < folder_count; i++)
        tree.room += LARGEST_PATH_RATIO * strlen(folders[i]);
    for (size_t i = 0; i < file_count; i++)
        tree.room += LARGEST_PATH_RATIO * path_length(files[i]);
    store->is_archive = true;
    bool ok = true;
    for (size_t i = 0; ok && i < folder_count; i++)
        ok = branch_at(&tree, folders[i], error) != NULL;
    for (size_t i = 0; ok && i < file_count; i++)
        ok = branch_at(&tree, files[i].folder, error) != NULL;
    ok = ok && add_folders(&tree, store, error);
    for (size_t i = 0; ok && i < file_count; i++) {
        const struct branch *branch = branch_at(&tree, files[i].folder, error);
        ok = branch && store_add_lasting_member(store, branch->number, files[i].name, error);
    }
    map_release(&tree.by_path);
    free(tree.branches.items);
    arena_release(&tree.arena);
    return ok;
}

void store_name_only_file(struct store *store) {
    if (store->members.count == 1 && store->folders.count == 1)
        store->named_file = store->members.items[0].name;
}

#include "engine/ops/shelf.h"

enum { DIGIT_BITS = 4, BRANCHES = 1 << DIGIT_BITS };

struct shelf_node {
    struct object object;
    void *below[BRANCHES]; /* nodes; or in a leaf, arrays */
};

static void release_node(struct object *object) {
    for (int i = 0; i < BRANCHES; i++)
        drop(((struct shelf_node *)object)->below[i]);
}

static int64_t reach(int height) {
    return INT64_C(1) << DIGIT_BITS * (height + 1);
}

static int digit(int64_t index, int height) {
    return (int)(index >> DIGIT_BITS * height) % BRANCHES;
}

struct ndarray *shelf_get(const struct shelf *shelf, int64_t index) {
    void *at = index < reach(shelf->height) ? shelf->root : NULL;
    for (int height = shelf->height; at && height >= 0; height--)
        at = ((struct shelf_node *)at)->below[digit(index, height)];
    return at;
}

static struct ndarray *search(const struct shelf_node *node, int height, int64_t *index) {
    for (int i = digit(*index, height); i < BRANCHES; i++) {
        void *found = node->below[i];
        if (!found)
            *index = (*index | (reach(height - 1) - 1)) + 1;
        else if (!height || (found = search(found, height - 1, index)))
            return found;
    }
    return NULL;
}

struct ndarray *shelf_next(const struct shelf *shelf, int64_t *index) {
    return shelf->root && *index < reach(shelf->height) ? search(shelf->root, shelf->height, index)
                                                        : NULL;
}

/* A node that may be changed, in place of one that may be missing or shared. NULL on failure. */
static struct shelf_node *own(struct op_call *call, struct shelf_node *node) {
    static const struct object_type type = {"shelf", release_node};
    if (node && node->object.holders == 1)
        return node;
    struct shelf_node *copy = object_new(&call->runtime->heap, &type, sizeof *copy, call->error);
    for (int i = 0; copy && node && i < BRANCHES; i++)
        copy->below[i] = hold(node->below[i]);
    if (copy)
        drop(node);
    return copy;
}

bool shelf_put(struct op_call *call, struct shelf *shelf, int64_t index, struct ndarray *array) {
    struct shelf_node *node;
    for (; index >= reach(shelf->height); shelf->height++) {
        if (!(node = own(call, NULL)))
            return false;
        node->below[0] = shelf->root;
        shelf->root = node;
    }
    if (!(node = own(call, shelf->root)))
        return false;
    shelf->root = node;
    for (int height = shelf->height; height; height--) {
        void **place = &node->below[digit(index, height)];
        if (!(node = own(call, *place)))
            return false;
        *place = node;
    }
    void **place = &node->below[digit(index, 0)];
    shelf->filled += (array != NULL) - (*place != NULL);
    hold(array);
    drop(*place);
    *place = array;
    return true;
}

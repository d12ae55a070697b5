/*
 * A node is opened once, where it is nearest to a root, and indentation is bounded. So the size of
 * a tree is in proportion to the number of edges, cycles or not.
 */
#include "cli/report.h"
#include "graph/rows.h"
#include "graph/views.h"

enum { DEEPEST_INDENT = 16 };

struct level {
    const struct vertex *vertex;
    size_t next; /* of its links, the next that the route takes */
};

struct tree {
    struct table *table;
    const struct route *route;
    ARRAY(struct level) levels;
};

static struct level level_at(const struct route *route, const struct vertex *vertex, size_t next) {
    while (next < vertex->links[route->direction].count &&
           !route_takes(route, vertex->links[route->direction].items[next]))
        next++;
    return (struct level){vertex, next};
}

static bool has_more(const struct route *route, struct level level) {
    return level.next < level.vertex->links[route->direction].count;
}

static void print_guides(const struct tree *tree) {
    const size_t depth = tree->levels.count;
    for (size_t i = 0; i + 1 < MIN(depth, DEEPEST_INDENT); i++)
        fputs(has_more(tree->route, tree->levels.items[i]) ? "| " : "  ", stdout);
    if (depth > DEEPEST_INDENT)
        printf("  [%zu] ", depth);
    else
        fputs(has_more(tree->route, tree->levels.items[depth - 1]) ? "|-" : "`-", stdout);
}

static void print_branch(const struct tree *tree, const struct vertex *vertex,
                         const struct branch *branch) {
    if (tree->table) {
        print_node_row(tree->table, vertex, branch);
    } else if (!branch->link) {
        print_title(vertex);
    } else {
        print_guides(tree);
        print_headline(vertex, branch->link);
        const bool goes_on = has_more(tree->route, level_at(tree->route, vertex, 0));
        const bool is_cut = vertex->depth >= tree->route->depth;
        puts(!goes_on ? "" : is_cut ? "  ..." : branch->is_repeat ? "  (*)" : "");
        check_output();
    }
}

static void visit(struct tree *tree, const struct vertex *vertex, const struct branch *branch) {
    struct error error;
    print_branch(tree, vertex, branch);
    if (!branch->is_repeat && branch->depth < tree->route->depth)
        require(ARRAY_PUSH(tree->levels, level_at(tree->route, vertex, 0), &error), &error);
}

static void print_tree(struct tree *tree, const struct vertex *root) {
    const enum direction direction = tree->route->direction;
    visit(tree, root, &(struct branch){0});
    while (tree->levels.count) {
        struct level *level = &tree->levels.items[tree->levels.count - 1];
        if (!has_more(tree->route, *level)) {
            tree->levels.count--;
            continue;
        }
        const struct link *link = level->vertex->links[direction].items[level->next];
        const struct vertex *child = link->ends[direction];
        *level = level_at(tree->route, level->vertex, level->next + 1);
        visit(tree, child,
              &(struct branch){link, level->vertex, (int64_t)tree->levels.count,
                               child->reached_by != link});
    }
}

void print_trees(struct table *table, const struct vertices *roots, const struct route *route) {
    struct tree tree = {.table = table, .route = route};
    walk(roots, route);
    for (size_t i = 0; i < roots->list.count; i++) {
        if (i && !table)
            putchar('\n');
        print_tree(&tree, roots->list.items[i]);
    }
    free(tree.levels.items);
}

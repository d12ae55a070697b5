#include "dump/v2/hints.h"

#include "base/text.h"

unsigned v2_op_work(const char *op, const char *name) {
    static const char *const updates[] = {"AssignSubVariableOp", "AssignSub", "ResourceScatterSub",
                                          NULL};
    static const char *const writes[] = {"AssignAddVariableOp", "AssignVariableOp", "AssignAdd",
                                         "ResourceScatterAdd", NULL};
    unsigned work = 0;
    if (is_one_of(op, updates) || starts_with(op, "ResourceApply") ||
        starts_with(op, "ResourceSparseApply") || starts_with(op, "Apply") ||
        starts_with(op, "SparseApply"))
        work = WORK_UPDATES | WORK_WRITES;
    else if (is_one_of(op, writes))
        work = WORK_WRITES;
    if (name && (strstr(name, "gradient_tape/") || starts_with(name, "gradients/") ||
                 strstr(name, "/gradients/")))
        work |= WORK_GRADIENTS;
    return work;
}

static struct v2_graph *outer_of(const struct v2_run *run, const struct v2_graph *graph) {
    const struct graph *outer = graph->graph.outer;
    /* The nameless outermost graph only holds the functions; it does not call them. */
    return outer && outer->name ? run->graphs.items[outer->number] : NULL;
}

static bool is_branch(const struct graph *graph) {
    static const char *const branches[] = {"*cond*_true_*", "*cond*_false_*", NULL};
    return graph->name && matches_one_of(graph->name, branches);
}

void v2_weigh_graphs(struct v2_run *run) {
    for (size_t i = 0; i < run->graphs.count; i++) {
        struct v2_graph *graph = run->graphs.items[i];
        for (; graph->weighed < graph->graph.nodes.count; graph->weighed++) {
            const struct node *node = graph->graph.nodes.items[graph->weighed];
            graph->ops_work |= v2_op_work(node->op, node->name);
        }
        unsigned work = graph->ops_work;
        /* The gradient of a function or of a loop's body runs many times in a step. */
        static const char *const derived[] = {"__backward_*", "*_grad_[0-9]*", NULL};
        if (work && graph->graph.name && matches_one_of(graph->graph.name, derived))
            work = 0;
        for (bool own = true; work && graph; graph = outer_of(run, graph)) {
            graph->own_work |= own ? work : 0;
            graph->all_work |= work;
            own &= is_branch(&graph->graph);
        }
    }
}

const char *v2_function_name(const char *op, size_t *size) {
    static const char *const prefixes[] = {"__inference_", "__forward_"};
    *size = 0;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!starts_with(op, prefixes[i]))
            continue;
        const char *name = op + strlen(prefixes[i]);
        const char *number = strrchr(name, '_');
        *size = number ? (size_t)(number - name) : 0;
        return name;
    }
    return op;
}

#include "why/context.h"

#include <ctype.h>

/* How far the search for a forward op goes: ops within a gradient function, and eager calls. */
enum { MOST_GRADIENT_OPS = 64, MOST_CALLS_BACK = 200000 };

#define TAPE_SCOPE "gradient_tape/"

/* Whether a function named like _LogGrad or _AddGrad differentiates this type of op. */
static bool differentiates(const char *function, const char *op) {
    const size_t size = (size_t)(strstr(function, "Grad") - function) - 1;
    return strncmp(op, function + 1, size) == 0 &&
           (!op[size] || (op[size] == 'V' && isdigit((unsigned char)op[size + 1])));
}

static const char *gradient_function_of(const struct node *node) {
    for (size_t i = 0; i < node->stack_size; i++) {
        if (!node->stack[i]->is_users && frame_differentiates(node->stack[i]))
            return node->stack[i]->function;
    }
    return NULL;
}

/* tf.gradients names its ops gradients/FORWARD_grad/... The result is NULL for other names. */
static bool forward_name(const char *name, struct arena *arena, const char **forward,
                         struct error *error) {
    const char *scope = strstr(name, "gradients");
    const char *start = scope ? strchr(scope, '/') : NULL;
    const char *end = start ? strstr(start, "_grad/") : NULL;
    *forward = end ? arena_copy(arena, start + 1, (size_t)(end - start - 1), error) : NULL;
    return !end || *forward;
}

/* The forward graph of __backward_NAME_N is the latest one named NAME that has the op. */
static bool find_in_forward_graph(const struct history *history, const struct site *site,
                                  const char *name, const struct node **node, struct error *error) {
    struct dump_graphs graphs = {0};
    *node = graph_find(site->graph, name);
    if (*node || !site->graph_name)
        return true;
    const bool ok = history->source->list_graphs(history->source, &graphs, error);
    for (size_t i = 0; ok && i < site->graph->number; i++) {
        const struct graph *graph = graphs.list.items[i].graph;
        if (graph->name && strstr(site->graph_name, graph->name) && graph_find(graph, name))
            *node = graph_find(graph, name);
    }
    free(graphs.list.items);
    return ok;
}

/* The forward tensors that a gradient function's ops read. */
struct neighbourhood {
    const struct node *gradients[MOST_GRADIENT_OPS], *forwards[MOST_GRADIENT_OPS];
    size_t gradient_count, forward_count;
};

static bool is_among(const struct node *const *nodes, size_t count, const struct node *node) {
    while (count && nodes[count - 1] != node)
        count--;
    return count > 0;
}

static void explore(const struct graph *graph, const struct node *start,
                    struct neighbourhood *near) {
    const char *function = gradient_function_of(start);
    *near = (struct neighbourhood){.gradients = {start}, .gradient_count = 1};
    for (size_t at = 0; at < near->gradient_count; at++) {
        for (size_t i = 0; i < near->gradients[at]->input_count; i++) {
            const struct node *input = graph_find(graph, near->gradients[at]->inputs[i].node);
            if (!input)
                continue;
            const char *other = gradient_function_of(input);
            if (!other && !strstr(input->name, TAPE_SCOPE) &&
                near->forward_count < MOST_GRADIENT_OPS)
                near->forwards[near->forward_count++] = input;
            else if (other && text_is(other, function) &&
                     near->gradient_count < MOST_GRADIENT_OPS &&
                     !is_among(near->gradients, near->gradient_count, input))
                near->gradients[near->gradient_count++] = input;
        }
    }
}

/* 2 for each forward tensor that it shares with the gradient, and 1 for sharing its scope. */
static size_t likeness(const struct graph *graph, const struct node *node,
                       const struct node *gradient, const struct neighbourhood *near) {
    size_t score = 2 * (size_t)is_among(near->forwards, near->forward_count, node);
    for (size_t i = 0; i < node->input_count; i++)
        score += 2 * (size_t)is_among(near->forwards, near->forward_count,
                                      graph_find(graph, node->inputs[i].node));
    const char *scope = strstr(gradient->name, TAPE_SCOPE);
    scope = scope ? scope + strlen(TAPE_SCOPE) : gradient->name;
    const char *slash = strrchr(scope, '/');
    const size_t size = slash ? (size_t)(slash - scope) : 0;
    const bool is_in_scope = size ? strncmp(node->name, scope, size) == 0 &&
                                        (node->name[size] == '/' || !node->name[size])
                                  : !strchr(node->name, '/');
    return score + is_in_scope;
}

/* A tape keeps only the forward op's scope; the gradient function's name gives its type. */
static const struct node *find_by_tape(const struct site *site, const char *function) {
    const struct graph *graph = site->graph;
    struct neighbourhood near;
    const struct node *best = NULL;
    size_t best_score = 0;
    explore(graph, site->node, &near);
    for (size_t i = 0; i < site->node->position; i++) {
        const struct node *node = graph->nodes.items[i];
        if (!differentiates(function, node->op) || gradient_function_of(node))
            continue;
        const size_t score = likeness(graph, node, site->node, &near);
        if (score >= best_score)
            best = score > best_score ? node : NULL;
        best_score = MAX(best_score, score);
    }
    return best;
}

static bool has_tensor(const struct call *call, int64_t id) {
    for (size_t i = 0; i < call->input_count + call->output_count; i++) {
        if (id ==
            (i < call->input_count ? call->input_ids[i] : call->output_ids[i - call->input_count]))
            return true;
    }
    return false;
}

/* The forward call of an eager gradient op is of the right type, and had a tensor that its gradient
 * function read. */
static const struct site *find_by_ids(const struct history *history, uint32_t item) {
    const struct item *items = history->items.items;
    const char *function = items[item].site->gradient_function;
    int64_t read[MOST_GRADIENT_OPS];
    size_t read_count = 0;
    bool is_in_function = true;
    for (uint32_t at = item; at-- && item - at < MOST_CALLS_BACK;) {
        if (items[at].health != HEALTH_CALL)
            continue;
        const struct site *site = items[at].site;
        const struct call *call = history->calls.items[items[at].locator];
        is_in_function &= site->gradient_function && text_is(site->gradient_function, function);
        for (size_t i = 0;
             is_in_function && i < call->input_count && read_count < MOST_GRADIENT_OPS; i++)
            read[read_count++] = call->input_ids[i];
        for (size_t i = 0;
             !site->gradient_function && differentiates(function, site->op) && i < read_count;
             i++) {
            if (has_tensor(call, read[i]))
                return site;
        }
    }
    return NULL;
}

/* 0 if the op is in no layer, else the major version of Keras. */
static int keras_version(const struct node *node) {
    int version = 0;
    for (size_t i = 0; i < node->stack_size; i++) {
        const char *file = node->stack[i]->file;
        if (strstr(file, "keras") && strstr(file, "engine/base_layer.py"))
            version = 2;
        else if (strstr(file, "keras/src/layers/") && !version)
            version = 3;
    }
    return version;
}

/* The first scope is the model's. Keras 3 adds a number to each layer's, and only to those. */
static bool name_layer(const struct node *node, struct arena *arena, const char **layer,
                       struct error *error) {
    const int version = keras_version(node);
    const char *name = node->name + (starts_with(node->name, "while/") ? strlen("while/") : 0);
    const char *start = strchr(name, '/'), *end = start ? strchr(start + 1, '/') : NULL;
    if (!version || !start)
        return true;
    if (end) {
        start++;
    } else { /* a layer that was called by itself */
        end = start;
        start = name;
    }
    const char *number = memrchr(start, '_', (size_t)(end - start));
    int64_t ignored;
    if (version == 3 && number && parse_digits(number + 1, end, &ignored))
        end = number;
    *layer = arena_copy(arena, start, (size_t)(end - start), error);
    return *layer != NULL;
}

bool find_context(const struct history *history, uint32_t item, struct arena *arena,
                  struct op_context *context, struct error *error) {
    const struct site *site = history->items.items[item].site;
    const struct node *node = site->node, *forward = NULL;
    *context = (struct op_context){.is_gradient = site->gradient_function != NULL};
    const struct site *eager = site->gradient_function ? find_by_ids(history, item) : NULL;
    if (eager)
        context->forward = (struct op_place){eager->name->node, eager->op, eager->source};
    if (!node)
        return true;
    const char *name, *function = gradient_function_of(node);
    if (!forward_name(node->name, arena, &name, error) ||
        (name && !find_in_forward_graph(history, site, name, &forward, error)))
        return false;
    if (!forward && function)
        forward = find_by_tape(site, function);
    context->is_gradient = name || function || strstr(node->name, TAPE_SCOPE);
    if (forward)
        context->forward = (struct op_place){forward->name, forward->op, forward->source};
    return name_layer(forward ? forward : node, arena, &context->layer, error);
}

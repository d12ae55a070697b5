#include "dump/v2/sites.h"

#include "base/text.h"
#include "dump/v2/hints.h"

enum { POSITION_BITS = 16 };

struct key {
    size_t size;
    uint8_t bytes[64 + 3 * MAX_NAME_SIZE];
};

static void add_word(struct key *key, uint64_t word) {
    memcpy(key->bytes + key->size, &word, sizeof word);
    key->size += sizeof word;
}

static inline bool add_name(struct key *key, struct window *window, struct span name,
                            struct error *error) {
    if (name.size > MAX_NAME_SIZE)
        return FAIL(error, FAULT_MALFORMED, "a name is longer than %d bytes", MAX_NAME_SIZE);
    const uint8_t *bytes = window_at(window, name.offset, name.size, error);
    if (!bytes)
        return false;
    memcpy(key->bytes + key->size, bytes, name.size);
    key->size += name.size;
    return true;
}

struct recipe {
    const struct v2_run *run;
    struct window *window;
    const void *place;
};

static void *make_trace_site(struct catalog *catalog, const void *context, struct error *error) {
    const struct recipe *recipe = context;
    const struct trace_place *place = recipe->place;
    const char *graph_id = window_name(recipe->window, place->graph_id, &catalog->arena, error);
    const char *name =
        graph_id ? window_name(recipe->window, place->op_name, &catalog->arena, error) : NULL;
    const char *device =
        name ? window_name(recipe->window, place->device, &catalog->arena, error) : NULL;
    struct site *site =
        device ? catalog_new_site(catalog, sizeof *site, name, place->slot, error) : NULL;
    if (!site)
        return NULL;
    site->process = place->set;
    site->kind = KIND_GRAPH;
    site->device = *device ? device : NULL;
    site->graph_id = graph_id;
    site->graph = map_get_text(&recipe->run->graphs_by_id, graph_id);
    site->graph_name = site->graph ? site->graph->name : NULL;
    site->node = graph_find(site->graph, name);
    if (site->node) {
        site->op = site->node->op;
        site->source = site->node->source;
    }
    return site;
}

const struct site *v2_trace_site(const struct v2_run *run, struct workspace *workspace,
                                 struct window *window, const struct trace_place *place,
                                 struct error *error) {
    struct key key;
    key.size = 0;
    add_word(&key, KEY_TRACE_SITE | place->graph_id.size << 8 | (uint64_t)place->slot << 32);
    add_word(&key,
             place->op_name.size | (uint64_t)run->sets.items[place->set]->members[V2_TRACES] << 32);
    if (!add_name(&key, window, place->graph_id, error) ||
        !add_name(&key, window, place->op_name, error) ||
        !add_name(&key, window, place->device, error))
        return NULL;
    const struct recipe recipe = {run, window, place};
    return catalog_intern(&run->source.dump->catalog, &workspace->cache, key.bytes, key.size,
                          make_trace_site, &recipe, error);
}

static bool resolve_stack(const struct v2_run *run, struct wire stack, struct eager_site *eager) {
    int shift = 64;
    for (struct wire_field field; wire_next(&stack, &field);) {
        if (field.tag != BYTES_FIELD(2))
            continue;
        const uint8_t *id =
            window_at(stack.window, field.span.offset, field.span.size, stack.error);
        if (!id)
            return false;
        const struct frame *frame = map_get(&run->frames_by_id, id, field.span.size);
        eager->lacks_frames |= !frame;
        if (frame && !frame->is_users && frame_differentiates(frame))
            eager->site.gradient_function = frame->function;
        if (!frame || !frame->is_users)
            continue;
        eager->site.source = frame;
        shift -= shift < 0 ? 0 : POSITION_BITS;
        if (shift >= 0)
            eager->position |= (uint64_t)(uint16_t)frame->line << shift;
    }
    return !stack.failed;
}

/* A call of a forward or backward function has no graph id, so its name has to do. */
static bool resolve_callee(const struct v2_run *run, struct eager_site *eager, const char *graph_id,
                           struct arena *arena, struct error *error) {
    struct site *site = &eager->site;
    size_t size;
    const char *name = v2_function_name(site->op, &size);
    eager->is_function = size || *graph_id;
    if (!eager->is_function) {
        eager->work = v2_op_work(site->op, NULL);
        return true;
    }
    name = arena_copy(arena, name, size, error);
    if (!name)
        return false;
    const struct v2_graph *callee =
        *graph_id ? map_get_text(&run->graphs_by_id, graph_id) : v2_graph_named(run, name);
    site->graph_name = callee ? callee->graph.name : size ? name : NULL;
    site->graph_id = callee ? callee->graph.id : *graph_id ? graph_id : NULL;
    site->graph = callee ? &callee->graph : NULL;
    eager->work = callee ? callee->all_work : 0;
    return true;
}

/*
 * A function's first call comes by another path through TensorFlow, and a retrace has another
 * number, so it is known by its name and the user's lines. A plain op is known by its whole stack.
 */
static uint64_t identify(const struct eager_site *eager, uint64_t stack_hash) {
    const char *name = eager->site.graph_name;
    if (!name)
        return hash_bytes(eager->site.op, strlen(eager->site.op), stack_hash);
    const uint64_t facts[] = {eager->position, eager->work,
                              eager->site.source ? (uint64_t)eager->site.source->line : 0};
    return hash_bytes(name, strlen(name), hash_bytes(facts, sizeof facts, 0));
}

static void *make_eager_site(struct catalog *catalog, const void *context, struct error *error) {
    const struct recipe *recipe = context;
    const struct eager_place *place = recipe->place;
    const char *op = window_name(recipe->window, place->op, &catalog->arena, error);
    const char *graph_id =
        op ? window_name(recipe->window, place->graph_id, &catalog->arena, error) : NULL;
    struct site *site =
        graph_id ? catalog_new_site(catalog, sizeof(struct eager_site), op, place->slot, error)
                 : NULL;
    if (!site)
        return NULL;
    struct eager_site *eager = (struct eager_site *)site;
    site->kind = KIND_EAGER;
    site->op = op;
    site->device = map_get(&recipe->run->devices_by_id, &place->device, sizeof place->device);
    eager->lacks_device = !site->device && place->device != UNKNOWN;
    if (!resolve_stack(recipe->run, wire_over(recipe->window, place->stack, error), eager) ||
        !resolve_callee(recipe->run, eager, graph_id, &catalog->arena, error))
        return NULL;
    eager->identity = identify(eager, place->stack_hash);
    return catalog_join_track(catalog, site, eager->identity + recipe->run->run->id, error) ? site
                                                                                            : NULL;
}

const struct site *v2_eager_site(const struct v2_run *run, struct workspace *workspace,
                                 struct window *window, const struct eager_place *place,
                                 struct error *error) {
    struct key key;
    key.size = 0;
    add_word(&key, KEY_EAGER_SITE | place->op.size << 8 | (uint64_t)run->run->id << 32);
    add_word(&key, (uint32_t)place->slot | (uint64_t)(uint32_t)place->device << 32);
    add_word(&key, place->stack_hash);
    if (!add_name(&key, window, place->op, error) ||
        !add_name(&key, window, place->graph_id, error))
        return NULL;
    const struct recipe recipe = {run, window, place};
    return catalog_intern(&run->source.dump->catalog, &workspace->cache, key.bytes, key.size,
                          make_eager_site, &recipe, error);
}

#include "dump/v2/sites.h"

#include "base/text.h"
#include "dump/follow.h"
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

/* A site of a followed run that refers to what has not reached the disk. */
struct early_site {
    struct early_site *next;
    struct site *site;
    /* These are for an eager one. */
    struct eager_place place;
    const char *graph_id;
    uint8_t stack[];
};

struct recipe {
    const struct v2_run *run;
    struct window *window;
    const void *place;
};

/* The catalog's lock guards the list. */
static struct early_site *add_early(struct catalog *catalog, const struct v2_run *run,
                                    struct site *site, size_t stack_size, struct error *error) {
    struct v2_run *owner = (struct v2_run *)run->run->source;
    struct early_site *early = arena_array(&catalog->arena, 1, sizeof *early + stack_size, error);
    if (early) {
        early->site = site;
        early->next = owner->early_sites;
        owner->early_sites = early;
    }
    return early;
}

/* Returns whether there is no more to learn. */
static bool resolve_trace(const struct v2_run *run, struct site *site) {
    site->graph = map_get_text(&run->graphs_by_id, site->graph_id);
    site->graph_name = site->graph ? site->graph->name : NULL;
    site->node = graph_find(site->graph, site->name->node);
    if (site->node) {
        site->op = site->node->op;
        site->source = site->node->source;
    }
    return site->node && !site->node->lacks_frames;
}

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
    if (resolve_trace(recipe->run, site) || !recipe->run->source.dump->following)
        return site;
    return add_early(catalog, recipe->run, site, 0, error) ? site : NULL;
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
        eager->lacks_files |= frame && !frame->file;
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
    if (!eager->function_name)
        eager->function_name = arena_copy(arena, name, size, error);
    name = eager->function_name;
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

static bool resolve_eager(const struct v2_run *run, struct eager_site *eager,
                          const struct eager_place *place, struct wire stack, const char *graph_id,
                          struct arena *arena) {
    eager->site.device = map_get(&run->devices_by_id, &place->device, sizeof place->device);
    eager->lacks_device = !eager->site.device && place->device != UNKNOWN;
    eager->lacks_frames = eager->lacks_files = false;
    eager->position = 0;
    if (!resolve_stack(run, stack, eager) ||
        !resolve_callee(run, eager, graph_id, arena, stack.error))
        return false;
    eager->identity = identify(eager, place->stack_hash);
    return true;
}

/* A callee's last ops may be missing with nothing to show it, so a call is never complete. */
static bool is_complete(const struct eager_site *eager) {
    return !eager->lacks_device && !eager->lacks_frames && !eager->lacks_files &&
           !eager->is_function;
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
    if (!resolve_eager(recipe->run, eager, place, wire_over(recipe->window, place->stack, error),
                       graph_id, &catalog->arena) ||
        !catalog_join_track(catalog, site, eager->identity + recipe->run->run->id, error))
        return NULL;
    if (is_complete(eager) || !recipe->run->source.dump->following)
        return site;
    struct early_site *early = add_early(catalog, recipe->run, site, place->stack.size, error);
    if (!early)
        return NULL;
    early->place = *place;
    early->graph_id = graph_id;
    return window_copy(recipe->window, place->stack, early->stack, error) ? site : NULL;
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

static bool tells_the_same(const struct site *a, const struct site *b) {
    return a->op == b->op && a->device == b->device && a->source == b->source &&
           a->graph == b->graph && a->graph_name == b->graph_name;
}

static bool revise_eager(const struct v2_run *run, const struct early_site *early,
                         bool *has_changed, struct error *error) {
    struct eager_site *eager = (struct eager_site *)early->site;
    const struct span stack = early->place.stack;
    struct window window = {early->stack, stack.offset, stack.size, NULL};
    const uint64_t identity = eager->identity;
    const bool ok = resolve_eager(run, eager, &early->place, wire_over(&window, stack, error),
                                  early->graph_id, &run->source.dump->catalog.arena);
    *has_changed |= eager->identity != identity;
    return ok;
}

bool v2_revise_sites(struct v2_run *run, struct error *error) {
    bool has_changed = false;
    for (struct early_site **link = &run->early_sites, *early; (early = *link);) {
        struct site *site = early->site;
        const struct site before = *site;
        if (site->kind == KIND_EAGER && !revise_eager(run, early, &has_changed, error))
            return false;
        if (site->kind == KIND_EAGER ? is_complete((struct eager_site *)site)
                                     : resolve_trace(run, site))
            *link = early->next;
        else
            link = &early->next;
        has_changed |= !tells_the_same(site, &before);
    }
    run->has_new_sites |= has_changed;
    run->source.dump->following->revision += has_changed;
    return true;
}

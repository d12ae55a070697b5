#include "engine/session.h"

#include <unistd.h>

#include "engine/feed.h"
#include "engine/signature.h"
#include "graph/model_file.h"

static bool fail_in_model(const struct session *session, struct error *error) {
    error_prefix(error, session->path);
    return false;
}

static void forget_plan(struct session *session) {
    plan_free(session->plan);
    session->plan = NULL;
}

static bool add_name(struct session *session, struct name_list *names, const char *name,
                     struct error *error) {
    name = name ? arena_string(&session->arena, name, error) : NULL;
    return name && ARRAY_PUSH(names->list, name, error);
}

/* As NODE:SLOT, so that two spellings of one tensor are equal. */
static const char *full_name(struct session *session, const char *name, struct arena *arena,
                             struct error *error) {
    struct edge edge;
    return find_tensor(session->engine->model.graph, name, &edge, error)
               ? arena_format(arena, error, "%s:%d", edge.node, edge.slot)
               : NULL;
}

/* Takes the value, which may be NULL for a failure. */
static bool put_feed(struct session *session, struct feed_list *feeds, const char *name,
                     struct ndarray *value, struct error *error) {
    struct arena scratch = {0};
    const char *tensor = value ? full_name(session, name, &scratch, error) : NULL;
    size_t at = 0;
    while (tensor && at < feeds->values.count && !text_is(feeds->tensors.list.items[at], tensor))
        at++;
    if (tensor && at == feeds->values.count && feeds == &session->feeds)
        forget_plan(session);
    const bool ok =
        tensor && (at < feeds->values.count || (ARRAY_RESERVE(feeds->values, at + 1, error) &&
                                                add_name(session, &feeds->tensors, tensor, error) &&
                                                ARRAY_PUSH(feeds->values, NULL, error)));
    drop(ok ? feeds->values.items[at] : value);
    if (ok)
        feeds->values.items[at] = value;
    arena_release(&scratch);
    return ok;
}

static void release_feeds(struct feed_list *feeds) {
    for (size_t i = 0; i < feeds->values.count; i++)
        drop(feeds->values.items[i]);
    free(feeds->values.items);
    free(feeds->tensors.list.items);
}

static bool feed_path(struct session *session, struct feed_list *feeds, const char *name,
                      const char *path, struct error *error) {
    return path && put_feed(session, feeds, name,
                            string_scalar(&session->engine->runtime.heap, path, error), error);
}

/* A graph that was pruned may still list the assets of nodes that it has lost. */
static bool has_node_for(const struct session *session, const Pb__Asset *asset) {
    struct edge edge;
    struct error ignored;
    return asset->tensor_info &&
           find_tensor(session->engine->model.graph, asset->tensor_info->name, &edge, &ignored);
}

static bool feed_assets(struct session *session, struct feed_list *feeds, struct error *error) {
    const char *folder = session->engine->runtime.assets;
    struct assets assets = {0};
    bool ok = !folder || model_assets(&session->engine->model, &assets, &session->arena, error);
    for (size_t i = 0; ok && i < assets.count; i++) {
        const Pb__Asset *asset = assets.items[i];
        ok = !has_node_for(session, asset) ||
             feed_path(session, feeds, asset->tensor_info->name,
                       arena_format(&session->arena, error, "%s/%s", folder, asset->filename),
                       error);
    }
    return ok;
}

/* A prefix, if it has an index. */
static bool offer_checkpoint(struct session *session, const char *prefix, struct error *error) {
    const char *index = prefix ? arena_format(&session->arena, error, "%s.index", prefix) : NULL;
    if (index && !session->engine->runtime.checkpoint && access(index, F_OK) == 0)
        session->engine->runtime.checkpoint = prefix;
    return index != NULL;
}

static bool find_files(struct session *session, const char *checkpoint, struct error *error) {
    struct runtime *runtime = &session->engine->runtime;
    struct arena *arena = &session->arena;
    if (checkpoint) {
        const size_t size =
            strlen(checkpoint) - (ends_with(checkpoint, ".index") ? strlen(".index") : 0);
        if (!offer_checkpoint(session, arena_copy(arena, checkpoint, size, error), error))
            return false;
        if (!runtime->checkpoint)
            return FAIL(error, FAULT_FATAL,
                        "%s: there is no checkpoint of that prefix: %.*s.index is missing",
                        checkpoint, (int)size, checkpoint);
    }
    if (session->engine->model.format != MODEL_SAVED_MODEL)
        return true;
    const char *slash = strrchr(session->path, '/'), *folder = session->path;
    if (!is_saved_model_folder(session->path))
        folder =
            slash ? arena_copy(arena, session->path, (size_t)(slash - session->path), error) : ".";
    runtime->assets = folder ? arena_format(arena, error, "%s/assets", folder) : NULL;
    return runtime->assets &&
           offer_checkpoint(session, arena_format(arena, error, "%s/variables/variables", folder),
                            error);
}

bool session_load(struct session *session, const char *path, const char *checkpoint,
                  const char *signature, unsigned threads, struct error *error) {
    *session = (struct session){.engine = engine_new(threads, error),
                                .names_signature = signature != NULL};
    session->path = session->engine ? arena_string(&session->arena, path, error) : NULL;
    if (!session->path || !model_add_path(&session->engine->model, path, error) ||
        !find_files(session, checkpoint, error))
        return false;
    return (engine_finish(session->engine, error) &&
            signature_choose(&session->engine->model, signature, &session->signature, error) &&
            feed_assets(session, &session->feeds, error)) ||
           fail_in_model(session, error);
}

bool session_describe(struct session *session, const char *name, struct declaration *declared,
                      struct error *error) {
    const struct model *model = &session->engine->model;
    struct edge edge;
    const struct node *node =
        find_tensor(model->graph, signature_tensor(session->signature, name, true), &edge, error);
    if (node) {
        declaration_of(model, node->definition, edge.slot, declared);
        return true;
    }
    append_signature_inputs(session->signature, error);
    return fail_in_model(session, error);
}

/* A value's own dtype says more than a guess, unless the two differ only in width. */
static bool is_fair_guess(const struct dtype *guess, const char *tensor, const struct dtype *own) {
    int32_t slot;
    split_slot(tensor, strlen(tensor), &slot);
    return guess && !slot && guess->class == own->class;
}

bool session_feed(struct session *session, const char *name, struct ndarray *value,
                  struct error *error) {
    const char *tensor = signature_tensor(session->signature, name, true);
    struct declaration declared;
    if (!session_describe(session, name, &declared, error))
        return false;
    if (!declared.is_certain && !is_fair_guess(declared.dtype, tensor, value->dtype))
        declared.dtype = NULL;
    if (put_feed(session, &session->feeds, tensor, feed_adapt(value, &declared, error), error))
        return true;
    error_prefix(error, name);
    return fail_in_model(session, error);
}

bool session_add_fetch(struct session *session, const char *name, struct error *error) {
    forget_plan(session);
    const bool ok = add_name(session, &session->fetches,
                             full_name(session, signature_tensor(session->signature, name, false),
                                       &session->arena, error),
                             error) &&
                    add_name(session, &session->spellings, name, error);
    session->fetches.list.count = session->spellings.list.count;
    return ok || fail_in_model(session, error);
}

static bool add_node(struct session *session, struct name_list *nodes, const char *name,
                     struct error *error) {
    struct edge edge;
    const struct node *node = find_tensor(session->engine->model.graph, name, &edge, error);
    return (node && add_name(session, nodes, node->name, error)) || fail_in_model(session, error);
}

bool session_add_target(struct session *session, const char *name, struct error *error) {
    forget_plan(session);
    return add_node(session, &session->targets, name, error);
}

bool session_add_init(struct session *session, const char *name, struct error *error) {
    return add_node(session, &session->inits, name, error);
}

static int by_key(const void *left, const void *right) {
    return strcmp((*(Pb__TensorInfoEntry *const *)left)->key,
                  (*(Pb__TensorInfoEntry *const *)right)->key);
}

static bool fetch_signature(struct session *session, struct error *error) {
    if (!session->signature) {
        error_set(error, FAULT_FATAL,
                  "there is nothing to do without a fetch, a target or a signature");
        append_signatures(&session->engine->model, error);
        return fail_in_model(session, error);
    }
    const Pb__Signature *signature = session->signature->value;
    if (signature->n_outputs)
        qsort(signature->outputs, signature->n_outputs, sizeof(Pb__TensorInfoEntry *), by_key);
    for (size_t i = 0; i < signature->n_outputs; i++) {
        if (!session_add_fetch(session, signature->outputs[i]->key, error)) {
            session->fetches.list.count = session->spellings.list.count = 0;
            return false;
        }
    }
    return true;
}

/* A bare GraphDef has no record of its saver, which then has the names that TensorFlow gives. */
static Pb__Saver saver_of(const struct session *session) {
    static char filename[] = "save/Const:0", restore[] = "save/restore_all";
    const Pb__MetaGraph *meta = session->engine->model.meta;
    return meta && meta->saver_def
               ? *meta->saver_def
               : (Pb__Saver){.filename_tensor_name = filename, .restore_op_name = restore};
}

static struct plan *plan_targets(struct session *session, const struct feed_list *feeds,
                                 const struct name_list *targets, size_t fetch_count,
                                 struct error *error) {
    const struct plan_request request = {feeds->tensors.list.items,
                                         session->fetches.list.items,
                                         targets->list.items,
                                         feeds->values.count,
                                         fetch_count,
                                         targets->list.count};
    return plan_new(session->engine, &request, error);
}

/* One plan of all that is to run names every op that is lacking. Other faults can wait. */
static bool check_ops(struct session *session, struct error *error) {
    const char *others[] = {session->engine->runtime.checkpoint ? saver_of(session).restore_op_name
                                                                : NULL,
                            model_main_op(&session->engine->model)};
    struct name_list all = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(others); i++)
        ok = !others[i] || ARRAY_PUSH(all.list, others[i], error);
    for (size_t i = 0; ok && i < session->inits.list.count; i++)
        ok = ARRAY_PUSH(all.list, session->inits.list.items[i], error);
    for (size_t i = 0; ok && i < session->targets.list.count; i++)
        ok = ARRAY_PUSH(all.list, session->targets.list.items[i], error);
    if (ok && all.list.count > session->targets.list.count) {
        struct plan *plan =
            plan_targets(session, &session->feeds, &all, session->fetches.list.count, error);
        ok = plan || error->fault != FAULT_UNREADABLE;
        plan_free(plan);
    }
    free(all.list.items);
    return ok;
}

bool session_plan(struct session *session, struct error *error) {
    if (session->plan)
        return true;
    if (!session->fetches.list.count &&
        (session->names_signature || !session->targets.list.count) &&
        !fetch_signature(session, error))
        return false;
    if (session->is_started || check_ops(session, error))
        session->plan = plan_targets(session, &session->feeds, &session->targets,
                                     session->fetches.list.count, error);
    if (!session->plan && error->fault == FAULT_MISSING)
        append_signature_inputs(session->signature, error);
    return session->plan || fail_in_model(session, error);
}

static void give_feeds(struct plan *plan, const struct feed_list *feeds) {
    for (size_t i = 0; i < feeds->values.count; i++)
        plan_feed(plan, i, feeds->values.items[i]);
}

static bool run_once(struct session *session, const struct feed_list *feeds, const char *target,
                     struct error *error) {
    const struct name_list targets = {{&target, 1, 1}};
    struct plan *plan = plan_targets(session, feeds, &targets, 0, error);
    if (plan)
        give_feeds(plan, feeds);
    const bool ok = plan && plan_step(plan, session->start_observer, error);
    plan_free(plan);
    return ok;
}

static bool restore(struct session *session, struct feed_list *feeds, struct error *error) {
    const struct model *model = &session->engine->model;
    const char *checkpoint = session->engine->runtime.checkpoint, *main_op = model_main_op(model);
    const Pb__Saver saver = saver_of(session);
    const bool has_saver = graph_find(model->graph, saver.restore_op_name);
    if (checkpoint && !has_saver && model->format != MODEL_SAVED_MODEL)
        return FAIL(error, FAULT_FATAL, "it has no saver to restore a checkpoint with");
    return (!checkpoint || !has_saver ||
            (feed_path(session, feeds, saver.filename_tensor_name, checkpoint, error) &&
             run_once(session, feeds, saver.restore_op_name, error))) &&
           (!main_op || run_once(session, feeds, main_op, error));
}

/* A feed of a variable would keep its initializer from running. */
static bool share_placeholders(struct session *session, struct feed_list *feeds,
                               struct error *error) {
    for (size_t i = 0; i < session->feeds.values.count; i++) {
        const char *name = session->feeds.tensors.list.items[i];
        struct edge edge;
        const struct node *node = find_tensor(session->engine->model.graph, name, &edge, error);
        if (starts_with(node->op, "Placeholder") &&
            !put_feed(session, feeds, name, hold(session->feeds.values.items[i]), error))
            return false;
    }
    return true;
}

/* One that fails is still to be run, as are those after it. */
static bool run_inits(struct session *session, const struct feed_list *feeds, struct error *error) {
    const char **inits = session->inits.list.items;
    while (session->inits.list.count && run_once(session, feeds, inits[0], error))
        memmove(inits, inits + 1, --session->inits.list.count * sizeof *inits);
    return !session->inits.list.count;
}

bool session_start(struct session *session, struct error *error) {
    if (session->is_started && !session->inits.list.count)
        return true;
    struct feed_list feeds = {0};
    bool ok = feed_assets(session, &feeds, error) &&
              (session->is_started || restore(session, &feeds, error));
    session->is_started = ok;
    ok = ok && share_placeholders(session, &feeds, error);
    ok = ok && run_inits(session, &feeds, error);
    release_feeds(&feeds);
    return ok || fail_in_model(session, error);
}

bool session_step(struct session *session, struct observer *observer, struct error *error) {
    if (!session_plan(session, error) || !session_start(session, error))
        return false;
    give_feeds(session->plan, &session->feeds);
    return plan_step(session->plan, observer, error);
}

void session_close(struct session *session) {
    forget_plan(session);
    release_feeds(&session->feeds);
    free(session->spellings.list.items);
    free(session->fetches.list.items);
    free(session->targets.list.items);
    free(session->inits.list.items);
    engine_free(session->engine);
    arena_release(&session->arena);
    *session = (struct session){0};
}

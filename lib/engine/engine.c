#include "engine/engine.h"

#include "engine/gemm.h"

static bool index_ops(struct engine *engine, struct error *error) {
    for (const struct op_family *const *family = op_families; *family; family++) {
        for (const struct op *op = (*family)->ops; op->name; op++) {
            const struct op **row = ARENA_NEW(&engine->runtime.arena, const struct op *, error);
            if (!row || !map_put_text(&engine->ops, op->name, row, error))
                return false;
            *row = op;
        }
    }
    return true;
}

struct engine *engine_new(unsigned threads, struct error *error) {
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine) {
        out_of_memory(error);
        return NULL;
    }
    engine->model.detail = DETAIL_CONSTANTS;
    gemm_use_one_thread();
    if (runtime_init(&engine->runtime, threads, error) && index_ops(engine, error))
        return engine;
    engine_free(engine);
    return NULL;
}

bool engine_finish(struct engine *engine, struct error *error) {
    struct model *model = &engine->model;
    if (!model_finish(model, error))
        return false;
    if (model->flaws.count)
        return FAIL(error, FAULT_MALFORMED, "%s", model->flaws.items[0]);
    return !model->repeated_name ||
           FAIL(error, FAULT_MALFORMED, "two nodes are named '%s'", model->repeated_name);
}

void engine_free(struct engine *engine) {
    if (!engine)
        return;
    runtime_release(&engine->runtime);
    model_release(&engine->model);
    map_release(&engine->ops);
    free(engine);
}

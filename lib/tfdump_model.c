/* The public interface to the engine: a handle over one session. */
#include "tfdump.h"

#include "base/plain_locale.h"
#include "engine/convert.h"
#include "engine/session.h"

struct tfdump_model {
    struct observer observer;
    tfdump_observer *see;
    void *context;
    locale_t callers_locale; /* during a step, which has the plain one */
    unsigned threads;
    struct session session;
    bool has_results, is_stepping;
    struct error error;
};

static tfdump_status status_of(bool ok) {
    return ok ? TFDUMP_OK : TFDUMP_FAILED;
}

static const struct ndarray *array_of(const tfdump_tensor *tensor) {
    return (const struct ndarray *)tensor;
}

static bool pass_on(struct observer *observer, const struct task *task, size_t slot,
                    const struct ndarray *value, struct error *error) {
    const tfdump_model *model = (const tfdump_model *)observer;
    const locale_t own = uselocale(model->callers_locale);
    const bool ends = model->see(model->context, task->name, slot, (const tfdump_tensor *)value);
    uselocale(own);
    return !ends || FAIL_TASK(task, error, "the observer ended the step");
}

tfdump_model *tfdump_model_new(unsigned threads) {
    tfdump_model *model = calloc(1, sizeof *model);
    if (model) {
        model->observer.see = pass_on;
        model->threads = threads;
    }
    return model;
}

void tfdump_model_free(tfdump_model *model) {
    if (model)
        session_close(&model->session);
    free(model);
}

const char *tfdump_model_message(const tfdump_model *model) {
    return model->error.text;
}

tfdump_status tfdump_model_load(tfdump_model *model, const char *path, const char *checkpoint,
                                const char *signature) {
    if (model->session.engine)
        return status_of(FAIL(&model->error, FAULT_FATAL, "a model is loaded already"));
    const locale_t callers = uselocale(plain_locale());
    const bool ok =
        session_load(&model->session, path, checkpoint, signature, model->threads, &model->error);
    uselocale(callers);
    if (!ok)
        session_close(&model->session);
    return status_of(ok);
}

/* Any change may discard the plan, which holds the results. */
static bool start_change(tfdump_model *model) {
    if (model->is_stepping)
        return FAIL(&model->error, FAULT_FATAL, "an observer cannot change or step its model");
    model->has_results = false;
    return model->session.engine || FAIL(&model->error, FAULT_FATAL, "no model is loaded");
}

static struct ndarray *new_feed(tfdump_model *model, const struct dtype *dtype, const int64_t *dims,
                                size_t rank) {
    return ndarray_new(&model->session.engine->runtime.heap, dtype, (int)MIN(rank, MAX_RANK + 1),
                       dims, &model->error);
}

/* Takes the array. */
static tfdump_status finish_feed(tfdump_model *model, const char *name, struct ndarray *array,
                                 bool is_filled) {
    const bool ok = is_filled && session_feed(&model->session, name, array, &model->error);
    drop(array);
    return status_of(ok);
}

tfdump_status tfdump_model_feed(tfdump_model *model, const char *name, const char *dtype,
                                const int64_t *dims, size_t rank, const void *data, size_t size) {
    const struct dtype *type = dtype_from_name(dtype);
    if (!start_change(model))
        return TFDUMP_FAILED;
    if (!type || !dtype_is_numeric(type))
        return status_of(FAIL(&model->error, FAULT_FATAL, "'%s' is no numeric dtype", dtype));
    struct ndarray *array = new_feed(model, type, dims, rank);
    const bool fits =
        array && (size == ndarray_bytes(array) ||
                  FAIL(&model->error, FAULT_FATAL, "%s: %s %s takes %zu bytes, not %zu", name,
                       dtype, SHAPE_TEXT(array), ndarray_bytes(array), size));
    if (fits && size && type->class == CLASS_BOOL)
        convert_elements(type, array->data, type, data, array->size);
    else if (fits && size)
        memcpy(array->data, data, size);
    return finish_feed(model, name, array, fits);
}

tfdump_status tfdump_model_feed_strings(tfdump_model *model, const char *name, const int64_t *dims,
                                        size_t rank, const char *const *strings,
                                        const size_t *sizes) {
    struct ndarray *array =
        start_change(model) ? new_feed(model, dtype_from_number(DT_STRING), dims, rank) : NULL;
    bool ok = array != NULL;
    for (int64_t i = 0; ok && i < array->size; i++) {
        array->holds_cells = true;
        ok = string_new(array->object.heap, strings[i], sizes ? sizes[i] : strlen(strings[i]),
                        (struct cell *)array->data + i, &model->error);
    }
    return finish_feed(model, name, array, ok);
}

tfdump_status tfdump_model_add_fetch(tfdump_model *model, const char *name) {
    return status_of(start_change(model) &&
                     session_add_fetch(&model->session, name, &model->error));
}

tfdump_status tfdump_model_add_target(tfdump_model *model, const char *node) {
    return status_of(start_change(model) &&
                     session_add_target(&model->session, node, &model->error));
}

tfdump_status tfdump_model_add_init(tfdump_model *model, const char *node) {
    return status_of(start_change(model) && session_add_init(&model->session, node, &model->error));
}

tfdump_status tfdump_model_step(tfdump_model *model, tfdump_observer *observer, void *context) {
    if (!start_change(model))
        return TFDUMP_FAILED;
    model->see = observer;
    model->context = context;
    model->is_stepping = true;
    model->callers_locale = uselocale(plain_locale());
    model->has_results =
        session_step(&model->session, observer ? &model->observer : NULL, &model->error);
    uselocale(model->callers_locale);
    model->is_stepping = false;
    return status_of(model->has_results);
}

tfdump_status tfdump_model_result(tfdump_model *model, const char *name,
                                  const tfdump_tensor **value) {
    const struct name_list *fetches = &model->session.spellings;
    for (size_t i = 0; model->has_results && i < fetches->list.count; i++) {
        if (text_is(fetches->list.items[i], name)) {
            *value = (const tfdump_tensor *)plan_fetched(model->session.plan, i);
            return TFDUMP_OK;
        }
    }
    return status_of(FAIL(&model->error, FAULT_FATAL, "no step has just fetched '%s'", name));
}

const char *tfdump_tensor_dtype(const tfdump_tensor *tensor) {
    return array_of(tensor)->dtype->name;
}

size_t tfdump_tensor_shape(const tfdump_tensor *tensor, const int64_t **dims) {
    *dims = array_of(tensor)->dims;
    return (size_t)array_of(tensor)->rank;
}

const void *tfdump_tensor_data(const tfdump_tensor *tensor, size_t *size) {
    const struct ndarray *array = array_of(tensor);
    const bool has_numbers = array->data && dtype_is_numeric(array->dtype);
    *size = has_numbers ? ndarray_bytes(array) : 0;
    return has_numbers ? array->data : NULL;
}

const char *tfdump_tensor_string(const tfdump_tensor *tensor, uint64_t index, size_t *size) {
    const struct ndarray *array = array_of(tensor);
    *size = 0;
    if (!array->data || !ndarray_is(array, DT_STRING) || index >= (uint64_t)array->size)
        return NULL;
    const struct cell cell = ((const struct cell *)array->data)[index];
    *size = cell.size;
    return cell_bytes(cell);
}

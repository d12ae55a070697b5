#include "engine/signature.h"

#include "graph/message.h"

#define INIT_KEY "__saved_model_init_op"

static bool is_callable(const Pb__SignatureEntry *entry) {
    return entry->value && !starts_with(entry->key, "__saved_model_");
}

static const Pb__SignatureEntry *find_signature(const struct model *model, const char *key) {
    for (size_t i = 0; model->meta && i < model->meta->n_signature_def; i++) {
        if (model->meta->signature_def[i]->value &&
            text_is(model->meta->signature_def[i]->key, key))
            return model->meta->signature_def[i];
    }
    return NULL;
}

void append_signatures(const struct model *model, struct error *error) {
    for (size_t i = 0, told = 0; model->meta && i < model->meta->n_signature_def; i++) {
        if (is_callable(model->meta->signature_def[i]))
            error_append(error, "%s%s", told++ ? ", " : "; its signatures are ",
                         model->meta->signature_def[i]->key);
    }
}

bool signature_choose(const struct model *model, const char *key, const Pb__SignatureEntry **chosen,
                      struct error *error) {
    *chosen = find_signature(model, key ? key : "serving_default");
    if (*chosen)
        return true;
    if (key) {
        error_set(error, FAULT_FATAL, "it has no signature '%s'", key);
        append_signatures(model, error);
        return false;
    }
    for (size_t i = 0, count = 0; model->meta && i < model->meta->n_signature_def; i++) {
        if (is_callable(model->meta->signature_def[i]))
            *chosen = count++ ? NULL : model->meta->signature_def[i];
    }
    return true;
}

const char *signature_tensor(const Pb__SignatureEntry *signature, const char *name, bool is_input) {
    const Pb__Signature *keys = signature ? signature->value : NULL;
    for (size_t i = 0; keys && i < (is_input ? keys->n_inputs : keys->n_outputs); i++) {
        const Pb__TensorInfoEntry *entry = (is_input ? keys->inputs : keys->outputs)[i];
        if (entry->value && *entry->value->name && text_is(entry->key, name))
            return entry->value->name;
    }
    return name;
}

const char *signature_either(const Pb__SignatureEntry *signature, const char *name) {
    const char *input = signature_tensor(signature, name, true);
    return input != name ? input : signature_tensor(signature, name, false);
}

void append_signature_inputs(const Pb__SignatureEntry *signature, struct error *error) {
    for (size_t i = 0; signature && i < signature->value->n_inputs; i++) {
        const Pb__TensorInfoEntry *entry = signature->value->inputs[i];
        if (!i)
            error_append(error, "; the signature %s takes", signature->key);
        error_append(error, "%s %s", i ? "," : "", entry->key);
    }
}

/* TensorFlow 1 keeps a SavedModel's main op and its assets in these. NULL if there is none. */
static const Pb__Collection *find_collection(const struct model *model, const char *key) {
    const Pb__MetaGraph *meta = model->format == MODEL_SAVED_MODEL ? model->meta : NULL;
    for (size_t i = 0; meta && i < meta->n_collection_def; i++) {
        if (text_is(meta->collection_def[i]->key, key))
            return meta->collection_def[i]->value;
    }
    return NULL;
}

const char *model_main_op(const struct model *model) {
    static const char *const keys[] = {"saved_model_main_op", "legacy_init_op"};
    const char *name = signature_tensor(find_signature(model, INIT_KEY), INIT_KEY, false);
    if (!text_is(name, INIT_KEY))
        return name;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const Pb__Collection *collection = find_collection(model, keys[i]);
        if (collection && collection->node_list && collection->node_list->n_value)
            return collection->node_list->value[0];
    }
    return NULL;
}

bool model_assets(const struct model *model, struct assets *assets, struct arena *arena,
                  struct error *error) {
    const Pb__Collection *collection = find_collection(model, "saved_model_assets");
    const Pb__AnyList *packed = collection ? collection->any_list : NULL;
    *assets = model->meta
                  ? (struct assets){model->meta->asset_file_def, model->meta->n_asset_file_def}
                  : (struct assets){0};
    if (assets->count || !packed)
        return true;
    *assets = (struct assets){arena_array(arena, packed->n_value, sizeof(Pb__Asset *), error),
                              packed->n_value};
    for (size_t i = 0; assets->items && i < assets->count; i++) {
        struct window window = {packed->value[i]->value.data, 0, packed->value[i]->value.len, NULL};
        assets->items[i] = message_read(wire_over(&window, (struct span){0, window.size}, error),
                                        &pb__asset__descriptor, (struct message_filter){0}, arena);
        if (!assets->items[i]) {
            error_prefix(error, "an asset");
            return false;
        }
    }
    return assets->items != NULL;
}

#include "engine/signature.h"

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

void append_signature_inputs(const Pb__SignatureEntry *signature, struct error *error) {
    for (size_t i = 0; signature && i < signature->value->n_inputs; i++) {
        const Pb__TensorInfoEntry *entry = signature->value->inputs[i];
        if (!i)
            error_append(error, "; the signature %s takes", signature->key);
        error_append(error, "%s %s", i ? "," : "", entry->key);
    }
}

/* TensorFlow 1 kept it in a collection. */
const char *model_main_op(const struct model *model) {
    static const char *const collections[] = {"saved_model_main_op", "legacy_init_op"};
    const char *name = signature_tensor(find_signature(model, INIT_KEY), INIT_KEY, false);
    if (!text_is(name, INIT_KEY))
        return name;
    for (size_t k = 0;
         model->format == MODEL_SAVED_MODEL && model->meta && k < COUNT_OF(collections); k++) {
        for (size_t i = 0; i < model->meta->n_collection_def; i++) {
            const Pb__CollectionEntry *entry = model->meta->collection_def[i];
            if (text_is(entry->key, collections[k]) && entry->value && entry->value->node_list &&
                entry->value->node_list->n_value)
                return entry->value->node_list->value[0];
        }
    }
    return NULL;
}

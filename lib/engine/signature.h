/* What a model says of how to run it: its signatures, its main op and its assets. */
#pragma once

#include "graph/model.h"

/* With NULL for a key it is "serving_default", or the only one, or else none. */
bool signature_choose(const struct model *model, const char *key, const Pb__SignatureEntry **chosen,
                      struct error *error);

/* The tensor that a key stands for; or `name` itself. The signature may be NULL. */
const char *signature_tensor(const Pb__SignatureEntry *signature, const char *name, bool is_input);

/* The same, for the key of an input or else of an output. */
const char *signature_either(const Pb__SignatureEntry *signature, const char *name);

/* The node that a SavedModel runs once its variables are restored; or NULL. */
const char *model_main_op(const struct model *model);

/* Each pairs a file in a SavedModel's folder of assets with the tensor that is fed its path. */
struct assets {
    Pb__Asset **items;
    size_t count;
};

bool model_assets(const struct model *model, struct assets *assets, struct arena *arena,
                  struct error *error);

/* These add a list to a message, if there is one. */
void append_signatures(const struct model *model, struct error *error);
void append_signature_inputs(const Pb__SignatureEntry *signature, struct error *error);

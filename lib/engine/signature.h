/* A model's signatures: names for its inputs and outputs. */
#pragma once

#include "graph/model.h"

/* With NULL for a key it is "serving_default", or the only one, or else none. */
bool signature_choose(const struct model *model, const char *key, const Pb__SignatureEntry **chosen,
                      struct error *error);

/* The tensor that a key stands for; or `name` itself. The signature may be NULL. */
const char *signature_tensor(const Pb__SignatureEntry *signature, const char *name, bool is_input);

/* The node that a SavedModel runs once its variables are restored; or NULL. */
const char *model_main_op(const struct model *model);

/* These add a list to a message, if there is one. */
void append_signatures(const struct model *model, struct error *error);
void append_signature_inputs(const Pb__SignatureEntry *signature, struct error *error);

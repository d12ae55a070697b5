/* Turns a JSON row's values back into a tensor's bytes. */
#pragma once

#include <json-c/json.h>

#include "store/store.h"
#include "tensor/dtype.h"

/* Appends an array of numeric or string values to a store in memory, as ENCODING_CONTENT. */
bool row_values_store(struct store *store, const struct dtype *dtype,
                      const struct json_object *values, bool in_base64, struct error *error);

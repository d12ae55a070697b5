/* The only files that a graph may read: those directly in its model's folder of assets. */
#pragma once

#include "engine/ops/draft.h"

/* Only the last part of the path counts. `name` is that part, for messages. */
bool asset_read(struct op_call *call, struct ndarray *path, const char **name,
                struct cell *contents);

/* The engine's tensors and plans as TensorFlow's messages. */
#pragma once

#include "engine/plan.h"
#include "graph/encoder.h"

/* A TensorProto. That of a numeric tensor lacks its last bytes, which are the array's data. */
bool encode_ndarray(struct encoder *encoder, const struct ndarray *array, size_t *lacking);

/* A GraphDef of the tasks, each on the device. */
bool encode_plan(struct encoder *encoder, const struct plan *plan, const char *device);

/* What a task is in that graph. */
const char *task_op_name(const struct task *task);

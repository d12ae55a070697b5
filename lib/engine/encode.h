/* The engine's tensors and plans as TensorFlow's messages. */
#pragma once

#include "engine/plan.h"
#include "graph/encoder.h"

/* The dtype and the shape, which begin a TensorProto and a TensorDescription alike. */
bool encode_type(struct encoder *encoder, const struct ndarray *array);

/* A TensorProto. That of a numeric tensor lacks its last bytes, which are the array's data. */
bool encode_ndarray(struct encoder *encoder, const struct ndarray *array, size_t *lacking);

/* A GraphDef of the tasks and the fetches, each on the device. */
bool encode_plan(struct encoder *encoder, const struct plan *plan, const char *device,
                 bool has_attrs);

/* The op that a task has there. */
const char *encoded_op(const struct task *task);

/* A further node of that graph: the debugger's, for a watch on a tensor. */
bool encode_watch(struct encoder *encoder, struct port watched, const char *debug_op);

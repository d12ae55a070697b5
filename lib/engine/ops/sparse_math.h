/* The kernels of the sparse family that compute on values. */
#pragma once

#include "engine/call.h"

/* The form is an `enum update`. */
bool sparse_with_dense(struct op_call *call);

/* The form is an `enum fold`. */
bool sparse_with_sparse(struct op_call *call);

bool sparse_add_gradient(struct op_call *call);
bool sparse_add_to_dense(struct op_call *call);
bool sparse_times_dense(struct op_call *call);
bool sparse_softmax(struct op_call *call);

/* The form is an `enum fold`. The result is sparse if there are several outputs. */
bool sparse_reduce(struct op_call *call);

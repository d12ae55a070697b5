/* The kernels of the other resources that serve within a step, for the table in tensor_array.c. */
#pragma once

#include "engine/call.h"

bool transient_stack(struct op_call *call);
bool transient_push(struct op_call *call);
bool transient_pop(struct op_call *call);
bool transient_close(struct op_call *call);

bool transient_variable(struct op_call *call);
bool transient_give_value(struct op_call *call);

bool transient_mutex(struct op_call *call);
bool transient_lock(struct op_call *call);
bool transient_unlock(struct op_call *call);

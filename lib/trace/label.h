/* What the text in a record says of its op. */
#pragma once

#include "trace/records.h"

/* The OP and INPUTS of "NAME = OP(INPUTS)". Both are empty if the label is not like that. */
struct label {
    struct snippet op, inputs;
};

struct label label_parse(struct snippet label);

/* Takes the first input off a list. */
bool label_next_input(struct snippet *inputs, struct snippet *input);

/* Partitioning gives a consumer the input NODE/_N for one on another device. This is NODE. */
struct snippet input_before_partitioning(struct snippet input);

/* Splits "NODE:OP", as kernels are named. `op` is empty if there is no colon. */
struct snippet split_kernel_name(struct snippet name, struct snippet *op);

/* Whether the records of a device are a GPU's kernels and copies, rather than ops. */
bool is_gpu_activity(const char *device);

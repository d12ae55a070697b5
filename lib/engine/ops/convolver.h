/* The arithmetic of a convolution and of its two gradients, and the methods that do it. */
#pragma once

#include "engine/ops/sliding.h"

/* Which of the three tensors is computed from the other two. */
enum convolver_goal { FIND_OUTPUT, FIND_INPUT, FIND_FILTER };

/* None of its tensors is empty. In a gradient, `output` and the goal stand for their gradients. */
struct convolver {
    struct sliding sliding;
    enum convolver_goal goal;
    const struct dtype *dtype;
    int64_t groups, group_inputs, group_outputs; /* the latter two count channels */
    char *input, *output;
    char *filter; /* [taps, group_inputs, groups, group_outputs] */

    /* A method does a range of the output's pixels. It adds to an input or a filter. */
    void (*method)(const struct convolver *convolver, int64_t first, int64_t end, void *scratch);
    int64_t scratch_size; /* in elements, for each thread */
    const void *plan;     /* the method's own */
};

static inline int64_t convolver_outputs(const struct convolver *convolver) {
    return convolver->groups * convolver->group_outputs;
}

/* The elements that one element of the output is made from. */
static inline int64_t convolver_patch_size(const struct convolver *convolver) {
    return volume_of(convolver->sliding.taps) * convolver->group_inputs;
}

bool convolver_run(struct op_call *call, struct convolver *convolver);

/* Each of these sets the method. The first serves any convolution. */
bool convolver_use_patches(struct op_call *call, struct convolver *convolver);
void convolver_use_depthwise(struct convolver *convolver);
bool convolver_use_direct(struct op_call *call, struct convolver *convolver);

/* Whether the direct method is the fastest. It cannot find an input. */
bool convolver_suits_direct(const struct convolver *convolver);

/* Copies a group's patch for each pixel of a range, with zeros for padding. It takes any dtype. */
void convolver_gather(const struct convolver *convolver, int64_t group, int64_t first, int64_t end,
                      char *patches);

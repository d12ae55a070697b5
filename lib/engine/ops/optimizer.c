/* Applies an optimizer's rule to a whole variable, or to the rows that a sparse gradient names. */
#include "engine/ops/optimizer_rules.h"
#include "engine/variable.h"

enum gradient_form { DENSE, SPARSE };

enum { PART_ELEMENTS = 1 << 15, BLOCK_ELEMENTS = 128 };

/* Room for that many of any dtype that a rule works in. */
#define NUMBERS(count)               \
    union {                          \
        float floats[count];         \
        double doubles[2 * (count)]; \
    }

struct update {
    const struct optimizer_rule *rule;
    struct ndarray *slots[MOST_SLOTS], *gradient;
    struct stretch shared; /* what all its stretches have in common */
    NUMBERS(MOST_SETTINGS) settings;
};

/* `first` is a place in the slots, and `from` one in the gradient. */
static void update_in_place(const struct update *update, int64_t first, int64_t from,
                            int64_t count) {
    struct stretch stretch = update->shared;
    for (size_t slot = 0; slot < update->rule->slots; slot++)
        stretch.slots[slot] = ndarray_at(update->slots[slot], first);
    stretch.gradient = ndarray_at(update->gradient, from);
    stretch.count = count;
    update->rule->update(&stretch);
}

static void update_widened(const struct update *update, int64_t first, int64_t from,
                           int64_t count) {
    NUMBERS(BLOCK_ELEMENTS) slots[MOST_SLOTS], gradient;
    struct stretch stretch = update->shared;
    for (size_t slot = 0; slot < update->rule->slots; slot++) {
        stretch.slots[slot] = &slots[slot];
        convert_elements(stretch.dtype, &slots[slot], stretch.stored,
                         ndarray_at(update->slots[slot], first), count);
    }
    convert_elements(stretch.dtype, &gradient, stretch.stored, ndarray_at(update->gradient, from),
                     count);
    stretch.gradient = &gradient;
    stretch.count = count;
    update->rule->update(&stretch);
    for (size_t slot = 0; slot < update->rule->slots; slot++)
        convert_elements(stretch.stored, ndarray_at(update->slots[slot], first), stretch.dtype,
                         &slots[slot], count);
}

static void update_elements(const struct update *update, int64_t first, int64_t from,
                            int64_t count) {
    if (update->shared.dtype == update->shared.stored) {
        update_in_place(update, first, from, count);
        return;
    }
    for (int64_t done = 0; done < count; done += BLOCK_ELEMENTS)
        update_widened(update, first + done, from + done, MIN(count - done, BLOCK_ELEMENTS));
}

static void update_part(void *context, int64_t part, unsigned thread) {
    const struct update *update = context;
    const int64_t first = part * PART_ELEMENTS;
    (void)thread;
    update_elements(update, first, first, MIN(update->gradient->size - first, PART_ELEMENTS));
}

static bool update_all(struct op_call *call, struct update *update) {
    if (!call_check_same_shape(call, update->slots[0], update->gradient))
        return false;
    call_parallel(call, (update->gradient->size + PART_ELEMENTS - 1) / PART_ELEMENTS, update_part,
                  update);
    return true;
}

/* A row that is named twice is updated twice. */
static bool update_rows(struct op_call *call, const struct update *update) {
    const struct ndarray *variable = update->slots[0], *gradient = update->gradient;
    struct ndarray *indices = call->inputs[update->rule->gradient + 1];
    const int64_t *rows = call_integers(call, indices, "the indices");
    if (!rows || !call_check_rank(call, indices, 1, "the indices") ||
        !REQUIRE(call, variable->rank, "a scalar has no rows"))
        return false;
    struct extents wanted;
    extents_copy(&wanted, variable);
    wanted.dims[0] = indices->size;
    if (!extents_allow(&wanted, gradient))
        return REFUSE(call, "the gradient must have the shape %s", SHAPE_TEXT(&wanted));
    for (int64_t i = 0; i < indices->size; i++) {
        if (rows[i] < 0 || rows[i] >= variable->dims[0])
            return REFUSE(call, "there is no row %" PRId64 " among %" PRId64, rows[i],
                          variable->dims[0]);
    }
    const int64_t length = ndarray_span(variable, 1, variable->rank);
    for (int64_t i = 0; i < indices->size; i++)
        update_elements(update, rows[i] * length, i * length, length);
    return true;
}

static bool take_slots(struct op_call *call, struct update *update) {
    for (size_t slot = 0; slot < update->rule->slots; slot++) {
        if (call->inputs[slot]->is_reference != call->inputs[0]->is_reference)
            return REFUSE(call, "its variables must all be references, or all resources");
        update->slots[slot] = call_update_variable(call, slot);
        if (!call_check_same_dtype(call, update->gradient, update->slots[slot]) ||
            !call_check_same_shape(call, update->slots[0], update->slots[slot]))
            return false;
    }
    return true;
}

static bool take_settings(struct op_call *call, struct update *update) {
    const struct optimizer_rule *rule = update->rule;
    const struct dtype *dtype = update->shared.dtype;
    double reals[MOST_SETTINGS];
    char *next = (char *)&update->settings;
    for (size_t i = rule->slots; i < call->input_count; i++) {
        const struct ndarray *setting = call->inputs[i];
        if (i == rule->gradient || (update->shared.is_sparse && i == rule->gradient + 1))
            continue;
        if (!call_check_rank(call, setting, 0, "a setting") ||
            !(rule->counts_steps && i == call->input_count - 1
                  ? call_check_dtype(call, setting, TYPES_INTEGER, "the step")
                  : call_check_same_dtype(call, update->gradient, setting)))
            return false;
        convert_elements(dtype, next, setting->dtype, setting->data, 1);
        next += dtype->width;
    }
    if (!rule->find_fault)
        return true;
    convert_elements(DTYPE(FLOAT64), reals, dtype, &update->settings, MOST_SETTINGS);
    const char *fault = rule->find_fault(reals, &update->shared);
    return REQUIRE(call, !fault, "%s", fault);
}

static const struct dtype *working_dtype(const struct dtype *dtype) {
    if (dtype->class == CLASS_COMPLEX)
        return DTYPE(COMPLEX128);
    return dtype->number == DT_FLOAT32 ? dtype : DTYPE(FLOAT64);
}

static bool apply(struct op_call *call) {
    const struct optimizer_rule *rule = call->op->aid;
    struct ndarray *gradient = call->inputs[rule->gradient];
    struct update update = {
        .rule = rule,
        .gradient = gradient,
        .shared = {.dtype = working_dtype(gradient->dtype),
                   .stored = gradient->dtype,
                   .settings = &update.settings,
                   .option = rule->option && attr_bool(call, rule->option, rule->option_default),
                   .is_sparse = call->op->form == SPARSE},
        .settings.doubles = {0}};
    return call_check_dtype(call, gradient, rule->types, "the gradient") &&
           take_settings(call, &update) && take_slots(call, &update) &&
           (update.shared.is_sparse ? update_rows(call, &update) : update_all(call, &update)) &&
           call_return_variable(call);
}

/* The rule, the number of its slots, and that of the op's inputs. */
#define BY(rule, slots, count) \
    apply, .aid = &(rule), .references = FIRST_INPUTS(slots), .inputs = (count), .has_effect = true

const struct op_family optimizer_ops = {
    "Optimizers",
    (const struct op[]){
        {"ApplyAdaMax", BY(ada_max_rule, 3, 9), .outputs = 1},
        {"ApplyAdadelta", BY(adadelta_rule, 3, 7), .outputs = 1},
        {"ApplyAdagrad", BY(adagrad_rule, 2, 4), .outputs = 1},
        {"ApplyAdagradDA", BY(adagrad_da_rule, 3, 8), .outputs = 1},
        {"ApplyAdagradV2", BY(adagrad_v2_rule, 2, 5), .outputs = 1},
        {"ApplyAdam", BY(adam_rule, 3, 10), .outputs = 1},
        {"ApplyAddSign", BY(add_sign_rule, 2, 7), .outputs = 1},
        {"ApplyCenteredRMSProp", BY(centered_rms_prop_rule, 4, 9), .outputs = 1},
        {"ApplyFtrl", BY(ftrl_rule, 3, 8), .outputs = 1},
        {"ApplyFtrlV2", BY(ftrl_v2_rule, 3, 9), .outputs = 1},
        {"ApplyGradientDescent", BY(descent_rule, 1, 3), .outputs = 1},
        {"ApplyMomentum", BY(momentum_rule, 2, 5), .outputs = 1},
        {"ApplyPowerSign", BY(power_sign_rule, 2, 7), .outputs = 1},
        {"ApplyProximalAdagrad", BY(proximal_adagrad_rule, 2, 6), .outputs = 1},
        {"ApplyProximalGradientDescent", BY(proximal_descent_rule, 1, 5), .outputs = 1},
        {"ApplyRMSProp", BY(rms_prop_rule, 3, 8), .outputs = 1},
        {"ResourceApplyAdaMax", BY(ada_max_rule, 3, 9)},
        {"ResourceApplyAdadelta", BY(adadelta_rule, 3, 7)},
        {"ResourceApplyAdagrad", BY(adagrad_rule, 2, 4)},
        {"ResourceApplyAdagradDA", BY(adagrad_da_rule, 3, 8)},
        {"ResourceApplyAdagradV2", BY(adagrad_v2_rule, 2, 5)},
        {"ResourceApplyAdam", BY(adam_rule, 3, 10)},
        {"ResourceApplyAdamWithAmsgrad", BY(amsgrad_rule, 4, 11)},
        {"ResourceApplyAddSign", BY(add_sign_rule, 2, 7)},
        {"ResourceApplyCenteredRMSProp", BY(centered_rms_prop_rule, 4, 9)},
        {"ResourceApplyFtrl", BY(ftrl_rule, 3, 8)},
        {"ResourceApplyFtrlV2", BY(ftrl_v2_rule, 3, 9)},
        {"ResourceApplyGradientDescent", BY(descent_rule, 1, 3)},
        {"ResourceApplyKerasMomentum", BY(keras_momentum_rule, 2, 5)},
        {"ResourceApplyMomentum", BY(momentum_rule, 2, 5)},
        {"ResourceApplyPowerSign", BY(power_sign_rule, 2, 7)},
        {"ResourceApplyProximalAdagrad", BY(proximal_adagrad_rule, 2, 6)},
        {"ResourceApplyProximalGradientDescent", BY(proximal_descent_rule, 1, 5)},
        {"ResourceApplyRMSProp", BY(rms_prop_rule, 3, 8)},
        {"ResourceSparseApplyAdadelta", BY(adadelta_rule, 3, 8), .form = SPARSE},
        {"ResourceSparseApplyAdagrad", BY(adagrad_rule, 2, 5), .form = SPARSE},
        {"ResourceSparseApplyAdagradDA", BY(adagrad_da_rule, 3, 9), .form = SPARSE},
        {"ResourceSparseApplyAdagradV2", BY(adagrad_v2_rule, 2, 6), .form = SPARSE},
        {"ResourceSparseApplyCenteredRMSProp", BY(centered_rms_prop_rule, 4, 10), .form = SPARSE},
        {"ResourceSparseApplyFtrl", BY(ftrl_rule, 3, 9), .form = SPARSE},
        {"ResourceSparseApplyFtrlV2", BY(ftrl_v2_rule, 3, 10), .form = SPARSE},
        {"ResourceSparseApplyKerasMomentum", BY(keras_momentum_rule, 2, 6), .form = SPARSE},
        {"ResourceSparseApplyMomentum", BY(momentum_rule, 2, 6), .form = SPARSE},
        {"ResourceSparseApplyProximalAdagrad", BY(proximal_adagrad_rule, 2, 7), .form = SPARSE},
        {"ResourceSparseApplyProximalGradientDescent", BY(proximal_descent_rule, 1, 6),
         .form = SPARSE},
        {"ResourceSparseApplyRMSProp", BY(rms_prop_rule, 3, 9), .form = SPARSE},
        {"SparseApplyAdadelta", BY(adadelta_rule, 3, 8), .form = SPARSE, .outputs = 1},
        {"SparseApplyAdagrad", BY(adagrad_rule, 2, 5), .form = SPARSE, .outputs = 1},
        {"SparseApplyAdagradDA", BY(adagrad_da_rule, 3, 9), .form = SPARSE, .outputs = 1},
        {"SparseApplyAdagradV2", BY(adagrad_v2_rule, 2, 6), .form = SPARSE, .outputs = 1},
        {"SparseApplyCenteredRMSProp", BY(centered_rms_prop_rule, 4, 10), .form = SPARSE,
         .outputs = 1},
        {"SparseApplyFtrl", BY(ftrl_rule, 3, 9), .form = SPARSE, .outputs = 1},
        {"SparseApplyFtrlV2", BY(ftrl_v2_rule, 3, 10), .form = SPARSE, .outputs = 1},
        {"SparseApplyMomentum", BY(momentum_rule, 2, 6), .form = SPARSE, .outputs = 1},
        {"SparseApplyProximalAdagrad", BY(proximal_adagrad_rule, 2, 7), .form = SPARSE,
         .outputs = 1},
        {"SparseApplyProximalGradientDescent", BY(proximal_descent_rule, 1, 6), .form = SPARSE,
         .outputs = 1},
        {"SparseApplyRMSProp", BY(rms_prop_rule, 3, 9), .form = SPARSE, .outputs = 1},
        {0},
    },
};

/* Elementwise ops of two inputs or more: arithmetic, sums, and the gradients of unary.c. */
#include "engine/ops/binary.h"

#include "engine/ops/binary_loops.h"
#include "engine/ops/draft.h"
#include "engine/ops/elementwise_special.h"
#include "engine/ops/fake_quant.h"
#include "engine/ops/variant.h"
#include "engine/strided.h"
#include "engine/variable.h"

static bool check_numbers(struct op_call *call, const struct ndarray *a, const struct ndarray *b) {
    return b && call_check_dtype(call, a, TYPES_NUMBER, "an operand") &&
           call_check_same_dtype(call, a, b);
}

struct ndarray *call_add(struct op_call *call, struct ndarray *a, struct ndarray *b) {
    const struct mapping mapping = {&binary_arithmetic, ADD, .operands = {a, b}};
    return check_numbers(call, a, b) ? elementwise_map(call, &mapping) : NULL;
}

static bool join_strings(struct op_call *call) {
    struct extents shape;
    extents_copy(&shape, call->inputs[0]);
    if (!call_broadcast_shape(call, &shape, call->inputs[1]->rank, call->inputs[1]->dims))
        return false;
    const struct ndarray *heads = call_broadcast(call, call->inputs[0], shape.rank, shape.dims);
    const struct ndarray *tails = call_broadcast(call, call->inputs[1], shape.rank, shape.dims);
    struct ndarray *joined =
        heads && tails ? call_output(call, 0, heads->dtype, shape.rank, shape.dims) : NULL;
    for (int64_t i = 0; joined && i < joined->size; i++) {
        const struct cell *head = ndarray_at(heads, i), *tail = ndarray_at(tails, i);
        if (!call_join_strings(call, *head, *tail, ndarray_at(joined, i)))
            return false;
    }
    return joined != NULL;
}

static bool add(struct op_call *call) {
    return ndarray_is(call->inputs[0], DT_STRING) ? join_strings(call) : elementwise_compute(call);
}

/* Refuses a second input of integers that has one from `lowest` to `highest`, if it is used. */
static bool check_outside(struct op_call *call, int64_t lowest, int64_t highest,
                          const char *cause) {
    struct ndarray *array = call->inputs[1];
    if (dtype_is_floating(array->dtype) || !call->inputs[0]->size)
        return true;
    const int64_t *values = call_integers(call, array, "its input");
    for (int64_t i = 0; values && i < array->size; i++) {
        if (values[i] >= lowest && values[i] <= highest)
            return REFUSE(call, "%s", cause);
    }
    return values != NULL;
}

static bool divide(struct op_call *call) {
    return check_outside(call, 0, 0, "integer division by zero") && elementwise_compute(call);
}

/* A quotient of 16-bit floats is rounded to that type before it is made whole. */
static bool divide_to_whole(struct op_call *call) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    if (dtype->class != CLASS_FLOAT || dtype->width > 2)
        return divide(call);
    struct mapping mapping = elementwise_mapping(call);
    mapping.form = DIV;
    mapping.operands[0] = elementwise_map(call, &mapping);
    mapping.operands[1] = call_from_integer(call, dtype, 1);
    mapping.form = call->op->form;
    return mapping.operands[0] && mapping.operands[1] &&
           call_return(call, 0, elementwise_map(call, &mapping));
}

static bool raise_to_power(struct op_call *call) {
    struct mapping mapping = elementwise_mapping(call);
    const struct ndarray *exponent = call->inputs[1];
    if (ndarray_is(exponent, DT_FLOAT32) && exponent->size == 1) {
        const float value = *(float *)exponent->data;
        mapping.form = value == 1 || value == 2 || value == 3 ? SMALL_POW : POW;
    }
    return (exponent->dtype->class == CLASS_UNSIGNED ||
            check_outside(call, INT64_MIN, -1, "an integer cannot have a negative exponent")) &&
           call_return(call, 0, elementwise_map(call, &mapping));
}

static bool backpropagate(struct op_call *call) {
    return call_check_same_shape(call, call->inputs[0], call->inputs[1]) &&
           (call->op->form == LEAKY_RELU_GRAD ? elementwise_leak : elementwise_compute)(call);
}

static bool clip(struct op_call *call) {
    for (size_t i = 1; i <= 2; i++) {
        if (call->inputs[i]->rank && !call_check_same_shape(call, call->inputs[0], call->inputs[i]))
            return false;
    }
    return elementwise_compute(call);
}

static bool add_bias(struct op_call *call) {
    static const char *const formats[] = {"NHWC", "NCHW", NULL};
    struct mapping mapping = elementwise_mapping(call);
    const struct ndarray *value = call->inputs[0];
    struct ndarray *bias = call->inputs[1];
    const int axis = attr_choice(call, "data_format", formats) == 1 ? 1 : value->rank - 1;
    if (!REQUIRE(call, value->rank >= 2, "the value must have at least 2 axes") ||
        !call_check_rank(call, bias, 1, "the bias") ||
        !REQUIRE(call, bias->size == value->dims[axis],
                 "there are %" PRId64 " biases for %" PRId64 " channels", bias->size,
                 value->dims[axis]))
        return false;
    if (axis < value->rank - 1) {
        int64_t dims[MAX_RANK];
        for (int i = axis; i < value->rank; i++)
            dims[i - axis] = i == axis ? bias->size : 1;
        mapping.operands[1] = call_reshape(call, bias, value->rank - axis, dims);
    }
    return mapping.operands[1] && call_return(call, 0, elementwise_map(call, &mapping));
}

static bool add_all(struct op_call *call) {
    struct ndarray *sum = call->inputs[0];
    for (size_t i = 1; sum && i < call->input_count; i++) {
        const struct mapping mapping = {&binary_arithmetic, ADD, .operands = {sum, call->inputs[i]},
                                        .may_overwrite = true};
        if (!call_check_same_shape(call, sum, call->inputs[i]))
            return false;
        sum = ndarray_is(sum, DT_VARIANT) ? variant_add(call, sum, call->inputs[i])
                                          : elementwise_map(call, &mapping);
    }
    return call_return(call, 0, sum);
}

static bool update_variable(struct op_call *call) {
    struct ndarray *value = call_update_variable(call, 0), *change = call->inputs[1];
    const struct mapping mapping = {&binary_arithmetic, call->op->form, .operands = {value, change},
                                    .target = value};
    return check_numbers(call, value, change) && call_check_same_shape(call, value, change) &&
           elementwise_map(call, &mapping) && call_return_variable(call);
}

#define ROW(count, kinds, formula, loops)                                                      \
    .inputs = (count), .outputs = 1, .alike = ALL_INPUTS, .types = (kinds), .form = (formula), \
    .aid = &(loops)
#define OF(kinds, formula) ROW(2, kinds, formula, binary_arithmetic)
#define GRADIENT(kinds, formula) ROW(2, kinds, formula, binary_gradients)
#define SPECIAL(formula) ROW(2, TYPES_FLOAT, formula, elementwise_special)
#define FAKE_QUANT(taken, given, bounds) \
    .inputs = (taken), .outputs = (given), .alike = ALL_INPUTS, .form = (bounds)
#define OF_ALL(kinds) ROW(1, kinds, ADD, binary_arithmetic), .is_variadic = true
#define UPDATE(formula) .inputs = 2, .form = (formula), .references = INPUT(0), .has_effect = true

const struct op_family binary_ops = {
    "Elementwise, of two inputs or more",
    (const struct op[]){
        {"AccumulateNV2", add_all, OF_ALL(TYPES_NUMBER)},
        {"Add", add, OF(TYPES_NUMBER | TYPES_STRING, ADD)},
        {"AddN", add_all, OF_ALL(TYPES_NUMBER | TYPES_VARIANT)},
        {"AddV2", add, OF(TYPES_NUMBER | TYPES_STRING, ADD)},
        {"AssignAdd", update_variable, UPDATE(ADD), .outputs = 1},
        {"AssignAddVariableOp", update_variable, UPDATE(ADD)},
        {"AssignSub", update_variable, UPDATE(SUB), .outputs = 1},
        {"AssignSubVariableOp", update_variable, UPDATE(SUB)},
        {"Atan2", elementwise_compute, OF(TYPES_FLOAT, ATAN2)},
        {"Betainc", elementwise_compute, ROW(3, TYPES_FLOAT, BETAINC, elementwise_special)},
        {"BiasAdd", add_bias, OF(TYPES_NUMBER, ADD)},
        {"BiasAddV1", add_bias, OF(TYPES_NUMBER, ADD)},
        {"BitwiseAnd", elementwise_compute, OF(TYPES_INTEGER, BIT_AND)},
        {"BitwiseOr", elementwise_compute, OF(TYPES_INTEGER, BIT_OR)},
        {"BitwiseXor", elementwise_compute, OF(TYPES_INTEGER, BIT_XOR)},
        {"ClipByValue", clip, ROW(3, TYPES_REAL, CLIP, binary_arithmetic)},
        {"Div", divide, OF(TYPES_NUMBER, DIV)},
        {"DivNoNan", elementwise_compute, OF(TYPES_INEXACT, DIV_NO_NAN)},
        {"EluGrad", backpropagate, GRADIENT(TYPES_FLOAT, ELU_GRAD)},
        {"FakeQuantWithMinMaxArgs", fake_quant_round, FAKE_QUANT(1, 1, BOUNDS_IN_ATTRS)},
        {"FakeQuantWithMinMaxArgsGradient", fake_quant_backpropagate,
         FAKE_QUANT(2, 1, BOUNDS_IN_ATTRS)},
        {"FakeQuantWithMinMaxVars", fake_quant_round, FAKE_QUANT(3, 1, BOUNDS_IN_INPUTS)},
        {"FakeQuantWithMinMaxVarsGradient", fake_quant_backpropagate,
         FAKE_QUANT(4, 3, BOUNDS_IN_INPUTS)},
        {"FakeQuantWithMinMaxVarsPerChannel", fake_quant_round,
         FAKE_QUANT(3, 1, BOUNDS_BY_CHANNEL)},
        {"FakeQuantWithMinMaxVarsPerChannelGradient", fake_quant_backpropagate,
         FAKE_QUANT(4, 3, BOUNDS_BY_CHANNEL)},
        {"FloorDiv", divide_to_whole, OF(TYPES_REAL, FLOOR_DIV)},
        {"FloorMod", divide, OF(TYPES_REAL, FLOOR_MOD)},
        {"Igamma", elementwise_compute, SPECIAL(IGAMMA)},
        {"Igammac", elementwise_compute, SPECIAL(IGAMMAC)},
        {"InvGrad", backpropagate, GRADIENT(TYPES_INEXACT, RECIPROCAL_GRAD)},
        {"LeakyReluGrad", backpropagate, GRADIENT(TYPES_FLOAT, LEAKY_RELU_GRAD)},
        {"LeftShift", elementwise_compute, OF(TYPES_INTEGER, LEFT_SHIFT)},
        {"Maximum", elementwise_compute, OF(TYPES_REAL, MAXIMUM)},
        {"Minimum", elementwise_compute, OF(TYPES_REAL, MINIMUM)},
        {"Mod", divide, OF(TYPES_REAL, TRUNCATE_MOD)},
        {"Mul", elementwise_compute, OF(TYPES_NUMBER, MUL)},
        {"MulNoNan", elementwise_compute, OF(TYPES_INEXACT, MUL_NO_NAN)},
        {"NextAfter", elementwise_compute, OF(TYPES_FLOAT, NEXT_AFTER)},
        {"Polygamma", elementwise_compute, SPECIAL(POLYGAMMA)},
        {"Pow", raise_to_power, OF(TYPES_NUMBER, POW)},
        {"RealDiv", divide, OF(TYPES_NUMBER, DIV)},
        {"ReciprocalGrad", backpropagate, GRADIENT(TYPES_INEXACT, RECIPROCAL_GRAD)},
        {"Relu6Grad", backpropagate, GRADIENT(TYPES_REAL, RELU6_GRAD)},
        {"ReluGrad", backpropagate, GRADIENT(TYPES_REAL, RELU_GRAD)},
        {"RightShift", elementwise_compute, OF(TYPES_INTEGER, RIGHT_SHIFT)},
        {"RsqrtGrad", backpropagate, GRADIENT(TYPES_INEXACT, RSQRT_GRAD)},
        {"SeluGrad", backpropagate, GRADIENT(TYPES_FLOAT, SELU_GRAD)},
        {"SigmoidGrad", backpropagate, GRADIENT(TYPES_INEXACT, SIGMOID_GRAD)},
        {"SoftplusGrad", backpropagate, GRADIENT(TYPES_FLOAT, SOFTPLUS_GRAD)},
        {"SoftsignGrad", backpropagate, GRADIENT(TYPES_FLOAT, SOFTSIGN_GRAD)},
        {"SqrtGrad", backpropagate, GRADIENT(TYPES_INEXACT, SQRT_GRAD)},
        {"SquaredDifference", elementwise_compute, OF(TYPES_NUMBER, SQUARED_DIFFERENCE)},
        {"Sub", elementwise_compute, OF(TYPES_NUMBER, SUB)},
        {"TanhGrad", backpropagate, GRADIENT(TYPES_INEXACT, TANH_GRAD)},
        {"TruncateDiv", divide_to_whole, OF(TYPES_REAL, TRUNCATE_DIV)},
        {"TruncateMod", divide, OF(TYPES_REAL, TRUNCATE_MOD)},
        {"Xdivy", elementwise_compute, OF(TYPES_INEXACT, XDIVY)},
        {"Xlog1py", elementwise_compute, OF(TYPES_INEXACT, XLOG1PY)},
        {"Xlogy", elementwise_compute, OF(TYPES_INEXACT, XLOGY)},
        {"Zeta", elementwise_compute, SPECIAL(ZETA)},
        {0},
    },
};

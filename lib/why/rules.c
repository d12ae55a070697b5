#include "why/rules.h"

#include "analysis/verdict.h"
#include "base/text.h"

enum { NAN_ONLY = SEEK_NAN, INF_ONLY = SEEK_INF, EITHER = SEEK_NAN | SEEK_INF };

#define SHRINK "lower the learning rate, clip the gradients or normalize the inputs"
#define FINITE_MASK "keep infinities out of arithmetic: mask with tf.where or a large finite number"
#define GUARD_LOG "add an epsilon to the input or clip it; for a softmax, use tf.nn.log_softmax"
#define GUARD_DIVISOR "add an epsilon to the divisor, or use tf.math.divide_no_nan"
#define GUARD_ROOT "clip the input at a small positive number"
#define GUARD_RANGE "clip the input to just inside the function's domain"
#define SHIFT "subtract the maximum first, or use tf.nn.softmax or tf.reduce_logsumexp"

/* clang-format off */
static const struct breach
    log_of_zero = {"log of zero", INF_ONLY, {IS_ZERO, 0}, NULL, false},
    log_of_negative = {"log of a negative number", NAN_ONLY, {IS_NEGATIVE, 0}, NULL, false},
    log1p_of_zero = {"log of zero (log1p of -1)", INF_ONLY, {IS_MINUS_ONE, 0}, NULL, false},
    log1p_of_negative = {"log of a negative number (log1p below -1)", NAN_ONLY, {IS_BELOW_MINUS_ONE, 0}, NULL, false},
    xlogy_of_zero = {"log of zero", INF_ONLY, {IS_NOT_ZERO, IS_ZERO}, NULL, false},
    xlogy_of_negative = {"log of a negative number", NAN_ONLY, {IS_NOT_ZERO, IS_NEGATIVE}, NULL, false},
    zero_by_zero = {"0/0", NAN_ONLY, {IS_ZERO, IS_ZERO}, NULL, false},
    by_zero = {"division by zero (x/0)", INF_ONLY, {IS_NOT_ZERO, IS_ZERO}, NULL, false},
    modulo_zero = {"modulo zero", NAN_ONLY, {0, IS_ZERO}, NULL, false},
    one_by_zero = {"division by zero (1/0)", INF_ONLY, {IS_ZERO, 0}, NULL, false},
    inf_by_inf = {"inf/inf", NAN_ONLY, {IS_INFINITE, IS_INFINITE}, FINITE_MASK, false},
    root_of_negative = {"square root of a negative number", NAN_ONLY, {IS_NEGATIVE, 0}, NULL, false},
    root_slope_at_zero = {"division by zero in the gradient of a square root at 0", EITHER, {IS_ZERO, 0}, NULL, false},
    negative_base = {"a negative base in a power with a fractional exponent", NAN_ONLY, {IS_NEGATIVE, IS_FRACTION}, NULL, false},
    zero_base = {"zero to a negative power", INF_ONLY, {IS_ZERO, IS_NEGATIVE}, NULL, false},
    outside_unit = {"an input outside [-1, 1]", NAN_ONLY, {IS_BEYOND_UNIT, 0}, NULL, false},
    at_unit = {"an input of 1 or -1", INF_ONLY, {IS_UNIT, 0}, NULL, false},
    below_one = {"an input below 1", NAN_ONLY, {IS_BELOW_ONE, 0}, NULL, false},
    of_infinity = {"the function has no value at infinity", NAN_ONLY, {IS_INFINITE, 0}, FINITE_MASK, false},
    inf_minus_inf = {"inf-inf", NAN_ONLY, {IS_INFINITE, IS_INFINITE}, FINITE_MASK, false},
    inf_minus_inf_within = {"inf-inf", NAN_ONLY, {IS_INFINITE, 0}, FINITE_MASK, false},
    zero_times_inf = {"0*inf", NAN_ONLY, {IS_ZERO, IS_INFINITE}, FINITE_MASK, false},
    inf_times_zero = {"0*inf", NAN_ONLY, {IS_INFINITE, IS_ZERO}, FINITE_MASK, false},
    inf_on_left = {"0*inf or inf-inf", NAN_ONLY, {IS_INFINITE, 0}, FINITE_MASK, false},
    inf_on_right = {"0*inf or inf-inf", NAN_ONLY, {0, IS_INFINITE}, FINITE_MASK, false},
    masked_row = {"inf-inf: a whole row is -inf", NAN_ONLY, {IS_ALL_MINUS_INFINITE, 0}, "leave one position in each row unmasked, or mask with a large finite number", false},
    infinite_logit = {"inf-inf: a logit is +inf", NAN_ONLY, {IS_PLUS_INFINITE, 0}, SHRINK, false},
    mean_of_nothing = {"0/0: the mean of no elements", NAN_ONLY, {IS_EMPTY, 0}, "guard against an empty batch or mask", false},
    extreme_of_nothing = {"the extreme of no elements", INF_ONLY, {IS_EMPTY, 0}, "guard against an empty batch or mask", false},
    exp_overflow = {"overflow of exp", INF_ONLY, {0, 0}, NULL, true},
    power_overflow = {"overflow of a power", INF_ONLY, {0, 0}, SHRINK, true},
    product_overflow = {"overflow of a product", INF_ONLY, {0, 0}, SHRINK, true},
    products_overflow = {"overflow of a product or of their sum", EITHER, {0, 0}, SHRINK, true},
    quotient_overflow = {"overflow of a quotient", INF_ONLY, {0, 0}, NULL, true},
    sum_overflow = {"overflow of a sum", INF_ONLY, {0, 0}, SHRINK, true},
    sums_overflow = {"overflow of a sum", EITHER, {0, 0}, SHRINK, true},
    cast_overflow = {"overflow of a cast", INF_ONLY, {0, 0}, NULL, true};

static const struct op_rules table[] = {
    {"Log",               true,  {&log_of_zero, &log_of_negative}, GUARD_LOG},
    {"Log1p",             true,  {&log1p_of_zero, &log1p_of_negative}, GUARD_RANGE},
    {"Xlogy",             true,  {&xlogy_of_zero, &xlogy_of_negative}, GUARD_LOG},
    {"RealDiv",           true,  {&zero_by_zero, &by_zero, &inf_by_inf, &quotient_overflow}, GUARD_DIVISOR},
    {"Div",               true,  {&zero_by_zero, &by_zero, &inf_by_inf, &quotient_overflow}, GUARD_DIVISOR},
    {"FloorDiv",          true,  {&zero_by_zero, &by_zero, &inf_by_inf, &quotient_overflow}, GUARD_DIVISOR},
    {"DivNoNan",          true,  {&inf_by_inf, &quotient_overflow}, "add an epsilon to the divisor"},
    {"FloorMod",          true,  {&modulo_zero, &of_infinity}, "keep the divisor away from zero"},
    {"Reciprocal",        true,  {&one_by_zero, &quotient_overflow}, GUARD_DIVISOR},
    {"Inv",               true,  {&one_by_zero, &quotient_overflow}, GUARD_DIVISOR},
    {"Sqrt",              true,  {&root_of_negative}, GUARD_ROOT},
    {"Rsqrt",             true,  {&root_of_negative, &one_by_zero}, GUARD_ROOT},
    {"SqrtGrad",          true,  {&root_slope_at_zero, &quotient_overflow}, "add an epsilon under the root"},
    {"RsqrtGrad",         true,  {&inf_times_zero, &product_overflow}, "add an epsilon under the root"},
    {"ReciprocalGrad",    true,  {&inf_times_zero, &product_overflow}, GUARD_DIVISOR},
    {"Pow",               true,  {&negative_base, &zero_base, &power_overflow}, "keep the base positive: take its absolute value and add an epsilon"},
    {"Acos",              true,  {&outside_unit}, GUARD_RANGE},
    {"Asin",              true,  {&outside_unit}, GUARD_RANGE},
    {"Atanh",             true,  {&outside_unit, &at_unit}, GUARD_RANGE},
    {"Erfinv",            true,  {&outside_unit, &at_unit}, GUARD_RANGE},
    {"Acosh",             true,  {&below_one}, GUARD_RANGE},
    {"Sin",               true,  {&of_infinity}, NULL},
    {"Cos",               true,  {&of_infinity}, NULL},
    {"Tan",               true,  {&of_infinity}, NULL},
    {"Exp",               true,  {&exp_overflow}, SHIFT},
    {"Expm1",             true,  {&exp_overflow}, SHIFT},
    {"Sinh",              true,  {&exp_overflow}, "clip the input"},
    {"Cosh",              true,  {&exp_overflow}, "clip the input"},
    {"Cast",              true,  {&cast_overflow}, "scale or clip the values first, or keep this part in float32"},
    {"Mul",               true,  {&zero_times_inf, &inf_times_zero, &product_overflow}, NULL},
    {"Square",            true,  {&product_overflow}, NULL},
    {"SquaredDifference", true,  {&inf_minus_inf, &product_overflow}, NULL},
    {"Add",               true,  {&inf_minus_inf, &sum_overflow}, NULL},
    {"AddV2",             true,  {&inf_minus_inf, &sum_overflow}, NULL},
    {"Sub",               true,  {&inf_minus_inf, &sum_overflow}, NULL},
    {"BiasAdd",           false, {&inf_minus_inf, &sum_overflow}, NULL},
    {"AddN",              false, {&inf_minus_inf, &sums_overflow}, NULL},
    {"Sum",               false, {&inf_minus_inf_within, &sums_overflow}, NULL},
    {"Cumsum",            false, {&inf_minus_inf_within, &sums_overflow}, NULL},
    {"BiasAddGrad",       false, {&inf_minus_inf_within, &sums_overflow}, NULL},
    {"Mean",              false, {&mean_of_nothing, &inf_minus_inf_within, &sums_overflow}, NULL},
    {"Max",               false, {&extreme_of_nothing}, NULL},
    {"Min",               false, {&extreme_of_nothing}, NULL},
    {"Prod",              false, {&inf_on_left, &product_overflow}, NULL},
    {"Cumprod",           false, {&inf_on_left, &product_overflow}, NULL},
    {"L2Loss",            false, {&products_overflow}, NULL},
    {"MatMul",            false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"BatchMatMul",       false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"BatchMatMulV2",     false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"BatchMatMulV3",     false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"_FusedMatMul",      false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"_MklMatMul",        false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"Einsum",            false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"Conv2D",            false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"Conv3D",            false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"Conv2DBackpropInput",   false, {&products_overflow}, NULL},
    {"Conv2DBackpropFilter",  false, {&products_overflow}, NULL},
    {"DepthwiseConv2dNative", false, {&inf_on_left, &inf_on_right, &products_overflow}, NULL},
    {"Softmax",           false, {&masked_row, &infinite_logit}, NULL},
    {"_MklSoftmax",       false, {&masked_row, &infinite_logit}, NULL},
    {"LogSoftmax",        false, {&masked_row, &infinite_logit}, NULL},
};
/* clang-format on */

const struct op_rules *rules_for(const char *op) {
    for (size_t i = 0; op && i < COUNT_OF(table); i++) {
        if (text_is(table[i].op, op))
            return &table[i];
    }
    return NULL;
}

/* What TensorFlow's optimizer makes of a product and the elementwise ops that follow it. */
#include "engine/ops/compose.h"
#include "engine/ops/draft.h"

struct fusion {
    struct op_call *call;
    struct ndarray *value;
    size_t used; /* of the inputs */
};

static struct ndarray *next_input(struct fusion *fusion) {
    return REQUIRE(fusion->call, fusion->used < fusion->call->input_count,
                   "its fused ops need more inputs")
               ? fusion->call->inputs[fusion->used++]
               : NULL;
}

static struct ndarray *with_number(const struct fusion *fusion, const char *op, struct ndarray *a,
                                   double number) {
    return call_compose(fusion->call, op, a,
                        call_from_real(fusion->call, fusion->value->dtype, number));
}

static struct ndarray *apply_alone(struct fusion *fusion, const char *op) {
    return call_compose(fusion->call, op, fusion->value, NULL);
}

static struct ndarray *apply_with_input(struct fusion *fusion, const char *op) {
    return call_compose(fusion->call, op, fusion->value, next_input(fusion));
}

static struct ndarray *leak(struct fusion *fusion, const char *op) {
    struct op_call *call = fusion->call;
    struct ndarray *below = with_number(fusion, "Minimum", fusion->value, 0);
    return call_compose(
        call, "Add", apply_alone(fusion, op),
        with_number(fusion, "Mul", below, (double)attr_float(call, "leakyrelu_alpha", 0.2f)));
}

static struct ndarray *normalize(struct fusion *fusion, const char *op) {
    struct op_call *call = fusion->call;
    struct ndarray *scale = next_input(fusion), *offset = next_input(fusion);
    struct ndarray *mean = next_input(fusion), *variance = next_input(fusion);
    if (!REQUIRE(call, !attr_choice(call, "data_format", (const char *[]){"NHWC", "NCHW", NULL}),
                 "a fused normalization needs the channels last"))
        return NULL;
    variance = with_number(fusion, "Add", variance, (double)attr_float(call, "epsilon", 1e-4f));
    scale = call_compose(call, "Mul", call_compose(call, "Rsqrt", variance, NULL), scale);
    struct ndarray *centered = call_compose(call, "Sub", fusion->value, mean);
    return call_compose(call, op, call_compose(call, "Mul", centered, scale), offset);
}

static const struct stage {
    const char *name;
    struct ndarray *(*apply)(struct fusion *fusion, const char *op);
    const char *op;
} stages[] = {
    {"Add", apply_with_input, "Add"}, {"BiasAdd", apply_with_input, "BiasAdd"},
    {"Elu", apply_alone, "Elu"},      {"FusedBatchNorm", normalize, "BiasAdd"},
    {"LeakyRelu", leak, "Relu"},      {"Relu", apply_alone, "Relu"},
    {"Relu6", apply_alone, "Relu6"},  {"Sigmoid", apply_alone, "Sigmoid"},
    {"Tanh", apply_alone, "Tanh"},
};

static struct ndarray *apply_stage(struct fusion *fusion, struct chars name) {
    for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++) {
        if (chars_are(name, stage->name))
            return stage->apply(fusion, stage->op);
    }
    (void)REFUSE(fusion->call, "the fused op '%.*s' is not supported", CHARS_SHOWN(name));
    return NULL;
}

static bool run_fused(struct op_call *call) {
    enum { MOST_STAGES = 8 };
    const Pb__AttrList *names = attr_list(call, "fused_ops");
    if (!REQUIRE(call, names->n_s <= MOST_STAGES, "it has over %d fused ops", MOST_STAGES))
        return false;
    struct fusion fusion = {call,
                            call_compose(call, call->op->aid, call->inputs[0], call->inputs[1]), 2};
    for (size_t i = 0; fusion.value && i < names->n_s; i++)
        fusion.value = apply_stage(&fusion, chars_of_bytes(names->s[i]));
    return call_return(call, 0, fusion.value) &&
           REQUIRE(call, fusion.used == call->input_count, "its fused ops need fewer inputs");
}

#define AFTER(product)                                                               \
    run_fused, .inputs = 2, .outputs = 1, .alike = ALL_INPUTS, .types = TYPES_FLOAT, \
               .aid = (product), .is_variadic = true

const struct op_family fused_ops = {
    "Fused by TensorFlow's optimizer",
    (const struct op[]){
        {"_FusedConv2D", AFTER("Conv2D")},
        {"_FusedMatMul", AFTER("MatMul")},
        {0},
    },
};

/* An op is one row of a table: what it takes, what it gives, and its kernel. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "tensor/dtype.h"

struct op_call;

/* Sets of dtypes. Those that are not computable (see convert.h) are in none but TYPES_ANY. */
enum {
    TYPES_ANY = 0,
    TYPES_FLOAT = 1 << CLASS_FLOAT,
    TYPES_COMPLEX = 1 << CLASS_COMPLEX,
    TYPES_SIGNED = 1 << CLASS_SIGNED,
    TYPES_UNSIGNED = 1 << CLASS_UNSIGNED,
    TYPES_BOOL = 1 << CLASS_BOOL,
    TYPES_STRING = 1 << CLASS_STRING,
    TYPES_RESOURCE = 1 << CLASS_RESOURCE,
    TYPES_VARIANT = 1 << CLASS_VARIANT,
    TYPES_INTEGER = TYPES_SIGNED | TYPES_UNSIGNED,
    TYPES_REAL = TYPES_FLOAT | TYPES_INTEGER,
    TYPES_INEXACT = TYPES_FLOAT | TYPES_COMPLEX,
    TYPES_NUMBER = TYPES_REAL | TYPES_COMPLEX,
};

/* Sets of inputs have a bit for each, from the lowest. The highest stands for all later ones. */
#define ALL_INPUTS UINT32_MAX
#define FIRST_INPUTS(count) ((1u << (count)) - 1)
#define INPUT(number) (1u << (number))

/* What an op does to frames and to dead tensors. */
enum op_role {
    ROLE_PLAIN,
    ROLE_SWITCH,
    ROLE_MERGE,
    ROLE_TRIGGER,
    ROLE_ENTER,
    ROLE_NEXT,
    ROLE_EXIT
};

struct op {
    const char *name;
    /* It sets every output. The executor has checked all that the row says of the inputs. */
    bool (*run)(struct op_call *call);
    unsigned inputs, outputs;
    uint32_t alike;  /* the inputs that must have one dtype */
    unsigned types;  /* and the set that it must be in */
    int form;        /* for a kernel that serves several ops */
    const void *aid; /* likewise */
    /* The inputs that stay references if they are; any other becomes its variable's value. */
    uint32_t references;
    /* Attributes, between spaces: numbers or lists of types, each for `outputs` outputs. */
    const char *output_attr;
    unsigned more_outputs; /* that follow those */
    bool is_variadic;      /* `inputs` is the fewest */
    bool has_effect;       /* in a function it runs though nothing needs it */
    enum op_role role;
};

/* TensorFlow's optimizer names its ops in the same way. */
static inline bool is_planners_own(const struct op *op) {
    return *op->name == '_' && !starts_with(op->name, "_Fused");
}

/* Its rows end with one that has no name. */
struct op_family {
    const char *title;
    const struct op *ops;
};

/* They end with NULL. */
extern const struct op_family *const op_families[];

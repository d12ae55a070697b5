#include "engine/ops/sets.h"

#define COMPARABLE .types = TYPES_NUMBER | TYPES_BOOL | TYPES_STRING

const struct op_family sorting_ops = {
    "Sorting, searching and sets",
    (const struct op[]){
        {"Unique", sets_unique, .inputs = 1, .outputs = 2, .alike = INPUT(0), COMPARABLE},
        {0},
    },
};

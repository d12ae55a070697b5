/* Attributes as JSON. */
#pragma once

#include <stdio.h>

#include "base/array.h"
#include "graph.pb-c.h"

struct attrs {
    ARRAY(Pb__Attr *const *) list;
};

/* In order of key, since a map has no order of its own. The caller frees the list. */
struct attrs sort_attrs(Pb__Attr *const *entries, size_t count);

/* `value` may be NULL. */
void print_attr_value(FILE *out, const Pb__AttrValue *value);

void print_attrs(FILE *out, Pb__Attr *const *entries, size_t count);

/* One element as text or JSON. */
#pragma once

#include <stdio.h>

#include "tensor/stats.h"
#include "tensor/view.h"

struct element_printer {
    FILE *out;
    bool json;
    bool in_base64; /* strings, in JSON */
    const struct kernels *kernels;
    struct values *values;
    int nesting; /* of variants */
};

/* A complex number is [re,im] in JSON and (re+imj) in text; a resource or variant is JSON in both.
 */
bool print_element(const struct element_printer *printer, const uint8_t *element,
                   struct error *error);

/* Prints the view's elements, flat. In JSON that is an array, and an "encoding" if one is needed.
 */
bool print_flat(struct element_printer *printer, const struct view *view, struct error *error);

/* Sets `in_base64` if the view has a string that JSON cannot hold. */
bool choose_encoding(struct element_printer *printer, const struct view *view, struct error *error);

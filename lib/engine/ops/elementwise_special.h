/* Special functions, in double precision. Each takes a bounded number of steps. */
#pragma once

#include "engine/ops/elementwise.h"

enum special_form {
    /* Of one operand. */
    BESSEL_I0,
    BESSEL_I0E,
    BESSEL_I1,
    BESSEL_I1E,
    BESSEL_J0,
    BESSEL_J1,
    BESSEL_Y0,
    BESSEL_Y1,
    DIGAMMA,
    ERFINV,
    LGAMMA,
    NDTRI,
    /* Of two. */
    IGAMMA,
    IGAMMAC,
    POLYGAMMA,
    ZETA,
    /* Of three. */
    BETAINC,
};

extern const struct element_loops elementwise_special;

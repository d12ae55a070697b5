/* The kernels of the filling family that are in padding.c and diagonal.c. */
#pragma once

#include "engine/strided.h"

/* The cells before and after each of `rank` axes, in pairs. None is negative or enormous. */
const int64_t *filling_margins(struct op_call *call, struct ndarray *margins, int rank);

bool filling_pad(struct op_call *call);
bool filling_mirror(struct op_call *call);
bool filling_fold_mirrored(struct op_call *call);

/* The form of an op on the diagonals of matrices. */
enum diagonal_version { MAIN_DIAGONAL, LEFT_ALIGNED_BAND, ALIGNED_BAND };

bool filling_diag(struct op_call *call);
bool filling_diag_part(struct op_call *call);
bool filling_matrix_diag(struct op_call *call);
bool filling_matrix_diag_part(struct op_call *call);
bool filling_matrix_set_diag(struct op_call *call);
bool filling_matrix_band_part(struct op_call *call);

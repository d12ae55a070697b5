#include "engine/gemm.h"

#include <cblas.h>
#include <limits.h>

#include "base/bytes.h"

bool gemm_fits(const struct gemm *gemm) {
    return (gemm->rows | gemm->columns | gemm->depth | gemm->a.stride | gemm->b.stride |
            gemm->stride) <= INT_MAX;
}

static enum CBLAS_TRANSPOSE layout_of(struct matrix matrix) {
    return matrix.is_transposed ? CblasTrans : CblasNoTrans;
}

#define MULTIPLY(function, one, kept)                                                      \
    function(CblasRowMajor, layout_of(gemm->a), layout_of(gemm->b), (int)gemm->rows,       \
             (int)gemm->columns, (int)gemm->depth, one, gemm->a.data, (int)gemm->a.stride, \
             gemm->b.data, (int)gemm->b.stride, kept, gemm->product, (int)gemm->stride)

void gemm_run(const struct gemm *gemm) {
    const int64_t width = dtype_from_number(gemm->dtype)->width;
    const float floats[] = {1, 0, gemm->accumulates, 0};
    const double doubles[] = {1, 0, gemm->accumulates, 0};
    if (!gemm->rows || !gemm->columns)
        return;
    for (int64_t row = 0; !gemm->depth && !gemm->accumulates && row < gemm->rows; row++)
        memset((char *)gemm->product + row * gemm->stride * width, 0,
               (size_t)(gemm->columns * width));
    if (!gemm->depth)
        return;
    switch (gemm->dtype) {
    case DT_FLOAT32: MULTIPLY(cblas_sgemm, floats[0], floats[2]); break;
    case DT_FLOAT64: MULTIPLY(cblas_dgemm, doubles[0], doubles[2]); break;
    case DT_COMPLEX64: MULTIPLY(cblas_cgemm, floats, floats + 2); break;
    default: MULTIPLY(cblas_zgemm, doubles, doubles + 2);
    }
}

void gemm_use_one_thread(void) {
    openblas_set_num_threads(1);
}

const char *gemm_core_name(void) {
    return openblas_get_corename();
}

#include "engine/gemm.h"

#include <cblas.h>
#include <limits.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/cpu.h"

bool gemm_fits(const struct gemm *gemm) {
    return (gemm->rows | gemm->columns | gemm->depth | gemm->a.stride | gemm->b.stride |
            gemm->stride) <= INT_MAX;
}

static enum CBLAS_TRANSPOSE layout_of(struct matrix matrix) {
    return matrix.is_transposed ? CblasTrans : CblasNoTrans;
}

#define MULTIPLY(function, one)                                                            \
    function(CblasRowMajor, layout_of(gemm->a), layout_of(gemm->b), (int)gemm->rows,       \
             (int)gemm->columns, (int)gemm->depth, one, gemm->a.data, (int)gemm->a.stride, \
             gemm->b.data, (int)gemm->b.stride, one, gemm->product, (int)gemm->stride)

/* OpenBLAS would do this itself, but more slowly. */
static void clear_product(const struct gemm *gemm) {
    const int64_t width = dtype_from_number(gemm->dtype)->width;
    const int64_t rows_at_once = gemm->stride == gemm->columns ? gemm->rows : 1;
    for (int64_t row = 0; row < gemm->rows; row += rows_at_once)
        memset((char *)gemm->product + row * gemm->stride * width, 0,
               (size_t)(rows_at_once * gemm->columns * width));
}

void gemm_run(const struct gemm *gemm) {
    const float float_one[] = {1, 0};
    const double double_one[] = {1, 0};
    if (!gemm->rows || !gemm->columns)
        return;
    if (!gemm->accumulates)
        clear_product(gemm);
    if (!gemm->depth)
        return;
    switch (gemm->dtype) {
    case DT_FLOAT32: MULTIPLY(cblas_sgemm, 1); break;
    case DT_FLOAT64: MULTIPLY(cblas_dgemm, 1); break;
    case DT_COMPLEX64: MULTIPLY(cblas_cgemm, float_one); break;
    default: MULTIPLY(cblas_zgemm, double_one);
    }
}

void gemm_use_one_thread(void) {
    openblas_set_num_threads(1);
}

/* Only an OpenBLAS that has kernels for several processors has these. */
void gotoblas_dynamic_init(void) __attribute__((weak));
void gotoblas_dynamic_quit(void) __attribute__((weak));

void gemm_choose_kernels(void) {
#ifdef __x86_64__
    static const char variable[] = "OPENBLAS_CORETYPE";
    if (!gotoblas_dynamic_init || !gotoblas_dynamic_quit || getenv(variable) ||
        cpu_level() == CPU_PORTABLE || strcmp(openblas_get_corename(), "Prescott") != 0)
        return;
    if (!__builtin_cpu_supports("fma"))
        return;
    setenv(variable, cpu_level() == CPU_AVX512 ? "SkylakeX" : "Haswell", true);
    gotoblas_dynamic_quit();
    gotoblas_dynamic_init();
#endif
}

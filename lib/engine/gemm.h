/* Matrix products, by OpenBLAS on the calling thread. */
#pragma once

#include "tensor/dtype.h"

/* Row-major, with `stride` elements from one stored row to the next. */
struct matrix {
    const void *data;
    int64_t stride;
    bool is_transposed;
};

/* product[rows, columns] is a[rows, depth] times b[depth, columns], or is increased by that. */
struct gemm {
    enum dtype_number dtype; /* float32, float64, complex64 or complex128 */
    int64_t rows, columns, depth;
    struct matrix a, b;
    void *product;
    int64_t stride;
    bool accumulates;
};

/* BLAS counts in `int`. */
bool gemm_fits(const struct gemm *gemm);

/* It must fit. Any of the extents may be 0. */
void gemm_run(const struct gemm *gemm);

/* OpenBLAS's own threads would change the last bits with their number. This is for the process. */
void gemm_use_one_thread(void);

/*
 * OpenBLAS 0.3.21 takes a processor that is newer than itself for a Pentium 4. This chooses again,
 * by features. It sets a variable of the environment, so it is for the start of a program.
 */
void gemm_choose_kernels(void);

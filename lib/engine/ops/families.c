/* Every family of ops, in the order that they are listed in. */
#include "engine/op.h"

extern const struct op_family source_ops, control_ops, function_ops, variable_ops, unary_ops,
    binary_ops, comparison_ops, complex_ops, reduction_ops, scan_ops, segment_ops, sorting_ops,
    loss_ops, shape_ops, filling_ops, slicing_ops, layout_ops, gather_ops, scatter_ops, matmul_ops,
    linalg_ops, convolution_ops, pooling_ops, normalization_ops, fused_ops, lstm_ops, quantize_ops,
    image_ops, signal_ops, random_ops, optimizer_ops, sparse_ops, tensor_list_ops, tensor_array_ops,
    string_ops, tokenizing_ops, encoding_ops, example_ops, table_ops, checking_ops;

const struct op_family *const op_families[] = {&source_ops,       &control_ops, &function_ops,
                                               &variable_ops,     &unary_ops,   &binary_ops,
                                               &comparison_ops,   &complex_ops, &reduction_ops,
                                               &scan_ops,         &segment_ops, &sorting_ops,
                                               &loss_ops,         &shape_ops,   &filling_ops,
                                               &slicing_ops,      &layout_ops,  &gather_ops,
                                               &scatter_ops,      &matmul_ops,  &linalg_ops,
                                               &convolution_ops,  &pooling_ops, &normalization_ops,
                                               &fused_ops,        &lstm_ops,    &quantize_ops,
                                               &image_ops,        &signal_ops,  &random_ops,
                                               &optimizer_ops,    &sparse_ops,  &tensor_list_ops,
                                               &tensor_array_ops, &string_ops,  &tokenizing_ops,
                                               &encoding_ops,     &example_ops, &table_ops,
                                               &checking_ops,     NULL};

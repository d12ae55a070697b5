#include "graph/op_outputs.h"

#include <stdio.h>

#include "base/text.h"
#include "graph/message.h"

/*
 * TensorFlow 2.19's ops with several named outputs, but for those of TPUs, XLA, quantization and
 * estimators. In NAME*ATTR, the attribute tells the length of a list.
 */
static const struct {
    const char *ops, *outputs;
} known_ops[] = {
    {"AllCandidateSampler FixedUnigramCandidateSampler LearnedUnigramCandidateSampler "
     "LogUniformCandidateSampler ThreadUnsafeUnigramCandidateSampler UniformCandidateSampler",
     "sampled_candidates true_expected_count sampled_expected_count"},
    {"AnonymousIteratorV2 AnonymousMemoryCache AnonymousMultiDeviceIterator "
     "AnonymousRandomSeedGenerator AnonymousSeedGenerator",
     "handle deleter"},
    {"ApproxTopK TopK TopKV2", "values indices"},
    {"BarrierTakeMany", "indices keys values"},
    {"Batch", "batched_tensors*T batch_index id"},
    {"BatchNormWithGlobalNormalizationGrad", "dx dm dv db dg"},
    {"BatchSelfAdjointEigV2 Eig SelfAdjointEigV2", "e v"},
    {"BatchSvd Svd", "s u v"},
    {"BlockLSTM BlockLSTMV2 LSTMBlockCell", "i cs f o ci co h"},
    {"BlockLSTMGrad BlockLSTMGradV2",
     "x_grad cs_prev_grad h_prev_grad w_grad wci_grad wcf_grad wco_grad b_grad"},
    {"BroadcastGradientArgs", "r0 r1"},
    {"CSRSparseMatrixComponents", "row_ptrs col_inds values"},
    {"CSRSparseMatrixToSparseTensor", "indices values dense_shape"},
    {"CTCBeamSearchDecoder",
     "decoded_indices*top_paths decoded_values*top_paths decoded_shape*top_paths "
     "log_probability"},
    {"CTCGreedyDecoder", "decoded_indices decoded_values decoded_shape log_probability"},
    {"CTCLoss CTCLossV2", "loss gradient"},
    {"CollectiveAssignGroupV2", "group_size group_key"},
    {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
    {"ComputeAccidentalHits", "indices ids weights"},
    {"CudnnRNN", "output output_h output_c reserve_space"},
    {"CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3",
     "input_backprop input_h_backprop input_c_backprop params_backprop"},
    {"CudnnRNNParamsToCanonical", "weights*num_params biases"},
    {"CudnnRNNParamsToCanonicalV2", "weights*num_params_weights biases"},
    {"CudnnRNNV2 CudnnRNNV3", "output output_h output_c reserve_space host_reserved"},
    {"DecodeProtoV2", "sizes values"},
    {"DecodeWav", "audio sample_rate"},
    {"DenseCountSparseOutput RaggedCountSparseOutput SparseCountSparseOutput",
     "output_indices output_values output_dense_shape"},
    {"DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation",
     "result_indices result_values result_shape"},
    {"DeserializeManySparse DeserializeSparse TakeManySparseFromTensorsMap",
     "sparse_indices sparse_values sparse_shape"},
    {"FakeQuantWithMinMaxVarsGradient FakeQuantWithMinMaxVarsPerChannelGradient",
     "backprops_wrt_input backprop_wrt_min backprop_wrt_max"},
    {"FractionalAvgPool FractionalMaxPool", "output row_pooling_sequence col_pooling_sequence"},
    {"FusedBatchNorm FusedBatchNormV2",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2"},
    {"FusedBatchNormGrad FusedBatchNormGradV2",
     "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4"},
    {"FusedBatchNormGradV3",
     "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5"},
    {"FusedBatchNormV3",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"GRUBlockCell", "r u c h"},
    {"GRUBlockCellGrad", "d_x d_h_prev d_c_bar d_r_bar_u_bar"},
    {"GenerateBoundingBoxProposals", "rois roi_probabilities"},
    {"GenerateVocabRemapping", "remapping num_present"},
    {"IsotonicRegression", "output segments"},
    {"LSTMBlockCellGrad", "cs_prev_grad dicfo wci_grad wcf_grad wco_grad"},
    {"ListDiff", "out idx"},
    {"LogMatrixDeterminant", "sign log_abs_determinant"},
    {"LookupTableExport LookupTableExportV2 ReaderReadUpTo ReaderReadUpToV2", "keys values"},
    {"Lu", "lu p"},
    {"MapUnstageNoKey OrderedMapUnstageNoKey", "key values"},
    {"MaxPoolWithArgmax", "output argmax"},
    {"Merge RefMerge", "output value_index"},
    {"NearestNeighbors", "nearest_center_indices nearest_center_distances"},
    {"NonMaxSuppressionV4", "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", "selected_indices selected_scores valid_outputs"},
    {"ParseExample",
     "sparse_indices*Nsparse sparse_values*sparse_types sparse_shapes*Nsparse dense_values"},
    {"ParseExampleV2",
     "sparse_indices*num_sparse sparse_values*sparse_types sparse_shapes*num_sparse "
     "dense_values*Tdense ragged_values*ragged_value_types ragged_row_splits"},
    {"ParseSequenceExample ParseSingleSequenceExample",
     "context_sparse_indices*Ncontext_sparse context_sparse_values*context_sparse_types context_sparse_shapes*Ncontext_sparse context_dense_values*Tcontext_dense feature_list_sparse_indices*Nfeature_list_sparse feature_list_sparse_values*feature_list_sparse_types feature_list_sparse_shapes*Nfeature_list_sparse feature_list_dense_values*feature_list_dense_types feature_list_dense_lengths*Nfeature_list_dense"},
    {"ParseSequenceExampleV2",
     "context_sparse_indices*Ncontext_sparse context_sparse_values*context_sparse_types context_sparse_shapes*Ncontext_sparse context_dense_values*Tcontext_dense context_ragged_values*context_ragged_value_types context_ragged_row_splits*context_ragged_split_types feature_list_sparse_indices*Nfeature_list_sparse feature_list_sparse_values*feature_list_sparse_types feature_list_sparse_shapes*Nfeature_list_sparse feature_list_dense_values*feature_list_dense_types feature_list_dense_lengths*Nfeature_list_dense feature_list_ragged_values*feature_list_ragged_value_types feature_list_ragged_outer_splits*feature_list_ragged_split_types feature_list_ragged_inner_splits"},
    {"ParseSingleExample",
     "sparse_indices*num_sparse sparse_values*sparse_types sparse_shapes*num_sparse "
     "dense_values"},
    {"Qr", "q r"},
    {"RaggedCross", "output_values output_row_splits"},
    {"RaggedFillEmptyRows",
     "output_value_rowids output_values empty_row_indicator reverse_index_map"},
    {"RaggedFillEmptyRowsGrad SparseFillEmptyRowsGrad", "d_values d_default_value"},
    {"RaggedGather", "output_nested_splits*OUTPUT_RAGGED_RANK output_dense_values"},
    {"RaggedRange", "rt_nested_splits rt_dense_values"},
    {"RaggedTensorFromVariant", "output_nested_splits*output_ragged_rank output_dense_values"},
    {"RaggedTensorToSparse", "sparse_indices sparse_values sparse_dense_shape"},
    {"ReaderRead ReaderReadV2", "key value"},
    {"RefSwitch Switch", "output_false output_true"},
    {"SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 "
     "StatelessSampleDistortedBoundingBox",
     "begin size bboxes"},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", "loss backprop"},
    {"SparseAccumulatorTakeGradient StringSplit StringSplitV2", "indices values shape"},
    {"SparseAdd", "sum_indices sum_values sum_shape"},
    {"SparseAddGrad", "a_val_grad b_val_grad"},
    {"SparseConcat SparseCross SparseCrossHashed SparseCrossV2 SparseReduceMaxSparse "
     "SparseReduceSumSparse SparseSlice",
     "output_indices output_values output_shape"},
    {"SparseFillEmptyRows", "output_indices output_values empty_row_indicator reverse_index_map"},
    {"SparseReorder SparseSparseMaximum SparseSparseMinimum", "output_indices output_values"},
    {"SparseReshape", "output_indices output_shape"},
    {"SparseSegmentMeanGradV2 SparseSegmentSqrtNGradV2 SparseSegmentSumGradV2",
     "output sorted_unique_indices"},
    {"SparseSplit", "output_indices*num_split output_values*num_split output_shape"},
    {"StatelessRandomGetKeyCounter", "key counter"},
    {"StatelessRandomGetKeyCounterAlg", "key counter alg"},
    {"StringNGrams", "ngrams ngrams_splits"},
    {"TensorArrayConcat TensorArrayConcatV2 TensorArrayConcatV3", "value lengths"},
    {"TensorArrayGradV3 TensorArrayGradWithShape", "grad_handle flow_out"},
    {"TensorArrayV3", "handle flow"},
    {"TensorListConcat TensorListConcatV2", "tensor lengths"},
    {"TensorListPopBack", "output_handle tensor"},
    {"UnicodeDecode", "row_splits char_values"},
    {"UnicodeDecodeWithOffsets", "row_splits char_values char_to_byte_starts"},
    {"Unique UniqueV2", "y idx"},
    {"UniqueWithCounts UniqueWithCountsV2", "y idx count"},
};

/* The attribute is the length, or a list of that many types. */
static int64_t list_length(const Pb__NodeDef *node, const char *attr) {
    const Pb__AttrValue *value = node_def_attr(node, attr);
    if (value && value->kind_case == PB__ATTR_VALUE__KIND_I)
        return MIN(MAX(value->i, 0), INT32_MAX);
    return value && value->kind_case == PB__ATTR_VALUE__KIND_LIST ? (int64_t)value->list->n_type
                                                                  : 0;
}

static int64_t slot_by_definition(const Pb__NodeDef *node, const Pb__OpDef *op,
                                  const char *output) {
    int64_t slot = 0;
    for (size_t i = 0; i < op->n_output_arg; i++) {
        const Pb__ArgDef *arg = op->output_arg[i];
        if (text_is(arg->name, output))
            return slot;
        const char *attr = *arg->number_attr ? arg->number_attr : arg->type_list_attr;
        slot += *attr ? list_length(node, attr) : 1;
    }
    return 0;
}

static const char *next_word(const char *words) {
    words += strcspn(words, " ");
    return words + (*words == ' ');
}

static bool begins_with_word(const char *words, const char *word) {
    return starts_with(words, word) && strcspn(words, " *") == strlen(word);
}

static int64_t slot_by_table(const Pb__NodeDef *node, const char *outputs, const char *output) {
    for (int64_t slot = 0; *outputs; outputs = next_word(outputs)) {
        if (begins_with_word(outputs, output))
            return slot;
        char attr[64];
        slot += sscanf(outputs, "%*[^ *]*%63s", attr) == 1 ? list_length(node, attr) : 1;
    }
    return 0;
}

int64_t op_first_slot(const Pb__NodeDef *node, const Pb__OpDef *op, const char *output) {
    if (op)
        return slot_by_definition(node, op, output);
    for (size_t i = 0; i < COUNT_OF(known_ops); i++) {
        for (const char *name = known_ops[i].ops; *name; name = next_word(name)) {
            if (begins_with_word(name, node->op))
                return slot_by_table(node, known_ops[i].outputs, output);
        }
    }
    return 0;
}

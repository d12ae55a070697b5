#include "graph/traits.h"

#include <fnmatch.h>
#include <stdio.h>

#define ONLY(input) (~(UINT32_C(1) << (input)))
#define INPUT(input) (UINT32_C(1) << (input))

/* The first row with a pattern that matches is the op's. */
static const struct {
    const char *patterns;
    struct traits traits;
} rows[] = {
    {"Switch RefSwitch", {TRAIT_PASSES | TRAIT_MOVES | TRAIT_SIDE_OUTPUTS, ONLY(0)}},
    {"Identity RefIdentity Enter RefEnter Exit RefExit NextIteration RefNextIteration _Send _HostSend "
     "_Retval StopGradient PreventGradient Snapshot DeepCopy EnsureShape CheckNumerics* "
     "PlaceholderWithDefault DebugGradient*",
     {TRAIT_PASSES | TRAIT_MOVES, ONLY(0)}},
    {"_Recv _HostRecv", {TRAIT_PASSES | TRAIT_MOVES | TRAIT_FEED, 0}},
    {"Const HostConst", {TRAIT_CONSTANT, 0}},
    {"Placeholder _Arg", {TRAIT_FEED | TRAIT_MOVES, 0}},
    {"IteratorGetNext* MultiDeviceIteratorGetNext* QueueDequeue* RestoreV2", {TRAIT_FEED, ~0u}},
    {"Shape ShapeN Size Rank ZerosLike OnesLike BroadcastGradientArgs BroadcastArgs ConcatOffset "
     "TensorListLength TensorListElementShape OptionalHasValue VarIsInitializedOp VariableShape "
     "IsVariableInitialized Assert NoOp",
     {TRAIT_SHAPE | TRAIT_NOT_FLOAT, ~0u}},
    {"IsFinite IsNan IsInf", {TRAIT_TESTS | TRAIT_NOT_FLOAT, 0}},
    {"Less LessEqual Greater GreaterEqual Equal NotEqual ApproximateEqual Logical* All Any ArgMax "
     "ArgMin Where InTopK* Bucketize Multinomial StatelessMultinomial LoopCond VarHandleOp "
     "*Dataset *DatasetV? AnonymousIterator* IteratorV2 EmptyTensorList TensorListReserve OptionalNone",
     {TRAIT_NOT_FLOAT, 0}},
    {"ReadVariableOp ResourceGather* Variable VariableV2", {TRAIT_READS | TRAIT_MOVES, ~0u}},
    {"StackPop* TensorArrayRead* TensorArrayGather* TensorArrayConcat*",
     {TRAIT_READS | TRAIT_STASH | TRAIT_MOVES, ~0u}},
    {"StackPush* TensorArraySplit*", {TRAIT_STASH | TRAIT_MOVES, ONLY(1)}},
    {"TensorArrayWrite* TensorArrayScatter*", {TRAIT_STASH | TRAIT_MOVES, ONLY(2)}},
    {"Decode* Parse* StringToNumber *PyFunc* *Random* TruncatedNormal LookupTableFind*",
     {TRAIT_SOURCE, 0}},
    {"TensorScatterUpdate", {TRAIT_MOVES | TRAIT_SAME_TYPE, INPUT(1)}},
    {"AssignVariableOp Assign", {TRAIT_WRITES | TRAIT_OVERWRITES | TRAIT_MOVES, INPUT(0)}},
    {"Assign???VariableOp ResourceApply* ResourceSparseApply*", {TRAIT_WRITES, INPUT(0)}},
    {"ResourceScatter*", {TRAIT_WRITES, INPUT(0) | INPUT(1)}},
    {"AssignAdd AssignSub Apply* SparseApply*", {TRAIT_WRITES, 0}},
    {"Scatter??? ScatterUpdate ScatterNd??? ScatterNdUpdate", {TRAIT_WRITES, INPUT(1)}},
    {"Reshape ExpandDims Squeeze Transpose Tile BroadcastTo Slice StridedSlice Gather GatherV2 GatherNd "
     "Pad MirrorPad Reverse* Roll Unpack SplitV SpaceTo* BatchToSpace* DepthToSpace MatrixBandPart "
     "Diag DiagPart TopKV2 Max Min MaxPool MaxPool3D Neg Abs Relu Relu6",
     {TRAIT_MOVES | TRAIT_SAME_TYPE, ONLY(0)}},
    {"Select SelectV2 Split Fill Concat", {TRAIT_MOVES | TRAIT_SAME_TYPE, INPUT(0)}},
    {"StridedSliceGrad", {TRAIT_MOVES | TRAIT_SAME_TYPE, ONLY(4)}},
    {"ConcatV2", {TRAIT_MOVES | TRAIT_SAME_TYPE | TRAIT_LAST_IS_INDEX, 0}},
    {"Pack Maximum Minimum ClipByValue ReluGrad", {TRAIT_MOVES | TRAIT_SAME_TYPE, 0}},
    {"IdentityN", {TRAIT_PASSES | TRAIT_MOVES | TRAIT_PER_SLOT | TRAIT_SIDE_OUTPUTS, 0}},
    {"Merge RefMerge TensorList* Optional* OneHot PadV2", {TRAIT_MOVES, 0}},
    {"Cast AsString StringFormat Serialize* *Summary *SummaryV?", {TRAIT_CONVERTS, 0}},
    {"FusedBatchNorm*", {TRAIT_SIDE_OUTPUTS, 0}},
    {"Sum Mean Prod Cumsum Cumprod EuclideanNorm UnsortedSegment* Segment* SparseSoftmaxCrossEntropy*",
     {TRAIT_SAME_TYPE, ONLY(0)}},
    {"Conv?DBackpropInput* DepthwiseConv2dNativeBackpropInput", {TRAIT_SAME_TYPE, INPUT(0)}},
    {"Conv?DBackpropFilter* DepthwiseConv2dNativeBackpropFilter", {TRAIT_SAME_TYPE, INPUT(1)}},
    {"Add AddV2 AddN Sub Mul RealDiv Div DivNoNan FloorDiv FloorMod Pow Square SquaredDifference Sqrt "
     "Rsqrt Reciprocal Exp Expm1 Log Log1p Sin Cos Tanh Sigmoid Softplus Acos Asin Atanh Acosh Softmax "
     "LogSoftmax SoftmaxCrossEntropy* BiasAdd BiasAddGrad MatMul BatchMatMul* Einsum Conv?D "
     "DepthwiseConv2dNative AvgPool L2Loss SqrtGrad RsqrtGrad TanhGrad SigmoidGrad",
     {TRAIT_SAME_TYPE, 0}},
};

static bool matches_any(const char *op, const char *patterns) {
    for (size_t size; *patterns; patterns += size + (patterns[size] == ' ')) {
        char pattern[64];
        size = strcspn(patterns, " ");
        snprintf(pattern, sizeof pattern, "%.*s", (int)size, patterns);
        if (fnmatch(pattern, op, 0) == 0)
            return true;
    }
    return false;
}

bool traits_of(struct trait_cache *cache, const char *op, struct traits *traits,
               struct error *error) {
    struct traits *known = op ? map_get_text(&cache->by_op, op) : NULL;
    *traits = known ? *known : (struct traits){0};
    if (known || !op)
        return true;
    for (size_t i = COUNT_OF(rows); i--;) {
        if (matches_any(op, rows[i].patterns))
            *traits = rows[i].traits;
    }
    known = (void *)arena_copy(&cache->arena, traits, sizeof *traits, error);
    return known && map_put_text(&cache->by_op, op, known, error);
}

void trait_cache_release(struct trait_cache *cache) {
    map_release(&cache->by_op);
    arena_release(&cache->arena);
}

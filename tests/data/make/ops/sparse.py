"""SparseTensors: moving their entries, and computing on their values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked

raw = tf.raw_ops
SORTED = [[0, 0, 1], [0, 2, 0], [0, 2, 1], [2, 0, 0], [2, 1, 1], [2, 4, 1]]
SHUFFLED = [SORTED[i] for i in (4, 1, 5, 0, 2, 3)]
OTHERS = [[0, 0, 0], [0, 2, 0], [2, 0, 0], [2, 1, 1], [3, 3, 0]]
SHAPE = [4, 5, 2]
CELLS = [[2, 1], [0, 0], [0, 3], [2, 1], [1, 2]]
WORDS = ["a", "", "bc", "d", "e", "f"]
NOTHING = (np.zeros([0, 3], np.int64), normal(0), SHAPE)


def sparse(indices: Any, values: Any, shape: Any = SHAPE) -> tf.SparseTensor:
    return tf.SparseTensor(np.int64(indices), values, shape)


def parts(x: tf.SparseTensor) -> list[tf.Tensor]:
    return [x.indices, x.values, x.dense_shape]


def call(op: str, *inputs: Any, **attributes: Any) -> Any:
    """A raw op, with its inputs by position; a SparseTensor is three."""
    flat = [p for x in inputs for p in (parts(x) if isinstance(x, tf.SparseTensor) else [x])]
    function = getattr(raw, op)
    names = function.__wrapped__.__code__.co_varnames
    return function(**dict(zip(names, flat, strict=False)), **attributes)


def with_gradients(make: Callable[..., Any], *values: np.ndarray) -> list[tf.Tensor]:
    inputs = [tf.constant(value) for value in values]
    results = tf.nest.flatten(make(*inputs), expand_composites=True)
    floats = next(result for result in results if result.dtype.is_floating)
    return [*results, *map(tf.convert_to_tensor, tf.gradients(floats, inputs, floats + 1))]


def products(dtype: Any, make: Callable[..., np.ndarray]) -> list[tf.Tensor]:
    return [
        call(
            "SparseTensorDenseMatMul",
            sparse(CELLS, make(5, dtype=dtype), [4, 4]),
            make(*((3, 4) if b else (4, 3)), dtype=dtype),
            adjoint_a=a,
            adjoint_b=b,
        )
        for a, b in ((False, False), (True, True))
    ]


def columns() -> list[Any]:
    return [
        sparse([[0, 0], [0, 1], [1, 0], [2, 0]], WORDS[:4], [3, 2]),
        sparse([[0, 0], [0, 1], [2, 2]], np.int64([5, -6, 1 << 40]), [3, 3]),
        tf.constant([["p", "q"], ["r", "s"], ["t", "u"]]),
        tf.constant(np.int64([[1], [2], [3]])),
    ]


def set_operations(a: Any, b: Any) -> list[list[tf.Tensor]]:
    differences = [tf.sets.difference(a, b, is_forward) for is_forward in (True, False)]
    return [parts(x) for x in (tf.sets.union(a, b), tf.sets.intersection(a, b), *differences)]


def embedded() -> list[tf.Tensor]:
    ids = sparse(SORTED, np.int64([2, -1, 0, 1, 2, 2]))
    lookup = tf.nn.safe_embedding_lookup_sparse
    return with_gradients(lambda table: lookup(table, ids), normal(3, 2))


with Cases(__file__) as cases:
    cases.add("SparseToDense", lambda: tf.sparse.to_dense(sparse(SORTED, spoiled(6)), 7.0))
    cases.add("SparseToDense strings", lambda: tf.sparse.to_dense(sparse(SORTED, WORDS), "-"))
    cases.add("SparseToDense nothing", lambda: tf.sparse.to_dense(sparse(*NOTHING)))
    cases.add(
        "SparseToDense of one axis",
        lambda: [call("SparseToDense", at, [4], True, False) for at in (2, [0, 3])],
    )
    cases.add(
        "SparseToDense unchecked",
        lambda: call("SparseToDense", CELLS, [3, 4], normal(5), 0.0, validate_indices=False),
    )
    for at, refusal in (([1, 0], "out of order"), ([1, 1], "repeated"), ([4], "outside [4]")):
        cases.add(
            f"SparseToDense at {at}",
            lambda at=at: call("SparseToDense", at, [4], 1, 0),
            refusal=refusal,
        )

    cases.add(
        "SparseReshape",
        lambda: [call("SparseReshape", SHUFFLED, SHAPE, s) for s in ([-1], [2, -1, 2, 5], SHAPE)],
    )
    cases.add(
        "SparseReshape nothing", lambda: call("SparseReshape", NOTHING[0], [0, 2, 3], [-1, 2])
    )
    cases.add(
        "SparseReshape unevenly",
        lambda: call("SparseReshape", SORTED, SHAPE, [3, -1]),
        refusal="cannot take the shape",
    )
    cases.add(
        "SparseReorder",
        lambda: [
            call("SparseReorder", sparse(*x))
            for x in ((SHUFFLED, WORDS), (SORTED, spoiled(6)), NOTHING)
        ],
    )
    for axis in (0, 1, -1):
        cases.add(
            f"SparseConcat on {axis}",
            lambda a=axis: parts(
                tf.sparse.concat(
                    a, [sparse(SHUFFLED, spoiled(6)), sparse(*NOTHING), sparse(OTHERS, normal(5))]
                )
            ),
        )
    cases.add(
        "SparseConcat of other shapes",
        lambda: parts(tf.sparse.concat(0, [sparse(*NOTHING), sparse([[0, 0, 0]], [1.0], [1] * 3)])),
        refusal="cannot be joined",
    )
    for start, size in (([0, 1, 0], [3, 9, 2]), ([2, 0, 1], [1, 2, 1]), ([5, 0, 0], [1, 0, 2])):
        cases.add(
            f"SparseSlice {start} {size}",
            lambda box=(start, size): with_gradients(
                lambda v: tf.sparse.slice(sparse(SORTED, v), *box), spoiled(6)
            ),
        )
    for axis, count in ((1, 3), (0, 4), (-1, 1)):
        cases.add(
            f"SparseSplit on {axis}",
            lambda a=axis, n=count: call("SparseSplit", a, sparse(SHUFFLED, WORDS), num_split=n),
        )
    cases.add(
        "SparseSplit too finely",
        lambda: call("SparseSplit", 2, sparse(SORTED, WORDS), num_split=3),
        refusal="cannot make 3 pieces",
    )

    cases.add(
        "SparseFillEmptyRows",
        lambda: with_gradients(
            lambda v, filler: call("SparseFillEmptyRows", sparse(SHUFFLED, v), filler),
            spoiled(6),
            normal(),
        ),
    )
    cases.add(
        "SparseFillEmptyRows strings",
        lambda: call("SparseFillEmptyRows", sparse(SORTED, WORDS), "-"),
    )
    cases.add(
        "SparseFillEmptyRows nothing",
        lambda: [call("SparseFillEmptyRows", sparse(*NOTHING[:2], [n, 1, 1]), 1.0) for n in (0, 2)],
    )
    cases.add(
        "SparseFillEmptyRows outside",
        lambda: call("SparseFillEmptyRows", sparse(SORTED, WORDS, [2, 5, 2]), ""),
        refusal="row 2 is not in [0,2)",
    )

    for op in ("Add", "Mul", "Div"):
        cases.add(
            f"SparseDenseCwise{op}",
            lambda op=op: [
                call(f"SparseDenseCwise{op}", sparse(SHUFFLED, values), dense)
                for values, dense in (
                    (spoiled(6), spoiled(4, 1, 2)),
                    (normal(6), np.float32(3)),
                    (normal(6, dtype=np.int32), np.int32([2, -3])),
                )
            ],
        )
    cases.add(
        "SparseDenseCwiseMul by a wider tensor",
        lambda: call("SparseDenseCwiseMul", sparse(SORTED, normal(6)), normal(3)),
        refusal="cannot be broadcast",
    )
    cases.add(
        "SparseDenseCwiseDiv by zero",
        lambda: call("SparseDenseCwiseDiv", sparse(SORTED, normal(6)), [1.0, 0.0]),
        refusal="divided by zero",
    )
    cases.add(
        "SparseDenseCwiseDiv with a zero that meets no entry",
        lambda: call(
            "SparseDenseCwiseDiv",
            tf.SparseTensor([[0, 0], [0, 1]], [1.0, 3.0], [2, 2]),
            [[2.0], [0.0]],
        ),
    )
    for threshold in (0.0, 2.0):
        cases.add(
            f"SparseAdd above {threshold}",
            lambda t=threshold: with_gradients(
                lambda a, b: tf.sparse.add(sparse(SORTED, a), sparse(OTHERS, b), t),
                np.float32([np.nan, 1, 0, np.inf, 3, 1]),
                np.float32([1, -1, -np.inf, -1, 2]),
            ),
        )
    for op in ("SparseSparseMaximum", "SparseSparseMinimum"):
        cases.add(
            op,
            lambda op=op: [
                call(op, sparse(SORTED, make(6, dtype=d)), sparse(OTHERS, make(5, dtype=d)))
                for d, make in ((np.float32, spoiled), (np.float16, spoiled), (np.int8, normal))
            ],
        )
    cases.add(
        "SparseTensorDenseAdd",
        lambda: call("SparseTensorDenseAdd", CELLS, spoiled(5), [3, 4], normal(3, 4)),
    )

    for dtype, make in (
        (np.float32, spoiled),
        (np.float16, normal),
        (np.float64, normal),
        (np.complex64, normal),
        (np.int32, normal),
    ):
        cases.add(
            f"SparseTensorDenseMatMul {dtype.__name__}", lambda d=dtype, m=make: products(d, m)
        )
    cases.add(
        "SparseTensorDenseMatMul with gradients",
        lambda: with_gradients(
            lambda a, b: tf.sparse.sparse_dense_matmul(sparse(CELLS, a, [3, 4]), b),
            normal(5),
            normal(4, 35),
        ),
    )
    cases.add(
        "SparseTensorDenseMatMul outside",
        lambda: call(
            "SparseTensorDenseMatMul", CELLS, normal(5), unchecked(np.int64([3, 3])), normal(3, 2)
        ),
        refusal="entry 2 is outside [3,3]",
    )

    for op in ("Sum", "SumSparse", "Max", "MaxSparse"):
        cases.add(
            f"SparseReduce{op}",
            lambda op=op: [
                call(f"SparseReduce{op}", sparse(*x), axes, keep_dims=keeps)
                for x, axes, keeps in (
                    ((SHUFFLED, normal(6)), [1], False),
                    ((SHUFFLED, -np.abs(normal(6, dtype=np.int32))), [-1, 0], True),
                    ((SORTED, np.float32([1, np.inf, 2, 3, -np.inf, 4])), [2, 1], False),
                    ((SORTED, normal(6)), [0, 1, 2], "Sparse" in op),
                    (NOTHING, 0, False),
                )
            ],
        )
    cases.add(
        "SparseSoftmax",
        lambda: [
            call("SparseSoftmax", sparse(*x))
            for x in (
                (SHUFFLED, normal(6)),
                (SORTED, np.float32([np.inf, 0, -99, np.nan, -np.inf, 1])),
                (CELLS[:3], normal(3, dtype=np.float64), [3, 4]),
            )
        ],
    )

    for buckets in (0, 1000):
        cases.add(
            f"SparseCross into {buckets} buckets",
            lambda n=buckets: parts(tf.sparse.cross_hashed(columns(), n)),
        )
    cases.add("SparseCrossV2", lambda: parts(tf.sparse.cross(columns(), separator="+")))
    cases.add("SparseCrossV2 dense", lambda: parts(tf.sparse.cross(columns()[2:])))
    cases.op(
        "SparseCross",
        "as text",
        indices=[],
        values=[],
        shapes=[],
        dense_inputs=[[["a", "b"]], [["c"]]],
        hashed_output=False,
        num_buckets=0,
        hash_key=0,
        out_type=tf.string,
        internal_type=tf.string,
    )

    cases.add("SparseFillEmptyRows in an embedding", embedded)

    rows = [[0, 0], [0, 1], [0, 3], [2, 0], [2, 1], [2, 2]]
    cases.add(
        "DenseToDenseSetOperation",
        lambda: set_operations(normal(2, 2, 3, dtype=np.int8) // 4, np.int8([[[1], [-1]]] * 2)),
    )
    cases.add(
        "DenseToDenseSetOperation of nothing",
        lambda: parts(tf.sets.difference(np.zeros([1, 0], np.int32), [[1]])),
    )
    cases.add(
        "DenseToDenseSetOperation of other shapes",
        lambda: parts(tf.sets.union([[1]], unchecked([[1], [2]]))),
        refusal="shapes [1] and [2]",
    )
    cases.add(
        "DenseToSparseSetOperation",
        lambda: set_operations([["b", "bc"], ["a", "a"], ["f", "z"]], sparse(rows, WORDS, [3, 4])),
    )
    cases.add(
        "SparseToSparseSetOperation",
        lambda: set_operations(sparse(SORTED, [1, 3, 2, 4, 5, 6]), sparse(OTHERS, [1, 2, 3, 5, 7])),
    )
    cases.add("SetSize", lambda: tf.sets.size(sparse(rows, [1, 2, 1, 3, 2, 1], [4, 4])))

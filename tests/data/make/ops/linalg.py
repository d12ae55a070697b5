"""Linear algebra."""

from itertools import product
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, unchecked

raw = tf.raw_ops
DTYPES = (np.float32, np.float64, np.complex64, np.complex128)
SINGULAR = np.float32([[1, 2], [2, 4]])
NOT_FINITE = np.float32([[[np.nan, 1], [1, 2]], [[2, 1], [1, np.nan]], [[np.inf, 1], [1, 2]]])


def tame(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """Far from singular, though it needs pivoting."""
    return (normal(*shape, dtype=dtype) + 4 * np.roll(np.eye(shape[-1]), 1, 0)).astype(dtype)


def definite(*shape: int, dtype: Any) -> np.ndarray:
    """With rubbish above the diagonal, which is not read."""
    root = tame(*shape, dtype=dtype)
    return np.tril(root @ root.conj().swapaxes(-1, -2)) + np.triu(root, 1)


def rebuilt(left: tf.Tensor, values: tf.Tensor, right: tf.Tensor) -> list[tf.Tensor]:
    """What does not depend on the vectors' signs."""
    count = values.shape[-1]
    middle = np.eye(left.shape[-1], count), np.eye(right.shape[-1], count)
    first, last = (tf.constant(part, values.dtype) for part in middle)
    factor = raw.Einsum(inputs=[left @ first, values], equation="...ij,...j->...ij")
    squares = [tf.matmul(side, side, adjoint_a=True) for side in (left, right)]
    return [values, tf.matmul(factor, right @ last, adjoint_b=True), *squares]


def singular_values(matrix: np.ndarray, is_full: bool) -> list[tf.Tensor]:
    values, left, right = raw.Svd(input=matrix, full_matrices=is_full)
    return rebuilt(left, values, right)


def eigenvalues(matrix: np.ndarray) -> list[tf.Tensor]:
    values, vectors = raw.SelfAdjointEigV2(input=matrix)
    return rebuilt(vectors, values, vectors)


def triangular(dtype: Any) -> list[tf.Tensor]:
    matrix = normal(2, 1, 3, 3, dtype=dtype) + 4 * np.eye(3, dtype=dtype)
    sides = normal(2, 3, 1, dtype=dtype)
    return [
        raw.MatrixTriangularSolve(matrix=matrix, rhs=sides, lower=lower, adjoint=adjoint)
        for lower, adjoint in product((False, True), repeat=2)
    ]


with Cases(__file__) as cases:
    for dtype in DTYPES:
        name, atol = dtype.__name__, 100 * float(np.finfo(dtype).eps)
        cases.op("Cholesky", name, input=definite(2, 3, 3, dtype=dtype))
        for op in ("MatrixInverse", "MatrixDeterminant", "LogMatrixDeterminant", "Lu"):
            cases.op(op, name, input=tame(2, 3, 3, dtype=dtype))
        cases.op("MatrixInverse", name, input=tame(2, 2, dtype=dtype), adjoint=True)
        for adjoint in (False, True):
            system = {"matrix": tame(2, 3, 3, dtype=dtype), "rhs": normal(2, 3, 2, dtype=dtype)}
            cases.op("MatrixSolve", name, **system, adjoint=adjoint)
        cases.add(f"MatrixTriangularSolve {name}", lambda d=dtype: triangular(d))
        for shape, is_full in (((2, 4, 2), False), ((4, 2), True), ((2, 4), True), ((3, 3), False)):
            matrix, about = normal(*shape, dtype=dtype), f"{name} {shape}"
            cases.op("Qr", about, input=matrix, full_matrices=is_full, atol=atol)
            cases.add(f"Svd {about}", lambda m=matrix, f=is_full: singular_values(m, f), atol=atol)
        matrix = normal(2, 4, 4, dtype=dtype)
        cases.add(f"SelfAdjointEigV2 {name}", lambda m=matrix: eigenvalues(m), atol=atol)

    for op in "Cholesky MatrixInverse MatrixDeterminant LogMatrixDeterminant Lu Qr".split():
        cases.op(op, "of nothing", input=normal(2, 0, 0))
        cases.op(op, "of no matrices", input=normal(0, 2, 2))
    for op in "Cholesky MatrixDeterminant LogMatrixDeterminant".split():
        cases.op(op, "of a singular matrix", input=SINGULAR)
        cases.op(op, "of NaN and Inf", input=NOT_FINITE)
    for op in ("MatrixInverse", "Lu"):
        cases.op(op, "of a singular matrix", input=SINGULAR, refusal="not invertible")
        cases.op(op, "of NaN", input=NOT_FINITE[0], refusal="not invertible")
    cases.op("Lu", "with int64", input=tame(2, 2), output_idx_type=tf.int64)
    cases.op("MatrixInverse", "float16", input=tame(2, 2, dtype=np.float16))
    cases.op("MatrixDeterminant", "that overflows", input=np.float32([[1e30, 0], [0, -1e30]]))
    cases.op("MatrixSolve", "of NaN", matrix=tame(2, 2), rhs=[[np.nan, 1], [1, 2]])
    cases.op("MatrixSolve", "for nothing", matrix=SINGULAR, rhs=normal(2, 0))
    cases.op("MatrixTriangularSolve", "by 0", matrix=[[1.0, 0], [1, 0]], rhs=[[1.0, 1], [1, 2]])
    cases.add(
        "Cholesky of an oblong",
        lambda: raw.Cholesky(input=unchecked(normal(2, 3))),
        refusal="must be square",
    )
    cases.op("Qr", "of long columns", input=normal(37, 3))
    cases.op("Qr", "of a triangle", input=np.float32([[2, 1, 0], [0, -3, 0], [0, 0, 0]]))
    cases.op("Qr", "of NaN", input=NOT_FINITE[:2])
    cases.add("Svd of rank 1", lambda: singular_values(np.outer([1.0, 2, 3], [1, 0, -1]), True))
    cases.add("Svd of zeros", lambda: singular_values(np.zeros([2, 3]), False))
    huge = normal(3, 2, dtype=float) * 1e200
    cases.add("Svd of huge values", lambda: raw.Svd(input=huge, compute_uv=False).s)
    cases.op("Svd", "of NaN", input=NOT_FINITE[0])
    cases.op("Svd", "of nothing", input=normal(0, 2))
    cases.add("SelfAdjointEigV2 of a pair", lambda: eigenvalues(np.float64([[0, 1], [1, 0]])))
    cases.add(
        "SelfAdjointEigV2 without vectors",
        lambda: raw.SelfAdjointEigV2(input=normal(3, 3), compute_v=False).e,
    )
    cases.op("Qr", "as an orthogonal initializer needs it", input=normal(48, 12), atol=1e-5)
    cases.op("SelfAdjointEigV2", "of nothing", input=normal(0, 0))
    cases.op("SelfAdjointEigV2", "of NaN", input=NOT_FINITE[0], refusal="not finite")

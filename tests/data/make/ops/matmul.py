"""Matrix products."""

from itertools import product

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked

raw = tf.raw_ops
BOTH_WAYS = list(product((False, True), repeat=2))
BFLOAT16 = tf.bfloat16.as_numpy_dtype


def plain(rows: int, depth: int, columns: int, dtype: type = np.float32) -> list[tf.Tensor]:
    a, b = normal(rows, depth, dtype=dtype), normal(depth, columns, dtype=dtype)
    return [
        raw.MatMul(a=a.T if ta else a, b=b.T if tb else b, transpose_a=ta, transpose_b=tb)
        for ta, tb in BOTH_WAYS
    ]


def stacked(left: list[int], right: list[int], dtype: type = np.float32) -> list[tf.Tensor]:
    a, b = normal(*left, 2, 3, dtype=dtype), normal(*right, 3, 2, dtype=dtype)
    return [
        raw.BatchMatMulV2(
            x=a.swapaxes(-1, -2) if ta else a, y=b.swapaxes(-1, -2) if tb else b, adj_x=ta, adj_y=tb
        )
        for ta, tb in BOTH_WAYS
    ]


def large(*shape: int) -> tf.Tensor:
    """Small whole numbers, so that sums are exact in any order."""
    values = raw.StatelessRandomUniformInt(shape=shape, seed=[1, 2], minval=-2, maxval=3)
    return tf.cast(values, tf.float32)


def in_parts(a: list[int], b: list[int], adj_x: bool, adj_y: bool) -> tf.Tensor:
    whole = raw.BatchMatMulV2(x=large(*a), y=large(*b), adj_x=adj_x, adj_y=adj_y)
    axes = "abc"[: len(a)]
    return raw.Einsum(inputs=[whole, large(*whole.shape)], equation=f"{axes},{axes}->")


EQUATIONS = {
    "ij,jk->ik": [(2, 3), (3, 4)],
    "ji,kj->ki": [(3, 2), (4, 3)],
    "BTNH,BSNH->BNTS": [(2, 3, 2, 2), (2, 4, 2, 2)],
    "abc,cde->abde": [(2, 2, 3), (3, 2, 2)],
    "abcd,dce->eab": [(2, 1, 3, 2), (2, 3, 2)],
    "...ij,...jk->...ik": [(2, 1, 2, 3), (3, 3, 2)],
    "i...j,j...->...i": [(2, 3, 2), (2, 2, 1)],
    "...a,ab->...b": [(2, 2, 3), (3, 2)],
    "iij,jkk->ki": [(2, 2, 3), (3, 4, 4)],
    "ax,yb->ba": [(2, 3), (4, 2)],
    "i,i->": [(3,), (3,)],
    "i,j->iji": [(2,), (3,)],
    ",a->a": [(), (2,)],
    "ab,bc->ac": [(2, 0), (0, 3)],
    "ab,cb->ca": [(0, 2), (3, 2)],
    "abc->cab": [(2, 3, 2)],
    "abc->b": [(2, 3, 2)],
    "ab->a": [(2, 0)],
    "ii->": [(3, 3)],
    "...ii->...i": [(2, 3, 3)],
    "i->ii": [(3,)],
    "->": [()],
}

with Cases(__file__) as cases:
    for dtype in (np.float16, BFLOAT16, np.float32, np.float64, np.int32, np.int64, np.complex64):
        name = np.dtype(dtype).name
        cases.add(f"MatMul {name}", lambda d=dtype: plain(2, 3, 4, d))
        cases.op(
            "Einsum",
            name,
            inputs=[normal(2, 3, 2, dtype=dtype), normal(3, 2, dtype=dtype)],
            equation="abx,bc->ca",
            atol=0.04 if np.dtype(dtype).itemsize == 2 else None,
        )
    cases.add("MatMul of nothing", lambda: [plain(2, 0, 3), plain(0, 2, 3), plain(2, 0, 1, int)])
    cases.op("MatMul", "of NaN and Inf", a=spoiled(4, 3), b=np.float32([[0, 1], [0, -1], [0, 2]]))
    cases.op("MatMul", "that overflows", a=[[1e30, 1e-30]], b=[[1e30, 0], [0, 1e-10]], atol=0)
    cases.op("MatMul", "that wraps", a=[[2**30, 3]], b=[[6], [1]])
    cases.add(
        "MatMul of a misfit",
        lambda: tf.matmul(unchecked(normal(2, 3)), normal(2, 3)),
        refusal="3 columns cannot be multiplied by 2 rows",
    )
    cases.op("SparseMatMul", a=normal(3, 2), b=normal(3, 2, dtype=BFLOAT16), transpose_a=True)

    cases.op("BatchMatMul", x=normal(2, 2, 3), y=spoiled(2, 2, 3), adj_y=True)
    for left, right in ([[2, 1], [3]], [[3], []], [[], [2]], [[2], [1, 1]], [[0], [1]]):
        cases.add(f"BatchMatMulV2 {left} {right}", lambda a=left, b=right: stacked(a, b))
    for dtype in (np.complex64, np.complex128, np.int16):
        cases.add(f"BatchMatMulV2 {dtype.__name__}", lambda d=dtype: stacked([2], [2], d))
    cases.add("BatchMatMulV2 in bands", lambda: in_parts([700, 130], [130, 110], False, False))
    cases.add("BatchMatMulV2 in bands across", lambda: in_parts([130, 110], [700, 130], True, True))
    cases.add("BatchMatMulV2 in groups", lambda: in_parts([21, 64, 64], [21, 64, 64], True, False))
    cases.op(
        "BatchMatMulV3",
        x=np.int8([[[100, -100]]]),
        y=np.uint8([[200], [3]]),
        Tout=tf.int32,
    )

    for equation, shapes in EQUATIONS.items():
        cases.op("Einsum", equation, inputs=[normal(*s) for s in shapes], equation=equation)
    cases.op("Einsum", "of NaN", inputs=[spoiled(4, 3), normal(3)], equation="ab,b->a")
    for equation, refusal in {
        "ab,ab->a": "the label 'a' is both 2 and 3",
        "a,bc->a": "the term 'a' does not fit",
        "...,bc->b": "the term 'b' does not fit",
    }.items():
        cases.add(
            f"Einsum {equation}",
            lambda e=equation: raw.Einsum(
                inputs=[unchecked(normal(2, 3)), unchecked(normal(3, 3))], equation=e
            ),
            refusal=refusal,
        )

    for dtype in (np.float32, np.float64, np.int8, np.uint16):
        cases.op("Cross", dtype.__name__, a=normal(2, 3, dtype=dtype), b=normal(2, 3, dtype=dtype))
    cases.op("Cross", "of NaN", a=spoiled(4, 3), b=normal(4, 3))

"""Constants, sequences, repeats, margins and diagonals."""

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked

raw = tf.raw_ops
WIDTHS = (np.int8, np.float16, np.float32, np.float64, np.complex128)
WORDS = [["a", "bc"], ["", "d"]]


def band_ops(version: str, band: list[int], **align: str) -> list[tf.Tensor]:
    matrices = spoiled(2, 3, 4)
    part = getattr(raw, f"MatrixDiagPart{version}")(
        input=matrices, k=band, padding_value=9.0, **align
    )
    made = [
        getattr(raw, f"MatrixDiag{version}")(
            diagonal=part, k=band, num_rows=rows, num_cols=columns, padding_value=7.0, **align
        )
        for rows, columns in ((3, 4), (-1, -1), (-1, 8))
    ]
    replace = getattr(raw, f"MatrixSetDiag{version}")
    return [part, *made, replace(input=normal(2, 3, 4), diagonal=part, k=band, **align)]


def zeros_of_a_list() -> tf.Tensor:
    values = raw.TensorListFromTensor(tensor=normal(2, 3), element_shape=[3])
    return raw.TensorListStack(
        input_handle=raw.ZerosLike(x=values), element_shape=[3], element_dtype=tf.float32
    )


with Cases(__file__) as cases:
    for dtype in WIDTHS:
        name, x = dtype.__name__, normal(2, 3, dtype=dtype)
        cases.op("Fill", name, dims=[3, 7], value=x[0, 0])
        cases.add(f"ZerosLike {name}", lambda x=x: [raw.ZerosLike(x=x), raw.OnesLike(x=x)])
        cases.op("Tile", name, input=x, multiples=[2, 3])
        cases.op("PadV2", name, input=x, paddings=[[1, 0], [2, 3]], constant_values=x[0, 0])
    cases.op("Fill", "strings", dims=np.int64([2]), value="ab")
    cases.op("Fill", "nothing", dims=[2, 0], value=np.nan)
    cases.add("Fill -1", lambda: raw.Fill(dims=unchecked([-1]), value=1), refusal="negative")
    cases.op("ZerosLike", "strings", x=WORDS)
    cases.op("ZerosLike", "NaN", x=spoiled(4))
    cases.add("ZerosLike a list", zeros_of_a_list)
    cases.op("OnesLike", "bool", x=[False, True])
    cases.op("Empty", shape=[2, 3], dtype=tf.int64, init=True)

    for dtype in (tf.int32, tf.int64, tf.float16, tf.bfloat16, tf.float32, tf.float64):
        cases.add(
            f"Range {dtype.name}",
            lambda d=dtype: [
                tf.range(*(tf.constant(n, d) for n in ends))
                for ends in ((0, 5, 1), (7, -4, -3), (2, 2, 1), (-3, 9, 4))
            ],
        )
    cases.op("Range", "fractions", start=-1.0, limit=0.3, delta=0.1)
    cases.add("Range away", lambda: tf.range(0, 3, unchecked(-1)), refusal="does not lead")
    cases.add("LinSpace", lambda: [raw.LinSpace(start=-1.0, stop=2.3, num=n) for n in (1, 2, 12)])
    cases.op("LinSpace", "to Inf", start=np.float64(0), stop=np.float64(np.inf), num=4)

    for axis in (-1, 0, 1):
        cases.add(
            f"OneHot on axis {axis}",
            lambda a=axis: tf.one_hot([[0, 2, -1], [3, 1, 1]], 3, np.inf, -1.0, a),
        )
    cases.op("OneHot", "strings", indices=np.uint8(1), depth=2, on_value="on", off_value="off")
    cases.op("OneHot", "no depth", indices=np.int64([0]), depth=0, on_value=1, off_value=0)

    cases.add(
        "Tile",
        lambda: [
            raw.Tile(input=spoiled(2, 1, 3), multiples=m) for m in ([1, 1, 1], [1, 4, 1], [2, 0, 1])
        ],
    )
    cases.op("Tile", "strings", input=WORDS, multiples=np.int64([1, 2]))
    cases.add("Tile -1", lambda: tf.tile([1], unchecked([-1])), refusal="cannot be -1")

    cases.op("Pad", input=spoiled(2, 2, 2, 3), paddings=[[0, 0], [1, 2], [1, 1], [0, 0]])
    cases.op("Pad", "nothing", input=normal(0, 2), paddings=np.int64([[1, 1], [0, 1]]))
    cases.op("Pad", "by nothing", input=normal(2), paddings=[[0, 0]])
    cases.op("PadV2", "strings", input=WORDS, paddings=[[0, 1], [1, 0]], constant_values="-")
    cases.add("Pad -1", lambda: tf.pad([1], unchecked([[-1, 0]])), refusal="cannot be -1")
    for mode in ("REFLECT", "SYMMETRIC"):
        margins = [[1, 0], [2, 1], [1, 2]]
        cases.op("MirrorPad", mode, input=spoiled(2, 3, 3), paddings=margins, mode=mode)
        for dtype in (np.float32, np.int32):
            gradient = normal(3, 6, 6, dtype=dtype)
            cases.op("MirrorPadGrad", mode, input=gradient, paddings=margins, mode=mode)
    cases.add(
        "MirrorPad too far",
        lambda: tf.pad([1, 2], unchecked([[2, 0]]), "REFLECT"),
        refusal="too short",
    )

    cases.add("Diag", lambda: [raw.Diag(diagonal=x) for x in (spoiled(3), normal(2, 2), normal(0))])
    cases.op("DiagPart", input=normal(2, 3, 2, 3, dtype=np.int64))
    cases.op("MatrixDiag", diagonal=spoiled(2, 3))
    cases.add("MatrixDiagPart", lambda: [raw.MatrixDiagPart(input=normal(2, n, 3)) for n in (0, 4)])
    cases.op("MatrixSetDiag", input=normal(2, 2, 3), diagonal=spoiled(2, 2))
    for band in ([1], [-2, 1], [1, 3], [-2, -1]):
        cases.add(f"MatrixDiagV2 {band}", lambda b=band: band_ops("V2", b))
    for align in ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"):
        cases.add(f"MatrixDiagV3 {align}", lambda a=align: band_ops("V3", [-1, 3], align=a))
    cases.add(
        "MatrixDiagPartV3 outside",
        lambda: tf.linalg.diag_part(unchecked(normal(2, 2)), k=2),
        refusal="outside the matrix",
    )
    cases.add(
        "MatrixBandPart",
        lambda: [
            tf.linalg.band_part(spoiled(2, *size), *band)
            for size in ((4, 2), (2, 3))
            for band in ((-1, 0), (0, -1), (1, 1), (0, 0))
        ],
    )

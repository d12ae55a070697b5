"""Passes each dtype through a function and an eager op, which encode values differently."""

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", "FULL_TENSOR", circular_buffer_size=-1)

FLOATS = [0.0, -1.5, 0.1, np.nan, np.inf, -np.inf]
COMPLEXES = [1.5 - 2j, complex(1, np.nan), complex(np.inf, 0)]
INTEGER_DTYPES = [tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64]

tensors = [
    *(tf.constant(FLOATS, dtype) for dtype in (tf.float16, tf.bfloat16, tf.float32, tf.float64)),
    *(tf.constant(COMPLEXES, dtype) for dtype in (tf.complex64, tf.complex128)),
    *(tf.constant([dtype.min, 1, dtype.max], dtype) for dtype in INTEGER_DTYPES),
    *(tf.constant(-2.5, dtype) for dtype in (tf.float16, tf.bfloat16, tf.float32, tf.float64)),
    *(tf.constant(dtype.min or dtype.max, dtype) for dtype in (tf.int8, tf.int64, tf.uint64)),
    tf.constant(0.0),
    tf.constant(True),
    tf.constant("scalar"),
    tf.constant([[True, False], [False, False]]),
    tf.constant([["plain", ""], ["naïve 日本語", "tab\tline\n"]]),
    tf.constant([b"ok", b"\xff\x00"]),
    tf.constant([], tf.float32, [2, 0]),
]


def copy_all() -> list[tf.Tensor]:
    return [tf.reshape(tensor, tensor.shape) for tensor in tensors]


tf.function(copy_all)()
copy_all()

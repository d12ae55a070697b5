"""Eager ops, a function and a variable. The third turn divides zero by zero."""

import argparse

import tensorflow as tf

parser = argparse.ArgumentParser()
parser.add_argument("mode")
parser.add_argument("--turns", type=int, default=4)
parser.add_argument("--buffer", type=int, default=-1)
parser.add_argument("--only-float32", action="store_true")
options = parser.parse_args()
tf.debugging.experimental.enable_dump_debug_info(
    "dump",
    options.mode,
    options.buffer,
    tensor_dtypes=[tf.float32] if options.only_float32 else None,
)


@tf.function
def normalize(levels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    signs = levels / tf.abs(levels)
    return tf.size(levels), signs * 0.5


balance = tf.Variable([[0.0, 0.0, 0.0]], name="balance")
levels = tf.constant([[3.0, 20.0, -1.5]])
for _ in range(options.turns):
    levels -= 1.0
    count, halves = normalize(levels)
    balance.assign_add(halves)
    total = tf.reduce_sum(balance.read_value())

if options.only_float32:
    # The filter drops the last output of one op and the first output of the other.
    tf.math.top_k(levels, 2)
    tf.raw_ops.SparseReorder(input_indices=[[2], [0]], input_values=[7.0, 8.0], input_shape=[3])

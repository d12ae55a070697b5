"""The filter leaves an eager Log, which makes a NaN, without its health."""

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info(
    "dump", "FULL_HEALTH", circular_buffer_size=-1, op_regex="Mul"
)
tf.math.log(tf.constant([-1.0]) * 2.0)

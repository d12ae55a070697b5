"""Records that are larger than a reader's buffer, with the one NaN near the end."""

import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", "FULL_TENSOR", circular_buffer_size=-1)


@tf.function
def negation_and_root(values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.negative(values), tf.sqrt(values)


values = (np.arange(150 * 250, dtype=np.float32) % 100).reshape(150, 250)
values[149, 240] = -1.0
negation_and_root(values)
tf.less(values[:120], 25.0)

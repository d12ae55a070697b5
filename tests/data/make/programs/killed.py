"""Dies by SIGKILL, which leaves the executions and the traces torn mid-record."""

import signal

import tensorflow as tf

writer = tf.debugging.experimental.enable_dump_debug_info(
    "dump", "FULL_HEALTH", circular_buffer_size=-1
)


@tf.function
def shrink(values: tf.Tensor) -> tf.Tensor:
    return tf.sqrt(values) - 2.0


values = tf.constant([100.0, 1e6])
for _ in range(20):
    values = shrink(values * 1.5)
writer.FlushNonExecutionFiles()
signal.raise_signal(signal.SIGKILL)

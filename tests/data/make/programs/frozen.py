"""Single eager lines serve several variables and layers, none of which changes."""

import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", "FULL_TENSOR", circular_buffer_size=-1)
variables = [tf.Variable([1.0, 1.0]), tf.Variable([5.0, 5.0])]
layers = [
    tf.keras.layers.Dense(2, use_bias=False, kernel_initializer=tf.constant_initializer(weight))
    for weight in [2.0, 3.0]
]
model = tf.keras.Sequential([tf.keras.Input((2,)), *layers])
batch = tf.constant([[1.0, 2.0]])

for _ in range(3):
    for variable in variables:
        tf.square(variable.read_value())
    model(batch)

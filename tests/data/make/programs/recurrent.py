"""A recurrent cell under Adam, fed by tf.data, with the changes that the arguments name."""

import sys

import numpy as np
import tensorflow as tf

changes = sys.argv[1:]
STEPS, LENGTH = 2, 3
random = np.random.default_rng(0)
batches = random.normal(0, 1, (STEPS, LENGTH, 2, 3)).astype("float32")
kernel = tf.Variable(random.normal(0, 0.8, (3, 3)).astype("float32"))
optimizer = tf.keras.optimizers.Adam(0.01)
optimizer.build([kernel])
activate = tf.nn.softsign if "softsign" in changes else tf.tanh
skipped = int("skipping" in changes)  # The pipeline maps one more batch, and drops it.


def train(sequence: tf.Tensor) -> None:
    with tf.GradientTape() as tape:
        state = tf.zeros([2, 3])
        for place in range(LENGTH) if tf.executing_eagerly() else tf.range(LENGTH):
            state = activate(tf.matmul(state + sequence[place], kernel))
        loss = tf.reduce_mean(tf.square(state), name="loss")
    optimizer.apply([tape.gradient(loss, kernel)], [kernel])


tf.debugging.experimental.enable_dump_debug_info("dump", "FULL_TENSOR", circular_buffer_size=-1)
data = tf.data.Dataset.from_tensor_slices(np.concatenate([batches[:skipped] + 1, batches]))
step = train if "eager" in changes else tf.function(train)
for batch in data.map(lambda values: values * 0.5).skip(skipped):
    step(batch)

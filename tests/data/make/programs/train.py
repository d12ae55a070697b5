import numpy as np
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info("dump", "FULL_TENSOR", circular_buffer_size=-1)
rng = np.random.default_rng(3)
kernel = tf.Variable(rng.normal(0, 0.01, (4, 3)).astype("float32"), name="kernel")
bias = tf.Variable(np.zeros(3, "float32"), name="bias")


@tf.function
def train_step(pixels: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        with tf.name_scope("dense"):
            probs = tf.nn.softmax(pixels @ kernel + bias)
        with tf.name_scope("loss"):
            loss = -tf.reduce_sum(labels * tf.math.log(probs))
    with tf.name_scope("sgd"):
        for weight, grad in zip([kernel, bias], tape.gradient(loss, [kernel, bias]), strict=True):
            weight.assign_sub(0.03 * grad)
    return loss


for step in range(5):
    pixels = rng.integers(0, 16, (8, 4)).astype("float32")
    labels = np.eye(3, dtype="float32")[rng.integers(0, 3, 8)]
    print(step, float(train_step(pixels, labels)))

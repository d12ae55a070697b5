"""Writes the models of tests/data/models. Run it with TensorFlow 2.19."""

import shutil
import tempfile
from pathlib import Path

import tensorflow as tf
from google.protobuf import text_format
from google.protobuf.message import Message
from tensorflow.core.protobuf import saved_model_pb2

MODELS = Path(__file__).resolve().parent.parent / "models"
v1 = tf.compat.v1


def write_both(message: Message, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".pb").write_bytes(message.SerializeToString(deterministic=True))
    stem.with_suffix(".pbtxt").write_text(text_format.MessageToString(message))


def layer() -> None:
    """Scopes, constants, a second output and a control edge."""
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 2], name="x")
        with tf.name_scope("dense"):
            kernel = tf.constant([[1.5, -2.0], [float("inf"), 0.1]], name="kernel")
            product = tf.matmul(x, kernel, transpose_b=True, name="product")
        greeting = tf.constant('say "hi"\n', name="greeting")
        _, right = tf.split(product, 2, axis=1, name="halves")
        with tf.control_dependencies([greeting]):
            tf.add(right, right, name="y")
    write_both(graph.as_graph_def(), MODELS / "layer")


def counter() -> None:
    """A variable with a saver, and a loop that is a cycle."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default():
        count = v1.get_variable("count", initializer=0, use_resource=False)
        tf.while_loop(lambda i: i < 3, lambda i: i + 1, [count], name="loop")
        meta = v1.train.Saver().export_meta_graph()
    v1.enable_control_flow_v2()
    (MODELS / "counter.meta").write_bytes(meta.SerializeToString(deterministic=True))


def ranks() -> None:
    """A SavedModel whose function reads an op's second named output."""

    @tf.function(input_signature=[tf.TensorSpec([4], tf.float32, name="scores")])
    def best(scores: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"places": tf.math.top_k(scores, 2, name="top").indices}

    saved = saved_model_pb2.SavedModel()
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(tf.Module(), folder, signatures=best)
        saved.ParseFromString(Path(folder, "saved_model.pb").read_bytes())
    write_both(saved, MODELS / "ranks" / "saved_model")
    (MODELS / "ranks-text").mkdir()
    (MODELS / "ranks" / "saved_model.pbtxt").rename(MODELS / "ranks-text" / "saved_model.pbtxt")


if __name__ == "__main__":
    shutil.rmtree(MODELS, ignore_errors=True)
    layer()
    counter()
    ranks()

"""Writes tests/data/runs: models to run, and what TensorFlow 2.19 made of them."""

import json
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from tensorflow.python.debug.lib import debug_utils  # noqa: E402
from tensorflow.python.framework.function import Defun  # noqa: E402

RUNS = Path(__file__).resolve().parent.parent / "runs"
DEBUG_OPS = ["DebugIdentity", "DebugNanCount", "DebugNumericSummary"]
v1 = tf.compat.v1


def plain_session() -> Any:
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    return v1.Session(config=config)


def write_rows(path: str, rows: list[tuple[int, str, Any]]) -> None:
    with open(path, "w") as file:
        for step, fetch, value in rows:
            array = np.asarray(value)
            row = {"step": step, "fetch": fetch, "dtype": array.dtype.name, "shape": array.shape}
            print(json.dumps({**row, "values": array.ravel().tolist()}), file=file)


def train() -> None:
    """Seeded weights, one of them in two slices, with dropout and Adam."""
    os.mkdir("train")
    batches = np.random.RandomState(0).standard_normal([3, 4, 3])
    np.save("train/x.npy", batches)
    with tf.Graph().as_default(), v1.variable_scope("", use_resource=False):
        v1.set_random_seed(1)
        x = v1.placeholder(tf.float32, [None, 3], name="x")
        first = v1.get_variable("first", [3, 4], partitioner=v1.fixed_size_partitioner(2, 1))
        second = v1.get_variable("second", [4, 1], use_resource=True)
        hidden = v1.nn.dropout(tf.tanh(x @ first, name="hidden"), rate=0.25)
        loss = tf.reduce_mean(tf.square(hidden @ second - 1), name="loss")
        v1.train.AdamOptimizer(0.1).minimize(loss, name="train")
        init, saver = v1.global_variables_initializer(), v1.train.Saver()

        def steps(session: Any) -> list[tuple[int, str, Any]]:
            losses = [session.run([loss, "train"], {x: batch})[0] for batch in batches]
            return [(step, "loss", value) for step, value in enumerate(losses)]

        with plain_session() as session:
            session.run(init)
            write_rows("train/initialized.jsonl", steps(session))
            saver.save(session, "train/model", write_state=False)
        with plain_session() as session:
            saver.restore(session, "train/model")
            write_rows("train/restored.jsonl", steps(session))


def watched() -> None:
    """A loop and a branch, dumped through each debug op."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph, plain_session() as session:
        x = tf.constant([2.0, 0.0, -1.0, np.inf], name="x")

        def body(i: tf.Tensor, y: tf.Tensor) -> list[tf.Tensor]:
            return [i + 1, tf.cond(i < 1, lambda: y * x, lambda: tf.math.log(y))]

        y = tf.identity(tf.while_loop(lambda i, _: i < 2, body, [0.0, x])[1], name="y")
        tf.io.write_graph(graph, "watched", "graph.pb", as_text=False)
        for op in DEBUG_OPS:
            options = v1.RunOptions()
            debug_utils.watch_graph(
                options, graph, op, f"file://./watched/{op}", tensor_dtype_regex_allowlist="float"
            )
            session.run(y, options=options)
    v1.enable_control_flow_v2()
    for graph_file in Path("watched").glob("*/*/_tfdbg_graph_*"):
        graph_file.unlink()  # they hold the URL, and are most of the bytes


class Served(tf.Module):
    def __init__(self) -> None:
        Path("colours.txt").write_text("red\ngreen\nblue\n")
        words = tf.lookup.TextFileInitializer("colours.txt", tf.string, -2, tf.int64, -1)
        self.table = tf.lookup.StaticHashTable(words, -1)
        self.scale = tf.Variable([1.0, 0.5], name="scale")

    @tf.function
    def terms(self, p: tf.Tensor) -> tf.Tensor:
        return p * tf.math.log(p)

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.float32, name="x")])
    def serve(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        scaled = x * self.scale
        return {"scaled": scaled, "entropy": -tf.reduce_sum(self.terms(scaled), 1)}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="words")])
    def lookup(self, words: tf.Tensor) -> dict[str, tf.Tensor]:
        tf.print("looking up", words)
        return {"ids": self.table.lookup(words)}

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32, name="turns")])
    def descend(self, turns: tf.Tensor) -> dict[str, tf.Tensor]:
        """The root is first taken of a negative number in the fifth turn."""
        level, total = tf.constant(3.0), tf.constant(0.0)
        for turn in tf.range(turns):
            total += tf.sqrt(level) if turn > 0 else 0.0
            level -= 1
        return {"total": total}


def served() -> None:
    module = Served()
    signatures = {"serving_default": module.serve, "lookup": module.lookup, "loop": module.descend}
    tf.saved_model.save(module, "served", signatures)
    Path("colours.txt").unlink()
    Path("served/fingerprint.pb").unlink()
    results = module.serve([[0.25, 3.0], [1.0, 1.0]])
    write_rows("served.jsonl", [(0, key, results[key]) for key in sorted(results)])


def namesakes() -> None:
    """TensorFlow 1 lists its assets in a collection, and renames the second of one name."""
    with tf.Graph().as_default(), plain_session() as session:
        word, ids = v1.placeholder(tf.string, [], name="word"), {}
        for name, lines in ("first", "red\ngreen\n"), ("second", "green\nred\n"):
            os.mkdir(name)
            Path(name, "words.txt").write_text(lines)
            words = tf.lookup.TextFileInitializer(f"{name}/words.txt", tf.string, -2, tf.int64, -1)
            ids[name] = v1.lookup.StaticHashTable(words, -1).lookup(word)
        start = v1.tables_initializer()
        session.run(start)
        results = session.run(ids, {word: "red"})
        write_rows("namesakes.jsonl", [(0, key, results[key]) for key in sorted(results)])
        builder = v1.saved_model.Builder("namesakes")
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": v1.saved_model.predict_signature_def({"word": word}, ids)},
            v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=start,
        )
        builder.save()
        builder.save(as_text=True)
    for name in ids:
        shutil.rmtree(name)


def nest(kinds: list[str], innermost: Callable[[], Any]) -> Any:
    """Each kind of function holds the next, and uses no result of it."""
    if not kinds:
        return innermost()

    def body(number: Any) -> Any:
        nest(kinds[1:], innermost)
        return tf.add(number, 1)

    zero, kind = v1.placeholder_with_default(0, []), kinds[0].removeprefix("unlowered_")
    if kind == "defun":
        return Defun(tf.int32)(body)(zero)
    if kind == "function":
        return tf.function(body, autograph=False)(zero)
    if kind == "if":
        result = tf.cond(zero < 1, partial(body, 0), lambda: zero)
    elif kind == "case":
        result = tf.switch_case(zero, [partial(body, 0), lambda: zero])
    else:
        result = tf.nest.flatten(tf.while_loop(lambda number: number < 3, body, [zero]))[0]
    if kind != kinds[0]:
        result.op.inputs[0].op._clear_attr("_lower_using_switch_merge")
    return result


def effects() -> None:
    """Whether an update that nothing waits for happens. Each case has a variable of its own."""
    flows = ["if", "case", "while"]
    cases = [*flows, *(f"unlowered_{flow}" for flow in flows), "defun", "function.if"]
    cases += [f"defun.{inner}" for inner in ["defun", *flows]] + ["if.defun", "unlowered_if.while"]
    with tf.Graph().as_default() as graph, plain_session() as session:
        for case in cases:
            count = v1.get_variable(f"{case}/count", initializer=0, use_resource=True)
            with tf.control_dependencies([nest(case.split("."), partial(count.assign_add, 1))]):
                tf.identity(count.read_value(), name=f"{case}/after")
        session.run(v1.global_variables_initializer())
        names = [f"{case}/after" for case in cases]
        write_rows("effects.jsonl", [(0, name, session.run(f"{name}:0")) for name in names])
        tf.io.write_graph(graph, ".", "effects.pb", as_text=False)


if __name__ == "__main__":
    shutil.rmtree(RUNS, ignore_errors=True)
    RUNS.mkdir()
    os.chdir(RUNS)  # so that no file holds an absolute path
    train()
    watched()
    served()
    namesakes()
    effects()

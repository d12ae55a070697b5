"""Drives tfdump-serve with TensorFlow 2.19: serve_client.py SCENARIO...

Each scenario starts a server of its own, and has TensorFlow's reader validate every root.
Run it only where loopback is the only interface, as serve.bats does.
"""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.debug.lib import debug_data, debug_utils
from tensorflow.python.debug.wrappers.grpc_wrapper import TensorBoardDebugWrapperSession

Row = dict[str, Any]
IDENTITY, SUMMARY = "DebugIdentity", "DebugNumericSummary"
GATED_IDENTITY, GATED_SUMMARY = (f"{op}(gated_grpc=true)" for op in (IDENTITY, SUMMARY))
CLUSTER = {"ps": ["127.0.0.1:2222"], "near": ["127.0.0.1:2223"], "worker": ["127.0.0.1:2224"]}
PORTS = itertools.count(7000)  # TensorFlow keeps gates by URL, so no two scenarios share one.
CONFIG = tf.ConfigProto(inter_op_parallelism_threads=2, device_count={"CPU": 2})
CONFIG.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
CONFIG.graph_options.rewrite_options.disable_meta_optimizer = True


class Server:
    def __init__(self, folder: str, *arguments: str, port: int | None = None) -> None:
        self.folder = Path(folder)
        self.process = subprocess.Popen(
            [
                "tfdump-serve",
                "--json",
                "-o",
                folder,
                "--listen",
                str(port or next(PORTS)),
                *arguments,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.port = self.wait_for("listening")["port"]
        self.url = f"grpc://127.0.0.1:{self.port}"

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.communicate()
        assert self.process.returncode == 0

    def wait_for(self, kind: str) -> Row:
        while (event := json.loads(self.process.stdout.readline()))["event"] != kind:
            assert event["event"] != "error", event
        return event

    def order(self, command: str) -> Row:
        print(command, file=self.process.stdin, flush=True)
        return self.wait_for("ok")

    def watching(self, tensors: list[tf.Tensor], *debug_ops: str) -> tf.RunOptions:
        options = tf.RunOptions()
        for tensor in tensors:
            debug_utils.add_debug_tensor_watch(
                options, tensor.op.name, tensor.value_index, list(debug_ops), self.url
            )
        return options

    def roots(self, findings: str = "") -> list[dict[str, np.ndarray]]:
        """Each run's tensors by their keys, as TensorFlow reads them."""
        dumps = [
            debug_data.DebugDumpDir(str(root), validate=True)
            for root in sorted(self.folder.iterdir())
        ]
        assert all(
            dump.loaded_partition_graphs() and dump.core_metadata.output_names for dump in dumps
        )
        command = ["tfdump-validate", "--strict", "--fields", "kind", self.folder]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        assert (result.returncode, result.stdout.strip()) == (int(bool(findings)), findings)
        roots = [
            {datum.watch_key: datum.get_tensor() for datum in dump.dumped_tensor_data}
            for dump in dumps
        ]
        assert [len(root) for root in roots] == [dump.size for dump in dumps]
        return roots


def key(tensor: tf.Tensor, debug_op: str = IDENTITY) -> str:
    return f"{tensor.name}:{debug_op}"


def tfdump(command: str, *arguments: str) -> list[Row]:
    output = subprocess.check_output([f"tfdump-{command}", "--json", *arguments])
    return [json.loads(line) for line in output.splitlines()]


def check_arrivals(name: str, tensors: list[tf.Tensor], feeds: list[dict]) -> None:
    with Server(name) as server, tf.Session(config=CONFIG) as session:
        options = server.watching(tensors, IDENTITY)
        runs = [session.run(tensors, feed, options=options) for feed in feeds]
    for root, values in zip(server.roots(), runs, strict=True):
        assert root.keys() == set(map(key, tensors))
        for tensor, value in zip(tensors, values, strict=True):
            np.testing.assert_array_equal(root[key(tensor)], value)
            assert root[key(tensor)].shape == np.shape(value)


def counter() -> tf.Tensor:
    """1, 2, 3 and so on. The session must run the variables' initializer."""
    return tf.identity(tf.Variable(0.0, use_resource=False).assign_add(1.0), name="turn")


@contextlib.contextmanager
def initialized_session(target: str = "") -> Iterator[tf.Session]:
    with tf.Session(target, config=CONFIG) as session:
        session.run(tf.global_variables_initializer())
        yield session


def plain() -> None:
    x = tf.placeholder(tf.float32, [3])
    with tf.device("/cpu:1"):
        roots = tf.sqrt(x, name="scope/roots")
    _, order = tf.unique(x)
    tensors = [roots, order, 1 / roots, x > 0, tf.cast(x, tf.half), x[:0]]
    check_arrivals("plain", tensors, [{x: [4, 0, -1]}, {x: [9, 9, 1]}])


def large() -> None:
    weights = tf.constant(np.arange(2_200_000, dtype=np.float32))
    check_arrivals("large", [tf.stack([weights, weights + 1, -weights])], [{}, {}])


def strings() -> None:
    texts = [
        [b"\0\xff", b""],
        b"alone",
        np.empty(0, object),
        [bytes([byte]) * 900_000 for byte in b"abcdefghijk"],
    ]
    inputs = [tf.placeholder(tf.string) for _ in texts]
    feed = {tensor: np.array(text, object) for tensor, text in zip(inputs, texts, strict=True)}
    # One message of this is twice gRPC's usual limit.
    short = tf.fill([2_100_000], b"ab")
    check_arrivals("strings", [*map(tf.identity, inputs), short], [feed])


def gated() -> None:
    turn = counter()
    half = tf.multiply(turn, 0.5, name="half")
    keys = [key(tensor, op) for tensor in (half, turn) for op in (IDENTITY, SUMMARY)]
    wanted = [set(), {keys[0], keys[3]}, {keys[1], keys[3]}, {keys[2]}, set()]
    with Server("gated") as server, initialized_session() as session:
        options = server.watching([turn, half], GATED_IDENTITY, GATED_SUMMARY)
        session.run(half, options=options)
        assert [watch["key"] for watch in server.order("list")["watches"]] == keys
        for opened in wanted[1:]:
            for each in keys:
                server.order(f"{'enable' if each in opened else 'disable'} {each}")
            session.run(half, options=options)
    roots = server.roots()
    assert [root.keys() for root in roots] == wanted
    assert (roots[1][keys[0]], roots[3][keys[2]]) == (1, 4)


def breakpoints() -> None:
    turn = counter()
    square = tf.square(turn, name="square")
    last = tf.negative(square, name="last")
    with (
        Server("breakpoint", "--break", key(turn)) as server,
        initialized_session() as session,
        ThreadPoolExecutor() as pool,
    ):
        options = server.watching([turn, square, last], GATED_IDENTITY)

        def stops_at(tensor: tf.Tensor, value: float, stored: int) -> None:
            event = server.wait_for("break")
            assert event["key"] == key(tensor)
            assert tfdump("cat", "breakpoint", event["ref"])[0]["values"] == [value]
            assert len(tfdump("ls", "breakpoint")) == stored and not running.done()

        running = pool.submit(session.run, last, options=options)
        stops_at(turn, 1, stored=1)
        server.order(f"break {key(last)}")
        server.order("continue")
        stops_at(last, -1, stored=2)
        server.order(f"disable {key(turn)}")
        server.order("continue")
        assert running.result() == -1

        running = pool.submit(session.run, last, options=options)
        stops_at(last, -4, stored=3)
        server.order(f"enable {key(last)}")
        server.order("continue")
        assert running.result() == -4
        assert session.run(last, options=options) == -9
    assert server.roots() == [{key(turn): 1, key(last): -1}, {key(last): -4}, {key(last): -9}]


def wrapper() -> None:
    x = tf.placeholder(tf.float32, [], name="x")
    root = tf.sqrt(x - 1, name="root")  # planted
    with Server("wrapper", "--enable", key(root), "--enable", key(root.op.inputs[0])) as server:
        session = TensorBoardDebugWrapperSession(
            tf.Session(config=CONFIG), f"127.0.0.1:{server.port}"
        )
        for value in (2, 0):
            session.run(root, {x: value})
    assert [len(root) for root in server.roots()] == [2, 2]
    (finding,) = tfdump("why", "wrapper")
    assert (finding["verdict"], finding["step"]) == ("origin", 1)
    assert finding["source"]["file"] == __file__ and finding["source_text"].endswith("# planted")


def ps() -> None:
    _task = tf.train.Server(CLUSTER, "ps", config=CONFIG)
    sys.stdin.read()
    os._exit(0)


def cluster() -> None:
    tasks = [tf.train.Server(CLUSTER, job, config=CONFIG) for job in ("worker", "near")]
    with tf.device("/job:ps"):
        far = counter()
    with tf.device("/job:near"):
        near = tf.multiply(far, 10.0, name="near")
    with tf.device("/job:worker"):
        own = tf.negative(near, name="own")
    with (
        Server("cluster", "--enable", key(far)) as server,
        subprocess.Popen([sys.executable, __file__, "ps"], stdin=subprocess.PIPE),
        initialized_session(tasks[0].target) as session,
    ):
        options = server.watching([far, near, own], GATED_IDENTITY)
        for command in (
            "list",
            f"enable {key(near)}",
            f"enable {key(own)}",
            f"disable {key(near)}",
        ):
            server.order(command)
            session.run(own, options=options)
            # Nothing makes a run wait for the stream of a task in another process.
            while server.wait_for("tensor")["key"] != key(far):
                pass
    assert server.roots() == [
        {key(far): 1},
        {key(far): 2, key(near): 20},
        {key(far): 3, key(near): 30, key(own): -30},
        {key(far): 4, key(own): -40},
    ]


def full() -> None:
    small, wide = tf.zeros([3]), tf.ones([20_000_000])
    with Server("full") as server, tf.Session(config=CONFIG) as session:
        # TensorFlow fails the run only if it has more to write when it learns of the closing.
        with contextlib.suppress(tf.OpError, ValueError):
            session.run(wide, options=server.watching([wide], IDENTITY))
        server.url += "/again"
        session.run(small, options=server.watching([small], IDENTITY))
    assert [list(root) for root in server.roots("incomplete")] == [[], [key(small)]]


def restarted() -> None:
    turn = counter()
    with initialized_session() as session, ThreadPoolExecutor() as pool:
        with Server("first", "--break", key(turn)) as first:
            options = first.watching([turn], GATED_IDENTITY)
            running = pool.submit(session.run, turn, options=options)
            first.wait_for("break")
            first.order("continue")
            assert running.result() == 1
        with Server("second", port=first.port):
            assert [session.run(turn, options=options) for _ in range(2)] == [2, 3]
    assert [row["values"] for row in tfdump("cat", "second")] == [[2]]


SCENARIOS = {
    each.__name__: each
    for each in (plain, large, strings, gated, wrapper, ps, cluster, full, restarted)
}
SCENARIOS["breakpoint"] = breakpoints
tf.disable_eager_execution()
for scenario in sys.argv[1:]:
    with tf.Graph().as_default():
        SCENARIOS[scenario]()
    print(scenario, "passes", flush=True)

"""What the files beside this one share: each writes tests/data/ops/NAME.pb, a list of op tests.

A case is a small graph with the values that TensorFlow computed for it. tests/unit/ops_test.c runs
it, and then runs it again with random inputs and attributes, which must never crash.

    message Cases { repeated Case case = 1; }
    message Case {
      string name = 1;
      GraphDef graph = 2;   // it has a node "init", and "got/N" for each result
      repeated TensorProto wanted = 3;   // by step, then by result
      int32 results = 4;
      double rtol = 5;
      double atol = 6;
      string refusal = 7;   // if TensorFlow fails too: a part of our message
    }
"""

import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0", CUDA_VISIBLE_DEVICES="")

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from tensorflow.python.framework import meta_graph  # noqa: E402

v1 = tf.compat.v1
tf.get_logger().setLevel("ERROR")
TOLERANCES = {"float16": 2e-3, "bfloat16": 1.6e-2, "float32": 1e-5, "complex64": 1e-5}
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0]

_random = np.random.RandomState(0)


def normal(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """Seeded values of any numeric dtype; integers are from -9 to 9, or 0 to 9."""
    if np.issubdtype(dtype, np.integer):
        lowest = -9 if np.issubdtype(dtype, np.signedinteger) else 0
        return np.asarray(_random.randint(lowest, 10, shape), dtype)
    values = _random.standard_normal(shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * _random.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def spoiled(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """The same, with a NaN and both infinities somewhere."""
    values = normal(*shape, dtype=dtype)
    places = _random.permutation(values.size)[:3]
    values.flat[places] = SPECIALS[: len(places)]
    return values


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, value: bytes | int | float) -> bytes:
    if isinstance(value, bytes):
        return _varint(number << 3 | 2) + _varint(len(value)) + value
    if isinstance(value, float):
        return _varint(number << 3 | 1) + struct.pack("<d", value)
    return _varint(number << 3) + _varint(value)


def _run(graph: tf.Graph, results: list[tf.Tensor], steps: int) -> list[np.ndarray]:
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    with v1.Session(graph=graph, config=config) as session:
        session.run("init")
        return [np.array(value) for _ in range(steps) for value in session.run(results)]


def _bare(graph: tf.Graph) -> bytes:
    """Without default attributes, as in a SavedModel, and without what the engine ignores."""
    whole = v1.MetaGraphDef(graph_def=graph.as_graph_def())
    meta_graph.strip_graph_default_valued_attrs(whole)
    functions = whole.graph_def.library.function
    for node in [*whole.graph_def.node, *(node for f in functions for node in f.node_def)]:
        node.ClearField("experimental_debug_info")
        node.ClearField("experimental_type")
        for key in [key for key in node.attr if key.startswith("_")]:
            del node.attr[key]
    return whole.graph_def.SerializeToString(deterministic=True)


def unchecked(value: Any) -> tf.Tensor:
    """Hides a value from shape inference, so that a mistake is only found when the graph runs."""
    return v1.placeholder_with_default(value, None)


class Cases:
    """`with Cases(__file__) as cases:` collects them, and then writes the file."""

    def __init__(self, script: str) -> None:
        self.path = Path(script).resolve().parents[2] / "ops" / f"{Path(script).stem}.pb"
        self.written = b""

    def __enter__(self) -> "Cases":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind is None:
            self.path.write_bytes(self.written)

    def add(
        self,
        name: str,
        build: Callable[[], Any],
        *,
        steps: int = 1,
        rtol: float | None = None,
        atol: float | None = None,
        refusal: str | None = None,
    ) -> None:
        """`build` runs at once in a new graph, and returns any nest of tensors.

        Variables are initialized first. NaN, infinities and all but floats must match
        exactly. With `refusal`, TensorFlow must fail when the graph runs.
        """
        with tf.Graph().as_default() as graph:
            made = tf.nest.flatten(build())
            results = [tf.identity(tensor, name=f"got/{i}") for i, tensor in enumerate(made)]
            v1.variables_initializer(v1.global_variables(), name="init")
        try:
            wanted = _run(graph, results, steps)
        except tf.errors.OpError:
            if refusal is None:
                raise
            wanted = []
        assert results and (refusal is None) == bool(wanted), f"{name}: TensorFlow did not fail"
        usual = max(TOLERANCES.get(result.dtype.name, 1e-12) for result in results)
        case = _field(1, name.encode()) + _field(2, _bare(graph))
        for i, value in enumerate(wanted):
            proto = tf.make_tensor_proto(value, results[i % len(results)].dtype.base_dtype)
            case += _field(3, proto.SerializeToString())
        case += _field(4, len(results)) + _field(5, float(usual if rtol is None else rtol))
        case += _field(6, float(usual / 10 if atol is None else atol))
        self.written += _field(1, case + _field(7, (refusal or "").encode()))

    def op(self, op: str, about: str = "", /, **arguments: Any) -> None:
        """One raw op. The arguments are its inputs and attributes, and the options of `add`."""
        options = {k: arguments.pop(k) for k in ("rtol", "atol", "refusal") if k in arguments}
        self.add(f"{op} {about}".strip(), lambda: getattr(tf.raw_ops, op)(**arguments), **options)

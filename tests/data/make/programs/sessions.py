"""Writes the tfdbg v1 case named by the argument into ./dump.

Keeps to Python 3.6, because the case `chain` also runs under TensorFlow 1.1.
"""

import shutil
import sys
from pathlib import Path
from typing import Any, Dict, Optional

import numpy as np
import tensorflow
from tensorflow.python.debug.lib import debug_utils
from tensorflow.python.debug.wrappers import dumping_wrapper, framework
from tensorflow.python.framework import dtypes as all_dtypes

tf = getattr(tensorflow.compat, "v1", tensorflow)

ROOT = "./dump"  # Without "./", TensorFlow crashes on a root that does not exist yet.
ROOT_URL = "file://" + ROOT
NAN, INF = np.nan, np.inf


def open_session(optimize: bool = False, cpu_count: int = 1) -> tf.Session:
    # One thread keeps the order of records steady from one remake to the next.
    config = tf.ConfigProto(device_count={"CPU": cpu_count}, inter_op_parallelism_threads=1)
    if not optimize:
        config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
        if not tensorflow.__version__.startswith("1.1."):
            config.graph_options.rewrite_options.disable_meta_optimizer = True
    return tf.Session(config=config)


def run_watched(
    session: tf.Session,
    fetches: Any,
    feeds: Optional[Dict[tf.Tensor, Any]] = None,
    debug_op: str = "DebugIdentity",
) -> tf.RunMetadata:
    options = tf.RunOptions(output_partition_graphs=True)
    debug_utils.watch_graph(options, session.graph, debug_op, ROOT_URL)
    metadata = tf.RunMetadata()
    session.run(fetches, feeds, options, metadata)
    return metadata


def build_chain() -> tf.Tensor:
    counts = tf.constant([4.0, 0.0, 1.0], name="counts")
    total = tf.constant(5.0, name="total")
    share = tf.realdiv(counts, total, name="share")
    with tf.name_scope("entropy"):
        surprise = tf.negative(tf.log(share, name="log"), name="surprise")
        terms = tf.multiply(share, surprise, name="terms")
        return tf.reduce_sum(terms, name="sum")


def chain() -> None:
    run_watched(open_session(), build_chain())


def training() -> None:
    random = np.random.RandomState(0)
    features = tf.placeholder(tf.float32, [4, 3], name="features")
    targets = tf.placeholder(tf.float32, [4, 1], name="targets")
    with tf.name_scope("input"):
        scaled = tf.log(features, name="log")
    with tf.name_scope("hidden"):
        kernel = tf.Variable(random.randn(3, 8).astype("f") / 2, name="kernel")
        # Frozen, and so negative that six of the eight units never fire.
        bias = tf.Variable([1.0, 1.0] + [-9.0] * 6, trainable=False, name="bias")
        hidden = tf.nn.relu(tf.nn.bias_add(tf.matmul(scaled, kernel), bias))
    with tf.name_scope("output"):
        kernel = tf.Variable(random.randn(8, 1).astype("f") / 2, name="kernel")
        bias = tf.Variable([0.0], name="bias")
        predictions = tf.nn.bias_add(tf.matmul(hidden, kernel), bias)
    with tf.name_scope("loss"):
        loss = tf.reduce_mean(tf.square(predictions - targets))
    update = tf.train.GradientDescentOptimizer(0.05).minimize(loss)

    session = open_session()
    session.run(tf.global_variables_initializer())
    watch = framework.WatchOptions(
        node_name_regex_allowlist=r"(?!.*/tuple/|gradients/loss/)",
        op_type_regex_allowlist=r"(?!Const$)",
    )
    wrapper = dumping_wrapper.DumpingDebugWrapperSession(session, ROOT, lambda *_: watch)
    for step in range(5):
        batch = random.uniform(0.5, 2.0, (4, 3))
        if step == 3:
            batch[2, 1] = -1.0
        wrapper.run([loss, update], {features: batch, targets: batch.mean(1, keepdims=True)})


def one_root() -> None:
    features = tf.placeholder(tf.float32, [1, 2], name="features")
    with tf.name_scope("dense"):
        product = tf.matmul(features, tf.constant([[1.0, -2.0], [3.0, 0.5]], name="kernel"))
        logits = tf.nn.bias_add(product, tf.constant([0.5, -1.0], name="bias"))
    root = tf.sqrt(logits, name="root")
    norm = tf.reduce_sum(tf.square(features), name="norm")
    session = open_session(optimize=True)
    # Grappler fuses MatMul into BiasAdd unless the product is fetched too.
    for step, fetches in enumerate([logits, [product, root], norm, logits]):
        run_watched(session, fetches, {features: [[1.0 + step, 2.0]]})


def extreme_values(name: str) -> np.ndarray:
    dtype = getattr(all_dtypes, name)
    if "float" in name:
        return np.array([0.0, -1.5, 0.1, 12.0, NAN, INF, -INF]).astype(dtype.as_numpy_dtype)
    if "complex" in name:
        values = [1.5 - 2j, 0, complex(1, NAN), complex(INF, 0), complex(0, -INF)]
        return np.array(values, dtype.as_numpy_dtype)
    bits = int(name.rpartition("int")[2])
    low = 0 if "uint" in name else -(2 ** (bits - 1))
    values = [low, 0, 1, low + 2**bits - 1]
    if dtype.is_quantized:
        return np.array([(value,) for value in values], dtype.as_numpy_dtype)
    return np.array(values, dtype.as_numpy_dtype)


def dtypes() -> None:
    numeric_names = """
        float16 bfloat16 float32 float64 complex64 complex128
        float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz
        int4 int8 int16 int32 int64 uint4 uint8 uint16 uint32 uint64
        qint8 qint16 qint32 quint8 quint16
    """.split()
    tensors = [
        tf.constant(extreme_values(name), getattr(all_dtypes, name), name=name)
        for name in numeric_names
    ]
    tensors += [
        tf.constant([True, False, True], name="bool"),
        tf.constant(["plain", "", "naïve 日本語 🙂"], name="utf8"),
        tf.constant([b"ok", b"\xff\x00\xc3("], name="binary"),
        tf.constant(["tab\tline\n", '"quoted" \\', "\x1b[2J\x00\x7f"], name="control"),
        tf.constant([], tf.float32, [2, 0], name="empty"),
        tf.constant([], tf.string, name="empty_string"),
        tf.constant(2.5, name="scalar"),
        tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[2], shared_name="weights", name="resource"),
        tf.raw_ops.TensorListFromTensor(
            tensor=[[1.0, 2.0], [NAN, 4.0]], element_shape=[2], name="variant"
        ),
    ]
    # As targets, since several of these dtypes cannot be fetched.
    run_watched(open_session(), [tensor.op for tensor in tensors])


def shapes() -> None:
    wide = np.arange(6000, dtype=np.float32).reshape(60, 100)
    wide[17, 31], wide[0, 1], wide[59, 99] = NAN, INF, -INF
    cube = np.arange(24).reshape(2, 3, 4)
    tensors = [
        tf.constant(cube, tf.float32, name="floats"),
        tf.constant(cube, tf.int32, name="ints"),
        tf.constant([["a", "bb", "ccc"], ["d", "ee", "fff"]], name="strings"),
        tf.constant(wide, name="wide"),
    ]
    run_watched(open_session(), tensors)


def summaries() -> None:
    plain = [
        tf.constant([[-INF, -2.0, 0.0, NAN], [0.0, 1.0, 7.0, INF]], name="mixed"),
        tf.constant([1.0, 2.0, 6.0], tf.float64, name="healthy"),
        tf.constant([NAN, NAN], name="all_nan"),
        tf.constant([-3, 0, 12], name="ints"),
        tf.constant([], tf.float32, [0, 3], name="empty"),
        tf.constant(0.5, name="scalar"),
    ]
    muted = tf.constant([-1.0, 4.0], name="muted")
    unmuted = tf.sqrt(muted, name="root_of_muted")
    options = tf.RunOptions()
    for tensors, debug_op in [
        (plain, "DebugNumericSummary"),
        ([muted, unmuted], "DebugNumericSummary(mute_if_healthy=true)"),
    ]:
        for tensor in tensors:
            debug_utils.add_debug_tensor_watch(options, tensor.op.name, 0, debug_op, ROOT_URL)
    open_session().run([*plain, unmuted], options=options)


def nan_count() -> None:
    run_watched(open_session(), build_chain(), debug_op="DebugNanCount")


def uninitialized() -> None:
    tf.Variable([[1.0, 2.0], [3.0, 4.0]], name="weights")
    tf.Variable(3, name="counter")
    tf.Variable("first", name="title")
    run_watched(open_session(), tf.global_variables_initializer())


def two_devices() -> None:
    with tf.device("/cpu:0"):
        shifted = tf.subtract(tf.constant([1.0, 6.0], name="start"), 2.0, name="shifted")
    with tf.device("/cpu:1"):
        root = tf.sqrt(shifted, name="root")
    with tf.device("/cpu:0"):
        result = tf.add(root, shifted, name="result")
    run_watched(open_session(cpu_count=2), result)


def loop() -> None:
    def advance(index: tf.Tensor, value: tf.Tensor) -> Any:
        # 4 becomes 1, then -2, whose root is NaN.
        value = tf.cond(index < 2, lambda: value - 3.0, lambda: tf.sqrt(value))
        return index + 1, value

    start = [tf.constant(0, name="index"), tf.constant(4.0, name="value")]
    results = tf.while_loop(lambda index, _: index < 3, advance, start, parallel_iterations=1)
    run_watched(open_session(), results)


def odd_names() -> None:
    tensor = tf.constant([1.0, -2.0], name="start")
    for name in [
        "tower//x",
        "tower/./y",
        "a_0_DebugIdentity_17",
        ".hidden/.leaf",
        "._x",
        "scope/_private",
        "left->right-1",
        "7",
    ]:
        tensor = tf.negative(tensor, name=name)
    run_watched(open_session(), tensor)


def no_graph() -> None:
    session = open_session()
    entropy = build_chain()
    run_watched(session, entropy)
    # Only the first of two equal runs writes the graph.
    shutil.rmtree(ROOT)
    metadata = run_watched(session, entropy)
    Path("graph.pb").write_bytes(session.graph_def.SerializeToString())
    Path("run-metadata.pb").write_bytes(metadata.SerializeToString())


CASES = [
    chain,
    training,
    one_root,
    dtypes,
    shapes,
    summaries,
    nan_count,
    uninitialized,
    two_devices,
    loop,
    odd_names,
    no_graph,
]

if __name__ == "__main__":
    if tensorflow.__version__.startswith("2."):
        tf.disable_v2_behavior()
    {case.__name__.replace("_", "-"): case for case in CASES}[sys.argv[1]]()

"""Writes tests/data/sources and its keys, with numpy and TensorFlow as the judges.

Run it once with TensorFlow 2.19 and once with 1.14; each writes its own cases.
"""

import io
import json
import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Dict, Iterable, List
from unittest import mock

import numpy as np
import tensorflow as tf

DATA = Path(__file__).resolve().parent.parent
KEYS = DATA / "keys" / "sources"
Row = Dict[str, Any]
Rows = List[Row]
Arrays = Dict[str, np.ndarray]
v1 = tf.compat.v1


def enter(case: str) -> None:
    """Empties the case's folder and works in it, so that no file holds an absolute path."""
    folder = DATA / "sources" / case
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.chdir(folder)


def row(node: str, value: Any, step: int = 0, dtype: str = "") -> Row:
    array = np.asarray(value)
    described = {"node": node, "step": step, "shape": list(array.shape)}
    if array.dtype.kind in "SUO":
        strings = [s.decode() if isinstance(s, bytes) else s for s in array.ravel().tolist()]
        return {**described, "dtype": "string", "strings": strings}
    little = array.byteswap() if array.dtype.byteorder == ">" else array
    return {**described, "dtype": dtype or array.dtype.name, "hex": little.tobytes("C").hex()}


def write_key(case: str, rows: Iterable[Row]) -> None:
    KEYS.mkdir(exist_ok=True)
    (KEYS / f"{case}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))


def counting(dtype: Any, *shape: int) -> np.ndarray:
    numbers = np.arange(int(np.prod(shape))).reshape(shape) * 3 - 4
    return (numbers * (1 - 2j) if np.dtype(dtype).kind == "c" else numbers).astype(dtype)


# ---- numpy


def every_array() -> Arrays:
    arrays = {}
    for code in "b1 c8 c16 f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8".split():
        arrays[f"big/{code}"] = counting(">" + code, 2, 3)
        arrays[f"little/{code}"] = counting("<" + code, 2, 3)
    arrays["odd/empty"] = np.zeros((2, 0, 3), ">f4", order="F")
    arrays["odd/fortran"] = np.asfortranarray(counting("<f4", 2, 3, 1, 4))
    arrays["odd/fortran-big"] = np.asfortranarray(counting(">c16", 3, 2))
    arrays["odd/many-axes"] = counting("i2", *[1] * 30, 2)
    arrays["odd/scalar"] = np.array(2.5)
    arrays["text/bytes"] = np.asfortranarray([[b"", b"a\0b"], [b"four", b"z"]])
    arrays["text/größe"] = np.array(["aé", "€😀", ""], ">U3")
    arrays["text/unicode"] = np.array(["plain", "é"])
    return dict(sorted(arrays.items(), key=lambda item: item[0].replace("c8", "c08")))


class Unseekable(io.FileIO):
    """As to a pipe, zipfile then puts sizes and checksums after the data."""

    def seek(self, *_: int) -> int:
        raise OSError


def numpy_cases() -> None:
    import ml_dtypes

    enter("numpy")
    arrays = every_array()
    write_key("arrays", (row(name, array) for name, array in arrays.items()))
    for number, (name, array) in enumerate(arrays.items()):
        path = Path("arrays", name + ".npy")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            np.lib.format.write_array(file, array, version=(number % 3 + 1, 0))
    np.savez("stored.npz", **arrays)
    np.savez_compressed("deflated.npz", **arrays)

    # Noise does not deflate, so its checksum lies beyond what a look at its header reads.
    few = {
        "layer2": np.array([[1, np.nan], [-np.inf, 4]], "f4"),
        "layer10": np.random.RandomState(0).rand(200),
        "step": np.array(7),
    }
    write_key("few", (row(name, array) for name, array in few.items()))
    np.savez("few.npz", **few)
    np.savez_compressed("few-deflated.npz", **few)
    for name, save in (("piped", np.savez), ("piped-deflated", np.savez_compressed)):
        with Unseekable(f"few-{name}.npz", "w") as file:
            save(file, **few)
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
        np.savez_compressed("few-zip64.npz", **few)
    shutil.copy("few.npz", "few-littered.npz")
    with zipfile.ZipFile("few-littered.npz", "a") as archive:
        for name in ("__MACOSX/step.npy", "._step.npy", "notes.txt"):
            archive.writestr(zipfile.ZipInfo(name), "litter")

    np.savez(
        "refused.npz",
        bfloat16=np.ones(2, ml_dtypes.bfloat16),
        dates=np.zeros(2, "M8[s]"),
        fine=np.ones(2),
        longdouble=np.zeros(2, np.longdouble),
        objects=np.array([{}, None]),
        structured=np.zeros(2, [("x", "f4")]),
    )


# ---- Checkpoints


def checkpoint_rows(prefix: str, step: int = 0, words: Any = None) -> Rows:
    """TensorFlow saves sliced strings but cannot load them, so `words` is what was saved."""
    reader = tf.train.load_checkpoint(prefix)
    dtypes = reader.get_variable_to_dtype_map()
    rows = []
    for name, shape in tf.train.list_variables(prefix):
        described = {"node": name, "step": step, "shape": shape, "dtype": dtypes[name].name}
        # An object graph is a message and not text, and Python cannot load a variant.
        if name == "_CHECKPOINTABLE_OBJECT_GRAPH" or dtypes[name] == tf.variant:
            rows.append(described)
        else:
            value = words if name.startswith("words") else reader.get_tensor(name)
            rows.append({**row(name, value, step), **described})
    return rows


def session_checkpoints() -> None:
    """Partitioned along either axis and over two devices, and the old format."""
    enter("session-1.14")
    split = v1.fixed_size_partitioner
    words = np.array([b"a", b"", b"ccc", b"d" * 200, b"e", b"ff"], object).reshape(2, 3)
    with tf.Graph().as_default():
        for device, name, value, partitioner in (
            (0, "columns", counting("f4", 3, 5), split(3, axis=1)),
            (1, "long", counting("u1", 200), split(3)),
            (1, "rows", counting("i8", 5, 2), split(2)),
            (0, "scope/whole", np.array([1, np.inf]), None),
            (1, "words", words, split(2, axis=1)),
        ):
            with tf.device(f"/cpu:{device}"):
                v1.get_variable(
                    name,
                    value.shape,
                    tf.as_dtype(value.dtype),
                    lambda shape, dtype, partition_info, value=value: part_of(
                        value, shape, partition_info
                    ),
                    trainable=False,
                    partitioner=partitioner,
                )
        with v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
            session.run(v1.global_variables_initializer())
            bare = {"write_meta_graph": False, "write_state": False}
            v1.train.Saver(sharded=True).save(session, "./model.ckpt", **bare)
            Path("old").mkdir()
            v1.train.Saver(write_version=1).save(session, "./old/model.ckpt", **bare)
    write_key("session-1.14", checkpoint_rows("model.ckpt", words=words))


def part_of(value: np.ndarray, shape: Iterable[int], partition: Any) -> np.ndarray:
    starts = partition.var_offset if partition else [0] * value.ndim
    return value[tuple(slice(at, at + size) for at, size in zip(starts, shape))]


def object_checkpoints() -> None:
    enter("dtypes")
    names = """bfloat16 bool complex64 complex128 float16 float32 float64 int8 int16 int32 int64
        uint8 uint16 uint32 uint64""".split()
    tensors = {
        name: tf.constant(counting(tf.as_dtype(name).as_numpy_dtype, 2, 3)) for name in names
    }
    tensors["empty"] = tf.zeros([0, 3])
    tensors["no-strings"] = tf.zeros([0], tf.string)
    tensors["qint8"] = tf.bitcast(tensors["int8"], tf.qint8)
    tensors["scalar"] = tf.constant(1.5)
    tensors["string"] = tf.constant([["", "a\0b"], ["é", "x" * 300]])
    tensors["variant"] = tf.stack(
        [tf.raw_ops.TensorListFromTensor(tensor=[[1.0, 2.0]], element_shape=[2])]
    )
    tf.raw_ops.SaveV2(
        prefix="./all",
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=list(tensors.values()),
    )
    write_key("dtypes", checkpoint_rows("all"))

    enter("sharded")
    words = ["a" * 30, "b" * 40, "c" * 50, "dd"]
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=100)
    tf.train.Checkpoint(
        cube=tf.Variable(counting("f4", 4, 5, 3)),
        words=tf.Variable(words),
    ).write("./ckpt", tf.train.CheckpointOptions(experimental_sharding_callback=policy))
    write_key("sharded", checkpoint_rows("ckpt", words=words))

    enter("training")
    model = tf.Module()
    model.bias, model.kernel = tf.Variable([0.5, 0.25]), tf.Variable([[1.0, 2.0]])
    rows = []
    for step, (number, factor) in enumerate(((1, 1.0), (2, 3.0), (10, np.nan))):
        model.kernel.assign(model.kernel * factor)
        rows += checkpoint_rows(tf.train.Checkpoint(model=model).write(f"./ckpt-{number}"), step)
    write_key("training", rows)

    enter("saved-model")
    model.kernel.assign([[1.0, 2.0]])
    tf.saved_model.save(model, ".")
    Path("assets").rmdir()
    write_key("saved-model", checkpoint_rows("variables/variables"))


# ---- Event files


def keep_events(folder: str, case: str) -> None:
    """Renames the file, whose name has the host's, and writes its key."""
    (written,) = Path(folder).iterdir()
    enter(case)
    shutil.copy(written, "events.out.tfevents.1.trainer")
    rows, plugins = [], {}
    for index, event in enumerate(v1.train.summary_iterator(str(written))):
        for value in event.summary.value:
            plugin = plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name)
            if value.HasField("simple_value"):
                number = np.float32(value.simple_value)
            elif plugin == "scalars":
                number = tf.make_ndarray(value.tensor)
            else:
                continue
            place = {"time_us": round(event.wall_time * 1e6), "index": index}
            rows.append({**row(value.tag, number, event.step), **place})
    write_key(case, rows)


def session_events(folder: str) -> None:
    """Both encodings in one event. The writer drops metadata after a tag's first event."""
    with tf.Graph().as_default(), v1.Session() as session:
        loss = v1.placeholder(tf.float32, [])
        metadata = v1.SummaryMetadata()
        metadata.plugin_data.plugin_name = "scalars"
        v1.summary.scalar("train/loss", loss)
        v1.summary.histogram("weights", [1.0, 2.0])
        doubled = tf.cast(loss, tf.float64) * 2
        v1.summary.tensor_summary("doubled", doubled, summary_metadata=metadata)
        v1.summary.tensor_summary("untyped", loss)
        merged = v1.summary.merge_all()
        writer = v1.summary.FileWriter(folder)
        for step, value in ((0, 2.0), (10, 0.0), (20, np.inf), (10, 0.5), (20, np.nan)):
            writer.add_summary(session.run(merged, {loss: value}), step)
        writer.close()
    keep_events(folder, "events-1.14")


def eager_events(folder: str) -> None:
    writer = tf.summary.create_file_writer(folder)
    with writer.as_default():
        for step, loss in ((0, 1.5), (1, 0.75), (5_000_000_000, np.nan)):
            tf.summary.scalar("loss", loss, step)
            tf.summary.text("notes", "long " * (4000 if step == 1 else 1), step)
            tf.summary.scalar("eval/accuracy", 0.25, step)
    writer.close()
    keep_events(folder, "events")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        if tf.__version__.startswith("1."):
            session_checkpoints()
            session_events(folder)
        else:
            numpy_cases()
            object_checkpoints()
            eager_events(folder)


if __name__ == "__main__":
    main()

"""Lookup tables, and the vocabularies in tests/data/ops/assets, which this writes too."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, unchecked, v1
from elementwise import raw
from refusals import refuse
from sequence import in_order

ASSETS = {
    "words.txt": b"red\ngreen\n \nbl\xc3\xa5",
    "windows.txt": b"\xef\xbb\xbfred\r\ngre\ren\r\nblue\r\n\r",
    "columns.txt": b"red,7,1.5\n, 8 ,nan\nblue,-9,-inf,more\n",
    "gap.txt": b"red\n\nblue\n",
    "twice.txt": b"red\nblue\nred\n",
    "empty.txt": b"",
}
WORDS = ["red", "green", "", " ", "blå", "blue", "\ufeffred"]
NUMBERS = np.array([7, -9, 0, 8, 1, 2**31 - 1, 2])


def keys_of(dtype: tf.DType) -> tf.Tensor:
    return tf.constant(WORDS if dtype == tf.string else NUMBERS.tolist(), dtype)


def values_of(dtype: tf.DType, *shape: int) -> tf.Tensor:
    numbers = normal(*shape, dtype=np.int64)
    return tf.as_string(numbers) if dtype == tf.string else tf.cast(numbers, dtype)


def exported(table: tf.Tensor, key: tf.DType, value: tf.DType, suffix: str) -> list[tf.Tensor]:
    """In the order of the keys' hashes, since a table has none."""
    keys, values = raw(f"LookupTableExport{suffix}", table, key, value)
    order = tf.argsort(tf.strings.to_hash_bucket_fast(tf.as_string(keys), 1 << 20))
    return [tf.gather(keys, order), tf.gather(values, order)]


def fixed(maker: str, filler: str, key: tf.DType, value: tf.DType) -> list[tf.Tensor]:
    suffix = "" if maker == "HashTable" else "V2"
    table, keys, values = raw(maker, key, value), keys_of(key), values_of(value, 4)
    return in_order(
        lambda: raw(filler + suffix, table, keys[:4], values),
        lambda: raw(f"LookupTableSize{suffix}", table),
        lambda: raw(f"LookupTableFind{suffix}", table, keys[None], values_of(value)),
        lambda: raw(f"LookupTableFind{suffix}", table, keys, values_of(value, 7)),
        lambda: raw(f"LookupTableFind{suffix}", table, keys[:0], values_of(value)),
        lambda: exported(table, key, value, suffix),
    )


def mutable(maker: str, key: tf.DType, value: tf.DType, *row: int) -> list[tf.Tensor]:
    suffix = "V2" if maker.startswith("Anonymous") or maker.endswith("V2") else ""
    table, keys = raw(maker, key, value, **({"value_shape": row} if row else {})), keys_of(key)
    return in_order(
        lambda: raw(f"LookupTableSize{suffix}", table),
        lambda: raw(f"LookupTableImport{suffix}", table, keys[:3], values_of(value, 3, *row)),
        lambda: raw(f"LookupTableInsert{suffix}", table, keys[2:6], values_of(value, 4, *row)),
        lambda: raw("LookupTableRemoveV2", table, keys[::3]) if suffix else tf.no_op(),
        lambda: raw(f"LookupTableFind{suffix}", table, keys, values_of(value, *row)),
        lambda: raw(f"LookupTableFind{suffix}", table, keys, unchecked(values_of(value, 7, *row))),
        lambda: exported(table, key, value, suffix),
    )


def churned() -> list[tf.Tensor]:
    table, keys = raw("MutableHashTableV2", tf.int64, tf.int64), tf.range(300, dtype=tf.int64)
    return in_order(
        lambda: raw("LookupTableInsertV2", table, keys, keys * 2),
        lambda: raw("LookupTableRemoveV2", table, keys * 7 % 400),
        lambda: raw("LookupTableInsertV2", table, keys[::5], keys[::5]),
        lambda: raw("LookupTableFindV2", table, keys, np.int64(-1)),
    )


def from_file(
    name: str,
    columns: tuple[int, int] = (-2, -1),
    key: tf.DType = tf.string,
    value: tf.DType = tf.int64,
    suffix: str = "V2",
    **attributes: Any,
) -> Callable[[], list[tf.Tensor]]:
    def build() -> list[tf.Tensor]:
        table = raw(f"HashTable{suffix}", key, value)
        filler = f"InitializeTableFromTextFile{suffix}"
        return in_order(
            lambda: raw(filler, table, f"assets/{name}", *columns, **attributes),
            lambda: raw(f"LookupTableSize{suffix}", table),
            lambda: raw(f"LookupTableFind{suffix}", table, keys_of(key), values_of(value)),
        )

    return build


def misused(maker: str, *uses: tuple[Any, ...]) -> Callable[[], list[tf.Tensor]]:
    def build() -> list[tf.Tensor]:
        table = unchecked(raw(maker, tf.string, tf.int32))
        steps = [lambda use=use: raw(use[0], table, *map(unchecked, use[1:])) for use in uses]
        return in_order(*steps, lambda: raw("LookupTableSizeV2", table))

    return build


def with_buckets() -> list[tf.Tensor]:
    initializer = tf.lookup.KeyValueTensorInitializer(WORDS[:3], np.arange(3))
    table = v1.lookup.StaticVocabularyTable(initializer, 5)
    return in_order(lambda: table.initializer, lambda: table.lookup(tf.constant(WORDS)))


with Cases(__file__) as cases:
    os.chdir(cases.path.parent)
    for name, contents in ASSETS.items():
        (cases.path.parent / "assets" / name).write_bytes(contents)
    for arguments in [
        ("HashTable", "InitializeTable", tf.string, tf.int64),
        ("HashTableV2", "InitializeTable", tf.int64, tf.string),
        ("HashTableV2", "LookupTableImport", tf.int32, tf.float32),
        ("AnonymousHashTable", "LookupTableImport", tf.string, tf.bool),
    ]:
        cases.add(f"{arguments}", partial(fixed, *arguments), steps=2)
    for arguments in [
        ("MutableHashTable", tf.string, tf.float32),
        ("MutableHashTableV2", tf.int64, tf.string),
        ("AnonymousMutableHashTable", tf.int32, tf.float64),
        ("MutableHashTableOfTensors", tf.int64, tf.float32, 2),
        ("MutableHashTableOfTensorsV2", tf.int64, tf.string, 3),
        ("AnonymousMutableHashTableOfTensors", tf.string, tf.int64, 1),
    ]:
        cases.add(f"{arguments}", partial(mutable, *arguments), steps=2)
    cases.add("many keys come and go", churned, steps=2)
    cases.add("buckets for unknown words", with_buckets)

    cases.add("words", from_file("words.txt", suffix=""), steps=2)
    cases.add("words by number", from_file("words.txt", (-1, -2), tf.int64, tf.string, offset=1))
    cases.add("CRLF and a BOM", from_file("windows.txt"))
    cases.add("only the first line", from_file("gap.txt", vocab_size=1))
    for columns, key, value in [
        ((0, 1), tf.string, tf.int32),
        ((0, 1), tf.string, tf.int64),
        ((1, 2), tf.int64, tf.float32),
        ((1, 0), tf.int32, tf.string),
    ]:
        build = from_file("columns.txt", columns, key, value, delimiter=",", offset=1)
        cases.add(f"columns of {key.name} and {value.name}", build)
    cases.op("ReadFile", filename="assets/windows.txt")
    cases.op("ReadFile", "empty", filename="assets/empty.txt")
    refuse(cases, "cannot read 'absent.txt'", "ReadFile", "assets/absent.txt")
    refuse(cases, "a folder", "ReadFile", "assets/..")

    fill = ("InitializeTableV2", ["a"], [1])
    for cause, build in {
        "gap.txt, line 2: it is empty": from_file("gap.txt"),
        "twice.txt, line 3: the key 'red' has two": from_file("twice.txt"),
        "empty.txt gives no entry": from_file("empty.txt"),
        "has 4 lines, but vocab_size is 5": from_file("words.txt", vocab_size=5),
        "line 1: it has no column 1": from_file("words.txt", (0, 1)),
        "line 1: 'red' is no int64": from_file("words.txt", (0, 0)),
        "not initialized": misused("HashTableV2", ("LookupTableFindV2", "a", 0)),
        "with other data": misused("HashTableV2", fill, (fill[0], ["a", "b"], [1, 2])),
        "not mutable": misused("HashTableV2", ("LookupTableInsertV2", ["a"], [1])),
        "keys are string": misused("MutableHashTableV2", ("LookupTableFindV2", 1, 0)),
        "the default must": misused("MutableHashTableV2", ("LookupTableFindV2", "a", [0, 0])),
        "the values must": misused("MutableHashTableV2", ("LookupTableInsertV2", ["a"], [1, 2])),
    }.items():
        cases.add(cause, build, refusal=cause)

"""Joining, cutting, changing and hashing strings. As string.py it would hide Python's module."""

from functools import partial

import numpy as np
import tensorflow as tf
from cases import Cases
from elementwise import raw
from refusals import refuse

TEXTS = [b"", b"a", b" Two\tWords\n", "naïve 日本語。".encode(), b"\0A\xffz\xc3", b"\va\fb\r\n"]
GRID = np.array(list("abcdefghijkl")).reshape(2, 3, 2)
SUBJECTS = [
    *TEXTS,
    b"baac aa{,2}",
    "1-x.É]".encode(),
    b"a\nb\n",
    b"It's <br />$5, (or) [so]_~",
    b"\xff\xfe",
]
REPLACEMENTS = {
    r'[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']': "",
    "": "-",
    "a*": "-",
    "^.|.$": r"<\0>",
    r"\A.|.\z": "-",
    "(?m)^|$": "-",
    r"\s+": " ",
    r"[\S]+|[^\s]": "-",
    r"\S\b": "-",
    r"[\v]|\Q\s[\E": "-",
    r"(a)|(?P<name>b)": r"[\2\1\\]",
    r"[\w-.]+?": "-",
    r"[]a]|[[:^alpha:][:upper:]]": "-",
    r"[.,!?.]|[:a:]|[=+=]": "-",
    r"(?i)[\W[:digit:]]": "-",
    r"(?i)é|a{,2}": "-",
    r"\p{Han}+|\p{Lu}|\p{^Latin}\pL": r"(\0)",
    r"[^\x{0}-\x7f]": "?",
}
CAPITALS = [*range(0xC0, 0xDF), *range(0x100, 0x130), *range(0x132, 0x149), *range(0x14A, 0x17F)]
CAPITALS += [*range(0x1A0, 0x1A6), 0x1AF, 0x1B0, *range(0x1F8, 0x220), *range(0x400, 0x460)]
CAPITALS += [*range(0x48A, 0x4C0), *range(0x1E00, 0x1E96), *range(0x1EA0, 0x1F00)]
LETTERS = ["".join(map(chr, CAPITALS)), "Naïve ÿ 日本語。", "A\0B", ""]


def hashes() -> list[tf.Tensor]:
    """Each size takes its own way through the hashes."""
    text = np.random.RandomState(0).bytes(200)
    texts = tf.strings.substr(text, np.zeros(200, np.int32), tf.range(200))
    return [
        raw("StringToHashBucketFast", texts, 2**63 - 1),
        raw("StringToHashBucket", texts[:20], 2**63 - 1),
        raw("StringToHashBucketStrong", texts[:20], 2**63 - 1, [-5, 2**40 + 3]),
        raw("StringToHashBucketFast", GRID, 7),
    ]


def changing_pattern() -> tf.Tensor:
    patterns = tf.constant(["a", "a", "[a-c]", "b"])
    return tf.map_fn(lambda pattern: raw("RegexReplace", "abcd", pattern, pattern), patterns)


def by_pattern(pattern: str, replacement: str) -> list[tf.Tensor]:
    subjects = tf.constant(SUBJECTS)
    return [
        raw("StaticRegexReplace", subjects, pattern, replacement),
        raw("RegexReplace", subjects, pattern, replacement, replace_global=False),
        raw("StaticRegexFullMatch", subjects, pattern),
        raw("RegexFullMatch", subjects, f".*(?:{pattern}).*"),
    ]


with Cases(__file__) as cases:
    cases.op("StringJoin", inputs=["<", TEXTS, TEXTS[::-1]], separator="\0-")
    cases.op("StringJoin", "of scalars", inputs=["a", "b"])
    cases.op("StringJoin", "of nothing", inputs=[GRID[:0], "b"])
    for axes in (1, [-1], [0, 2], [2, 0], [1, 2, 0], np.zeros(0, np.int32)):
        cases.op("ReduceJoin", f"{axes}", inputs=GRID, reduction_indices=axes, separator=", ")
    cases.op("ReduceJoin", "of nothing", inputs=GRID[:, :0], reduction_indices=1, keep_dims=True)
    cases.op("ShardedFilename", basename="model", shard=3, num_shards=123456)
    for op in ("StringStrip", "StringLower", "StringUpper"):
        cases.op(op, input=[TEXTS, [b"@[`{"] * 6])
    for op in ("StringLower", "StringUpper"):
        cases.op(op, "of UTF-8", input=LETTERS, encoding="utf-8")
    for unit in ("BYTE", "UTF8_CHAR"):
        cases.op("StringLength", unit, input=TEXTS, unit=unit)
        starts, lengths = [0, 2, 3, -4, -2, 10, 1], [3, 2, 99, 2, 9, 1, -1]
        cases.op("Substr", unit, input=[TEXTS[2:3], TEXTS[3:4]], pos=starts, len=lengths, unit=unit)
        cases.op("Substr", f"{unit} once", input=TEXTS, pos=np.int64(0), len=np.int64(2), unit=unit)
        refuse(cases, "no position -4", "Substr", "abc", -4, 1, unit=unit)
    cases.add("hashes", hashes)
    for pattern, replacement in REPLACEMENTS.items():
        cases.add(f"the pattern {pattern}", partial(by_pattern, pattern, replacement))
    cases.add("a pattern that changes", changing_pattern)
    cases.op("StaticRegexFullMatch", "by a later choice", input=["ab", "abc"], pattern="a|ab")

    cases.add(
        "StringJoin of two shapes",
        lambda: raw("StringJoin", [tf.constant(TEXTS), tf.strings.split("a b")]),
        refusal="differ",
    )
    refuse(cases, "axis", "ReduceJoin", GRID, 3)
    refuse(cases, "no position 4", "Substr", "abc", 4, 1)
    refuse(cases, "the pattern '(a'", "RegexReplace", "a", "(a", "")
    refuse(cases, "two numbers", "StringToHashBucketStrong", "a", num_buckets=2, key=[1])

"""Cutting strings into words or characters."""

from functools import partial

import numpy as np
import tensorflow as tf
from cases import Cases
from elementwise import raw
from refusals import refuse

TEXTS = [" a  b,c,, d\t", "", " ", "a ", ",", "naïve, 日本語"]
BROKEN = ["a\tå日😀".encode(), b"", b"\xffa\xe6\x97b\xf0\x9f\x98", b"\xc0\x80\xed\xa0\x80\xf4\x90"]
TOKENS = {"data": list("abcdefg"), "separator": "_", "left_pad": "<", "right_pad": ">>"}
CODES = [97, 0, 0xE5, 0x65E5, 0x1F600, -1, 0xD800, 0xFFFF, 0xFDD0, 0x110000]


def ngrams(widths: list[int], padding: int) -> list[tf.Tensor]:
    options = {**TOKENS, "ngram_widths": widths, "pad_width": padding}
    return [
        raw("StringNGrams", data_splits=splits, preserve_short_sequences=keeps, **options)
        for keeps, splits in [(False, np.int64([0, 4, 4, 5, 7])), (True, np.int32([0, 4, 4, 5, 7]))]
    ]


with Cases(__file__) as cases:
    for separator in ("", ",", ", "):
        for skips in (False, True):
            about = f"'{separator}' {skips}"
            cases.op("StringSplit", about, input=TEXTS, delimiter=separator, skip_empty=skips)
        for most in (-1, 0, 1, 2):
            about = f"'{separator}' {most}"
            cases.op("StringSplitV2", about, input=TEXTS, sep=separator, maxsplit=most)
    cases.op("StringSplitV2", "of nothing", input=np.array([], "S1"), sep="")
    for widths, padding in [([1, 2], 0), ([3], 0), ([3, 1], -1), ([2, 5], 1), ([6], 2)]:
        cases.add(f"ngrams {widths} {padding}", partial(ngrams, widths, padding))
    padded = {**TOKENS, "ngram_widths": [2], "pad_width": -1, "preserve_short_sequences": False}
    empty = {**padded, "data": np.array([], "S1")}
    cases.op("StringNGrams", "of nothing", data_splits=[0, 0], **empty)
    cases.op("StringNGrams", "bad splits", data_splits=[0, 5, 4, 7], refusal="never fall", **padded)
    for errors in ("replace", "ignore"):
        cases.op(
            "UnicodeDecodeWithOffsets", errors, input=BROKEN, input_encoding="UTF-8", errors=errors
        )
        cases.op(
            "UnicodeEncode",
            errors,
            input_values=CODES,
            input_splits=[0, 5, 5, 10],
            output_encoding="UTF-8",
            errors=errors,
        )
    cases.op(
        "UnicodeDecode",
        input=[BROKEN],
        input_encoding="utf8",
        replacement_char=63,
        replace_control_characters=True,
        Tsplits=tf.int32,
    )
    refuse(cases, "must have 1 axes", "StringSplit", "a", " ")
    refuse(cases, "not UTF-8", "UnicodeDecode", BROKEN, input_encoding="UTF-8", errors="strict")
    refuse(
        cases,
        "no character",
        "UnicodeEncode",
        [-1],
        [0, 1],
        output_encoding="UTF-8",
        errors="strict",
    )

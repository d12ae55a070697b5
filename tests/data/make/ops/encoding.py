"""Strings to and from numbers, raw bytes and base64."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases
from elementwise import BFLOAT16, floats, integers, raw
from refusals import refuse

REALS = [floats(dtype, -np.nan, 6e4)[:11] for dtype in (np.float16, BFLOAT16, np.float32)]
REALS += [np.array([1e300, 1e-7, 2.5]), np.complex64([1 - 2j])]
OTHERS = [integers(np.int8), np.int64([-(2**63), 5]), integers(np.uint64), [True, False], ["ab"]]
NUMERALS = ["1.5", " -2e3\n", "+.5", "5.", "0x1.8p1", "-Infinity", "NaN", "1e999", "0." + "3" * 80]
BYTES = [b"\0\1\x80?\2\0\0@", b"abcdefgh"]


def written(values: list[Any], **style: Any) -> list[tf.Tensor]:
    return [raw("AsString", value, **style) for value in values]


def in_both_orders(dtype: tf.DType) -> list[tf.Tensor]:
    return [raw("DecodeRaw", BYTES, dtype, is_little) for is_little in (True, False)]


def base64_and_back(pad: bool) -> list[tf.Tensor]:
    encoded = raw("EncodeBase64", [b"\xfb\xff\xfe\0a"[:size] for size in range(6)], pad)
    return [encoded, raw("DecodeBase64", encoded)]


with Cases(__file__) as cases:
    for style in [{}, *({"fill": fill, "width": 11} for fill in ("", *" +-0"))]:
        cases.add(f"AsString {style}", partial(written, REALS + OTHERS, **style))
    for style in [
        {"precision": 0},
        {"scientific": True, "precision": 2},
        {"shortest": True},
        {"shortest": True, "fill": "#", "precision": 3},
    ]:
        cases.add(f"AsString {style}", partial(written, REALS, **style))
    for dtype in (tf.float32, tf.float64):
        cases.op(
            "StringToNumber", dtype.name, string_tensor=NUMERALS, out_type=dtype, rtol=0, atol=0
        )
    for dtype in (tf.int32, tf.int64, tf.uint32, tf.uint64):
        numerals = [[str(dtype.min), str(dtype.max)], [" 010 ", "+7"]]
        cases.op("StringToNumber", dtype.name, string_tensor=numerals, out_type=dtype)
        for bad in (str(dtype.min - 1), str(dtype.max + 1), "1.0"):
            refuse(cases, f"'{bad}' is no {dtype.name}", "StringToNumber", bad, out_type=dtype)
    for bad in ("", "1e", "1 2", "1\0"):
        refuse(cases, "is no float32", "StringToNumber", bad)
    for dtype in (tf.uint8, tf.int16, tf.float16, tf.float32, tf.int64, tf.complex64, tf.bool):
        cases.add(f"DecodeRaw {dtype.name}", partial(in_both_orders, dtype))
    cases.op("DecodeRaw", "of empty strings", bytes=["", ""], out_type=tf.int32)
    cases.op("DecodeRaw", "of nothing", bytes=np.array([], "S1"), out_type=tf.int32)
    cases.op(
        "DecodePaddedRaw", input_bytes=["abc", "", "abcdefg"], fixed_length=4, out_type=tf.int16
    )
    for pad in (False, True):
        cases.add(f"base64 {pad}", partial(base64_and_back, pad))
    refuse(cases, "no precision", "AsString", 1, precision=2)
    refuse(cases, "'fill'", "AsString", 1, fill="x")
    refuse(cases, "differ", "DecodeRaw", ["a", "ab"], out_type=tf.uint8)
    refuse(cases, "no whole number", "DecodeRaw", "abc", out_type=tf.int16)
    refuse(cases, "5 digits", "DecodeBase64", "YWJjZ")
    for bad in ("YQ=", "Y+8/", "===="):
        refuse(cases, "web-safe", "DecodeBase64", bad)

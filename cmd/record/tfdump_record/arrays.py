"""Keeps tensors as .npy files, for a step whose fault a replay does not show."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

LONGEST_NAME = 200


def to_array(tensor: Any) -> Any:
    if tensor.dtype == tf.string:
        return np.array(tensor.numpy(), dtype=bytes)
    return (tf.cast(tensor, tf.float32) if tensor.dtype == tf.bfloat16 else tensor).numpy()


def save(folder: str, named: Iterable[tuple[str, Any]]) -> None:
    """Names may repeat, so each file's begins with a number."""
    os.makedirs(folder)
    for number, (name, tensor) in enumerate(named):
        if isinstance(tensor, tf.Tensor) and tensor.dtype.is_numpy_compatible:
            plain = re.sub(r"[^\w-]+", ".", name, flags=re.ASCII)[:LONGEST_NAME]
            path = os.path.join(folder, f"{number}-{plain}.npy")
            np.save(path, to_array(tensor), allow_pickle=False)


def parts_of(batch: Any) -> list[tuple[str, Any]]:
    parts = batch if isinstance(batch, tuple) and len(batch) <= 3 else (batch,)
    return [
        (name, tensor)
        for name, part in zip(("x", "y", "sample_weight"), parts)
        for tensor in tf.nest.flatten(part, expand_composites=True)
    ]

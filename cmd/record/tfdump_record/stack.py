"""What the Python stack tells of an op as it is made."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType


def frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def is_of_keras(kind: type) -> bool:
    return kind.__module__.startswith(("keras.", "tf_keras."))


def derives_from(thing: object, name: str) -> bool:
    return any(kind.__name__ == name and is_of_keras(kind) for kind in type(thing).__mro__)


def running_layer() -> str | None:
    """The innermost layer that the user made: an LSTM, and not its cell."""
    name = None
    for frame in frames():
        layer = frame.f_locals.get("self") if frame.f_code.co_name == "__call__" else None
        if layer is None or not derives_from(layer, "Layer"):
            continue
        if name is None or (is_of_keras(type(layer)) and not derives_from(layer, "Model")):
            name = str(layer.name)
    return name


def is_in_data_adapter() -> bool:
    paths = (frame.f_code.co_filename for frame in frames())
    return any("keras" in path and "data_adapter" in path for path in paths)


def place_in_program() -> tuple[tuple[str, int], ...]:
    return tuple((frame.f_code.co_filename, frame.f_lineno) for frame in frames())

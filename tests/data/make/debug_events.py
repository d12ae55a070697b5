"""Splits a tfdbg2 file into events. TensorFlow's own iterator hides a torn tail."""

from pathlib import Path

from tensorflow.core.protobuf.debug_event_pb2 import DebugEvent

LENGTH_SIZE = 8
CHECKSUM_SIZE = 4
HEADER_SIZE = LENGTH_SIZE + CHECKSUM_SIZE


def read_events(path: Path) -> tuple[list[DebugEvent], bytes]:
    """Returns the complete events and whatever follows the last of them."""
    rest = memoryview(path.read_bytes())
    events = []
    while len(rest) >= HEADER_SIZE:
        data_end = HEADER_SIZE + int.from_bytes(rest[:LENGTH_SIZE], "little")
        if len(rest) < data_end + CHECKSUM_SIZE:
            break
        events.append(DebugEvent.FromString(bytes(rest[HEADER_SIZE:data_end])))
        rest = rest[data_end + CHECKSUM_SIZE :]
    return events, bytes(rest)

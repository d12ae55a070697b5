"""Copies a tfdbg2 dump without the writing machine's name and paths, or library source text."""

import re
import socket
from pathlib import Path

import tensorflow as tf
from debug_events import HEADER_SIZE, read_events
from tensorflow.core.protobuf.debug_event_pb2 import DebugEvent

HOST = "trainer"
PROJECT_DIR = "/home/user/project"
LIBRARY_DIR = "/usr/lib/python3"
TEMP_DIR = "/scratch"


def scrub_path(path: str, project: Path, temp_dir: Path) -> str:
    if path.startswith("<"):  # Such as <frozen importlib._bootstrap>.
        return path
    if in_library := re.fullmatch(r".*/lib/python3\.\d+/(.*)", path):
        return f"{LIBRARY_DIR}/{in_library[1]}"
    if Path(path).is_relative_to(temp_dir):  # AutoGraph's generated code.
        return f"{TEMP_DIR}/{Path(path).relative_to(temp_dir)}"
    # Raises for any other place, so that no local path slips through.
    return f"{PROJECT_DIR}/{(project / path).relative_to(project)}"


def scrub_event(event: DebugEvent, project: Path, temp_dir: Path) -> None:
    if event.HasField("source_file"):
        source = event.source_file
        source.host_name = HOST
        source.file_path = scrub_path(source.file_path, project, temp_dir)
        if not source.file_path.startswith(PROJECT_DIR):
            source.ClearField("lines")
    elif event.HasField("execution"):
        event.execution.code_location.host_name = HOST
    elif event.HasField("graph_op_creation"):
        event.graph_op_creation.code_location.host_name = HOST


def shorten_frame_ids(event: DebugEvent, short_ids: dict[str, str]) -> None:
    """Each op lists some 30 frames by UUID, which is three quarters of a Keras dump."""

    def shorten(frame_id: str) -> str:
        return short_ids.setdefault(frame_id, str(len(short_ids)))

    if event.HasField("stack_frame_with_id"):
        event.stack_frame_with_id.id = shorten(event.stack_frame_with_id.id)
    elif (kind := event.WhichOneof("what")) in ("execution", "graph_op_creation"):
        frame_ids = getattr(event, kind).code_location.stack_frame_ids
        frame_ids[:] = [shorten(frame_id) for frame_id in frame_ids]


def scrub_torn_tail(tail: bytes, file_name: str) -> bytes:
    """Half a record cannot be rewritten, so tear it earlier, before anything local."""
    if file_name.endswith(".source_files"):
        return tail[:HEADER_SIZE]
    return tail.partition(socket.gethostname().encode())[0]


def copy_dump(project: Path, temp_dir: Path, target: Path, *, compact: bool) -> None:
    target.mkdir(parents=True)
    short_ids: dict[str, str] = {}
    for path in (project / "dump").iterdir():
        prefix, start_time, *_host, suffix = path.name.split(".")
        copy = target / f"{prefix}.{start_time}.{HOST}.{suffix}"
        events, torn_tail = read_events(path)
        with tf.io.TFRecordWriter(str(copy)) as writer:
            for event in events:
                scrub_event(event, project, temp_dir)
                if compact:
                    shorten_frame_ids(event, short_ids)
                writer.write(event.SerializeToString())
        with copy.open("ab") as file:
            file.write(scrub_torn_tail(torn_tail, path.name))

"""Records what TensorFlow 2.19 and 1.14 send to a debug server, in streams/.

A cluster's tasks listen on every interface, so run it where there is only loopback:

    unshare -rn sh -c 'ip link set lo up && python tests/data/make/streams.py PYTHON_1_14'
"""

import itertools
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import scrub
from tensorflow.core.debug import debug_service_pb2
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.protobuf.debug_pb2 import DebuggedSourceFiles
from tensorflow.core.util.event_pb2 import Event
from tensorflow.python.debug.lib import debug_service_pb2_grpc

MAKE_DIR = Path(__file__).resolve().parent
ADDRESS = "127.0.0.1:6064"
Reply = debug_service_pb2.EventReply


def opening_gates(graph_def: bytes) -> Reply:
    reply = Reply()
    for node in GraphDef.FromString(graph_def).node:
        if node.name.startswith("__dbg_") and node.attr["gated_grpc"].b:
            name, _, slot = node.attr["tensor_name"].s.decode().rpartition(":")
            reply.debug_op_state_changes.add(
                state="READ_ONLY", node_name=name, output_slot=int(slot), debug_op=node.op
            )
    return reply


class Recorder(debug_service_pb2_grpc.EventListenerServicer):
    """Writes each call's messages as gRPC frames them, to N.METHOD."""

    def __init__(self, folder: Path, project: Path) -> None:
        self.folder, self.project, self.numbers = folder, project, itertools.count()

    def new_path(self, method: str) -> Path:
        return self.folder / f"{next(self.numbers)}.{method}"

    def append(self, path: Path, message: bytes) -> None:
        with path.open("ab") as file:
            file.write(struct.pack(">BI", 0, len(message)) + message)

    def scrubbed(self, text: str) -> str:
        return (
            scrub.scrub_path(text, self.project, self.project / "temp")
            if text.startswith("/")
            else text
        )

    def SendEvents(self, events: Iterator[Event], _context: object) -> Iterator[Reply]:
        path, graph_def = self.new_path("SendEvents"), b""
        for event in events:
            self.append(path, event.SerializeToString())
            if event.graph_def:
                _, index, count, chunk = event.graph_def.split(b"|", 3)
                graph_def = graph_def + chunk if int(index) else chunk
                if int(index) + 1 == int(count):
                    yield opening_gates(graph_def)
            elif event.HasField("log_message"):
                yield Reply()

    def SendTracebacks(self, call: debug_service_pb2.CallTraceback, _context: object) -> Reply:
        for texts in (call.origin_id_to_string, call.graph_traceback.id_to_string):
            texts.update({number: self.scrubbed(text) for number, text in texts.items()})
        self.append(self.new_path("SendTracebacks"), call.SerializeToString())
        return Reply()

    def SendSourceFiles(self, files: DebuggedSourceFiles, _context: object) -> Reply:
        for file in files.source_files:
            file.host, file.file_path = scrub.HOST, self.scrubbed(file.file_path)
        if files.source_files[0].file_path.startswith(scrub.PROJECT_DIR):
            self.append(self.new_path("SendSourceFiles"), files.SerializeToString())
        return Reply()


def record(case: str, python: str = sys.executable) -> None:
    folder = MAKE_DIR.parent / "streams" / case
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as name:
        project = Path(name).resolve()
        program = shutil.copy(MAKE_DIR / "programs" / "debugged.py", project)
        server = grpc.server(
            ThreadPoolExecutor(4), options=[("grpc.max_receive_message_length", -1)]
        )
        debug_service_pb2_grpc.add_EventListenerServicer_to_server(
            Recorder(folder, project), server
        )
        server.add_insecure_port(ADDRESS)
        server.start()
        environment = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "2", "TF_ENABLE_ONEDNN_OPTS": "0"}
        environment.pop("TF2_BEHAVIOR", None)  # It would make TensorFlow 1.14 eager.
        subprocess.run(
            [python, program, case.partition("-")[0], f"grpc://{ADDRESS}"],
            env=environment,
            check=True,
        )
        server.stop(None).wait()
    for path in list(folder.iterdir()):
        if path.stat().st_size > 1 << 20:
            subprocess.run(["zstd", "-q", "-19", "--rm", path], check=True)


if __name__ == "__main__":
    for case in ("plain", "gated", "wrapper", "chunks", "cluster"):
        record(case)
    record("wrapper-1.14", sys.argv[1])

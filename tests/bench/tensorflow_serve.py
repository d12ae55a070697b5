"""Prints a Markdown row for each server that takes TensorFlow's stream of large tensors.

    tensorflow_serve.py TFDUMP_SERVE DIR MEGABYTES RUNS

Each of RUNS runs sends one tensor of that size, to be stored in DIR. TensorFlow's server
listens on every interface, so run this only where loopback is the only one.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import tensorflow.compat.v1 as tf
from tensorflow.core.util.event_pb2 import Event
from tensorflow.python.debug.lib import debug_utils, grpc_debug_server

PORT = 6064
SETTLING_SECONDS = 5  # Memory that was just freed is faster to fill, in a virtual machine.


def serve_with_tensorflow(folder: Path) -> None:
    class Handler(grpc_debug_server.EventListenerBaseStreamHandler):
        def __init__(self) -> None:
            pass

        def on_core_metadata_event(self, event: Event) -> None:
            pass

        def on_graph_def(self, graph_def: tf.GraphDef, device_name: str, wall_time: float) -> None:
            pass

        def on_value_event(self, event: Event) -> None:
            (folder / str(event.wall_time)).write_bytes(event.SerializeToString())

    folder.mkdir()
    grpc_debug_server.EventListenerBaseServicer(PORT, Handler).run_server()


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure(label: str, command: list[str], folder: Path, megabytes: int, runs: int) -> None:
    time.sleep(SETTLING_SECONDS)
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    try:
        with tf.Graph().as_default(), tf.Session() as session:
            tensor = tf.Variable(tf.random.uniform([megabytes * 250_000]), use_resource=False)
            watched = tf.identity(tensor, name="watched")
            session.run(tensor.initializer)
            options = tf.RunOptions()
            debug_utils.add_debug_tensor_watch(
                options, "watched", debug_urls=f"grpc://127.0.0.1:{PORT}"
            )
            session.run(watched, options=options)  # It waits for the server, and sends the graph.
            start, used = time.perf_counter(), processor_seconds(server.pid)
            for _ in range(runs):
                session.run(watched, options=options)
            seconds = time.perf_counter() - start
        used, total = processor_seconds(server.pid) - used, megabytes * runs
        print(
            f"| {runs} × {megabytes} MB | {label} | {total / seconds:.0f} MB/s"
            f" | {used / total * 1000:.2f} s | {peak_megabytes(server.pid):.0f} MB |"
        )
    finally:
        server.terminate()
        server.wait()
        shutil.rmtree(folder)


def measure_bare_write(file: Path, megabytes: int, runs: int) -> None:
    time.sleep(SETTLING_SECONDS)
    piece, total = os.urandom(1_000_000), megabytes * runs
    start, used = time.perf_counter(), time.process_time()
    with file.open("wb", buffering=0) as output:
        for _ in range(total):
            output.write(piece)
    seconds, used = time.perf_counter() - start, time.process_time() - used
    file.unlink()
    print(
        f"| {runs} × {megabytes} MB | none: a bare write | {total / seconds:.0f} MB/s"
        f" | {used / total * 1000:.2f} s | |"
    )


def main() -> None:
    if len(sys.argv) == 2:
        serve_with_tensorflow(Path(sys.argv[1]))
        return
    program, folder, megabytes, runs = sys.argv[1:]
    ours = [program, "-o", folder, "--listen", str(PORT)]
    tf.disable_eager_execution()
    measure_bare_write(Path(folder), int(megabytes), int(runs))
    for label, command in (
        ("`tfdump-serve`", ours),
        ("the same, storing nothing", [*ours, "--node", "nothing"]),
        ("TensorFlow's", [sys.executable, __file__, folder]),
    ):
        measure(label, command, Path(folder), int(megabytes), int(runs))


if __name__ == "__main__":
    main()

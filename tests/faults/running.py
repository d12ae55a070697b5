"""Runs one case with one fault, and gathers all that it leaves behind."""

import json
import os
import re
import select
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cases import Case

OLD_BYTES = b"what was there before"
PATIENCE_S = 120
NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


@dataclass(frozen=True)
class Call:
    case: Case
    kind: str
    number: int
    stack: str


@dataclass
class Outcome:
    status: int  # negative for a signal
    stdout: bytes
    stderr: bytes
    files: dict[str, bytes]
    log: list[str]


def read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def take_files(folder: str) -> Iterator[tuple[str, bytes]]:
    """Empties the folder."""
    for entry in list(os.scandir(folder)):
        if entry.is_dir():
            yield from take_files(entry.path)
            os.rmdir(entry.path)
        else:
            yield entry.path, read(entry.path)
            os.unlink(entry.path)


def has_ended(process: int, seconds: float) -> bool:
    handle = os.pidfd_open(process)
    ready = select.select([handle], [], [], seconds)[0]
    os.close(handle)
    return bool(ready)


def wait(process: int) -> int:
    if not has_ended(process, PATIENCE_S):
        os.kill(process, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])


class Bench:
    """A working folder for one process, with links to the inputs."""

    def __init__(self, build: Path, inputs: Path) -> None:
        self.build = build
        folder = inputs.parent / str(os.getpid())
        (folder / "out").mkdir(parents=True)
        for path in inputs.iterdir():
            (folder / path.name).symlink_to(path)
        os.chdir(folder)

    def path_of(self, case: Case) -> Path:
        return self.build / "tests/faults" / case.program

    def run(self, case: Case, fault: str) -> Outcome:
        if "OLD" in case.switches:
            Path("out/old").write_bytes(OLD_BYTES)
        os.close(os.open("log", NEW_FILE))
        settings = {"FAULT": fault, "FAULT_LOG": "log", "TMPDIR": "out", "PATH": os.defpath}
        settings |= {"OPENBLAS_NUM_THREADS": "1", "TERM": "xterm"}
        settings |= {f"FAULT_{switch}": "1" for switch in case.switches}
        is_server = case.program == "tfdump-serve"
        if is_server or "-j3" in case.arguments:  # whose calls come in no fixed order
            settings["FAULT_STACK"] = "1"
        arguments = list(case.arguments)
        if is_server:
            arguments[-2:] = ["--json", "--listen", "127.0.0.1:0"]
        process = os.posix_spawn(
            self.path_of(case),
            [case.program, *arguments],
            settings,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, case.input, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_OPEN, 1, "stdout", NEW_FILE, 0o666),
                (os.POSIX_SPAWN_OPEN, 2, "stderr", NEW_FILE, 0o666),
            ],
        )
        was_served = not is_server or self.call(process, case.arguments[-1])
        status, stdout = wait(process), read("stdout")
        if is_server:
            # It outlives a failure, so the trouble is its client's. Ports vary.
            status = status or (0 if was_served else 2)
            stdout = re.sub(rb'(127.0.0.1:|"port":)\d+', b"", stdout)
        log = read("log").decode().splitlines()
        files = dict(take_files("out"))
        if not fault.startswith("write"):  # to remove its temporary folder, it must list it
            files = {path: files[path] for path in files if "/tfdump-record." not in path}
        return Outcome(status, stdout, read("stderr"), files, log)

    def call(self, server: int, recording: str) -> bool:
        """Replays the calls to the server, and stops it. True if the client saw no failure."""
        while not (line := read("stdout")).endswith(b"\n"):
            if has_ended(server, 0.0005):
                return False
        steps = [str(json.loads(line)["port"]), *["gated"] * (recording == "gated")]
        for path in sorted(Path("calls").glob(f"{recording}.*")):
            steps += ["call", path.suffix[1:], "play", str(path), "end"]
        actions = [(os.POSIX_SPAWN_OPEN, 1, "client", NEW_FILE, 0o666), (os.POSIX_SPAWN_DUP2, 1, 2)]
        client = os.posix_spawn(
            self.build / "tests/replay", ["replay", *steps], {}, file_actions=actions
        )
        status = wait(client)
        # A client that was left waiting counts as a hang of the server.
        os.kill(server, signal.SIGKILL if status == -signal.SIGKILL else signal.SIGTERM)
        lines = read("client").splitlines()
        return status == 0 and all(line.startswith(b"status 0,") for line in lines)

"""What passes between the command and this hook: its settings, a few facts, and messages.

cmd/record/hook.c is the other end.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

HOME = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
LONGEST_CAUSE = 300

Fact = Literal["python", "tensorflow", "watched", "recorded", "caught", "failed"]


class Settings(NamedTuple):
    plan: str  # catch, steps or all
    mode: str  # health or values
    steps: range
    check_every: int
    folder: str


def read_settings() -> Settings:
    with open(os.path.join(HOME, "settings"), "rb") as file:
        plan, mode, first, stop, check_every, folder = os.fsdecode(file.read()).split(" ", 5)
    return Settings(plan, mode, range(int(first), int(stop)), int(check_every), folder)


def report(fact: Fact) -> None:
    # A process can outlive the command, and so its folder.
    with contextlib.suppress(OSError), open(os.path.join(HOME, fact), "w"):
        pass


class Debt:
    """Work that a process must do before it ends. It is a file, so that the command learns of it
    even if the process is killed."""

    def __init__(self) -> None:
        self.paths: dict[int, str] = {}  # by process, since a fork copies this

    def incur(self) -> None:
        if os.getpid() not in self.paths:
            path = os.path.join(HOME, "debts", os.urandom(8).hex())  # an exec keeps the PID
            with contextlib.suppress(OSError), open(path, "w"):
                self.paths[os.getpid()] = path

    def clear(self) -> None:
        if os.getpid() in self.paths:
            with contextlib.suppress(OSError):
                os.remove(self.paths[os.getpid()])
            del self.paths[os.getpid()]


def claim(name: str) -> bool:
    """True only once, among all the command's processes."""
    try:
        os.mkdir(os.path.join(HOME, name))
    except OSError:
        return False
    return True


def claim_folder(settings: Settings) -> str:
    """DIR is the first process's. TensorFlow would give two the same file names."""
    if claim("folder"):
        return settings.folder
    return os.path.join(settings.folder, f"process-{os.getpid()}")


def say(message: str) -> None:
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
    with contextlib.suppress(Exception):
        sys.stdout.flush()
    with contextlib.suppress(OSError):
        past_progress_bar = "\n" if os.isatty(1) and os.isatty(2) else ""
        os.write(2, f"{past_progress_bar}tfdump-record: {text}\n".encode(errors="replace"))


def step_aside(what: str, cause: Exception | str) -> None:
    if isinstance(cause, Exception):
        cause = f"{type(cause).__name__}: {' '.join(str(cause).split())[:LONGEST_CAUSE]}"
    say(f"{what}: {cause}; the program goes on unrecorded")
    report("failed")


@contextlib.contextmanager
def attempt(what: str) -> Iterator[None]:
    """Keeps a fault of the recorder from the program."""
    try:
        yield
    except Exception as error:
        step_aside(f"cannot {what}", error)

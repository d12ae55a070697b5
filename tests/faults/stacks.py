"""Names for the return addresses that a faulty command logs, innermost first."""

import bisect
import functools
import re
import subprocess
from pathlib import Path


def output_of(*command: str | Path) -> list[str]:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


@functools.cache
def symbols_of(program: Path) -> list[tuple[int, str]]:
    rows = (line.split() for line in output_of("nm", "-n", "--defined-only", program))
    return [(int(address, 16), name) for address, _, name in rows]


def functions(program: Path, stack: str) -> list[str]:
    symbols = symbols_of(program)
    return [symbols[bisect.bisect(symbols, (int(at, 16), "")) - 1][1] for at in stack.split()]


def describe(program: Path, stack: str) -> str:
    """With source lines, which is slow."""
    lines = output_of(
        "addr2line", "-fise", program, *(hex(int(at, 16) - 1) for at in stack.split())
    )
    frames = [
        name if "?" in place else f"{name} {place.split()[0]}"
        for name, place in zip(lines[::2], lines[1::2], strict=True)
        if not re.match(r"(process|memory|files)\.c:", place)
    ]
    return " < ".join(frames[:12])

"""A raw op that must fail when it runs. This file writes no cases."""

from typing import Any

from cases import Cases, unchecked
from elementwise import raw


def refuse(cases: Cases, cause: str, op: str, *inputs: Any, **attributes: Any) -> None:
    cases.add(
        f"{op}: {cause}", lambda: raw(op, *map(unchecked, inputs), **attributes), refusal=cause
    )

"""Writes the file beside the dump, which tfdump-notes(5) specifies."""

from __future__ import annotations

import json
import math
import os
import time
from typing import Any, NamedTuple

VERSION = 1
NODES_IN_A_LINE = 32


class Moment(NamedTuple):
    step: int
    epoch: int | None = None
    batch: int | None = None

    def __str__(self) -> str:
        within = "" if self.epoch is None else f" (epoch {self.epoch}, batch {self.batch})"
        return f"step {self.step}{within}"


def now() -> int:
    return time.time_ns() // 1000


class Notes:
    def __init__(self, path: str) -> None:
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self.write(format="tfdump-notes", version=VERSION)
        self.nodes: dict[tuple[str, str], list[str]] = {}
        self.eager_layer: str | None = None

    def write(self, **line: Any) -> None:
        known = {key: value for key, value in line.items() if value is not None}
        text = json.dumps(known, separators=(",", ":"), allow_nan=False).encode() + b"\n"
        while text:
            text = text[os.write(self.file, text) :]

    def add_step(self, moment: Moment, time_us: int, loss_scale: float | None) -> None:
        if loss_scale is not None and not math.isfinite(loss_scale):
            loss_scale = None
        self.write(kind="step", time_us=time_us, **moment._asdict(), loss_scale=loss_scale)

    def add_node(self, graph: str, layer: str, node: str) -> None:
        self.nodes.setdefault((graph, layer), []).append(node)

    def enter_eagerly(self, layer: str | None) -> None:
        if layer != self.eager_layer:
            self.eager_layer = layer
            self.write(kind="eager", time_us=now(), layer=layer)

    def flush(self) -> None:
        waiting, self.nodes = self.nodes, {}
        for (graph, layer), nodes in waiting.items():
            for start in range(0, len(nodes), NODES_IN_A_LINE):
                some = nodes[start : start + NODES_IN_A_LINE]
                self.write(kind="nodes", graph_id=graph, layer=layer, nodes=some)

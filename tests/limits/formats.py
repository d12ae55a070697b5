"""Writes the formats that tfdump reads. A run of one byte costs neither time nor memory."""

import struct
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

FLOAT32, VARIANT = 1, 21
START = 1_800_000_000

# ---- Checksums

CASTAGNOLI, ISO = 0x82F63B78, 0xEDB88320
ONE, ALL = 1 << 31, 0xFFFFFFFF


def multiply(a: int, b: int, polynomial: int) -> int:
    product = 0
    for bit in reversed(range(32)):
        product ^= b * (a >> bit & 1)
        b = b >> 1 ^ polynomial * (b & 1)
    return product


def after_zeros(crc: int, count: int, polynomial: int) -> int:
    state, factor = crc ^ ALL, ONE >> 8
    while count:
        if count & 1:
            state = multiply(state, factor, polynomial)
        factor = multiply(factor, factor, polynomial)
        count >>= 1
    return state ^ ALL


TABLE = [multiply(byte, ONE >> 8, CASTAGNOLI) for byte in range(256)]


def crc32c(data: bytes, zeros: int = 0) -> int:
    state = ALL
    for byte in data:
        state = TABLE[(state ^ byte) & 255] ^ state >> 8
    return after_zeros(state ^ ALL, zeros, CASTAGNOLI)


def masked(data: bytes, zeros: int = 0) -> bytes:
    crc = crc32c(data, zeros)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & ALL)


# ---- Protocol buffers


def varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    return bytes([*encoded, value])


def field(number: int, *parts: bytes | str) -> bytes:
    body = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(number << 3 | 2) + varint(len(body)) + body


def integer(number: int, value: int) -> bytes:
    return varint(number << 3) + varint(value)


def wall_time(seconds: float) -> bytes:
    return b"\x09" + struct.pack("<d", seconds)


def padding(size: int) -> bytes:
    """The head of a field that no reader knows, which zeros bring to `size`, of 2 to 256 MiB."""
    return varint(99 << 3 | 2) + varint(size - 6)


def shape(dims: Iterable[int]) -> bytes:
    return field(2, *(field(2, integer(1, extent)) for extent in dims))


def floats(values: Sequence[float]) -> bytes:
    return struct.pack(f"<{len(values)}f", *values)


def tensor(*values: float) -> bytes:
    return integer(1, FLOAT32) + shape([len(values)]) + field(4, floats(values))


def node_def(name: str, op: str, *inputs: str) -> bytes:
    return field(1, field(1, name), field(2, op), *(field(3, source) for source in inputs))


def grpc_message(body: bytes) -> bytes:
    return struct.pack(">BI", 0, len(body)) + body


def append_record(path: Path, data: bytes, size: int = 0) -> None:
    """A TFRecord, padded to `size` if that is given."""
    if size:
        data += padding(size - len(data))
    zeros = max(size - len(data), 0)
    length = struct.pack("<Q", len(data) + zeros)
    path.touch()
    with path.open("r+b") as file:
        file.seek(0, 2)
        file.write(length + masked(length) + data)
        file.seek(zeros, 1)
        file.write(masked(data, zeros))


# ---- Dumps


class V1:
    """One root of tfdbg v1."""

    def __init__(self, root: str) -> None:
        self.root = Path(root)
        self.root.mkdir()
        self.time = START * 10**6

    def write(self, name: str, event: bytes) -> None:
        self.time += 1
        (self.root / f"{name}_{self.time}").write_bytes(wall_time(self.time) + event)

    def graph(self, nodes: Iterable[bytes]) -> None:
        self.write("_tfdbg_graph_hash1", field(4, *nodes))

    def run(self, number: int, size: int = 0) -> None:
        text = '{"input_names":[],"output_names":[],"target_nodes":[]}'.ljust(size)
        self.write(f"_tfdbg_core_metadata_sessionrun{number:014}", field(6, field(2, text)))

    def tensor(self, node: str, proto: bytes) -> None:
        value = field(1, field(7, f"{node}:0:DebugIdentity"), field(8, proto))
        self.write(f"{node}_0_DebugIdentity", field(5, value))


class V2:
    """A set of tfdbg2 files in FULL_TENSOR mode, written at the end of a `with`."""

    FULL_TENSOR = 7
    KINDS = "metadata source_files stack_frames graphs execution graph_execution_traces".split()

    def __init__(self, root: str, source: str = "train.py", line: str = "y = f(x)") -> None:
        self.root = Path(root)
        self.files = {kind: bytearray() for kind in self.KINDS}
        self.lengths: dict[int, bytes] = {}
        self.events = self.ids = 0
        self.add("metadata", field(3, field(1, "2.19.1"), field(2, "debug.Event:1"), field(3, "r")))
        self.add("source_files", field(4, field(1, source), field(3, line)))
        self.add("stack_frames", field(6, field(1, "f"), field(2, integer(2, 1), field(4, "main"))))
        self.graph("top", "")

    def __enter__(self) -> "V2":
        return self

    def __exit__(self, *_: object) -> None:
        self.root.mkdir()
        for kind, contents in self.files.items():
            self.path(kind).write_bytes(contents)

    def path(self, kind: str) -> Path:
        return self.root / f"tfdbg_events.{START}.host.{kind}"

    def add(self, kind: str, event: bytes) -> None:
        self.events += 1
        data = wall_time(START + self.events / 1000) + event
        if len(data) not in self.lengths:
            length = struct.pack("<Q", len(data))
            self.lengths[len(data)] = length + masked(length)
        self.files[kind] += self.lengths[len(data)] + data + masked(data)

    def graph(self, graph: str, outer: str = "top") -> None:
        name = "" if graph == "top" else graph
        self.add("graphs", field(8, field(1, graph), field(2, name), field(6, outer)))

    def op(self, graph: str, name: str, op: str, *inputs: str, outputs: int = 1) -> None:
        self.ids += 1
        parts = [field(1, op), field(2, name), field(4, graph), integer(7, outputs)]
        parts += [field(6, source) for source in inputs]
        parts += [field(8, field(2, "f")), field(9, varint(self.ids), b"\0" * (outputs - 1))]
        self.add("graphs", field(7, *parts))

    def trace(self, graph: str, name: str, proto: bytes) -> None:
        parts = field(1, graph), field(2, name), integer(4, self.FULL_TENSOR), field(5, proto)
        self.add("graph_execution_traces", field(10, *parts))

    def compute(self, graph: str, name: str, op: str, proto: bytes, *inputs: str) -> None:
        self.op(graph, name, op, *inputs)
        self.trace(graph, name, proto)

    def execute(
        self, op: str, protos: Sequence[bytes] = (), inputs: int = 0, frames: int = 1
    ) -> None:
        ids = b"".join(varint(self.ids + 1 + i) for i in range(len(protos)))
        self.ids += len(protos)
        parts = [field(1, op), integer(2, len(protos)), field(4, b"\0" * inputs), field(5, ids)]
        parts += [integer(6, self.FULL_TENSOR), field(8, field(2, "f") * frames)]
        self.add("execution", field(9, *parts, *(field(7, proto) for proto in protos)))


def npy_header(descr: str, dims: Sequence[int], fortran: bool = False, size: int = 0) -> bytes:
    text = repr({"descr": descr, "fortran_order": fortran, "shape": tuple(dims)})
    text = text.ljust(size - 1) + "\n"
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(text)) + text.encode()


def sorted_table(rows: dict[bytes, bytes]) -> bytes:
    """A checkpoint's index, with all its rows in one block."""
    table = bytearray()

    def block(rows: dict[bytes, bytes]) -> bytes:
        body = b"".join(
            b"\0" + varint(len(key)) + varint(len(value)) + key + value
            for key, value in sorted(rows.items())
        )
        body += struct.pack("<IIB", 0, 1, 0)
        handle = varint(len(table)) + varint(len(body) - 1)
        table.extend(body + masked(body))
        return handle

    data = block(rows)
    handles = block({}) + block({b"\xff": data})
    return bytes(table) + handles.ljust(40, b"\0") + struct.pack("<Q", 0xDB4775248B80FB57)


# ---- Archives


class Run(NamedTuple):
    byte: bytes
    size: int


def zstd_frame(*parts: bytes | Run, window: int = 7 << 3) -> bytes:
    """Of raw and run-length blocks. `window` is the header's byte for it."""
    most = 128 << 10
    blocks, total = bytearray(), 0
    for part in parts:
        is_run = isinstance(part, Run)
        whole = part.size if is_run else len(part)
        total += whole
        for start in range(0, whole, most):
            size = min(whole - start, most)
            blocks += (size << 3 | is_run << 1).to_bytes(3, "little")
            blocks += part.byte if is_run else part[start : start + size]
    return struct.pack("<IBBQ", 0xFD2FB528, 0xC0, window, total) + blocks + b"\1\0\0"


def pack(tar: bytes, *rest_of_index: bytes | Run) -> tuple[bytes, int]:
    """A pack whose index lists the frame and no file, and the size of that index as stored."""
    frame = zstd_frame(tar)
    entry = struct.pack("<II", len(frame), len(tar))
    # Padded to five bytes, so that the size does not depend on the checksums.
    sums = [varint(crc32c(data) | 1 << 35)[:5] for data in (entry, frame)]
    sums = [number[:4] + bytes([number[4] & 127]) for number in sums]
    body = zstd_frame(b"\0" + sums[0] + b"\1" + sums[1] + b"\0\0", *rest_of_index)
    index = struct.pack("<II8sII", 0x184D2A5D, 16 + len(body), b"TFDUMPIX", 1, crc32c(body)) + body
    table = struct.pack("<II8sIIIBI", 0x184D2A5E, 25, entry, len(index), 0, 2, 0, 0x8F92EAB1)
    return frame + index + table, len(body)


def deflated_zip(name: str, head: bytes, size: int) -> bytes:
    """A zip64 with one entry of `size` bytes: the head, and then zeros."""
    piece = 1 << 24
    pieces, rest = divmod(size - len(head), piece)

    def deflate(data: bytes, flush: int) -> bytes:
        deflater = zlib.compressobj(wbits=-15)
        return deflater.compress(data) + deflater.flush(flush)

    data = deflate(head, zlib.Z_FULL_FLUSH) + deflate(bytes(piece), zlib.Z_FULL_FLUSH) * pieces
    data += deflate(bytes(rest), zlib.Z_FINISH)
    crc = after_zeros(zlib.crc32(head), size - len(head), ISO)
    facts = struct.pack("<HHHIIIIHH", 45, 0, 8, 0, crc, ALL, ALL, len(name), 20)
    tail = name.encode() + struct.pack("<HHQQ", 1, 16, size, len(data))
    local = b"PK\3\4" + facts + tail + data
    central = b"PK\1\2\x2d\0" + facts + bytes(14) + tail
    end = b"PK\5\6" + struct.pack("<HHHHIIH", 0, 0, 1, 1, len(central), len(local), 0)
    return local + central + end

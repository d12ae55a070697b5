"""make.py CASE PATH [NUMBER]...: writes an input of a given size. A case is a public function."""

import io
import lzma
import math
import random
import struct
import sys
import tarfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import formats as f
from formats import V1, V2, Run, field, integer, tensor, varint

INF, NAN = math.inf, math.nan
FLOAT = integer(1, f.FLOAT32)
ARRAY = f.npy_header("<f4", [1]) + f.floats([7])

# ---- Tensors


def _lone(path: str, proto: bytes) -> None:
    V1(path).tensor("x", proto)


def axes(path: str, count: int) -> None:
    _lone(path, FLOAT + f.shape([1] * count) + field(4, f.floats([7])))


def npy_axes(path: str, count: int) -> None:
    Path(path).write_bytes(f.npy_header("<f4", [1] * count) + f.floats([7]))


def unset(path: str, *dims: int) -> None:
    _lone(path, FLOAT + f.shape(dims))


def listed(path: str, tensors: int, size: int, last: int) -> None:
    dump = V1(path)
    for number in range(tensors):
        dump.tensor(f"x{number}", FLOAT + f.shape([size]) + field(5, f.floats([-number - 1, last])))


def variants(path: str, depth: int) -> None:
    proto = tensor(7)
    for _ in range(depth):
        proto = integer(1, f.VARIANT) + f.shape([]) + field(15, field(1, "box"), field(3, proto))
    _lone(path, proto)


def npy_header(path: str, size: int) -> None:
    Path(path).write_bytes(f.npy_header("<f4", [1], size=size) + f.floats([7]))


def fortran_strings(path: str, size: int) -> None:
    with open(path, "wb") as file:
        start = file.write(f.npy_header(f"|S{size}", [2, 2], fortran=True))
        for number, letter in enumerate(b"acbd"):
            file.seek(start + number * size)
            file.write(bytes([letter]))
        file.truncate(start + 4 * size)


def slices(path: str, count: int) -> None:
    """A vector of 0, 1, 2 and so on, with each element in a slice of its own."""

    def ordered(number: int) -> bytes:
        size = number.bit_length() // 7 + 1
        return (number | ((1 << size) - 1) << 7 * size).to_bytes(size, "big")

    whole = [field(7, field(1, integer(1, i), integer(2, 1))) for i in range(count)]
    rows = {b"": integer(1, 1), b"x": FLOAT + f.shape([count]) + b"".join(whole)}
    for i in range(count):
        entry = FLOAT + f.shape([1]) + integer(4, 4 * i) + integer(5, 4)
        rows[b"\0x\0\1\1\1" + ordered(i) + ordered(1)] = entry + b"\x35" + f.masked(f.floats([i]))
    Path(f"{path}.index").write_bytes(f.sorted_table(rows))
    Path(f"{path}.data-00000-of-00001").write_bytes(f.floats(range(count)))


# ---- Records


def op_name(path: str, size: int) -> None:
    with V2(path) as dump:
        dump.compute("top", "n" * size, "Neg", tensor(7))


def source(path: str, path_size: int, line_size: int) -> None:
    with V2(path, source="p" * path_size, line="t" * line_size) as dump:
        dump.compute("top", "x", "Neg", tensor(7))


def v1_metadata(path: str, size: int) -> None:
    dump = V1(path)
    dump.run(0, size)
    dump.tensor("x", tensor(7))


def op_record(path: str, size: int) -> None:
    with V2(path) as dump:
        dump.trace("top", "x", tensor(7))
    op = field(7, field(1, "Neg"), field(2, "x"), field(4, "top"))
    f.append_record(dump.path("graphs"), op, size)


def eager_op(path: str, inputs: int, outputs: int) -> None:
    with V2(path) as dump:
        dump.execute("IdentityN", [tensor(i) for i in range(outputs)], inputs)


def deep_stack(path: str, frames: int) -> None:
    with V2(path) as dump:
        dump.execute("Neg", [tensor(7)], frames=frames)


def event_values(path: str, count: int) -> None:
    value = field(1, field(1, "loss"), b"\x15" + f.floats([7]))
    f.append_record(Path(path), f.wall_time(f.START) + field(3, "brain.Event:2"))
    f.append_record(Path(path), f.wall_time(f.START) + field(5, value * count))


def nested_graphs(path: str, depth: int) -> None:
    """Each function negates what the next returns, and the last takes the log of 0."""
    names = ["top"] + [f"f{level}" for level in range(1, depth + 1)]
    with V2(path) as dump:
        for outer, name in zip(names, names[1:], strict=False):
            dump.graph(name, outer)
        dump.compute(names[-1], "zero", "Const", tensor(0))
        dump.compute(names[-1], "log", "Log", tensor(-INF), "zero:0")
        dump.op(names[-1], "Identity", "Identity", "log:0")
        for name in reversed(names[1:-1]):
            dump.compute(name, "neg", "Neg", tensor(INF), "PartitionedCall:0")
            dump.op(name, "Identity", "Identity", "neg:0")
        dump.execute("__inference_f1_1", [tensor(INF)])


def nested_messages(path: str, depth: int) -> None:
    """Below a node come an attribute, its value and a function in turn."""
    body = b""
    for level in reversed(range(1, depth)):
        body = field(10 if level % 3 == 2 else 2, body, integer(99, 0))
    node = field(1, field(1, "a"), field(2, "A"), field(5, field(1, "k"), body))
    Path(path).write_bytes(node)


def wide_graph(path: str, outputs: int) -> None:
    with V2(path) as dump:
        dump.op("top", "wide", "Unpack", outputs=outputs - 2)
        dump.compute("top", "zero", "Const", tensor(0))
        dump.compute("top", "log", "Log", tensor(-INF), "zero:0")


def late_training(path: str, calls_before: int) -> None:
    with V2(path) as dump:
        for _ in range(calls_before):
            dump.execute("Prepare")
        for step in range(3):
            dump.execute("Log", [tensor(step)])
            dump.execute("ResourceApplyGradientDescent", inputs=1)


def eager_loop(path: str, calls: int, steps: int) -> None:
    """One line's results stay the same from step to step, but for the last."""
    with V2(path) as dump:
        for step in range(steps):
            for call in range(calls):
                dump.execute("Mul", [tensor(*_noise(call, 3), step * (call == calls - 1))])
            dump.execute("ResourceApplyGradientDescent", inputs=1)


# ---- Dumps to compare or explain


def _noise(seed: int, count: int) -> list[float]:
    generator = random.Random(seed)
    return [generator.gauss(0, 1) for _ in range(count)]


def near_twins(path: str, count: int) -> None:
    """Tensors that all agree to 0.1%, and are not equal."""
    with V2(path) as dump:
        for i in range(count):
            dump.compute("top", f"x{i}", "Mul", tensor(1 + i / 2**23, 2, 3, 4))


def one_size(path: str, count: int, scope: int) -> None:
    """A third each are of one norm, all the same, and unlike the other dump's."""
    with V2(path) as dump:
        for i in range(count):
            values = _noise(i, 4)
            norm = math.hypot(*values)
            dump.compute("top", f"s{scope}/{scope}-{i}", "Mul", tensor(*(x / norm for x in values)))
            dump.compute("top", f"s{scope}/same{i}", "Add", tensor(0.1, 0.2, 0.3, 0.4))
            dump.compute(
                "top", f"scalar{i}", "Sum", tensor(scope * (i + 1) ** 0.5 + 1e6 * scope**4)
            )


def consumers(path: str, count: int, fault: int) -> None:
    """The wrong op has no name in common, and shares its input with others."""
    with V2(path) as dump:
        dump.compute("top", "x", "Add", tensor(1.5, 2.5))
        dump.compute("top", f"wrong{fault}", "Tanh", tensor(fault, 0.5), "x:0")
        for i in range(count - 1):
            dump.compute("top", f"y{i}", "Mul", tensor(*_noise(i, 3)), "x:0")


def parts(path: str, count: int) -> None:
    """A chain of ops from x. Only the last has its shape, and the count decides its values."""
    with V2(path) as dump:
        dump.compute("top", "part0", "Add", tensor(1.5, 2.5))
        for i in range(1, count):
            dump.compute("top", f"part{i}", "Mul", tensor(*_noise(i, 3)), f"part{i - 1}:0")
        dump.compute("top", f"last{count}", "Tanh", tensor(count, 0.5), f"part{count - 1}:0")


def namesakes(path: str, count: int, fault: int) -> None:
    """Between x and its consumer, other functions compute an x of their own."""
    with V2(path) as dump:
        dump.compute("top", "x", "Const", tensor(fault))
        for i in range(count):
            dump.graph(f"f{i}")
            dump.compute(f"f{i}", "x", "Const", tensor(0))
        dump.compute("top", "y", "Neg", tensor(-fault), "x:0")


def far_handle(path: str, hops: int, is_bad: int) -> None:
    """What step 0 writes to a variable, through a chain of Identities, step 1 reads."""
    names = ["v"] + [f"handle{i}" for i in range(hops)]
    dump = V1(path)
    dump.graph(
        [f.node_def("v", "VarHandleOp"), f.node_def("zero", "Const")]
        + [f.node_def(name, "Identity", names[i]) for i, name in enumerate(names[1:])]
        + [f.node_def("log", "Log", "zero"), f.node_def("read", "ReadVariableOp", "v")]
        + [f.node_def(f"write{i}", "AssignVariableOp", names[-1], "log") for i in range(hops)]
        + [f.node_def("result", "_Retval", "read")]
    )
    value = tensor(-INF if is_bad else 0)
    dump.run(0)
    dump.tensor("zero", tensor(0))
    dump.tensor("log", value)
    dump.run(1)
    dump.tensor("read", value)


def masked_chain(path: str, length: int) -> None:
    """A mask's infinity passes through many ops, until one makes a second."""
    with V2(path) as dump:
        dump.compute("top", "n0", "Const", tensor(-INF, 1))
        for i in range(length):
            dump.compute("top", f"n{i + 1}", "Square", tensor(INF, 1e30), f"n{i}:0")
        dump.compute("top", "last", "Square", tensor(INF, INF), f"n{length}:0")


def chain(path: str, length: int, is_bad: int) -> None:
    with V2(path) as dump:
        dump.compute("top", "zero", "Const", tensor(0))
        for i in range(length):
            proto = tensor(NAN if is_bad else i + 0.3, 1)
            dump.compute("top", f"n{i}", "Log", proto, f"n{i - 1}:0" if i else "zero:0")


def star(path: str, width: int, is_bad: int) -> None:
    """One tensor feeds many, and those all feed one."""
    with V2(path) as dump:
        dump.compute("top", "zero", "Const", tensor(0))
        for i in range(width):
            dump.compute("top", f"n{i}", "Log", tensor(NAN if is_bad else i + 0.3, 1), "zero:0")
        inputs = (f"n{i}:0" for i in range(width))
        dump.compute("top", "sum", "AddN", tensor(NAN if is_bad else 0.1, 1), *inputs)


def unrecorded(path: str, length: int, is_bad: int) -> None:
    """A chain with no records, and a recorded op beside each of its links."""
    with V2(path) as dump:
        dump.compute("top", "start", "Const", tensor(-1, math.e))
        dump.compute("top", "n0", "Log", tensor(NAN if is_bad else 0.3, 1), "start:0")
        for i in range(length):
            dump.op("top", f"n{i + 1}", "Identity", f"n{i}:0")
            dump.compute("top", f"y{i}", "Neg", tensor(NAN if is_bad else i, 1), f"n{i + 1}:0")


# ---- Archives


def _tar(names: Iterable[str], contents: bytes = ARRAY) -> bytes:
    bytes_ = io.BytesIO()
    with tarfile.open(fileobj=bytes_, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name in names:
            entry = tarfile.TarInfo(name)
            entry.size = len(contents)
            tar.addfile(entry, io.BytesIO(contents))
    return bytes_.getvalue()


def long_path(path: str, size: int) -> None:
    Path(path).write_bytes(
        _tar(["x.npy", ("d" * 199 + "/") * 20 + "y.npy".rjust(size - 4000, "y")])
    )


def deep_paths(path: str, trusted: int, ratio: int, excess: int) -> None:
    """The paths of its folders take `excess` more bytes than they may."""
    names = ["x.npy"]
    room = trusted + ratio * len(names[0]) + excess
    while room > 2000:
        top = f"{len(names):03}"
        depth = min(2000, math.isqrt(room) - 2)
        names.append(top + "/d" * depth + "/f")
        room -= (depth + 1) * (len(top) + depth) - ratio * len(names[-1])
        if depth < 2000:
            break
    # Each folder inside one of n bytes adds n + 2, and its file allows `ratio` times its own path.
    for depth in range(40, 400):
        for top in range(4, 250):
            over = (depth + 1) * (top + depth) - ratio * (top + 2 * depth + 1) - room
            if over > 0 and over % ratio == 0 and over // ratio < 250:
                names.append("t" * top + "/d" * depth + "/" + "f" * (over // ratio))
                Path(path).write_bytes(_tar(names))
                return
    sys.exit("no path fills the room exactly")


def inflating(path: str, size: int) -> None:
    head = f.npy_header("|u1", [size - 128], size=116)
    Path(path).write_bytes(f.deflated_zip("x.npy", head, size))


def expanding(path: str, trusted: int, ratio: int, excess: int) -> None:
    """A tar.zst whose one header and file take `excess` more bytes than they may."""

    def frame(size: int) -> bytes:
        entry = tarfile.TarInfo("x.npy")
        entry.size = size
        head = f.npy_header("|u1", [size - 128], size=116)
        return f.zstd_frame(entry.tobuf() + head, Run(b"\0", size - 128 + -size % 512 + 1024))

    size = trusted
    while size != (wanted := trusted + ratio * len(frame(size)) - 512 + excess):
        size = wanted
    Path(path).write_bytes(frame(size))


def _mantissa(size: int, bits: int) -> tuple[int, int]:
    """The exponent and the mantissa of the least window that is at least `size`."""
    exponent = size.bit_length() - 1
    return exponent, -(-size >> exponent - bits) - (1 << bits)


def zstd_window(path: str, size: int) -> None:
    exponent, eighths = _mantissa(size, 3)
    frame = f.zstd_frame(_tar(["x.npy"]), window=exponent - 10 << 3 | eighths)
    # Where a frame states its size, the window does not matter.
    Path(path).write_bytes(frame[:4] + b"\0" + frame[5:6] + frame[14:])


def xz_window(path: str, size: int) -> None:
    exponent, half = _mantissa(size, 1)
    stream = bytearray(lzma.compress(_tar(["x.npy"]), preset=0))
    stream[16] = exponent - 12 << 1 | half
    stream[20:24] = struct.pack("<I", zlib.crc32(stream[12:20]))
    Path(path).write_bytes(stream)


def large_index(path: str, trusted: int, ratio: int, excess: int) -> None:
    """An empty folder, and statistics of 63 bytes of 1 each, take `excess` bytes too many."""

    def make(size: int) -> tuple[bytes, int]:
        count, name = divmod(size - 22, 63)
        folder = b"\1\0" + varint(name + 1), Run(b"d", name + 1)
        return f.pack(_tar(["x.npy"]), *folder, varint(count), Run(b"\1", 63 * count), b"\0")

    size = trusted
    while size != (wanted := trusted + ratio * make(size)[1] + excess):
        size = wanted
    Path(path).write_bytes(make(size)[0])


def repeated_paths(path: str, trusted: int, ratio: int, excess: int) -> None:
    """An index that names one long folder again and again, and then a start of it."""
    name = b"d" * 4000

    def make(size: int) -> tuple[bytes, int]:
        count, rest = divmod(size - 1, len(name))
        paths = b"\0" + varint(len(name)) + name + (varint(len(name)) + b"\0") * (count - 1)
        last = bytes([(rest + 1) & 127 | 128, (rest + 1) >> 7, 0])
        return f.pack(_tar(["x.npy"]), varint(count + 1) + paths + last + b"\0\0")

    size = trusted
    while size != (wanted := trusted + ratio * make(size)[1] + excess):
        size = wanted
    Path(path).write_bytes(make(size)[0])


# ---- Messages for tfdump-serve


def metadata_message(path: str, size: int) -> None:
    event = f.wall_time(1) + field(6, field(2, "{}".ljust(size)))
    Path(path).write_bytes(f.grpc_message(event))


def device_message(path: str, size: int) -> None:
    plugin = f'{{"device":"{"d" * size}","outputSlot":0,"numChunks":1,"chunkIndex":0}}'
    value = field(7, "x:0:DebugIdentity"), field(9, field(1, field(2, plugin))), field(8, tensor(7))
    Path(path).write_bytes(f.grpc_message(f.wall_time(1) + field(5, field(1, *value))))


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], *map(int, sys.argv[3:]))

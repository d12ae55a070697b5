"""Writes keys/faults.tsv. The labels are stated here; the lines come from the programs."""

from dataclasses import dataclass
from pathlib import Path

from cases import CASES, Case

PROGRAM_DIR = Path(__file__).resolve().parent / "programs"
MARKER = "# planted"


@dataclass(frozen=True)
class Label:
    expectation: str
    op: str
    step: int | str
    rule: str


def clean(reason: str) -> list[Label]:
    return [Label("clean", "-", "-", reason)]


# A case's labels are in the order of its planted lines.
LABELS = {
    "custom-gradient": [Label("origin", "RealDiv", 2, "0/0")],
    "exploding-rnn": [Label("origin", "MatMul", 2, "overflow of a product")],
    "late-batch": [Label("input", "IteratorGetNext", 9, "NaN in the data")],
    "dataset-map": [Label("origin", "Log1p", 2, "log of a negative")],
    "adam-keras": [Label("origin", "RealDiv", 0, "0/0")],
    "adam-fused": [Label("unseen", "ResourceApplyAdam", 0, "0/0 in an op with no output")],
    "two-faults": [
        Label("origin", "Log", 1, "log of zero"),
        Label("origin", "Sqrt", 3, "square root of a negative"),
    ],
    "norm-gradient": [Label("origin", "SqrtGrad", 2, "gradient of a square root at 0")],
    "negative-power": [Label("origin", "Pow", 3, "negative base in a power")],
    "softmax-overflow": [Label("origin", "Exp", 3, "overflow of exp")],
    "half-cast": [Label("origin", "Cast", 2, "overflow of a cast to float16")],
    "nested-normalize": [Label("origin", "RealDiv", 2, "0/0")],
    "keras-custom-layer": [Label("origin", "RealDiv", 2, "x/0")],
    "keras-builtin-layer": [Label("origin", "Rsqrt", 2, "reciprocal square root of 0")],
    "masked-row": [Label("origin", "Softmax", 2, "softmax of a row that is all -inf")],
    "eager-gradient": [Label("origin", "Reciprocal", 2, "1/0 in the gradient of acos at 1")],
    "fault-meets-mask": [Label("origin", "RealDiv", 0, "x/0")],
    "divergence": [Label("origin", "Square", 3, "overflow of a product")],
    "zero-temperature": [Label("origin", "RealDiv", 2, "x/0")],
    "zero-temperature-curt": [
        Label("unseen", "RealDiv", 2, "x/0, in a tensor that is bad already")
    ],
    "overflow-beside-log-mask": [Label("origin", "Exp", 0, "overflow of exp")],
    "keras-grouped-steps": [Label("origin", "Sqrt", 3, "square root of a negative")],
    "printed-loss": [Label("origin", "Log", 2, "log of zero")],
    "integer-cast": [Label("origin", "RealDiv", 2, "x/0")],
    "clean-nested-mask": clean("-inf mask absorbed by softmax"),
    "clean-square": clean("no bad record at all"),
    "clean-clip-where": clean("inf bound in a clip; NaN in an untaken branch"),
    "clean-loss-scale": clean("loss scaling skips steps 0 and 1"),
    "clean-loss-scale-2.9": clean("loss scaling skips steps 0 and 1"),
    "clean-best-loss": clean("initial inf absorbed by a minimum and a comparison"),
    "clean-eager-temperature": clean(
        "-inf mask absorbed by softmax; the divisor's gradient is unused"
    ),
    "hidden-by-dtype": [Label("unseen", "Log", 2, "log of a negative, left out by tensor_dtypes")],
    "hidden-by-regex": [Label("unseen", "Atanh", 2, "atanh beyond 1, left out by op_regex")],
    "hidden-by-ring": [Label("unseen", "RealDiv", 2, "0/0, dropped from the circular buffer")],
    "session-gradient": [Label("origin", "SqrtGrad", 1, "gradient of a square root at 0")],
    "session-partial-watch": [Label("unseen", "RealDiv", 2, "0/0, not watched")],
    "session-clean-square-1.1": clean("log of zero in the gradient of a power, discarded"),
    "session-clean-running-max-1.14": clean("initial -inf absorbed by a maximum"),
}


def planted_lines(case: Case) -> list[str]:
    """A v1 dump holds no stacks and a clean program no marker, so they get a dash."""
    source = (PROGRAM_DIR / case.program).read_text(encoding="utf-8").splitlines()
    numbers = [str(number) for number, line in enumerate(source, 1) if line.endswith(MARKER)]
    return ["-"] if case.is_v1 or not numbers else numbers


def write(path: Path) -> None:
    with path.open("w", encoding="ascii") as file:
        print("case", "expectation", "op", "line", "step", "rule", sep="\t", file=file)
        for case in CASES:
            folder, name = case.name.split("/", 1)
            if folder != "faults":
                continue
            for label, line in zip(LABELS[name], planted_lines(case), strict=True):
                row = (name, label.expectation, label.op, line, label.step, label.rule)
                print(*row, sep="\t", file=file)

"""Says which program, arguments and TensorFlow release make each test dump."""

import signal
from dataclasses import dataclass

CURRENT_VERSION = "2.19"


@dataclass(frozen=True)
class Case:
    name: str
    program: str
    runs: tuple[str, ...] = ("",)  # The arguments of each run into the one folder.
    version: str = CURRENT_VERSION
    exit_status: int = 0
    turns: int | None = None  # Of the main loop; such a case has this in place of a key.
    compact: bool = False  # Whether to replace the UUIDs of stack frames by small numbers.

    @property
    def is_v1(self) -> bool:
        return self.name.startswith(("v1/", "faults/session-", "ports/session"))

    @property
    def has_record_key(self) -> bool:
        return self.turns is None and not self.name.startswith(("faults/", "ports/"))


def v1_case(name: str) -> Case:
    return Case(f"v1/{name}", "sessions.py", (name,))


def countdown_case(name: str, *runs: str, version: str = CURRENT_VERSION) -> Case:
    return Case(f"v2/{name}", "countdown.py", runs, version)


def fit_case(name: str, variant: str, turns: int, version: str = CURRENT_VERSION) -> Case:
    return Case(f"v2/steps-{name}", "steps_fit.py", (variant,), version, turns=turns, compact=True)


def fault_case(name: str, mode: str = "", version: str = CURRENT_VERSION) -> Case:
    program = name.removesuffix(f"-{version}").replace("-", "_")
    return Case(f"faults/{name}", f"faults/{program}.py", (mode,), version, compact=True)


def port_case(name: str, program: str = "ports.py") -> Case:
    return Case(f"ports/{name}", program, (name.replace("-", " "),), compact=True)


CASES = [
    v1_case("chain"),
    Case("v1/chain-1.1", "sessions.py", ("chain",), "1.1"),
    Case("v1/chain-1.14", "sessions.py", ("chain",), "1.14"),
    v1_case("training"),
    v1_case("one-root"),
    v1_case("dtypes"),
    v1_case("shapes"),
    v1_case("summaries"),
    v1_case("nan-count"),
    v1_case("uninitialized"),
    v1_case("two-devices"),
    v1_case("loop"),
    v1_case("odd-names"),
    v1_case("no-graph"),
    Case("v2/demo", "train.py"),
    countdown_case("no-tensor", "NO_TENSOR"),
    countdown_case("curt-health", "CURT_HEALTH"),
    countdown_case("concise-health", "CONCISE_HEALTH"),
    countdown_case("full-health", "FULL_HEALTH"),
    countdown_case("shape", "SHAPE"),
    countdown_case("full-tensor", "FULL_TENSOR"),
    countdown_case("full-health-2.9", "FULL_HEALTH", version="2.9"),
    countdown_case("filter-dtypes", "FULL_TENSOR --only-float32"),
    countdown_case("ring", "FULL_HEALTH --buffer 20 --turns 12"),
    countdown_case("healthy", "FULL_HEALTH --turns 2"),
    countdown_case("two-runs", "FULL_HEALTH --turns 2", "FULL_HEALTH"),
    Case("v2/dtypes", "many_dtypes.py"),
    Case("v2/large", "large.py"),
    Case("v2/two-workers", "two_workers.py"),
    Case("v2/killed", "killed.py", exit_status=-signal.SIGKILL),
    Case("v2/frozen", "frozen.py", compact=True),
    Case("v2/filter-ops", "eager_filter.py"),
    fit_case("fit", "plain", turns=4),
    fit_case("fit-validation", "validation", turns=6),
    fit_case("fit-grouped", "grouped", turns=10),
    fit_case("fit-validation-2.9", "validation", turns=6, version="2.9"),
    fit_case("fit-grouped-2.9", "grouped", turns=10, version="2.9"),
    Case("v2/steps-eager", "steps_eager.py", turns=6),
    Case("v2/steps-loop-in-function", "steps_loop_in_function.py", turns=5),
    Case("v2/steps-session", "steps_session.py", turns=5),
    Case("v2/steps-inference", "steps_inference.py", turns=4),
    fault_case("custom-gradient", "FULL_HEALTH"),
    fault_case("exploding-rnn", "FULL_TENSOR"),
    fault_case("late-batch", "CONCISE_HEALTH"),
    fault_case("dataset-map", "FULL_HEALTH"),
    fault_case("adam-keras", "FULL_HEALTH"),
    fault_case("adam-fused", "CONCISE_HEALTH"),
    fault_case("two-faults", "CURT_HEALTH"),
    fault_case("norm-gradient", "FULL_HEALTH"),
    fault_case("negative-power", "FULL_TENSOR"),
    fault_case("softmax-overflow", "FULL_TENSOR"),
    fault_case("half-cast", "FULL_TENSOR"),
    fault_case("nested-normalize", "FULL_HEALTH"),
    fault_case("keras-custom-layer", "CONCISE_HEALTH"),
    fault_case("keras-builtin-layer", "FULL_HEALTH"),
    fault_case("masked-row", "FULL_TENSOR"),
    fault_case("eager-gradient", "FULL_HEALTH"),
    fault_case("fault-meets-mask", "CONCISE_HEALTH"),
    fault_case("divergence", "FULL_TENSOR"),
    fault_case("zero-temperature", "FULL_TENSOR"),
    Case(
        "faults/zero-temperature-curt", "faults/zero_temperature.py", ("CURT_HEALTH",), compact=True
    ),
    fault_case("overflow-beside-log-mask", "FULL_HEALTH"),
    fault_case("keras-grouped-steps", "FULL_HEALTH"),
    fault_case("printed-loss", "FULL_TENSOR"),
    fault_case("integer-cast", "FULL_TENSOR"),
    fault_case("clean-nested-mask", "CURT_HEALTH"),
    fault_case("clean-square", "FULL_HEALTH"),
    fault_case("clean-clip-where", "FULL_TENSOR"),
    fault_case("clean-loss-scale", "CURT_HEALTH"),
    fault_case("clean-loss-scale-2.9", "CONCISE_HEALTH", version="2.9"),
    fault_case("clean-best-loss", "FULL_HEALTH"),
    fault_case("clean-eager-temperature", "FULL_HEALTH"),
    fault_case("hidden-by-dtype", "FULL_HEALTH"),
    fault_case("hidden-by-regex", "FULL_HEALTH"),
    fault_case("hidden-by-ring", "CURT_HEALTH"),
    fault_case("session-gradient"),
    fault_case("session-partial-watch"),
    fault_case("session-clean-square-1.1", version="1.1"),
    fault_case("session-clean-running-max-1.14", version="1.14"),
    port_case("session"),
    port_case("eager"),
    port_case("eager-sigmoid"),
    port_case("function"),
    port_case("function-sigmoid"),
    port_case("function-inserted"),
    port_case("function-mixed"),
    port_case("function-sum"),
    port_case("loop", "recurrent.py"),
    port_case("loop-eager", "recurrent.py"),
    port_case("loop-softsign", "recurrent.py"),
    port_case("loop-skipping", "recurrent.py"),
    *(
        port_case(f"norm-{word}", "convnet.py")
        for word in ("fused", "parts", "epsilon", "swapped", "transposed")
    ),
]

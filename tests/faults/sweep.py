"""Fails the calls of each case in turn, once and for good, and judges each run.

fault.h says how to repeat a run by hand, and verdict.py what it must come to.
"""

import argparse
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from cases import MAKE_INPUTS, Case, all_cases
from running import Bench, Call, Outcome
from stacks import describe, functions
from verdict import CAUSES, is_excused, is_same, wrongs_of

DATA = Path(__file__).resolve().parents[1] / "data"
CALLS_IN_BATCH, MOST_SHOWN = 200, 400
ENDINGS = ("absorbed", "told", "excused", "wrong")

bench: Bench


def start_worker(build: Path, inputs: Path) -> None:
    global bench
    bench = Bench(build, inputs)


def stacks_in(outcome: Outcome) -> list[str]:
    return [sys.intern(line[5:]) for line in outcome.log if line.startswith("call")]


def list_calls(case: Case) -> list[Call]:
    clean, calls = bench.run(case, ""), []
    for kind in ["memory", "container"] if case.is_op else CAUSES:
        outcome = bench.run(case, f"{kind}:0")
        if any(wrongs_of(Call(case, kind, 0, ""), outcome, clean)):
            raise RuntimeError(f"{case.line}: with no fault, it crashes, leaks or varies")
        calls += [Call(case, kind, i + 1, stack) for i, stack in enumerate(stacks_in(outcome))]
    return calls


def fail_calls(calls: list[Call]) -> tuple[Counter[tuple[str, str]], list[tuple[Call, str, str]]]:
    """They are of one case. Gives how the runs ended, and those that went wrong."""
    case = calls[0].case
    clean, endings, failures = bench.run(case, ""), Counter(), []
    for planned in calls:
        for fault in f"{planned.kind}:{planned.number}", f"{planned.kind}:{planned.number}+":
            outcome = bench.run(case, fault)
            call = replace(planned, stack=(stacks_in(outcome) or [planned.stack])[0])
            ending = "absorbed" if is_same(outcome, clean) else "told"
            for wrong in wrongs_of(call, outcome, clean):
                ending = "excused"
                if not is_excused(wrong, call, functions(bench.path_of(case), call.stack), outcome):
                    said = outcome.stderr.decode(errors="replace")[-300:].strip()
                    failures.append((call, wrong, f"FAULT={fault} {case.line[:200]}\n    {said}"))
                    ending = "wrong"
                    break
            # With threads or a client, the number of calls varies a little.
            endings[call.kind, ending] += "struck" in outcome.log
    return endings, failures


def key_of(call: Call, every: bool) -> tuple[Case | str, str, int | str]:
    """One call is failed for each key."""
    if not every or call.case.is_op:
        return call.case.program, call.kind, call.stack
    return call.case, call.kind, call.stack if call.kind == "container" else call.number


def in_batches(calls: list[Call]) -> list[list[Call]]:
    by_case = defaultdict(list)
    for call in calls:
        by_case[call.case].append(call)
    return [
        alike[start : start + CALLS_IN_BATCH]
        for alike in by_case.values()
        for start in range(0, len(alike), CALLS_IN_BATCH)
    ]


def sweep(cases: list[Case], build: Path, inputs: Path, every: bool, seed: int) -> bool:
    chance, seen, chosen = random.Random(seed), Counter(), {}
    endings, failures = Counter(), {}
    with multiprocessing.Pool(None, start_worker, (build, inputs)) as pool:
        for calls in pool.imap(list_calls, cases):
            for call in calls:
                seen[key := key_of(call, every)] += 1
                if chance.randrange(seen[key]) == 0:
                    chosen[key] = call
        print(f"{len(cases)} cases make {seen.total()} calls; failing {len(chosen)}", flush=True)
        for ended, failed in pool.imap(fail_calls, in_batches(list(chosen.values()))):
            endings += ended
            for call, wrong, example in failed:
                failures.setdefault((wrong, call.case.program, call.stack), (call, example))
    for (wrong, program, stack), (_, example) in list(failures.items())[:MOST_SHOWN]:
        print(f"FAIL {wrong} (TEST_SEED={seed}): {example}")
        print(f"    {describe(build / 'tests/faults' / program, stack)}")
    for kind in CAUSES:
        print(f"{kind}: " + ", ".join(f"{endings[kind, ending]} {ending}" for ending in ENDINGS))
    return endings.total() > 0 and not failures


def make_inputs(build: Path, inputs: Path) -> None:
    inputs.mkdir()
    for path in DATA.iterdir():
        (inputs / path.name).symlink_to(path)
    settings = os.environ | {"PATH": f"{build}/bin:{os.environ['PATH']}"}
    script = ["bash", "-ec", f"exec 2>../log; trap 'cat ../log' ERR\n{MAKE_INPUTS}"]
    subprocess.run(script, cwd=inputs, env=settings, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", action="store_true", help="and not one call of each stack")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases that match")
    parser.add_argument("build", type=lambda path: Path(path).resolve())
    options, seed = parser.parse_args(), int(os.getenv("TEST_SEED", "1"))
    # On a disk, making and removing files would take most of the time.
    with tempfile.TemporaryDirectory(prefix="tfdump-faults-", dir="/dev/shm") as folder:
        inputs = Path(folder) / "inputs"
        make_inputs(options.build, inputs)
        cases = [case for case in all_cases(inputs) if re.search(options.only, case.line)]
        return 0 if sweep(cases, options.build, inputs, options.every, seed) else 1


if __name__ == "__main__":
    sys.exit(main())

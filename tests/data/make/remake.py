"""Remakes the test dumps and their keys. Run it with TensorFlow 2.19.

Values are seeded, but times, ids and the order of independent ops change on every run.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import fault_key
import scrub
import v1_keys
import v2_keys
from cases import CASES, CURRENT_VERSION, Case

MAKE_DIR = Path(__file__).resolve().parent
DATA_DIR = MAKE_DIR.parent


def run_program(case: Case, python: str, project: Path, temp_dir: Path) -> None:
    """Leaves the dump in project/dump. A relative root keeps local paths out of graphs."""
    shutil.copy(MAKE_DIR / "programs" / case.program, project)
    environment = os.environ | {
        "TMPDIR": str(temp_dir),
        "TF_CPP_MIN_LOG_LEVEL": "2",
        "TF_ENABLE_ONEDNN_OPTS": "0",  # Its op names depend on the processor.
    }
    # Importing TensorFlow 2 here set this, and it would make TensorFlow 1.14 eager.
    environment.pop("TF2_BEHAVIOR", None)
    for arguments in case.runs:
        command = [python, Path(case.program).name, *arguments.split()]
        result = subprocess.run(
            command, cwd=project, env=environment, capture_output=True, text=True, check=False
        )
        if result.returncode != case.exit_status:
            sys.exit(f"{result.stderr}{case.name}: exit status {result.returncode}")


def write_key(case: Case, dump: Path) -> None:
    records = v1_keys.read_records(dump) if case.is_v1 else v2_keys.read_records(dump)
    path = DATA_DIR / "keys" / f"{case.name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="ascii") as file:
        for record in records:
            print(json.dumps(record, separators=(",", ":"), allow_nan=False), file=file)


def remake(case: Case, python: str) -> None:
    dump = DATA_DIR / case.name
    with tempfile.TemporaryDirectory() as project_name, tempfile.TemporaryDirectory() as temp_name:
        project, temp_dir = Path(project_name).resolve(), Path(temp_name).resolve()
        run_program(case, python, project, temp_dir)
        shutil.rmtree(dump, ignore_errors=True)
        if case.is_v1:
            shutil.copytree(project / "dump", dump)
            for companion in project.glob("*.pb"):
                shutil.copy(companion, f"{dump}.{companion.name}")
        else:
            scrub.copy_dump(project, temp_dir, dump, compact=case.compact)
    if case.has_record_key:
        write_key(case, dump)


def write_step_counts() -> None:
    with (DATA_DIR / "keys" / "steps.tsv").open("w", encoding="ascii") as file:
        for case in CASES:
            if case.turns is not None:
                print(case.name.removeprefix("v2/steps-"), case.turns, sep="\t", file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help="such as v1/chain (default: all)")
    parser.add_argument(
        "--python",
        nargs=2,
        action="append",
        default=[],
        metavar=("VERSION", "PYTHON"),
        help="the interpreter that has an older TensorFlow",
    )
    arguments = parser.parse_args()
    pythons = {CURRENT_VERSION: sys.executable, **dict(arguments.python)}
    if unknown := set(arguments.names) - {case.name for case in CASES}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    for case in CASES:
        if arguments.names and case.name not in arguments.names:
            continue
        if case.version in pythons:
            print(case.name, flush=True)
            remake(case, pythons[case.version])
        else:
            print(f"{case.name}: skipped; needs --python {case.version} PYTHON", file=sys.stderr)
    write_step_counts()
    fault_key.write(DATA_DIR / "keys" / "faults.tsv")


if __name__ == "__main__":
    main()

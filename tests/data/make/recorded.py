"""Writes notes/VERSION, for a new version of the notes. Run it with TensorFlow 2.19.

usage: recorded.py TFDUMP_RECORD VERSION
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import scrub

MAKE_DIR = Path(__file__).resolve().parent
CASES = {
    "caught": ([], []),
    "eager": (["--steps", "149:151", "--mode", "health"], ["eager"]),
}


def record(
    recorder: Path, target: Path, files: list[Path], options: list[str], arguments: list[str]
) -> None:
    """The first of the files is the program."""
    with tempfile.TemporaryDirectory() as project_name, tempfile.TemporaryDirectory() as temp_name:
        project, temp_dir = Path(project_name).resolve(), Path(temp_name).resolve()
        for file in files:
            shutil.copy(file, project)
        subprocess.run(
            [recorder, "-o", "dump", *options, "--", sys.executable, files[0].name, *arguments],
            cwd=project,
            env=os.environ | {"TMPDIR": str(temp_dir), "TF_ENABLE_ONEDNN_OPTS": "0"},
            check=False,
        )
        (notes,) = (project / "dump").glob("*.notes")
        text = notes.read_bytes()
        notes.unlink()
        scrub.copy_dump(project, temp_dir, target, compact=True)
        (metadata,) = target.glob("*.metadata")
        metadata.with_suffix(".notes").write_bytes(text)


if __name__ == "__main__":
    for name, case in CASES.items():
        dump = MAKE_DIR.parent / "notes" / sys.argv[2] / name
        record(Path(sys.argv[1]).resolve(), dump, [MAKE_DIR / "programs" / "brightness.py"], *case)

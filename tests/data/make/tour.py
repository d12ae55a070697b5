"""Writes tour/: what the programs in tfdump(7) leave. Run it with TensorFlow 2.19.

usage: tour.py TFDUMP_RECORD
"""

import shutil
import subprocess
import sys
from pathlib import Path

from recorded import MAKE_DIR, record

TOUR_DIR = MAKE_DIR.parent / "tour"
PROGRAMS = MAKE_DIR / "programs" / "tour"
CASES = {
    "nan": ("train.py", []),
    "old": ("old.py", ["--all", "--mode", "values"]),
    "new": ("new.py", ["--all", "--mode", "values"]),
    "baseline": ("train.py", ["--steps", "0:2"]),
    "ci": ("train.py", ["--steps", "0:2"]),
}

shutil.rmtree(TOUR_DIR, ignore_errors=True)
for name, (program, options) in CASES.items():
    files = [PROGRAMS / program, PROGRAMS / "weights.py"]
    record(Path(sys.argv[1]).resolve(), TOUR_DIR / name, files, options, [])
subprocess.run([sys.executable, "-B", PROGRAMS / "port.py"], cwd=TOUR_DIR, check=True)

"""Prints how many numeric tensors of two dumps are close, using TensorFlow's reader and numpy.

    tensorflow_diff.py A B

Each is a folder of tfdbg v1 roots. This is the rival of `tfdump-diff`, at its default tolerance.
"""

import sys
from pathlib import Path

import numpy as np
from tensorflow.python.debug.lib.debug_data import DebugDumpDir


def count_close(root_a: Path, root_b: Path) -> int:
    a = DebugDumpDir(str(root_a), validate=False)
    b = DebugDumpDir(str(root_b), validate=False)
    count = 0
    for watch in {(d.node_name, d.output_slot, d.debug_op) for d in a.dumped_tensor_data}:
        for left, right in zip(a.get_tensors(*watch), b.get_tensors(*watch), strict=True):
            if isinstance(left, np.ndarray) and left.dtype.kind in "biufc":
                count += np.allclose(left, right, rtol=1e-5, atol=1e-6, equal_nan=True)
    return count


def list_roots(folder: str) -> list[Path]:
    return sorted({device.parent for device in Path(folder).glob("*/_tfdbg_device_*")})


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    roots = zip(list_roots(sys.argv[1]), list_roots(sys.argv[2]), strict=True)
    print(sum(count_close(a, b) for a, b in roots))


if __name__ == "__main__":
    main()

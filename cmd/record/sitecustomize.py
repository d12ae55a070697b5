"""Python runs this as it starts, since tfdump-record puts its folder first on PYTHONPATH."""

import os
import sys


def start() -> None:
    try:
        from tfdump_record import imports

        imports.watch()
    except Exception as error:
        print(f"tfdump-record: cannot start in {sys.executable}: {error}", file=sys.stderr)


def hand_over() -> None:
    """Leaves sys.path as it would have been, and runs the sitecustomize that this one hides."""
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


start()
hand_over()

"""Prints how many tensors of a dump hold a NaN or an infinity, using TensorFlow's readers.

    tensorflow_find.py DIR

DIR is a tfdbg2 folder, a tfdbg v1 root, or a folder of v1 roots. This is the
rival of `tfdump-find --nan --inf -c`, so each reader gets its fastest public settings.
"""

import sys
from pathlib import Path

from tensorflow.core.protobuf.debug_event_pb2 import TensorDebugMode
from tensorflow.python.debug.lib.debug_data import DebugDumpDir, has_inf_or_nan
from tensorflow.python.debug.lib.debug_events_monitors import InfNanMonitor
from tensorflow.python.debug.lib.debug_events_reader import DebugDataReader, DebugEventsReader


def count_in_v1_root(root: Path) -> int:
    return len(DebugDumpDir(str(root), validate=False).find(has_inf_or_nan))


def read_debug_mode(folder: Path) -> int:
    with DebugEventsReader(str(folder)) as reader:
        for event, _ in reader.execution_iterator():
            return event.execution.tensor_debug_mode
        for traces in reader.graph_execution_traces_iterators():
            for event, _ in traces:
                return event.graph_execution_trace.tensor_debug_mode
    return TensorDebugMode.UNSPECIFIED


def count_in_summaries(reader: DebugDataReader) -> int:
    """Takes one pass: the monitor sees each record while the reader indexes it."""
    monitor = InfNanMonitor(reader, limit=0)
    reader.update()
    return len(monitor.alerts())


def count_in_full_tensors(reader: DebugDataReader) -> int:
    """Takes two passes, because InfNanMonitor deadlocks on FULL_TENSOR records."""
    reader.update()
    count = 0
    for trace in reader.graph_execution_traces(digest=True):
        count += bool(has_inf_or_nan(None, reader.graph_execution_trace_to_tensor_value(trace)))
    for execution in reader.executions(digest=True):
        for output in reader.execution_to_tensor_values(execution):
            count += bool(has_inf_or_nan(None, output))
    return count


def count_in_v2_folder(folder: Path) -> int:
    has_values = read_debug_mode(folder) == TensorDebugMode.FULL_TENSOR
    with DebugDataReader(str(folder)) as reader:
        return count_in_full_tensors(reader) if has_values else count_in_summaries(reader)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    if any(folder.glob("tfdbg_events.*.metadata")):
        print(count_in_v2_folder(folder))
        return
    devices = list(folder.glob("_tfdbg_device_*")) or list(folder.glob("*/_tfdbg_device_*"))
    if not devices:
        sys.exit(f"tensorflow_find.py: {folder}: no dump here")
    print(sum(count_in_v1_root(root) for root in {device.parent for device in devices}))


if __name__ == "__main__":
    main()

"""Makes a long trace, and times TensorFlow's timeline on one.

tensorflow_timeline.py make FILE RECORDS   a real trace of a while loop, about that long
tensorflow_timeline.py chrome FILE         prints how many ops the timeline drew
"""

import sys
from pathlib import Path

import tensorflow as tf
from tensorflow.python.client.timeline import Timeline

v1 = tf.compat.v1


def make(path: str, records: str) -> None:
    v1.disable_v2_behavior()

    def body(turn: tf.Tensor, state: tf.Tensor) -> list[tf.Tensor]:
        for layer in range(40):
            with tf.name_scope(f"layer{layer}"):
                state = tf.tanh(state @ state)
        return [turn + 1, state]

    turns = v1.placeholder(tf.int32, [])
    last = tf.while_loop(lambda turn, _: turn < turns, body, [0, tf.random.uniform([4, 4])])
    options = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE, output_partition_graphs=True)
    with v1.Session() as session:

        def traced(count: int) -> v1.RunMetadata:
            trace = v1.RunMetadata()
            session.run(last, {turns: count}, options=options, run_metadata=trace)
            return trace

        in_hundred = sum(len(device.node_stats) for device in traced(100).step_stats.dev_stats)
        Path(path).write_bytes(traced(int(records) * 100 // in_hundred).SerializeToString())


def chrome(path: str) -> None:
    trace = v1.RunMetadata.FromString(Path(path).read_bytes())
    # The unindented form is the timeline's fastest.
    analysis = Timeline(trace.step_stats).analyze_step_stats(show_memory=False)
    print(analysis.chrome_trace.format_to_string().count('"ph":"X"'))


if __name__ == "__main__":
    {"make": make, "chrome": chrome}[sys.argv[1]](*sys.argv[2:])

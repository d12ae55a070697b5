"""Writes one benchmark dump with TensorFlow 2.19.

    make_dump.py v1-big    MEGABYTES OUT   a run folder per training step, megabyte tensors
    make_dump.py v1-many   FILES     OUT   one run of a while loop, tiny files
    make_dump.py v2-full   MEGABYTES OUT   a training loop in FULL_TENSOR
    make_dump.py v2-health TRACES    OUT   a training loop in FULL_HEALTH

Sizes are approximate. NaNs appear only in the last two or three steps, so a
search for the first one has to read nearly everything.
"""

import argparse
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.debug.wrappers.dumping_wrapper import DumpingDebugWrapperSession

CLASS_COUNT = 10
LEARNING_RATE = 0.01
FILES_PER_LOOP_ITERATION = 24

generator = np.random.default_rng(0)


class Classifier:
    """A ReLU network and the synthetic data that it learns."""

    def __init__(self, widths: list[int], batch_size: int) -> None:
        self.batch_size = batch_size
        self.prototypes = generator.random((CLASS_COUNT, widths[0]))
        self.kernels: list[tf.Variable] = []
        self.biases: list[tf.Variable] = []
        for fan_in, fan_out in zip(widths, [*widths[1:], CLASS_COUNT], strict=True):
            initial = generator.normal(scale=np.sqrt(2 / fan_in), size=(fan_in, fan_out))
            self.kernels.append(tf.Variable(initial.astype(np.float32), name="kernel"))
            self.biases.append(tf.Variable(np.zeros(fan_out, np.float32), name="bias"))

    def next_batch(self, poisoned: bool = False) -> tuple[np.ndarray, np.ndarray]:
        classes = generator.integers(CLASS_COUNT, size=self.batch_size)
        features = generator.normal(self.prototypes[classes]).clip(min=0).astype(np.float32)
        if poisoned:
            features[0, 0] = -2  # Outside the domain of log1p.
        return features, np.identity(CLASS_COUNT, np.float32)[classes]

    def loss(self, features: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        activations = tf.math.log1p(features)
        for depth, (kernel, bias) in enumerate(zip(self.kernels, self.biases, strict=True)):
            with tf.name_scope(f"layer{depth}"):
                activations = tf.nn.bias_add(activations @ kernel, bias)
                if kernel is not self.kernels[-1]:
                    activations = tf.nn.relu(activations)
        log_likelihoods = tf.reduce_sum(labels * tf.nn.log_softmax(activations), axis=1)
        return -tf.reduce_mean(log_likelihoods)


def size_on_disk(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def open_dumping_session(out: Path) -> DumpingDebugWrapperSession:
    config = tf.compat.v1.ConfigProto()
    # Grappler would fold and fuse away nodes that are meant to be dumped.
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    session = tf.compat.v1.Session(config=config)
    session.run(tf.compat.v1.global_variables_initializer())
    return DumpingDebugWrapperSession(session, str(out))


def write_v1_big(megabytes: int, out: Path) -> None:
    tf.compat.v1.disable_eager_execution()
    model = Classifier([784, 1024, 512], batch_size=512)
    inputs = (
        tf.compat.v1.placeholder(tf.float32, [model.batch_size, 784], name="x"),
        tf.compat.v1.placeholder(tf.float32, [model.batch_size, CLASS_COUNT], name="y"),
    )
    optimizer = tf.compat.v1.train.MomentumOptimizer(LEARNING_RATE, momentum=0.9)
    update = optimizer.minimize(model.loss(*inputs))
    session = open_dumping_session(out)

    session.run(update, {inputs: model.next_batch()})
    step_count = max(3, round(megabytes * 1e6 / size_on_disk(out)))
    for steps_left in range(step_count - 1, 0, -1):
        session.run(update, {inputs: model.next_batch(poisoned=steps_left == 2)})


def write_v1_many(file_count: int, out: Path) -> None:
    tf.compat.v1.disable_eager_execution()
    tf.compat.v1.disable_control_flow_v2()
    iteration_count = max(5, file_count // FILES_PER_LOOP_ITERATION)
    last_healthy_iteration = iteration_count - 4
    kernel = tf.constant(generator.normal(size=(8, 8)), tf.float32, name="kernel")

    def advance(iteration: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        drive = tf.sin(tf.sqrt(tf.cast(last_healthy_iteration - iteration, tf.float32)))
        return iteration + 1, tf.tanh(state @ kernel + drive)

    final_state = tf.while_loop(
        lambda iteration, _: iteration < iteration_count,
        advance,
        [0, generator.normal(size=(4, 8)).astype(np.float32)],
        parallel_iterations=1,
    )
    open_dumping_session(out).run(final_state)


class RecordedTraining:
    """A tf.function training loop that tfdbg2 records with no circular buffer."""

    def __init__(self, out: Path, mode: str, widths: list[int], batch_size: int) -> None:
        self.out = out
        self.writer = tf.debugging.experimental.enable_dump_debug_info(
            str(out), mode, circular_buffer_size=-1
        )
        self.model = Classifier(widths, batch_size)
        self.steps_taken = 0

    @tf.function
    def train_step(self, features: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        variables = self.model.kernels + self.model.biases
        with tf.GradientTape() as tape:
            loss = self.model.loss(features, labels)
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            variable.assign_sub(LEARNING_RATE * gradient)
        return loss

    def step(self, poisoned: bool = False) -> None:
        self.train_step(*self.model.next_batch(poisoned))
        self.steps_taken += 1

    def count_traces_per_step(self) -> int:
        graph = self.train_step.get_concrete_function(*self.model.next_batch()).graph
        return [op.type for op in graph.get_operations()].count("DebugIdentityV2")

    def measure_bytes_per_step(self) -> int:
        # The first step also writes graphs and source files, so measure the second.
        sizes = []
        for _ in range(2):
            self.step()
            self.writer.FlushNonExecutionFiles()
            self.writer.FlushExecutionFiles()
            sizes.append(size_on_disk(self.out))
        return sizes[1] - sizes[0]

    def finish(self, step_count: int) -> None:
        for steps_left in range(max(5, step_count) - self.steps_taken, 0, -1):
            self.step(poisoned=steps_left == 3)
        tf.debugging.experimental.disable_dump_debug_info()


def write_v2_full(megabytes: int, out: Path) -> None:
    training = RecordedTraining(out, "FULL_TENSOR", [784, 256, 128], batch_size=128)
    training.finish(round(megabytes * 1e6 / training.measure_bytes_per_step()))


def write_v2_health(trace_count: int, out: Path) -> None:
    training = RecordedTraining(out, "FULL_HEALTH", [32] * 8, batch_size=16)
    training.finish(round(trace_count / training.count_traces_per_step()))


WRITERS = {
    "v1-big": write_v1_big,
    "v1-many": write_v1_many,
    "v2-full": write_v2_full,
    "v2-health": write_v2_health,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=WRITERS)
    parser.add_argument("size", type=int)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} already exists")
    # TensorFlow crashes on a relative v1 root that does not exist yet.
    WRITERS[arguments.kind](arguments.size, arguments.out.resolve())


if __name__ == "__main__":
    main()

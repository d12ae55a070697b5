"""One step of a Keras model on a batch that is in hand, as Keras itself would run it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.autograph.core import ag_ctx

from .tap import Tap

# The state of these lies in their kernels, where it cannot be restored. So what they draw is kept.
RANDOM_OPS = {
    "Multinomial",
    "RandomPoissonV2",
    "RandomShuffle",
    "RandomStandardNormal",
    "RandomUniform",
    "RandomUniformInt",
    "TruncatedNormal",
}


class Step:
    """Each of its functions takes a batch and a list of draws, and gives the logs and its draws."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.train_step = model.train_step
        self.is_keras_2 = hasattr(model, "_train_counter")
        self.runs_eagerly = bool(model.run_eagerly)
        self.uses_xla = bool(getattr(model, "jit_compile", None) or model._jit_compile)
        self.is_grouped = self.group_size() > 1

    def is_eager(self) -> bool:
        return self.runs_eagerly or tf.config.functions_run_eagerly()

    def group_size(self) -> int:
        if self.is_keras_2:
            size = self.model._steps_per_execution
            return 1 if size is None else int(size.numpy())
        return int(self.model.steps_per_execution)

    def loss_scale(self) -> float | None:
        optimizer = self.model.optimizer
        for name in ("dynamic_scale", "loss_scale", "initial_scale", "loss_scale_factor"):
            scale = getattr(optimizer, name, None)
            if scale is not None:
                return float(scale.numpy() if hasattr(scale, "numpy") else scale)
        return None

    def metric_variables(self) -> list[Any]:
        variables = [variable for metric in self.model.metrics for variable in metric.variables]
        return variables if self.is_keras_2 else [variable.value for variable in variables]

    def train(self, batch: Any) -> Any:
        if not self.is_keras_2:
            batch = tf.nest.map_structure(
                lambda part: None if isinstance(part, tf.experimental.Optional) else part, batch
            )
        logs = self.model.distribute_strategy.run(self.train_step, args=(batch,))
        if self.is_keras_2:
            self.model._train_counter.assign_add(1)
        return logs

    def eagerly(self, batch: Any, draws: list[Any]) -> tuple[Any, list[Any]]:
        return self.train(batch), []

    def trace(self, batch: Any) -> Any:
        status = ag_ctx.Status.ENABLED if self.is_keras_2 else ag_ctx.Status.DISABLED
        with ag_ctx.ControlStatusCtx(status):
            return self.train(batch)

    def function(self, *, may_use_xla: bool, keeps_draws: bool = False) -> Any:
        def train_function(batch: Any, draws: list[Any]) -> tuple[Any, list[Any]]:
            # Keras 2 traces a group's loop twice, and each trace moves a seeded layer's seed on.
            if self.is_grouped and self.is_keras_2 and may_use_xla and not self.uses_xla:
                with tf.__internal__.FuncGraph("discarded").as_default():
                    self.trace(batch)
            logs = self.trace(batch)
            ops = tf.compat.v1.get_default_graph().get_operations() if keeps_draws else []
            return logs, [op.outputs[0] for op in ops if op.type in RANDOM_OPS]

        return tf.function(
            train_function,
            autograph=False,
            reduce_retracing=True,
            jit_compile=(may_use_xla and self.uses_xla) or None,
        )

    def replay_function(self, tap: Tap) -> Any:
        """Its random ops give the draws that it is given, in order."""

        def train_function(batch: Any, draws: list[Any]) -> tuple[Any, list[Any]]:
            own_graph, left = tf.compat.v1.get_default_graph(), list(draws)

            def substitute(op_type: str, graph: Any, outputs: Sequence[Any]) -> Sequence[Any]:
                if op_type not in RANDOM_OPS or graph is not own_graph or not left:
                    return outputs
                draw = left.pop(0)
                if not tf.TensorSpec.from_tensor(outputs[0]).is_compatible_with(draw):
                    return outputs
                return [tf.ensure_shape(draw, outputs[0].shape, name="tfdump_draw")]

            tap.substitute = substitute
            try:
                return self.trace(batch), []
            finally:
                tap.substitute = None

        return tf.function(train_function, autograph=False)

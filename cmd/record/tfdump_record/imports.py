"""Waits for the program to import TensorFlow and Keras, and only then loads the recorder."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import command

# Where Keras 3, Keras 2 and tf_keras define training, optimizers, saving and the list of callbacks.
KERAS_MODULES = {
    "keras.src.backend.tensorflow.trainer",
    "keras.src.models.model",
    "keras.src.callbacks.callback_list",
    "keras.src.optimizers.base_optimizer",
    "keras.engine.training",
    "keras.optimizers.optimizer",
    "keras.optimizers.optimizer_v2.optimizer_v2",
    "keras.callbacks",
    "keras.src.engine.training",
    "keras.src.callbacks",
    "keras.src.optimizers.optimizer",
    "tf_keras.src.engine.training",
    "tf_keras.src.optimizers.optimizer",
    "tf_keras.src.callbacks",
}


class Finder:
    """Finds nothing itself, but sees the end of each import that matters."""

    def __init__(self) -> None:
        self.settings = command.read_settings()
        self.keras: Any = None
        self.waiting: list[ModuleType] = []

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "tensorflow" and name not in KERAS_MODULES:
            return None
        others = [other for other in sys.meta_path if other is not self]
        for finder in others:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                if spec.origin and hasattr(spec.loader, "exec_module"):
                    self.follow(spec.loader, name)
                return spec
        return None

    def follow(self, loader: Any, name: str) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # one loader may serve many modules
                with command.attempt(f"hook into {name}"):
                    self.take(module)

        loader.exec_module = exec_module

    def take(self, module: ModuleType) -> None:
        """TensorFlow and Keras import each other, so Keras may have to wait."""
        if module.__name__ != "tensorflow":
            self.waiting.append(module)
        elif not self.keras:
            command.report("tensorflow")
            from . import catch, span, training

            plan = catch.Catcher if self.settings.plan == "catch" else span.Span
            self.keras = training.Keras(plan(self.settings))
        while self.keras and self.waiting:
            self.keras.hook_into(self.waiting.pop())


def watch() -> None:
    if not any(isinstance(finder, Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, Finder())
        command.report("python")

"""Puts a function of ours around a method of TensorFlow or Keras."""

from __future__ import annotations

import functools
from typing import Any, Callable


def around(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` gets the object, and a function that makes the call as it was asked for.

    For a module's function, the object is its first argument.
    """
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return wrapper(self, functools.partial(original, self, *args, **kwargs))

    # AutoGraph leaves alone what has this attribute.
    method.autograph_info__ = None  # type: ignore[attr-defined]
    setattr(owner, name, method)


def before(owner: object, name: str, action: Callable[[], None]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def function(*args: Any, **kwargs: Any) -> Any:
        action()
        return original(*args, **kwargs)

    function.autograph_info__ = None  # type: ignore[attr-defined]
    setattr(owner, name, function)


def argument(call: functools.partial[Any], name: str) -> Any:
    """The first after the object, which has this name."""
    return call.args[1] if len(call.args) > 1 else call.keywords[name]

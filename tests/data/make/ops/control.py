"""Branches, loops and calls, as Switch and Merge and as functions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked, v1
from tensorflow.python.framework.function import Defun

raw = tf.raw_ops


def branches() -> list[tf.Tensor]:
    x = tf.constant(spoiled(4))

    def inner(test: bool) -> tf.Tensor:
        return tf.cond(unchecked(test), lambda: x * 2, lambda: tf.constant([7.0]))

    tests = [(a, b) for a in (False, True) for b in (False, True)]
    return [tf.cond(unchecked(a), lambda b=b: inner(b), lambda: -x) for a, b in tests]


def choices() -> list[tf.Tensor]:
    x = tf.constant(normal(2))
    options = [lambda: x + 1, lambda: x * x, lambda: tf.zeros([2])]
    return [tf.switch_case(tf.reshape(unchecked(i), []), options) for i in (-1, 0, 1, 2, 9)]


def nested_loops() -> list[tf.Tensor]:
    weight = tf.constant(1.1)

    def outer(i: tf.Tensor, total: tf.Tensor) -> list[tf.Tensor]:
        def inner(j: tf.Tensor, x: tf.Tensor) -> list[tf.Tensor]:
            return [j + 1, tf.cond(j > 0, lambda: x * weight, lambda: x + weight)]

        return [i + 1, tf.while_loop(lambda j, _: j < i, inner, [0, total])[1]]

    total = tf.while_loop(lambda i, _: i < 4, outer, [0, 0.5])[1]
    return [total, *tf.gradients(total, weight)]


def loop_in_a_branch() -> list[tf.Tensor]:
    def count(limit: int) -> tf.Tensor:
        return tf.while_loop(lambda i, _: i < limit, lambda i, x: [i + 1, 5], [0, -1])[1]

    return [tf.cond(unchecked(t), lambda: count(3), lambda: count(0)) for t in (False, True)]


def effects(is_resource: bool) -> tf.Tensor:
    total = v1.Variable(0, use_resource=is_resource)

    def body(i: tf.Tensor) -> tf.Tensor:
        added = tf.cond(i > 1, lambda: tf.identity(v1.assign_add(total, i)), lambda: i)
        with tf.control_dependencies([added]):
            options = [lambda: tf.identity(v1.assign_add(total, 100)), lambda: i]
            chosen = tf.switch_case(i, options) if is_resource else i  # a Case takes no reference
        with tf.control_dependencies([added, chosen]):
            return i + 1

    with tf.control_dependencies([tf.while_loop(lambda i: i < 4, body, [0])[0]]):
        return tf.identity(total.read_value())


def reference_round_a_loop() -> tf.Tensor:
    total = v1.Variable(1, use_resource=False)._ref()
    entered = raw.RefEnter(data=total, frame_name="frame")
    merged = raw.RefMerge(inputs=[entered, entered])[0]
    limit, step = (raw.Enter(data=n, frame_name="frame", is_constant=True) for n in (9, 3))
    done, again = raw.RefSwitch(data=merged, pred=raw.LoopCond(input=merged < limit))
    merged.op._update_input(1, raw.RefNextIteration(data=raw.AssignAdd(ref=again, value=step)))
    return raw.RefExit(data=done)


def dead_tensors() -> list[tf.Tensor]:
    dead, live = raw.Switch(data=1.0, pred=True)
    with tf.control_dependencies([tf.identity(dead)]):
        trigger = raw.ControlTrigger()
    with tf.control_dependencies([trigger]):
        return [*raw.Merge(inputs=[dead + 1, live]), tf.constant(3)]


def calls() -> list[tf.Tensor]:
    total = tf.Variable(1.0)

    @tf.function
    def square(x: tf.Tensor) -> list[tf.Tensor]:
        return [x, x * x, tf.constant(2.0)]

    @tf.function
    def bump(x: tf.Tensor) -> tf.Tensor:
        before = total.read_value()
        total.assign_add(square(x)[1])
        return before

    @tf.function
    def twice() -> list[tf.Tensor]:
        return [bump(tf.constant(2.0)), bump(tf.constant(3.0)), total.read_value()]

    return [twice(), square(tf.constant(np.float32(np.inf)))]


def call_in_a_dead_branch() -> tf.Tensor:
    checked = tf.function(lambda x: tf.debugging.check_numerics(tf.constant(np.nan), "dead") + x)
    dead, live = raw.Switch(data=1.0, pred=True)
    return raw.Merge(inputs=[checked(dead), live])[0]


def noise_by_call_site() -> list[tf.Tensor]:
    noise = tf.function(lambda: raw.RandomUniform(shape=[2], dtype=tf.float32, seed=1, seed2=2))
    return tf.function(lambda: [noise(), noise()])()


def declared_gradient() -> list[tf.Tensor]:
    slope = Defun(*[tf.float32] * 3, func_name="slope")(lambda x, y, g: (g * y + 1, g * x))
    product = Defun(tf.float32, tf.float32, func_name="product", grad_func=slope)(
        lambda x, y: x * y
    )
    factors = [tf.constant([2.0, 3.0]), tf.constant([5.0, 7.0])]
    return tf.gradients(product(*factors), factors)


def batched_call() -> list[tf.Tensor]:
    scaled = Defun(tf.float32, tf.float32, func_name="scaled")(lambda x, factor: x * factor)
    limits = {"num_batch_threads": 1, "max_batch_size": 2, "batch_timeout_micros": 1}
    given = {"in_tensors": [tf.constant([1.0, 2.0])], "captured_tensors": [tf.constant(3.0)]}
    return raw.BatchFunction(f=scaled, Tout=[tf.float32], **given, **limits)


def debug_nodes() -> list[tf.Tensor]:
    x = [1.0, np.nan]
    named = [op(input=x, tensor_name="x:0") for op in (raw.DebugIdentity, raw.DebugIdentityV3)]
    return [*named, raw.DebugIdentityV2(input=x)]


def gradient_after_update(is_resource: bool) -> list[tf.Tensor]:
    """As when a batch normalization follows dynamic_rnn, and training waits for its update."""
    v1.disable_control_flow_v2()
    y = x = tf.constant(1.5)
    for _ in range(2):
        y = tf.while_loop(lambda i, _: i < 3, lambda i, a: (i + 1, a * x), (0, y))[1]
    average = v1.Variable(0.0, use_resource=is_resource)
    with tf.control_dependencies([average.assign_add(y)]):
        return [tf.gradients(y, x), average.read_value()]


BUILDERS: list[Callable[[], Any]] = [branches, choices, nested_loops, loop_in_a_branch]

with Cases(__file__) as cases:
    for form, switch in [("v1", v1.disable_control_flow_v2), ("v2", v1.enable_control_flow_v2)]:
        switch()
        for build in BUILDERS:
            cases.add(f"{build.__name__} in {form}", build)
        cases.add(f"effects in {form}", lambda f=form: effects(f == "v2"), steps=2)
    for build in (reference_round_a_loop, dead_tensors, call_in_a_dead_branch):
        cases.add(build.__name__, build)
    for build in (calls, noise_by_call_site):
        cases.add(build.__name__, build, steps=2)
    for build in (declared_gradient, batched_call, debug_nodes):
        cases.add(build.__name__, build)
    for kind in False, True:
        build = partial(gradient_after_update, kind)
        cases.add(f"a gradient after an update, is_resource={kind}", build, steps=2)
    cases.add("a dead fetch", lambda: raw.Switch(data=1, pred=True)[0], refusal="not taken")

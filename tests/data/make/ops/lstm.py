"""The LSTM cells that are one op, and their gradients."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, unchecked

raw = tf.raw_ops
RESULTS = "i cs f o ci co h".split()


def inputs(*leading: int) -> dict[str, Any]:
    state = {"cs_prev": normal(2, 3) * 3, "h_prev": normal(2, 3)}
    peepholes = {name: normal(3) for name in ("wci", "wcf", "wco")}
    return {"x": normal(*leading, 2, 4), "w": normal(7, 12), "b": normal(12), **state, **peepholes}


def step(peeps: bool, given: dict[str, Any], **attributes: Any) -> list[Any]:
    given = {**given, "use_peephole": peeps}
    results = raw.LSTMBlockCell(**given, **attributes)
    slopes = {"cs_grad": normal(2, 3), "h_grad": normal(2, 3)}
    kept = dict(zip(RESULTS[:-1], results[:-1], strict=True))
    return [results, raw.LSTMBlockCellGrad(**given, **kept, **slopes)]


def sequence(version: str, peeps: bool, steps: int) -> list[Any]:
    given = {**inputs(4), "use_peephole": peeps, "seq_len_max": steps}
    results = getattr(raw, f"BlockLSTM{version}")(**given)
    slopes = {"cs_grad": normal(4, 2, 3), "h_grad": normal(4, 2, 3)}
    kept = dict(zip(RESULTS, results, strict=True))
    # TensorFlow leaves the gates unset after the last step.
    shown = [result[:steps] for result in results], results.cs, results.h
    return [shown, getattr(raw, f"BlockLSTMGrad{version}")(**given, **kept, **slopes)]


with Cases(__file__) as cases:
    add = partial(cases.add, rtol=1e-4, atol=1e-5)
    for peeps in False, True:
        add(f"a step, peeps={peeps}", partial(step, peeps, inputs()))
        for version, steps in ("", 4), ("", 2), ("", 0), ("V2", 3):
            add(f"{steps} steps {version}, peeps={peeps}", partial(sequence, version, peeps, steps))
    add("unclipped", partial(step, True, inputs(), cell_clip=-1.0, forget_bias=0.5))
    x = np.float32([[np.nan, 0, 0, 0], [1, 2, 3, 4]])
    add("NaN", partial(step, True, {**inputs(), "x": x}, cell_clip=-1.0))
    add(
        "narrow weights",
        lambda: raw.LSTMBlockCell(**{**inputs(), "w": unchecked(normal(6, 12))}),
        refusal="input 3 must have the shape [7,12]",
    )

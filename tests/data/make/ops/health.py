"""DebugNumericSummaryV2, in each of its modes."""

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled

INPUTS = {
    "spoiled": spoiled(2, 3),
    "half": np.float16([np.inf, 0, -1]),
    "empty": normal(0, 2),
    "deep integers": normal(2, 1, 3, 1, 1, 1, 4, dtype=np.int32),
}

with Cases(__file__) as cases:
    op = "DebugNumericSummaryV2"
    for mode in 2, 3, 4, 5, 8:
        for about, x in INPUTS.items():
            cases.op(op, f"{mode} {about}", input=x, tensor_debug_mode=mode, tensor_id=7)
    cases.op(op, "as float64", input=[True], tensor_debug_mode=4, output_dtype=tf.float64)
    cases.op(op, "in no mode", input=1.0, refusal="no tensor_debug_mode -1")

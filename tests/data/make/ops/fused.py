"""The ops that Grappler fuses. Python has no functions for them."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked, v1

Attr = v1.AttrValue
List = Attr.ListValue
FLOAT = tf.float32.as_datatype_enum


def fused(op: str, stages: str, *inputs: Any, **attributes: Any) -> tf.Tensor:
    attributes["T"] = Attr(type=FLOAT)
    attributes["num_args"] = Attr(i=len(inputs) - 2)
    attributes["fused_ops"] = Attr(list=List(s=stages.encode().split()))
    tensors = [unchecked(value) for value in inputs]
    graph = v1.get_default_graph().as_graph_def()
    graph.node.add(name="fused", op=op, input=[t.name for t in tensors], attr=attributes)
    return v1.import_graph_def(graph, return_elements=["fused:0"])[0]


def convolved(stages: str, *rest: Any) -> tf.Tensor:
    return fused(
        "_FusedConv2D",
        stages,
        normal(2, 5, 6, 3),
        normal(3, 2, 3, 4),
        *rest,
        TArgs=Attr(list=List(type=[FLOAT] * len(rest))),
        num_host_args=Attr(i=0),
        strides=Attr(list=List(i=[1, 2, 1, 1])),
        padding=Attr(s=b"SAME"),
        epsilon=Attr(f=0.01),
        leakyrelu_alpha=Attr(f=0.3),
    )


with Cases(__file__) as cases:
    product = partial(fused, "_FusedMatMul")
    for last in "", "Relu", "Relu6", "Elu", "LeakyRelu":
        biased, normalized = f"BiasAdd {last}", f"FusedBatchNorm {last}"
        operands = normal(3, 5), normal(4, 5), normal(4)
        statistics = normal(4), normal(4), normal(4), np.abs(normal(4))
        cases.add(
            f"product {biased}", partial(product, biased, *operands, transpose_b=Attr(b=True))
        )
        cases.add(f"convolution {biased}", partial(convolved, biased, normal(4)), atol=1e-5)
        cases.add(normalized, partial(convolved, normalized, *statistics), atol=1e-5)
    for name, a in ("spoiled", spoiled(5, 2)), ("empty", normal(0, 2)):
        cases.add(f"{name} product", partial(product, "BiasAdd", a, normal(2, 3), normal(3)))
    operands = normal(2, 2), normal(2, 2)
    cases.add("unknown", partial(product, "Sin", *operands), refusal="'Sin' is not supported")
    cases.add("no bias", partial(product, "BiasAdd", *operands), refusal="need more inputs")

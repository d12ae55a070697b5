"""Random numbers. A file named random.py would hide Python's module of that name."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked, v1

raw = tf.raw_ops
FLOATS = (tf.float16, tf.bfloat16, tf.float32, tf.float64)
BITS = (tf.int32, tf.int64, tf.uint32, tf.uint64)
BOUNDS = [
    {"minval": np.int32(-3), "maxval": np.int32(7)},
    {"minval": np.int32(-(2**31)), "maxval": np.int32(2**31 - 1)},
    {"minval": np.int64(-(2**62)), "maxval": np.int64(2**62 + 5)},
]
SEEDS = {"seed": 87654321, "seed2": -7}
SEED = {"seed": [-1, 2]}
KEY = {"key": np.uint64([2**63 + 5]), "counter": np.uint64([2**64 - 2, 9]), "alg": 3}


def generator(**more: Any) -> dict[str, Any]:
    return {"resource": v1.Variable(np.int64([-300, 2, 3]), use_resource=True).handle, **more}


def add_draws(op: str, source: Callable[[], dict[str, Any]], variants: list[dict]) -> None:
    for variant in variants:
        about = " ".join(getattr(value, "name", str(value)) for value in variant.values())
        cases.add(
            f"{op} {about}",
            lambda v=variant: getattr(raw, op)(shape=[3, 3], **source(), **v),
            steps=2,
            **({"rtol": 0, "atol": 0} if "Uniform" in op else {}),
        )


def of_dtypes(dtypes: tuple[tf.DType, ...]) -> list[dict]:
    return [{"dtype": dtype} for dtype in dtypes]


def some_of_many(draw: Callable[..., tf.Tensor], dtype: tf.DType) -> tf.Tensor:
    """A product with a vector that is mostly zeros picks a few."""
    picks = np.zeros([1, 150], dtype.as_numpy_dtype)
    picks[0, -1] = 1
    return tf.matmul(picks, draw(shape=[150, 61], dtype=dtype, **SEEDS))


def skipped(op: Callable[..., Any], **arguments: Any) -> list[Any]:
    state = generator()
    done = op(**state, **arguments)
    with tf.control_dependencies([done]):
        after = raw.ReadVariableOp(**state, dtype=tf.int64)
    return [after, done] if isinstance(done, tf.Tensor) else [after]


with Cases(__file__) as cases:
    for op in ("RandomUniform", "RandomStandardNormal", "TruncatedNormal"):
        add_draws(op, lambda: SEEDS, of_dtypes(FLOATS))
        for dtype in (tf.float32, tf.float64):
            cases.add(
                f"{op} of many {dtype.name}",
                lambda o=op, d=dtype: some_of_many(getattr(raw, o), d),
            )
    add_draws("RandomUniformInt", lambda: SEEDS, BOUNDS)
    for kind in ("RandomUniform", "RandomNormal", "TruncatedNormal"):
        add_draws(f"Stateless{kind}", lambda: SEED, of_dtypes(FLOATS[2:]))
        add_draws(f"Stateless{kind}V2", lambda: KEY, of_dtypes(FLOATS))
    for kind, variants in (("Int", BOUNDS), ("FullInt", of_dtypes(BITS))):
        add_draws(f"StatelessRandomUniform{kind}", lambda: SEED, variants)
        add_draws(f"StatelessRandomUniform{kind}V2", lambda: KEY, variants)
        add_draws(f"StatefulUniform{kind}", lambda: generator(algorithm=1), variants)
    for kind in ("Uniform", "StandardNormalV2", "TruncatedNormal"):
        add_draws(f"Stateful{kind}", lambda: generator(algorithm=1), of_dtypes(FLOATS[2:]))
    cases.op("RandomUniform", "of a scalar", shape=np.int64([]), dtype=tf.float32, **SEEDS)
    cases.op("RandomUniformInt", "of nothing", shape=[0, 2], minval=1, maxval=1, **SEEDS)
    cases.op("RandomUniformInt", "with no seed", shape=[3], minval=4, maxval=5)
    cases.op("RandomUniformInt", "in no range", shape=[3], minval=4, maxval=4, refusal="not below")
    cases.op(
        "StatelessRandomUniformV2", "by ThreeFry", shape=[2], **{**KEY, "alg": 2}, refusal="Philox"
    )
    cases.add(
        "StatelessRandomUniform with a short seed",
        lambda: raw.StatelessRandomUniform(shape=[2], seed=unchecked([1])),
        refusal="the seed must have the shape [2]",
    )

    cases.op("StatelessRandomGetAlg")
    cases.op("StatelessRandomGetKeyCounter", **SEED)
    cases.op("StatelessRandomGetKeyCounterAlg", seed=np.int64([2**40, -5]))
    cases.add("RngSkip", lambda: skipped(raw.RngSkip, algorithm=1, delta=3), steps=2)
    cases.add("RngReadAndSkip", lambda: skipped(raw.RngReadAndSkip, alg=1, delta=3), steps=2)

    for value in (np.arange(10), normal(6, 2), list("abcde"), 1.0, normal(3, 0), normal(1, 2)):
        about = f"of {np.shape(value)}"
        cases.add(
            f"RandomShuffle {about}", lambda v=value: raw.RandomShuffle(value=v, **SEEDS), steps=2
        )
        cases.op("StatelessShuffle", about, value=value, **KEY)
    for logits in (normal(3, 5), normal(2, 4, dtype=np.float64), spoiled(2, 4, dtype=np.float16)):
        cases.add(
            f"Multinomial {logits.dtype}",
            lambda x=logits: raw.Multinomial(logits=x, num_samples=5, **SEEDS),
            steps=2,
        )
    cases.op("Multinomial", "of no weight", logits=[[np.nan, -np.inf]], num_samples=2, **SEEDS)
    cases.op("Multinomial", "of no rows", logits=normal(0, 2), num_samples=2, **SEEDS)
    cases.op("Multinomial", "of no classes", logits=normal(2, 0), num_samples=2, refusal="classes")
    cases.op(
        "StatelessMultinomial", logits=normal(2, 9), num_samples=6, output_dtype=tf.int32, **SEED
    )

    for dtype in (np.float32, np.float64):
        alpha, rate = dtype([[0.3, 1], [2.5, 40]]), dtype([0, 0.5, 9, 10, 300, np.inf])
        add_draws("RandomGamma", lambda x=alpha: {"alpha": x, **SEEDS}, [{}])
        add_draws("RandomPoissonV2", lambda x=rate: {"rate": x, **SEEDS}, of_dtypes((tf.float32,)))
        cases.op("StatelessRandomGammaV2", shape=[3, 2, 2], alpha=alpha, **SEED)
        cases.op("StatelessRandomGammaV3", shape=[3, 2, 2], alpha=alpha, **KEY)
        cases.op("StatelessRandomPoisson", shape=[9, 5], lam=rate[:5], dtype=tf.int32, **SEED)
    cases.op("RandomPoissonV2", "of an integer", shape=[9], rate=12, **SEEDS)
    cases.op("RandomGamma", "of nothing", shape=[2], alpha=normal(0), **SEEDS)
    cases.op(
        "StatelessRandomGammaV2", "of a misfit", shape=[2], alpha=[1.0], **SEED, refusal="end with"
    )

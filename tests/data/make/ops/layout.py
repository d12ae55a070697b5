"""Ops that put the elements of a tensor in another order."""

from itertools import permutations

import numpy as np
import tensorflow as tf
from cases import Cases, normal, spoiled, unchecked

raw = tf.raw_ops
WIDTHS = (np.int8, np.float16, np.float32, np.float64, np.complex128)
WORDS = [["a", "bc", "d"], ["", "e", "f"]]


def counting(*shape: int) -> tf.Tensor:
    return tf.reshape(tf.range(np.prod(shape), dtype=tf.int32), shape)


def sample_of_transposed(shape: list[int], order: list[int]) -> list[tf.Tensor]:
    flat = tf.reshape(tf.transpose(counting(*shape), order), [-1])
    return [flat[:: int(np.prod(shape)) // 97], flat[-9:]]


def there_and_back(block: list[int], margins: list[list[int]]) -> list[tf.Tensor]:
    batches = raw.SpaceToBatchND(input=counting(2, 3, 4, 2), block_shape=block, paddings=margins)
    crops = [pair[::-1] for pair in margins]
    return [batches, raw.BatchToSpaceND(input=batches, block_shape=block, crops=crops)]


with Cases(__file__) as cases:
    cases.add(
        "Transpose",
        lambda: [tf.transpose(counting(5, 2, 6), order) for order in permutations(range(3))],
    )
    for dtype in WIDTHS:
        cases.op("Transpose", dtype.__name__, x=normal(3, 9, dtype=dtype), perm=[1, 0])
    cases.op("Transpose", "strings", x=WORDS, perm=np.int64([1, 0]))
    cases.op("Transpose", "nothing", x=normal(2, 0), perm=[1, 0])
    cases.op("Transpose", "of a row", x=spoiled(1, 4), perm=[1, 0])
    for shape, order in (
        ([611, 523], [1, 0]),
        ([100003, 3], [1, 0]),
        ([3, 100003], [1, 0]),
        ([9, 37, 31, 33], [0, 3, 1, 2]),
        ([9, 37, 31, 33], [0, 2, 1, 3]),
        ([5, 6, 7, 3], [2, 1, 0, 3]),
    ):
        cases.add(f"Transpose {shape} {order}", lambda s=shape, o=order: sample_of_transposed(s, o))
    cases.add(
        "Transpose by a repeat",
        lambda: tf.transpose(normal(2, 2), unchecked([0, 0])),
        refusal="repeats axis 0",
    )
    for dtype in (np.float32, np.complex64, np.complex128):
        cases.op("ConjugateTranspose", dtype.__name__, x=normal(2, 3, dtype=dtype), perm=[1, 0])
    cases.op("ConjugateTranspose", "in order", x=normal(2, dtype=np.complex64), perm=[0])

    cases.op("Reverse", tensor=spoiled(2, 3, 2), dims=[True, False, True])
    cases.add(
        "ReverseV2",
        lambda: [tf.reverse(counting(2, 3, 9), axes) for axes in ([], [-1], [1], [2, 0, 1])],
    )
    cases.op("ReverseV2", "strings", tensor=WORDS, axis=[1])
    cases.op("ReverseV2", "nothing", tensor=normal(0, 2), axis=[0])
    cases.add("ReverseV2 twice", lambda: tf.reverse([1, 2], unchecked([0, -1])), refusal="twice")
    cases.op("ReverseSequence", input=spoiled(3, 4, 2), seq_lengths=[0, 4, 3], seq_dim=1)
    cases.op(
        "ReverseSequence",
        "by time first",
        input=WORDS,
        seq_lengths=np.int64([2, 1, 2]),
        seq_dim=0,
        batch_dim=1,
    )
    cases.op(
        "ReverseSequence", "too far", input=[[1]], seq_lengths=[2], seq_dim=1, refusal="cannot be 2"
    )
    cases.add(
        "Roll",
        lambda: [
            tf.roll(counting(2, 3, 4), shift, axis)
            for shift, axis in ((1, 1), ([-1, 7, 1], [2, 1, 0]), ([1, 2], [-1, 2]), (4, 2))
        ],
    )
    cases.op("Roll", "nothing", input=normal(0, 2), shift=[1, 1], axis=[0, 1])

    for block, margins in (
        ([2, 2], [[1, 0], [0, 0]]),
        ([3, 1], [[4, 2], [1, 0]]),
        ([5], [[2, 0]]),
        ([1, 2, 2], [[0, 0], [0, 0], [0, 0]]),
    ):
        cases.add(f"SpaceToBatchND {block}", lambda b=block, m=margins: there_and_back(b, m))
    cases.op("SpaceToBatchND", "nothing", input=normal(1, 0), block_shape=[2], paddings=[[1, 1]])
    cases.add(
        "SpaceToBatchND unevenly",
        lambda: tf.space_to_batch(unchecked(normal(1, 3)), [2], [[0, 0]]),
        refusal="do not divide axis 1",
    )
    cases.op("SpaceToBatch", input=spoiled(1, 3, 2, 2), paddings=[[0, 1], [1, 1]], block_size=2)
    cases.op("BatchToSpace", input=spoiled(4, 2, 2, 1), crops=[[0, 1], [1, 1]], block_size=2)

    cases.add("SpaceToDepth", lambda: tf.nn.space_to_depth(counting(2, 4, 6, 3), 2))
    cases.add("DepthToSpace", lambda: tf.nn.depth_to_space(counting(2, 2, 1, 18), 3))
    cases.op("SpaceToDepth", "nothing", input=normal(0, 2, 2, 1), block_size=2)
    cases.add(
        "DepthToSpace unevenly",
        lambda: tf.nn.depth_to_space(unchecked(normal(1, 1, 1, 6)), 2),
        refusal="do not divide the depth",
    )

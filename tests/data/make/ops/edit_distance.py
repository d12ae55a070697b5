"""EditDistance, with sequences that are missing on either side."""

from functools import partial
from typing import Any

import tensorflow as tf
from cases import Cases


def distances(guesses: list[Any], truths: list[Any], normalize: bool) -> tf.Tensor:
    sparse = [tf.ragged.constant(rows).to_sparse() for rows in (guesses, truths)]
    return tf.edit_distance(*sparse, normalize)


WORDS = ["kitten", "", "ab", "", "same"], ["sitting", "abc", "", "", "same", "x"]
NESTED = [[[1, 2, 3], [4]], [[5]]], [[[2, 3]], [[5, 5], [6]]]

with Cases(__file__) as cases:
    for normalize in False, True:
        letters = [[list(word) for word in words] for words in WORDS]
        cases.add(f"letters, normalize={normalize}", partial(distances, *letters, normalize))
        cases.add(f"three axes, normalize={normalize}", partial(distances, *NESTED, normalize))

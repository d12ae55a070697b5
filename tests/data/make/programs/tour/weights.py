"""The batch and the weights that the original and its ports share."""

import numpy as np

rng = np.random.default_rng(0)
X, W1, B1, W2, B2 = (
    rng.uniform(-1, 1, shape).astype("float32") for shape in [(4, 3), (3, 8), 8, (8, 2), 2]
)

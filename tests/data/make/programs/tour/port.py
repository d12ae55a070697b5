"""A port to numpy, which forgets the last bias."""

import numpy as np
from weights import B1, W1, W2, X

hidden = X @ W1 + B1
hidden = np.maximum(hidden, 0.2 * hidden)
np.savez("port.npz", hidden=hidden, logits=hidden @ W2)

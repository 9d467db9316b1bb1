"""Where random numbers come from. NumPy's global generator is never used."""

import numpy as np

from inferlab.core.errors import require_whole

Seed = int | np.random.Generator


def generator(seed: Seed) -> np.random.Generator:
    """A new generator for a number. A generator is used as it is."""
    if not isinstance(seed, np.random.Generator):
        require_whole("seed", seed, 0)
    return np.random.default_rng(seed)

"""The table from which Geant4 turns one uniform number into a Gaussian one."""

from functools import cache
from statistics import NormalDist

import numpy as np

from photonbench.arrays import Floats

_DECIMALS = 10  # Geant4's entries have as many; rounding to them also hides the last bits of the platform's logarithm


@cache
def gaussian_table() -> tuple[Floats, Floats]:
    """Chances up to one half, and the inverse normal distribution at them, rounded to float32.

    For a number u below one half, interpolate linearly and round to float32; above it, take the negative of the value
    at 1 - u. The nodes are the 17 uniform numbers below 2e-6, then steps of 2e-6 up to 5e-4, then steps of 5e-4.
    """
    chances = np.concatenate([(np.arange(17) + 0.5) / 2**23, np.arange(1, 250) * 2e-6, np.arange(1, 1001) * 5e-4])
    values = [round(NormalDist().inv_cdf(chance), _DECIMALS) for chance in chances.tolist()]
    return chances, np.array(values, np.float32).astype(float)

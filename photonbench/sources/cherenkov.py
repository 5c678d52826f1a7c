"""Cherenkov light after Frank and Tamm, for a refractive index that is linear between nodes and need not rise."""

import numpy as np

from photonbench.arrays import Floats
from photonbench.scene.optics import Table

_PHOTONS_PER_EV_MM = 36.981  # alpha / (hbar c), with the digits that Geant4 uses
_CELLS_AT_ONCE = 2**18  # steps times intervals of the table


def shining_parts(index: Table, inverse_beta: Floats) -> tuple[Floats, Floats]:
    """For each speed: the photons per mm of a unit charge, and the least and greatest energy that has any."""
    yields, energies = np.zeros(len(inverse_beta)), np.zeros((len(inverse_beta), 2))
    fast = np.flatnonzero((inverse_beta < index.values.max()) & (len(index.values) > 1))
    at_once = _CELLS_AT_ONCE // len(index.values) + 1
    for start in range(0, len(fast), at_once):
        these = fast[start : start + at_once]
        yields[these], energies[these] = _integrate(index, inverse_beta[these, None])
    return yields, energies


def _integrate(index: Table, threshold: Floats) -> tuple[Floats, Floats]:
    """Each interval is cut to where n exceeds 1 / beta. There the integral of 1 / n² is its width over n0 n1."""
    rise = np.diff(index.values)
    slope = np.divide(np.diff(index.energies), rise, out=np.zeros(len(rise)), where=rise != 0)
    left_n, right_n = np.maximum(index.values[:-1], threshold), np.maximum(index.values[1:], threshold)
    left = index.energies[:-1] + (left_n - index.values[:-1]) * slope
    right = index.energies[1:] + (right_n - index.values[1:]) * slope
    shines = np.maximum(left_n, right_n) > threshold
    parts = np.where(shines, (right - left) * (1 - threshold * threshold / (left_n * right_n)), 0)
    ends = np.where(shines, left, np.inf).min(axis=1), np.where(shines, right, 0).max(axis=1)
    return _PHOTONS_PER_EV_MM * np.cumsum(parts, axis=1)[:, -1], np.stack(ends, axis=1)

"""Spectra as bands of the emitters' tables."""

import numpy as np

from photonbench.arrays import Array, Floats
from photonbench.sources.emitters import BAND, keys_of, tilt_of


def flat_band(low: float, high: float, *, is_energy: bool) -> Array:
    """A line if its ends are equal."""
    band = np.zeros(1, BAND)
    band["chance"], band["start"], band["width"], band["is_energy"] = 1, low, high - low, is_energy
    return band


def bands_of(nodes: Floats, density: Floats, *, is_energy: bool) -> Array:
    """A density that is linear between ascending nodes. The chances add up to 1, unless there is no band at all."""
    bands = np.zeros(max(len(nodes) - 1, 0), BAND)
    bands["start"], bands["width"], bands["is_energy"] = nodes[:-1], np.diff(nodes), is_energy
    bands["chance"], bands["tilt"] = bands["width"] * (density[:-1] + density[1:]), tilt_of(density[:-1], density[1:])
    bands = bands[bands["chance"] > 0]
    bands["chance"] /= np.cumsum(bands["chance"])[-1:]
    return bands


def numbered(spectra: list[Array]) -> Array:
    """One table of bands, in which a spectrum's number is its place in the list."""
    table = np.concatenate([np.zeros(0, BAND), *spectra])
    keys = [keys_of(bands["chance"], number) for number, bands in enumerate(spectra)]
    table["key"] = np.concatenate([np.zeros(0), *keys])
    return table

"""Rayleigh and Mie scattering."""

import numpy as np

from photonbench.arrays import Bools, Floats
from photonbench.backends.reference.photons import Outcome, Photons
from photonbench.backends.reference.sampling import around, polar
from photonbench.geometry.navigation.vectors import dot, unit
from photonbench.optics.media import Mie


def scatter_rayleigh(photons: Photons) -> None:
    """A dipole: an isotropic direction is kept with the squared cosine between the old polarization and the new."""

    def attempt(some: Photons) -> Bools:
        cos_theta, hemisphere, turn, sign, acceptance = some.draws(5)
        sin_theta = np.sqrt(1 - cos_theta * cos_theta)
        direction = around(some.direction, polar(cos_theta * _sign(hemisphere), sin_theta, turn))
        old = some.polarization
        new = unit(old - dot(direction, old) * direction) * _sign(sign)
        rejected = dot(new, old) ** 2 < acceptance
        kept = np.flatnonzero(~rejected)
        scattered = some.at(kept)
        scattered.direction, scattered.polarization = direction.take(kept, axis=1), new.take(kept, axis=1)
        return rejected

    photons.repeat(attempt)
    photons.outcome = Outcome.SCATTERED


def scatter_mie(photons: Photons, mie: Mie) -> None:
    """One of two Henyey-Greenstein lobes. The polarization loses its part along the new direction."""
    lobe, quantile, turn, sign = photons.draws(4)
    forward = lobe <= mie.forward_share
    g = np.where(forward, mie.forward, mie.backward)
    cos_theta = 2 * quantile * ((1 + g) / (1 - g + 2 * g * quantile)) ** 2 * (1 - g + g * quantile) - 1
    sin_theta = np.sqrt(np.maximum(1 - cos_theta * cos_theta, 0))
    direction = unit(around(photons.direction, polar(np.where(forward, cos_theta, -cos_theta), sin_theta, turn)))
    old = photons.polarization
    along = dot(direction, old)
    photons.direction = direction
    photons.polarization = unit(along * direction - old) * np.copysign(1, along) * _sign(sign)
    photons.outcome = Outcome.SCATTERED


def _sign(uniform: Floats) -> Floats:
    return np.copysign(1, uniform - 0.5)

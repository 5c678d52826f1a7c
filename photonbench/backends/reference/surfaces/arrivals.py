"""Photons at a boundary, and the simple things that can happen to them there."""

import numpy as np

from photonbench.arrays import Bools, Floats, Ints
from photonbench.backends.reference.photons import Outcome, Photons, Quantity
from photonbench.geometry.navigation.vectors import cross, dot, length, unit
from photonbench.scene.optics import Surface

ANGULAR_TOLERANCE = 1e-9  # of a cosine: this near 1 is head on, and this near 0 lies in the surface


class Arrivals(Photons):
    """Within a rough surface a photon may change sides several times. `normal` and the indices follow it."""

    path_beyond = Quantity[Ints](np.int32)  # whose material and surface act
    path_ahead = Quantity[Ints](np.int32)  # where a photon that crosses goes on: the same, but for some overlaps
    towards_near_side = Quantity[Floats](components=3)  # the normal with which it arrived
    normal = Quantity[Floats](components=3)  # of the mean surface, pointing to the side where the photon is
    facet = Quantity[Floats](components=3)  # the normal of the microfacet that it meets
    near_index = Quantity[Floats]()
    far_index = Quantity[Floats]()
    far_material = Quantity[Ints](np.intp)
    surface_is_beyond = Quantity[Bools](bool)  # whether the surface belongs to the placement entered
    reflectivity = Quantity[Floats]()

    # What the draws against the reflectivity gave, for derivatives.
    draws_below_reflectivity = Quantity[Ints](np.intp)
    drew_transmission = Quantity[Bools](bool)
    absorbed_with_chance = Quantity[Floats]()  # 1 - R - T

    # For a complex index.
    near_complex_index = Quantity[Floats](components=2)  # the real and the imaginary part
    reflected_power = Quantity[Floats](components=2)  # as s and as p
    has_facet = Quantity[Bools](bool)
    reflects_s = Quantity[Bools](bool, True)
    reflects_p = Quantity[Bools](bool, True)

    # For a dielectric.
    is_scattered_by_roughness = Quantity[Bools](bool)
    has_crossed = Quantity[Bools](bool)  # an odd number of times
    skips_paint = Quantity[Bools](bool)

    # For a table.
    davis_angles = Quantity[Floats](components=2)  # azimuth and elevation

    def value_of(self, surface: Surface, name: str, absent: float = 0) -> Floats:
        table = surface.properties.tables.get(name)
        return table.at(self.energy) if table else np.full(len(self), float(absent))

    def incidence(self) -> Floats:
        """The angle to the mean surface's normal, in rad."""
        return np.arccos(np.clip(-dot(self.direction, self.normal), -1, 1))

    def change_side(self) -> None:
        """For photons that have crossed the mean surface: flips the normal, and swaps the indices."""
        self.normal = -self.normal
        self.near_index, self.far_index = self.far_index, self.near_index


def absorb(arrivals: Arrivals, surface: Surface) -> None:
    """An absorbed photon is detected with the chance EFFICIENCY."""
    detected = arrivals.draw() < arrivals.value_of(surface, "EFFICIENCY")
    arrivals.outcome = np.where(detected, Outcome.DETECTED, Outcome.ABSORBED_AT_SURFACE)


def absorb_or_transmit(arrivals: Arrivals, surface: Surface, *, absorbs_first: bool = False) -> Bools:
    """If u > R, a photon is absorbed or, up to R + T, passes straight on. Returns the mask of the others.

    Where Geant4 tests for absorption first, a negative T takes from R.
    """
    excess = arrivals.draw() - arrivals.reflectivity
    taken = excess > 0
    if absorbs_first:
        taken |= excess > arrivals.value_of(surface, "TRANSMITTANCE")
    arrivals.draws_below_reflectivity = arrivals.draws_below_reflectivity + ~taken
    if taken.any():
        gone = arrivals.where(taken)
        absorbed, passed = gone.split(excess.compress(taken) > gone.value_of(surface, "TRANSMITTANCE"))
        absorb(absorbed, surface)
        absorbed.absorbed_with_chance = 1 - absorbed.reflectivity - absorbed.value_of(surface, "TRANSMITTANCE")
        passed.outcome, passed.drew_transmission = Outcome.TRANSMITTED, True
    return ~taken


def mirrored(vectors: Floats, normals: Floats) -> Floats:
    return vectors - 2 * dot(vectors, normals) * normals


def sine_of_incidence(cosine: Floats) -> Floats:
    """Exactly 0 for a photon that arrives head on, which has no plane of incidence."""
    return np.sqrt((1 - cosine * cosine) * (np.abs(cosine) < 1 - ANGULAR_TOLERANCE))


def s_and_p(direction: Floats, polarization: Floats, facet: Floats, sine: Floats) -> tuple[Floats, Floats, Floats]:
    """The axis across the plane of incidence, and the amplitudes along it and in the plane. Head on, all is p.

    Geant4 takes the p amplitude without its sign.
    """
    across = unit(cross(direction, facet))
    s = dot(polarization, across)
    p = length(polarization - s * across)
    head_on = np.flatnonzero(sine == 0)
    across[:, head_on], s[head_on], p[head_on] = polarization[:, head_on], 0, 1
    return across, s, p

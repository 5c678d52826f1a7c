"""Between two transparent media: bare, painted, or with paint behind a gap."""

import math

import numpy as np

from photonbench.arrays import Bools
from photonbench.backends.reference.photons import Outcome
from photonbench.backends.reference.surfaces.arrivals import ANGULAR_TOLERANCE, Arrivals, absorb_or_transmit
from photonbench.backends.reference.surfaces.fresnel import Incidence, reflect_partly, refract
from photonbench.backends.reference.surfaces.reflection import (
    choose_reflection,
    reflect_as_spike,
    reflect_diffusely,
    reflect_in,
    reflect_unless_specular,
    sample_facet,
)
from photonbench.geometry.navigation.vectors import dot, unit
from photonbench.photons.rows import HC
from photonbench.scene.optics import Surface

BACK_PAINTED = ("polishedbackpainted", "groundbackpainted")
_MAX_PAINT_BOUNCES = 100


def interact_dielectric(arrivals: Arrivals, surface: Surface) -> None:
    if surface.finish in BACK_PAINTED:
        _interact_back_paint(arrivals, surface)
        return
    arrivals = arrivals.where(absorb_or_transmit(arrivals, surface, absorbs_first=True))
    if surface.finish == "polishedfrontpainted":
        reflect_as_spike(arrivals)
    elif surface.finish == "groundfrontpainted":
        reflect_diffusely(arrivals)
    else:
        _test_roughness(arrivals, surface)
        _interact_with_facets(arrivals, surface)


def set_facet(arrivals: Arrivals, surface: Surface) -> None:
    if surface.finish == "polished":
        arrivals.facet = arrivals.normal
    else:
        sample_facet(arrivals, surface)


def is_still_in_surface(arrivals: Arrivals, refracted: Bools) -> Bools:
    """A facet may send a photon back at the mean surface, from either side. It then meets another."""
    rise = dot(arrivals.direction, arrivals.normal)
    again = np.where(refracted, rise > 0, rise < -ANGULAR_TOLERANCE)
    arrivals.where(refracted & again).change_side()
    return again


def _test_roughness(arrivals: Arrivals, surface: Surface) -> None:
    """From the denser side, light stays specular with the chance exp(-(4 pi sigma n1 cos / wavelength)^2).

    The rest is Lambertian (Bennett and Porteus). Geant4 samples a facet for this test even without a roughness, and
    uses it for nothing else.
    """
    roughness = surface.properties.constants.get("SURFACEROUGHNESS")
    if roughness or surface.finish != "polished":
        set_facet(arrivals, surface)
    if roughness:
        arrivals = arrivals.where(arrivals.near_index > arrivals.far_index)
        wavelength = 1e-6 * HC / arrivals.energy  # mm
        phase = 4 * math.pi * roughness * arrivals.near_index * dot(arrivals.direction, arrivals.facet) / wavelength
        arrivals.is_scattered_by_roughness = arrivals.draw() >= np.exp(-phase * phase)


def _interact_with_facets(arrivals: Arrivals, surface: Surface) -> None:
    """Fresnel's formulas at one facet after another, until the photon heads away from the mean surface."""

    def attempt(some: Arrivals) -> Bools:
        set_facet(some, surface)
        at = Incidence.of(some)
        refracted = (some.draw() < at.transmittance()) & ~at.is_total
        some.where(at.is_total).put_back()
        refract(some.where(refracted), at.where(refracted))
        _reflect(some.where(~refracted), at.where(~refracted), surface)
        if surface.finish == "polished":
            return np.zeros(len(some), bool)
        some.direction, some.polarization = unit(some.direction), unit(some.polarization)
        again = is_still_in_surface(some, refracted)
        some.has_crossed = some.has_crossed ^ refracted
        some.skips_paint = refracted & (some.skips_paint ^ again)
        return again

    arrivals.repeat(attempt)


def _reflect(arrivals: Arrivals, at: Incidence, surface: Surface) -> None:
    """At the facet, unless the roughness or the unified model's constants choose another kind of reflection."""
    arrivals.outcome = Outcome.FRESNEL_REFLECTION
    arrivals.where(arrivals.is_scattered_by_roughness).outcome = Outcome.LAMBERTIAN
    if surface.model == "unified" and surface.finish != "polished":
        choose_reflection(arrivals, surface)
    specular = reflect_unless_specular(arrivals)
    totally = arrivals.where(specular & at.is_total)
    reflect_in(totally, totally.facet)
    partly = specular & ~at.is_total
    reflect_partly(arrivals.where(partly), at.where(partly))


def _interact_back_paint(arrivals: Arrivals, surface: Surface) -> None:
    """A photon that enters the gap bounces between the paint and the interface until it leaves or is absorbed.

    Geant4 loses count of the sides after some runs of refractions within one rough interface. Such a photon skips the
    paint, and leaks through it.
    """
    _test_roughness(arrivals, surface)
    for _ in range(_MAX_PAINT_BOUNCES):
        _interact_with_facets(arrivals, surface)
        arrivals = arrivals.where(arrivals.has_crossed & ~arrivals.skips_paint)
        just_entered = arrivals.outcome == Outcome.REFRACTED
        returns = absorb_or_transmit(arrivals, surface)
        arrivals.where(~just_entered & (arrivals.outcome == Outcome.TRANSMITTED)).outcome = Outcome.PASSED
        entered = arrivals.where(returns & just_entered)
        entered.change_side()
        entered.skips_paint = True
        arrivals = arrivals.where(returns)
        if not arrivals:
            return
        _reflect_from_paint(arrivals, surface)


def _reflect_from_paint(arrivals: Arrivals, surface: Surface) -> None:
    """Geant4 keeps the polarization here, and even polished paint is diffuse after a Lambertian reflection."""
    polarization, normal = arrivals.polarization, arrivals.normal
    arrivals.normal = -normal
    diffuse, specular = arrivals.split(
        (arrivals.outcome == Outcome.LAMBERTIAN) | (surface.finish == "groundbackpainted")
    )
    reflect_diffusely(diffuse)
    reflect_as_spike(specular)
    arrivals.polarization, arrivals.normal = polarization, normal

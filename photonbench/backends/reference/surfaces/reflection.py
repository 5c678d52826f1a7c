"""Microfacets, and the four kinds of reflection of the unified model (Levin and Moisan, 1996)."""

import math

import numpy as np

from photonbench.arrays import Bools, Floats
from photonbench.backends.reference.photons import Outcome
from photonbench.backends.reference.sampling import around, gaussian, point_in_ball, polar
from photonbench.backends.reference.surfaces.arrivals import Arrivals, mirrored
from photonbench.geometry.navigation.vectors import dot, unit
from photonbench.scene.optics import Surface

_SHARES = {  # in the order in which they take their part of the unit interval; the rest is Lambertian
    "SPECULARSPIKECONSTANT": Outcome.SPIKE,
    "SPECULARLOBECONSTANT": Outcome.LOBE,
    "BACKSCATTERCONSTANT": Outcome.BACKWARD,
}


def choose_facet(light: Arrivals, surface: Surface) -> None:
    """One that faces the photon. The dichroic model is glisur with no polish at all."""
    polish = surface.value if surface.model == "glisur" else 0.0
    if surface.model in ("glisur", "dichroic") and polish < 1:
        light.repeat(lambda some: _try_facet(some, some.normal + (1 - polish) * point_in_ball(some)))
        light.facet = unit(light.facet)
    elif surface.model != "glisur" and surface.value != 0:
        light.repeat(lambda some: _try_facet(some, _gaussian_tilt(some, surface.value)))
    else:
        light.facet = light.normal


def _try_facet(light: Arrivals, facet: Floats) -> Bools:
    light.facet = facet
    return dot(light.direction, facet) >= 0


def _gaussian_tilt(light: Arrivals, sigma_alpha: float) -> Floats:
    """Tilts alpha below 90° in proportion to a Gaussian times sin(alpha)."""

    def attempt(some: Arrivals) -> Bools:
        quantile, acceptance = some.draws(2)
        some.tilt = alpha = sigma_alpha * gaussian(quantile)
        return (acceptance * min(1, 4 * sigma_alpha) > np.sin(alpha)) | (alpha >= math.pi / 2)

    light.repeat(attempt)
    alpha = light.tilt
    return around(light.normal, polar(np.cos(alpha), np.sin(alpha), light.draw()))


def choose_kind(light: Arrivals, surface: Surface) -> None:
    """Sets the outcome. A spike is a reflection in the mean surface, so that becomes its facet."""
    shares = [light.value_of(surface, name) * (surface.model == "unified") for name in _SHARES]
    passed = (light.draw() >= np.cumsum(shares, axis=0)).cumprod(axis=0).sum(axis=0)
    light.outcome = np.array([*_SHARES.values(), Outcome.LAMBERTIAN])[passed]
    spikes = light.where(passed == 0)
    spikes.facet = spikes.normal


def reflect_unless_specular(light: Arrivals) -> Bools:
    """Carry out the Lambertian and the backward outcomes. Which are left, to be reflected in their facets?"""
    outcome = light.outcome
    lambertian, backward = outcome == Outcome.LAMBERTIAN, outcome == Outcome.BACKWARD
    if lambertian.any():
        reflect_diffusely(light.where(lambertian))
    if backward.any():
        back = light.where(backward)
        back.direction, back.polarization = -back.direction, -back.polarization
    return ~(lambertian | backward)


def reflect_in(light: Arrivals, normals: Floats) -> None:
    light.direction, light.polarization = mirrored(light.direction, normals), -mirrored(light.polarization, normals)


def reflect_into(light: Arrivals, direction: Floats) -> None:
    """As the mirror would that sends them that way."""
    light.polarization = -mirrored(light.polarization, unit(direction - light.direction))
    light.direction = direction


def reflect_as_spike(light: Arrivals) -> None:
    reflect_in(light, light.normal)
    light.outcome = Outcome.SPIKE


def reflect_diffusely(light: Arrivals) -> None:
    """Lambert's law: an isotropic direction, folded to the photon's side, is kept with its cosine."""

    def attempt(some: Arrivals) -> Bools:
        x, y, acceptance = some.draws(3)
        x, y = 2 * x - 1, 2 * y - 1
        radius2 = x * x + y * y
        some.where(radius2 > 1).put_back()  # Marsaglia maps the disc to the sphere. Outside it, the attempt ends.
        stretch = 2 * np.sqrt(np.abs(1 - radius2))
        some.sample = direction = np.array([stretch * x, stretch * y, 2 * radius2 - 1])
        return (radius2 > 1) | (acceptance >= np.abs(dot(direction, some.normal)))

    light.repeat(attempt)
    direction = light.sample
    reflect_into(light, direction * np.copysign(1, dot(direction, light.normal)))
    light.outcome = Outcome.LAMBERTIAN

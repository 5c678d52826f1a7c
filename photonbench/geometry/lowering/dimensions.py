"""Checks on a solid's numbers, and Geant4's conventions for its angles."""

from math import fmod, pi

from photonbench.errors import InputError
from photonbench.geometry.lowering.faces import ANGLE_TOLERANCE, TOLERANCE, PhiRange
from photonbench.scene.solids import Primitive, Solid

MAX_NUMBER = 1e15  # far above any real length in mm, and far from overflow when squared


def describe(solid: Solid) -> str:
    """How a message about a solid begins."""
    return f"{solid.where}: {solid.kind if isinstance(solid, Primitive) else 'solid'} {solid.name!r}"


def require(condition: object, solid: Solid, fault: str) -> None:
    if not condition:
        raise InputError(f"{describe(solid)}: {fault}.")


def positive(solid: Primitive, *names: str) -> list[float]:
    for name in names:
        require(solid.values[name] > TOLERANCE, solid, f"{name} is {solid.values[name]:g}, and must be above zero")
    return [solid.values[name] for name in names]


def not_negative(solid: Primitive, *names: str) -> list[float]:
    for name in names:
        require(solid.values[name] >= 0, solid, f"{name} is {solid.values[name]:g}, and must not be negative")
    return [solid.values[name] for name in names]


def radii(solid: Primitive, inner: str = "rmin", outer: str = "rmax") -> tuple[float, float]:
    (low,), (high,) = not_negative(solid, inner), positive(solid, outer)
    require(low < high, solid, f"{inner} is {low:g}, and must be below {outer}, which is {high:g}")
    return (low if low > TOLERANCE else 0.0), high


def phi_range(solid: Primitive, *, zero_is_full: bool = False) -> PhiRange:
    start, width = solid.values["startphi"], solid.values["deltaphi"]
    if width >= 2 * pi - ANGLE_TOLERANCE or (zero_is_full and width <= 0):
        return None
    require(width > 0, solid, f"deltaphi is {width:g}, and must be above zero")
    return fmod(start, 2 * pi), width

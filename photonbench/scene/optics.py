"""Materials and optical surfaces, as the user gave them. Nothing here is derived."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from photonbench.arrays import Floats

# In the order of Geant4's enums, so that a name's index is the number that GDML may give in its place.
MODELS = ("glisur", "unified", "LUT", "DAVIS", "dichroic")
SURFACE_TYPES = (
    "dielectric_metal",
    "dielectric_dielectric",
    "dielectric_LUT",
    "dielectric_LUTDAVIS",
    "dielectric_dichroic",
    "firsov",
    "x_ray",
    "coated",
)
PLAIN_FINISHES = (
    "polished",
    "polishedfrontpainted",
    "polishedbackpainted",
    "ground",
    "groundfrontpainted",
    "groundbackpainted",
)
LUT_FINISHES = tuple(
    texture + wrapping
    for texture in ("polished", "etched", "ground")
    for wrapping in ("lumirrorair", "lumirrorglue", "air", "teflonair", "tioair", "tyvekair", "vm2000air", "vm2000glue")
)
DAVIS_FINISHES = (
    *(
        f"{texture}{wrapping}_LUT"
        for texture in ("Rough", "Polished")
        for wrapping in ("", "Teflon", "ESR", "ESRGrease")
    ),
    "Detector_LUT",
)
FINISHES = PLAIN_FINISHES + LUT_FINISHES + DAVIS_FINISHES


@dataclass(frozen=True, eq=False, slots=True)
class Table:
    """A property against photon energy: linear between its nodes and constant beyond them."""

    energies: Floats  # eV, never descending; at least one
    values: Floats  # in Geant4's units: mm, ns, MeV

    def at(self, energies: ArrayLike) -> Floats:
        return np.interp(np.asarray(energies, float), self.energies, self.values)


@dataclass(frozen=True, eq=False, slots=True)
class Properties:
    """Geant4's properties table. The order of `tables` is the file's, which matters for GROUPVEL."""

    tables: Mapping[str, Table] = field(default_factory=dict)
    constants: Mapping[str, float] = field(default_factory=dict)  # in Geant4's units

    def __bool__(self) -> bool:
        return bool(self.tables or self.constants)


@dataclass(frozen=True, eq=False, slots=True)
class Material:
    name: str
    where: str  # file and line, for messages
    properties: Properties = field(default_factory=Properties)
    temperature: float = 293.15  # K


@dataclass(frozen=True, eq=False, slots=True)
class Surface:
    name: str
    where: str
    model: str = "glisur"  # one of MODELS
    finish: str = "polished"  # one of FINISHES
    type: str = "dielectric_dielectric"  # one of SURFACE_TYPES
    value: float = 1.0  # polish for glisur; sigma-alpha in rad for every other model
    properties: Properties = field(default_factory=Properties)

    @property
    def can_detect(self) -> bool:
        efficiency = self.properties.tables.get("EFFICIENCY")
        return efficiency is not None and bool((efficiency.values > 0).any())

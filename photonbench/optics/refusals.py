"""Optics on which Geant4 crashes, never ends or gives an answer that depends on other photons."""

from collections.abc import Iterator

import numpy as np

from photonbench.errors import InputError
from photonbench.optics import names
from photonbench.optics.data_sets import LUT_FILES, davis_table, dichroic_table, lut_table
from photonbench.optics.media import SHIFTER_SUFFIXES
from photonbench.optics.usage import describe, surfaces_in_use
from photonbench.scene.catalogue import PROPERTIES
from photonbench.scene.optics import DAVIS_FINISHES, PLAIN_FINISHES, Material, Properties, Surface
from photonbench.scene.scene import Scene

_LENGTHS_AND_SPECTRA = tuple(
    name for name, kind in PROPERTIES.items() if kind.in_flight and kind.measure in ("length", "spectrum")
)
_MEASURED_TYPES = {
    "dielectric_LUT": ("LUT", lut_table),
    "dielectric_LUTDAVIS": ("DAVIS", davis_table),
    "dielectric_dichroic": ("dichroic", dichroic_table),
}


def optics_errors(scene: Scene) -> Iterator[str]:
    for material in scene.materials.values():
        yield from (f"{describe(material)} {fault}" for fault in _material_faults(material))
    for surface in surfaces_in_use(scene):
        faults = list(_surface_faults(surface))
        yield from (f"{describe(surface)} {fault}" for fault in faults)
        if not faults and surface.type in _MEASURED_TYPES:
            try:
                _MEASURED_TYPES[surface.type][1](surface)
            except InputError as error:
                yield str(error)


def _material_faults(material: Material) -> Iterator[str]:
    tables, constants = material.properties.tables, material.properties.constants
    yield from _unusable_values(material.properties, ("RINDEX", "GROUPVEL"), _LENGTHS_AND_SPECTRA)
    if "MIEHG" in tables:
        share = constants.get("MIEHG_FORWARD_RATIO", 0.5)
        for name, needed in zip(names.MIE_CONSTANTS, (share > 0, share < 1, True), strict=True):
            if needed and name not in constants:
                yield f"has MIEHG but not the constant {name}. Add it."
        for name in names.MIE_CONSTANTS[:2]:
            if abs(constants.get(name, 0)) > 1:
                yield f"has {name} = {constants[name]:g}. It is a mean cosine: give one from -1 to 1."
    for suffix in SHIFTER_SUFFIXES:
        emits = {f"WLSABSLENGTH{suffix}", f"WLSCOMPONENT{suffix}"} <= tables.keys()
        if emits and f"WLSTIMECONSTANT{suffix}" not in constants:
            yield f"shifts wavelengths but lacks the constant WLSTIMECONSTANT{suffix}. Add it; 0 gives no delay."


def _surface_faults(surface: Surface) -> Iterator[str]:
    tables, constants = surface.properties.tables, surface.properties.constants
    indices = ("RINDEX",) * surface.finish.endswith("backpainted") + ("COATEDRINDEX",) * (surface.type == "coated")
    yield from _unusable_values(surface.properties, indices, ())
    if surface.type in _MEASURED_TYPES and surface.model not in ("LUT", "DAVIS", "dichroic"):
        yield (
            f"has the type {surface.type} with the model {surface.model}, for which Geant4 reads no table. "
            f"Set the model to {_MEASURED_TYPES[surface.type][0]}."
        )
    finishes = {"dielectric_LUT": LUT_FILES, "dielectric_LUTDAVIS": DAVIS_FINISHES}.get(surface.type)
    if finishes and surface.finish not in finishes:
        yield (
            f"has the finish {surface.finish}, for which {surface.type} has no table: Geant4 never ends on it. "
            f"Choose one of {', '.join(finishes)}."
        )
    if surface.type == "dielectric_LUTDAVIS" and surface.finish == "Detector_LUT" and not surface.can_detect:
        yield "has the finish Detector_LUT but no EFFICIENCY above zero: Geant4 never ends on it. Add an EFFICIENCY."
    if surface.type == "dielectric_dielectric" and surface.finish not in PLAIN_FINISHES:
        yield (
            f"has the finish {surface.finish} with the type dielectric_dielectric, for which Geant4 takes the index "
            "that an earlier photon met. Set the type to dielectric_LUT or dielectric_LUTDAVIS, or change the finish."
        )
    if surface.type == "coated" and ("COATEDRINDEX" not in tables or "COATEDTHICKNESS" not in constants):
        yield "is coated, so it needs both the table COATEDRINDEX and the constant COATEDTHICKNESS. Add them."


def _unusable_values(properties: Properties, positive: tuple[str, ...], not_negative: tuple[str, ...]) -> Iterator[str]:
    for name in positive + not_negative:
        if table := properties.tables.get(name):
            sound = table.values > 0 if name in positive else table.values >= 0
            if not sound.all():
                row = np.argmin(sound)
                yield (
                    f"has {name} = {table.values[row]:g} at {table.energies[row]:g} eV. "
                    f"It must be {'above zero' if name in positive else 'zero or more'}."
                )
            if name == "RINDEX" and table.energies[0] <= 0:
                yield f"has RINDEX at {table.energies[0]:g} eV. Its energies must be above zero."

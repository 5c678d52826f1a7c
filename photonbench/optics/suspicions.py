"""Optics that Geant4 would ignore or misuse without a word."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from photonbench.errors import InputError, suggestion
from photonbench.optics import names
from photonbench.optics.data_sets import dichroic_table
from photonbench.optics.media import SHIFTER_SUFFIXES, given_speed_counts
from photonbench.optics.ranges import unit_doubts
from photonbench.optics.usage import describe, kind_of, surfaces_in_use
from photonbench.scene.catalogue import PROPERTIES
from photonbench.scene.optics import Material, Surface
from photonbench.scene.scene import Scene

_MOST_MISSPELT = 3  # more unknown names than this are another program's, and one message lists them
_GREATEST_YIELD = 1e6  # per MeV: all of the energy as photons of 1 eV
_ROUNDING = 1e-9  # shares that add up to 1 may exceed it by this


def optics_warnings(scene: Scene) -> Iterator[str]:
    for material in scene.materials.values():
        doubts = [*_ignored_names(material), *unit_doubts(material), *_material_doubts(material)]
        yield from (f"{describe(material)} {doubt}" for doubt in doubts)
    surfaces = surfaces_in_use(scene)
    for surface in surfaces:
        doubts = [
            *_ignored_names(surface),
            *unit_doubts(surface),
            *_probability_doubts(surface),
            *_model_doubts(surface),
            *_complex_index_doubts(surface),
            *_dichroic_doubts(surface),
        ]
        yield from (f"{describe(surface)} {doubt}" for doubt in doubts)
    yield from _inherited_tunnelling([surface for surface in surfaces if surface.type == "coated"])


def _inherited_tunnelling(films: list[Surface]) -> Iterator[str]:
    name = "COATEDFRUSTRATEDTRANSMISSION"
    if any(film.properties.constants.get(name) == 0 for film in films):
        for film in (film for film in films if name not in film.properties.constants):
            yield (
                f"{describe(film)} has no {name}, so Geant4 takes that of the film that any photon met last. "
                "We take it as 1. Give it."
            )


def _ignored_names(owner: Material | Surface) -> Iterator[str]:
    known, unknown = names.READ_FROM[kind_of(owner)], []
    for is_table, given in ((True, owner.properties.tables), (False, owner.properties.constants)):
        for name in given:
            if name == "REEMISSIONPROB":
                yield f"has {name}, which only Opticks reads. Describe re-emission with WLSABSLENGTH and WLSCOMPONENT."
            elif name not in PROPERTIES:
                unknown.append(name)
            elif name not in known:
                yield f"has {name}, which has no effect on a {kind_of(owner)}."
            elif is_table != PROPERTIES[name].is_table:
                given_as, wanted = ("table", "constant") if is_table else ("constant", "table")
                yield f"has {name} as a {given_as}, which is ignored. It must be a {wanted}."
    if len(unknown) > _MOST_MISSPELT:
        yield f"has properties that Geant4 does not know, and that are ignored: {', '.join(unknown)}."
    else:
        for name in unknown:
            yield f"has {name}, which Geant4 does not know, and which is ignored.{suggestion(name, sorted(known))}"


def _material_doubts(material: Material) -> Iterator[str]:
    tables, constants = material.properties.tables, material.properties.constants
    if not given_speed_counts(material.properties):
        if "GROUPVEL" in tables:
            yield "lists GROUPVEL before RINDEX, so it is replaced by the one derived from RINDEX. List it after."
        if "RINDEX" in tables and (np.diff(tables["RINDEX"].energies) == 0).any():
            yield "repeats an energy in RINDEX, so the group velocity derived near it is meaningless. Remove the row."
    if not 0 <= constants.get("MIEHG_FORWARD_RATIO", 0) <= 1:
        yield f"has MIEHG_FORWARD_RATIO = {constants['MIEHG_FORWARD_RATIO']:g}, a probability outside 0 to 1."
    if (light := constants.get("SCINTILLATIONYIELD", 0)) > _GREATEST_YIELD:
        yield f"has SCINTILLATIONYIELD = {light:g}/MeV, more light than the energy lost. Give it with its unit."
    for suffix in SHIFTER_SUFFIXES:
        length, spectrum, mean = (f"WLS{name}{suffix}" for name in ("ABSLENGTH", "COMPONENT", "MEANNUMBERPHOTONS"))
        if length in tables and spectrum not in tables:
            yield f"has {length} without {spectrum}, so it absorbs and emits nothing."
        if spectrum in tables and length not in tables:
            yield f"has {spectrum} without {length}, so it shifts nothing."
        if constants.get(f"WLSATMOSTONE{suffix}") and constants.get(mean, 0) > 1:
            yield f"has {mean} = {constants[mean]:g}, which WLSATMOSTONE{suffix} makes a probability: it counts as 1."


def _probability_doubts(surface: Surface) -> Iterator[str]:
    tables = surface.properties.tables
    given = {name: tables[name].values for name in names.PROBABILITIES if name in tables}
    outside = {name: values[(values < 0) | (values > 1)] for name, values in given.items()}
    for name, values in outside.items():
        if len(values):
            yield f"has {name} = {values[0]:g}, a probability outside 0 to 1. If it is in per cent, divide it by 100."
    for group in (("REFLECTIVITY", "TRANSMITTANCE"), names.REFLECTION_SHARES):
        shares = [name for name in group if name in given and not len(outside[name])]
        if len(shares) > 1:
            energies = np.concatenate([tables[name].energies for name in shares])
            if (total := np.sum([tables[name].at(energies) for name in shares], axis=0).max()) > 1 + _ROUNDING:
                yield f"has {' + '.join(shares)} = {total:g}, above 1: the last named gets only what is left."
    has_complex_index = tables.keys() >= set(names.COMPLEX_INDEX)
    if np.any(given.get("TRANSMITTANCE", 0)) and "REFLECTIVITY" not in tables and not has_complex_index:
        yield "has TRANSMITTANCE, which is ignored since REFLECTIVITY is 1 unless given. Give REFLECTIVITY too."
    if surface.type == "dielectric_LUTDAVIS" and surface.finish == "Detector_LUT":
        efficiency = given.get("EFFICIENCY", np.zeros(1))
        if efficiency.min() <= 0 < efficiency.max():
            yield "has Detector_LUT with an EFFICIENCY that reaches 0. Geant4 never ends there; we absorb the photon."


def _model_doubts(surface: Surface) -> Iterator[str]:
    tables, finish = surface.properties.tables, surface.finish
    has_facets = finish == "ground" or finish.endswith("backpainted")
    if has_facets and surface.model == "unified" and not 0 <= surface.value <= 1:
        yield f"has a sigma-alpha of {surface.value:g}. It is in radians, and seldom above 1: are these degrees?"
    if has_facets and surface.model == "glisur" and not 0 <= surface.value <= 1:
        yield f"has a polish of {surface.value:g}, outside 0 to 1."
    if finish.endswith("backpainted") and "RINDEX" not in tables:
        yield f"is {finish} without a RINDEX of its own for the gap, so it absorbs every photon."
    if surface.type in ("firsov", "x_ray"):
        yield f"has the type {surface.type}, which optical photons pass unchanged."
    if _inherits_shares(surface):
        yield (
            f"has no {', '.join(names.REFLECTION_SHARES)} that Geant4 reads, so there it takes those of the surface "
            "that any photon met last. We take them as zero. Use the model unified, and give one of them."
        )


def _complex_index_doubts(surface: Surface) -> Iterator[str]:
    tables = surface.properties.tables
    missing = [name for name in names.COMPLEX_INDEX if name not in tables]
    if len(missing) == 1:
        yield f"has half a complex index, which is ignored. Add {missing[0]}."
    if missing:
        return
    if "REFLECTIVITY" in tables:
        yield "has REFLECTIVITY, so REALRINDEX and IMAGINARYRINDEX do not set how much it reflects."
    is_rough_metal = surface.type == "dielectric_metal" and surface.model == "unified" and surface.finish != "polished"
    if is_rough_metal and not tables.keys().isdisjoint(names.REFLECTION_SHARES[:2]):
        yield (
            "is a rough unified metal with a complex index. Where only the parallel part is reflected, Geant4 sets the "
            "polarization to zero; we lay it in the plane of incidence, so the two differ from there on."
        )


def _dichroic_doubts(surface: Surface) -> Iterator[str]:
    if surface.type != "dielectric_dichroic":
        return
    with suppress(InputError):  # `refusals` reports a table that cannot be read
        percent = 100 * dichroic_table(surface).transmittance
        if percent.min() < 0 or not 1 < percent.max() <= 100:
            yield (
                f"has transmittances of {percent.min():g} to {percent.max():g} in G4DICHROICDATA. "
                "They are in per cent, from 0 to 100."
            )


def _inherits_shares(surface: Surface) -> bool:
    if surface.model == "glisur" or surface.finish == "polished":
        return False
    if surface.type == "dielectric_dielectric":
        return surface.model == "unified" and surface.finish == "ground" and not surface.properties
    reads_its_own = surface.model == "unified" and bool(surface.properties)
    return surface.type in ("dielectric_metal", "dielectric_dichroic") and not reads_its_own

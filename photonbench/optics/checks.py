"""Checks of the optics in use.

An error is what Geant4 crashes on, never ends on, or answers in a way that depends on other photons. A warning is
what it would ignore or misuse without a word.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from photonbench.errors import InputError, warn
from photonbench.geometry.sensors import sensors_of
from photonbench.optics.data_sets import LUT_FILES, davis_table, dichroic_table, lut_table
from photonbench.optics.media import SHIFTER_SUFFIXES, medium_of, short_lengths
from photonbench.optics.usage import describe, kind_of, surfaces_in_use
from photonbench.photons.rows import HC
from photonbench.scene.catalogue import (
    COMPLEX_INDEX,
    MIE_CONSTANTS,
    PROBABILITIES,
    PROPERTIES,
    READ_FROM,
    REFLECTION_SHARES,
    property_hint,
)
from photonbench.scene.optics import DAVIS_FINISHES, PLAIN_FINISHES, Material, Properties, Surface, Table
from photonbench.scene.properties import given_speed_counts
from photonbench.scene.scene import Scene

_LENGTHS_AND_SPECTRA = tuple(
    name for name, kind in PROPERTIES.items() if kind.in_flight and kind.measure in ("length", "spectrum")
)
_MEASURED_TYPES = {
    "dielectric_LUT": ("LUT", lut_table),
    "dielectric_LUTDAVIS": ("DAVIS", davis_table),
    "dielectric_dichroic": ("dichroic", dichroic_table),
}
_MOST_MISSPELT = 3  # more unknown names than this are another program's, and one message lists them
_GREATEST_YIELD = 1e6  # per MeV: all of the energy as photons of 1 eV
_ROUNDING = 1e-9  # shares that add up to 1 may exceed it by this
_SLACK = 1.001  # energies are typed to three or four digits
_FAR_INFRARED, _HARD_X_RAYS = 0.02, 1e4  # eV; light in GeV or in eV lands beyond these when it is read as MeV
_WARNED_LENGTH = 1e-6  # mm: at this length, one interaction in 1,000 is within Geant4's tolerance of the face
_OPAQUE_LENGTH = 1e-10  # mm: at this length, all of them are


def check_optics(scene: Scene) -> None:
    """Give every warning, then raise one InputError for all that cannot be simulated."""
    for message in optics_warnings(scene):
        warn(message)
    if errors := list(optics_errors(scene)):
        raise InputError("\n".join(errors))


def optics_errors(scene: Scene) -> Iterator[str]:
    for material in scene.materials.values():
        yield from (f"{describe(material)} {text}" for text in _material_errors(material))
    for surface in surfaces_in_use(scene):
        errors = list(_surface_errors(surface))
        yield from (f"{describe(surface)} {text}" for text in errors)
        if not errors and surface.type in _MEASURED_TYPES:
            try:
                _MEASURED_TYPES[surface.type][1](surface)
            except InputError as error:
                yield str(error)
    if scene.sensor_scales:
        try:
            _ = sensors_of(scene).factors
        except InputError as error:
            yield str(error)


def _material_errors(material: Material) -> Iterator[str]:
    tables, constants = material.properties.tables, material.properties.constants
    yield from _unusable_values(material.properties, ("RINDEX", "GROUPVEL"), _LENGTHS_AND_SPECTRA)
    if "MIEHG" in tables:
        share = constants.get("MIEHG_FORWARD_RATIO", 0.5)
        for name, needed in zip(MIE_CONSTANTS, (share > 0, share < 1, True), strict=True):
            if needed and name not in constants:
                yield f"has MIEHG but not the constant {name}. Add it."
        for name in MIE_CONSTANTS[:2]:
            if abs(constants.get(name, 0)) > 1:
                yield f"has {name} = {constants[name]:g}. It is a mean cosine: give one from -1 to 1."
    for suffix in SHIFTER_SUFFIXES:
        emits = {f"WLSABSLENGTH{suffix}", f"WLSCOMPONENT{suffix}"} <= tables.keys()
        if emits and f"WLSTIMECONSTANT{suffix}" not in constants:
            yield f"shifts wavelengths but lacks the constant WLSTIMECONSTANT{suffix}. Add it; 0 gives no delay."
        for name in (f"WLSTIMECONSTANT{suffix}", f"WLSMEANNUMBERPHOTONS{suffix}"):
            if emits and constants.get(name, 0) < 0:
                yield f"has {name} = {constants[name]:g}. It must be zero or more."


def _surface_errors(surface: Surface) -> Iterator[str]:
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


def optics_warnings(scene: Scene) -> Iterator[str]:
    for material in scene.materials.values():
        warnings = [*_ignored_names(material), *_unit_warnings(material), *_material_warnings(material)]
        yield from (f"{describe(material)} {text}" for text in warnings)
    surfaces = surfaces_in_use(scene)
    for surface in surfaces:
        warnings = [
            *_ignored_names(surface),
            *_unit_warnings(surface),
            *_probability_warnings(surface),
            *_model_warnings(surface),
            *_complex_index_warnings(surface),
            *_dichroic_warnings(surface),
        ]
        yield from (f"{describe(surface)} {text}" for text in warnings)
    yield from _inherited_shares([surface for surface in surfaces if inherits_shares(surface)])
    yield from _inherited_tunnelling([surface for surface in surfaces if surface.type == "coated"])
    if scene.sensor_scales:
        with suppress(InputError):  # `optics_errors` reports factors that fit no sensors
            yield from _excess_efficiency(scene, surfaces)


def _excess_efficiency(scene: Scene, surfaces: list[Surface]) -> Iterator[str]:
    sensors = sensors_of(scene)
    greatest = np.array([*(response.values.max() for response in sensors.responses), 1])  # the last for no response
    of_surfaces = max(
        (each.properties.tables["EFFICIENCY"].values.max() for each in surfaces if each.can_detect), default=0
    )
    of_rules = sensors.rule_efficiency.clip(max=1) * greatest[sensors.rule_response]
    peaks = np.where(sensors.rule_efficiency >= 0, of_rules, of_surfaces) * greatest[sensors.angular_response]
    if sensors.factor_scales:
        peaks = peaks[sensors.paths.max(axis=1)] * sensors.factors
    if (peak := peaks.max(initial=0)) > 1 + _ROUNDING:
        yield (
            f"With their `factor` and `angular` response, some sensors reach an efficiency of {peak:.3g}, which counts "
            "as 1. Both multiply the efficiency: give the sensors their real one."
        )


def _inherited_shares(surfaces: list[Surface]) -> Iterator[str]:
    if not surfaces:
        return
    first, *others = surfaces
    too = f" The same holds for {', '.join(repr(surface.name) for surface in others)}." if others else ""
    yield (
        f"{describe(first)} is rough but does not say how it reflects, so its reflections are Lambertian. Geant4 uses "
        "the constants of the last surface that any photon met, and may differ. To settle it, use the model unified "
        f"and give it a SPECULARLOBECONSTANT, which may be 0.{too}"
    )


def _inherited_tunnelling(films: list[Surface]) -> Iterator[str]:
    name = "COATEDFRUSTRATEDTRANSMISSION"
    if any(film.properties.constants.get(name) == 0 for film in films):
        for film in (film for film in films if name not in film.properties.constants):
            yield (
                f"{describe(film)} has no {name}, so Geant4 takes that of the film that any photon met last. "
                "photonbench takes it as 1. Give it a value."
            )


def _ignored_names(owner: Material | Surface) -> Iterator[str]:
    known, unknown = READ_FROM[kind_of(owner)], []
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
            yield f"has {name}, which Geant4 does not know, and which is ignored.{property_hint(name, sorted(known))}"


def _material_warnings(material: Material) -> Iterator[str]:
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
    for name, least in short_lengths(material, _WARNED_LENGTH).items():
        yield (
            f"has {name} down to {least:.3g} mm, so light can interact on the very face by which it came in. Geant4 "
            "skips a boundary within 1e-9 mm of an interaction, and so does photonbench: light that heads back leaves "
            "without reflection or refraction. If the face should act, give a real length, such as 4e-4 mm for TPB."
            + " In single precision the share of such light is only approximate."
            * (least > _OPAQUE_LENGTH)
        )
    for suffix in SHIFTER_SUFFIXES:
        length, spectrum, mean = (f"WLS{name}{suffix}" for name in ("ABSLENGTH", "COMPONENT", "MEANNUMBERPHOTONS"))
        if length in tables and spectrum not in tables:
            yield f"has {length} without {spectrum}, so it absorbs and emits nothing."
        if spectrum in tables and length not in tables:
            yield f"has {spectrum} without {length}, so it shifts nothing."
        if constants.get(f"WLSATMOSTONE{suffix}") and constants.get(mean, 0) > 1:
            yield f"has {mean} = {constants[mean]:g}, which WLSATMOSTONE{suffix} makes a probability: it counts as 1."


def _probability_warnings(surface: Surface) -> Iterator[str]:
    tables = surface.properties.tables
    given = {name: tables[name].values for name in PROBABILITIES if name in tables}
    outside = {name: values[(values < 0) | (values > 1)] for name, values in given.items()}
    for name, values in outside.items():
        if len(values):
            yield f"has {name} = {values[0]:g}, a probability outside 0 to 1. If it is in per cent, divide it by 100."
    for group in (("REFLECTIVITY", "TRANSMITTANCE"), REFLECTION_SHARES):
        shares = [name for name in group if name in given and not len(outside[name])]
        if len(shares) > 1:
            energies = np.concatenate([tables[name].energies for name in shares])
            if (total := np.sum([tables[name].at(energies) for name in shares], axis=0).max()) > 1 + _ROUNDING:
                yield f"has {' + '.join(shares)} = {total:g}, above 1: the last named gets only what is left."
    has_complex_index = tables.keys() >= set(COMPLEX_INDEX)
    if np.any(given.get("TRANSMITTANCE", 0)) and "REFLECTIVITY" not in tables and not has_complex_index:
        yield "has TRANSMITTANCE, which is ignored since REFLECTIVITY is 1 unless given. Give REFLECTIVITY too."
    if surface.type == "dielectric_LUTDAVIS" and surface.finish == "Detector_LUT":
        efficiency = given.get("EFFICIENCY", np.zeros(1))
        if efficiency.min() <= 0 < efficiency.max():
            yield "has Detector_LUT with an EFFICIENCY that reaches 0. Such a photon is absorbed; Geant4 never ends."


def _model_warnings(surface: Surface) -> Iterator[str]:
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


def _complex_index_warnings(surface: Surface) -> Iterator[str]:
    tables = surface.properties.tables
    missing = [name for name in COMPLEX_INDEX if name not in tables]
    if len(missing) == 1:
        yield f"has half a complex index, which is ignored. Add {missing[0]}."
    if missing:
        return
    if "REFLECTIVITY" in tables:
        yield "has REFLECTIVITY, so REALRINDEX and IMAGINARYRINDEX do not set how much it reflects."
    is_rough_metal = surface.type == "dielectric_metal" and surface.model == "unified" and surface.finish != "polished"
    if is_rough_metal and not tables.keys().isdisjoint(REFLECTION_SHARES[:2]):
        yield (
            "is a rough unified metal with a complex index. Where only the parallel part is reflected, Geant4 sets the "
            "polarization to zero. photonbench lays it in the plane of incidence, so the two differ from there on."
        )


def _dichroic_warnings(surface: Surface) -> Iterator[str]:
    if surface.type != "dielectric_dichroic":
        return
    with suppress(InputError):  # `optics_errors` reports a table that cannot be read
        percent = 100 * dichroic_table(surface).transmittance
        if percent.min() < 0 or not 1 < percent.max() <= 100:
            yield (
                f"has transmittances of {percent.min():g} to {percent.max():g} in G4DICHROICDATA. "
                "They are in per cent, from 0 to 100."
            )


def inherits_shares(surface: Surface) -> bool:
    """Whether Geant4 takes the shares of spike, lobe and backscatter from the surface that any photon met last."""
    if surface.model == "glisur" or surface.finish == "polished":
        return False
    if surface.type == "dielectric_dielectric":
        return surface.model == "unified" and surface.finish == "ground" and not surface.properties
    reads_its_own = surface.model == "unified" and bool(surface.properties)
    return surface.type in ("dielectric_metal", "dielectric_dichroic") and not reads_its_own


def _unit_warnings(owner: Material | Surface) -> Iterator[str]:
    """Of tables that no light reaches, whatever the source."""
    if wrong := {name: table for name, table in _by_photon_energy(owner) if not _is_optical(table)}:
        in_gev = all(table.energies[-1] < _FAR_INFRARED for table in wrong.values())
        cure = "these may be in GeV, as ROOT writes them. Multiply them by GeV" if in_gev else "write 2.5*eV"
        yield f"has {_listed(wrong)} at energies that are not those of light. A bare energy is in MeV: {cure}."


def check_wavelengths(scene: Scene, least: float, greatest: float) -> None:
    """Warn of the tables that photons born between two wavelengths in nm, or shifted from there, lie outside.

    The message leaves out those wavelengths, so that it repeats exactly for other photons, and is shown once.
    """
    greatest = max([greatest, *(HC / energy for energy in _least_emitted_energies(scene) if 0 < energy < HC / least)])
    owners: list[Material | Surface] = [*scene.materials.values(), *surfaces_in_use(scene)]
    for owner in owners:
        short = {
            name: table
            for name, table in _by_photon_energy(owner)
            if PROPERTIES[name].measure != "spectrum"
            and _is_optical(table)  # the others have a warning of their own
            and (table.energies[0] > _SLACK * HC / greatest or _SLACK * table.energies[-1] < HC / least)
        }
        if short:
            warn(
                f"{describe(owner)}: some photons lie outside {_listed(short)}, and get the end's value. "
                "Extend the table if that is not meant."
            )


def _is_optical(table: Table) -> bool:
    return bool(table.energies[-1] >= _FAR_INFRARED and table.energies[0] <= _HARD_X_RAYS)


def _listed(tables: dict[str, Table]) -> str:
    return ", ".join(f"{name} ({_span(table.energies[0], table.energies[-1])})" for name, table in tables.items())


def _span(least: float, greatest: float) -> str:
    in_nm = f", or {HC / greatest:.4g} to {HC / least:.4g} nm" if least > 0 else ""
    return f"{least:.4g} to {greatest:.4g} eV{in_nm}"


def _by_photon_energy(owner: Material | Surface) -> Iterator[tuple[str, Table]]:
    """Those that are read. A table of one row is meant as a constant."""
    for name, table in owner.properties.tables.items():
        if name not in READ_FROM[kind_of(owner)] or len(table.values) == 1:
            continue
        if name == "GROUPVEL" and not given_speed_counts(owner.properties):
            continue
        if PROPERTIES[name].in_flight or PROPERTIES[name].measure == "spectrum":
            yield name, table


def _least_emitted_energies(scene: Scene) -> Iterator[float]:
    for material in scene.materials.values():
        for shifter in medium_of(material).shifters:
            if shifter and (cumulative := shifter.cumulative):
                yield float(cumulative.energies[cumulative.values == 0][-1])

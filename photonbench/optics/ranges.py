"""Whether a table's energies are those of the photons."""

from collections.abc import Iterator

from photonbench.errors import warn
from photonbench.optics import names
from photonbench.optics.media import given_speed_counts, medium_of
from photonbench.optics.usage import describe, kind_of, surfaces_in_use
from photonbench.photons.rows import HC
from photonbench.scene.catalogue import PROPERTIES
from photonbench.scene.optics import Material, Surface, Table
from photonbench.scene.scene import Scene

_SLACK = 1.001  # energies are typed to three or four digits
_FAR_INFRARED, _HARD_X_RAYS = 0.02, 1e4  # eV; light in GeV or in eV lands beyond these when it is read as MeV


def unit_doubts(owner: Material | Surface) -> Iterator[str]:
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
        if name not in names.READ_FROM[kind_of(owner)] or len(table.values) == 1:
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

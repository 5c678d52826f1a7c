"""What a simulation checks of the optics in use."""

from collections.abc import Iterator

from photonbench.errors import InputError, warn
from photonbench.optics import names
from photonbench.optics.media import given_speed_counts, medium_of
from photonbench.optics.refusals import optics_errors
from photonbench.optics.suspicions import optics_warnings
from photonbench.optics.usage import describe, kind_of, surfaces_in_use
from photonbench.photons.rows import HC
from photonbench.scene.catalogue import PROPERTIES
from photonbench.scene.optics import Material, Surface, Table
from photonbench.scene.scene import Scene

_SLACK = 1.001  # energies are typed to three or four digits
_NOT_OPTICAL = 1e4  # eV


def check_optics(scene: Scene) -> None:
    """Warn of all that is suspicious, then raise one InputError for all that cannot be simulated."""
    for message in optics_warnings(scene):
        warn(message)
    if errors := list(optics_errors(scene)):
        raise InputError("\n".join(errors))


def check_wavelengths(scene: Scene, least: float, greatest: float) -> None:
    """Warn of the tables that photons born between two wavelengths in nm, or shifted from there, lie outside.

    The message leaves out those wavelengths, so that it repeats exactly for other photons, and is shown once.
    """
    greatest = max([greatest, *(HC / energy for energy in _least_emitted_energies(scene) if 0 < energy < HC / least)])
    owners: list[Material | Surface] = [*scene.materials.values(), *surfaces_in_use(scene)]
    for owner in owners:
        short = {
            name: table.energies
            for name, table in _looked_up(owner)
            if table.energies[0] > _SLACK * HC / greatest or _SLACK * table.energies[-1] < HC / least
        }
        if short:
            listed = ", ".join(f"{name} ({_span(nodes[0], nodes[-1])})" for name, nodes in short.items())
            in_mev = any(nodes[0] > _NOT_OPTICAL for nodes in short.values())
            cure = "A bare energy is in MeV: write 2.5*eV." if in_mev else "Extend the table if that is not meant."
            warn(f"{describe(owner)}: some photons lie outside {listed}, and get the end's value. {cure}")


def _span(least: float, greatest: float) -> str:
    in_nm = f", or {HC / greatest:.4g} to {HC / least:.4g} nm" if least > 0 else ""
    return f"{least:.4g} to {greatest:.4g} eV{in_nm}"


def _looked_up(owner: Material | Surface) -> Iterator[tuple[str, Table]]:
    """A table of one row is meant as a constant."""
    for name, table in owner.properties.tables.items():
        is_read = name in names.READ_FROM[kind_of(owner)] and (
            name != "GROUPVEL" or given_speed_counts(owner.properties)
        )
        if is_read and PROPERTIES[name].in_flight and PROPERTIES[name].measure != "spectrum" and len(table.values) > 1:
            yield name, table


def _least_emitted_energies(scene: Scene) -> Iterator[float]:
    for material in scene.materials.values():
        for shifter in medium_of(material).shifters:
            if shifter and (cumulative := shifter.cumulative):
                yield float(cumulative.energies[cumulative.values == 0][-1])

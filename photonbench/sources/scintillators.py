"""A material's scintillation, from Geant4's properties."""

import numpy as np

from photonbench.arrays import Array, Floats, Ints
from photonbench.errors import InputError
from photonbench.scene.optics import Material, Table
from photonbench.sources.bands import bands_of
from photonbench.sources.particles import FIRST_NUCLEUS

PARTICLES = ("ELECTRON", "ION", "PROTON", "DEUTERON", "TRITON", "ALPHA")  # Geant4 counts all others as electrons
_CODES = {2112: "ION", 2212: "PROTON", 1000010020: "DEUTERON", 1000010030: "TRITON", 1000020040: "ALPHA"}
_EV_PER_MEV = 1e6


def particles_of(pdg: Ints) -> Ints:
    """Places in PARTICLES."""
    particles = np.where(pdg > FIRST_NUCLEUS, PARTICLES.index("ION"), PARTICLES.index("ELECTRON"))
    for code, name in _CODES.items():
        particles[pdg == code] = PARTICLES.index(name)
    return particles


class Scintillator:
    """Any material. One that does not scintillate has no `components`."""

    def __init__(self, material: Material) -> None:
        self._material = material
        self._tables, self._constants = _with_current_names(material)
        self.components = [number for number in (1, 2, 3) if f"SCINTILLATIONCOMPONENT{number}" in self._tables]
        self.resolution_scale = self._constants.get("RESOLUTIONSCALE", 1.0)

    def has_yield(self) -> bool:
        return self._constants.get("SCINTILLATIONYIELD", 0) > 0 or any(map(self.has_yield_of, PARTICLES))

    def has_yield_of(self, particle: str) -> bool:
        return f"{particle}SCINTILLATIONYIELD" in self._tables

    def mean_photons(self, particle: str, kinetic_energy: Floats, deposit: Floats, visible: Floats) -> Floats:
        """Energies in MeV. A particle's own table gives all the light of one that stops, by its kinetic energy."""
        if not self.has_yield_of(particle):
            return self._needed("SCINTILLATIONYIELD") * visible
        table = self._tables[f"{particle}SCINTILLATIONYIELD"]
        before, lost = kinetic_energy * _EV_PER_MEV, deposit * _EV_PER_MEV
        beyond_table = table.values.max() / table.energies[-1] * lost
        return np.where(before <= table.energies[-1], table.at(before) - table.at(before - lost), beyond_table)

    def spectrum(self, particle: str) -> Array:
        """The bands of all components, each with its weight and its times."""
        prefix = particle if self.has_yield_of(particle) else ""
        weights = {n: self._constants.get(f"{prefix}SCINTILLATIONYIELD{n}", float(n == 1)) for n in (1, 2, 3)}
        weights = {1: 1.0} if self.components == [1] else {n: weight for n, weight in weights.items() if weight > 0}
        if not weights:
            raise self._error(f"no component has a weight. Set {prefix}SCINTILLATIONYIELD1 above zero")
        parts = []
        for number, weight in weights.items():
            name = f"SCINTILLATIONTIMECONSTANT{number}"
            decay = self._needed(prefix + name if prefix + name in self._constants else name)
            rise = self._constants.get(f"SCINTILLATIONRISETIME{number}", 0.0)
            bands = self.component(number)
            bands["chance"] *= weight / sum(weights.values())
            # exp(-t / decay) * (1 - exp(-t / rise)) is the density of a sum of two exponential delays.
            bands["decay"], bands["rise"] = decay, rise * decay / (rise + decay) if rise > 0 else 0.0
            parts.append(bands)
        return np.concatenate(parts)

    def component(self, number: int) -> Array:
        """One spectrum, without times. Geant4 inverts its trapezoid sum linearly, so each band is flat."""
        table = self._tables.get(name := f"SCINTILLATIONCOMPONENT{number}")
        if table is None:
            raise self._error(f"component {number} has a weight and no spectrum. Add {name}")
        bands = bands_of(table.energies, table.values, is_energy=True)
        if not len(bands) or (table.values < 0).any() or table.energies[0] <= 0:
            raise self._error(f"{name} is no spectrum. Give it two positive energies or more, and no negative value")
        bands["tilt"] = 0
        return bands

    def _needed(self, name: str) -> float:
        if self._constants.get(name, -1) < 0:
            raise self._error(f"the constant {name} is missing or negative. Set it")
        return self._constants[name]

    def _error(self, fault: str) -> InputError:
        return InputError(f"{self._material.where}: material {self._material.name!r} should scintillate, but {fault}.")


def _with_current_names(material: Material) -> tuple[dict[str, Table], dict[str, float]]:
    """Geant4 10 had a fast and a slow component, and YIELDRATIO for the fast one's share. Current names win."""
    tables, constants = dict(material.properties.tables), dict(material.properties.constants)
    speeds = [speed for speed in ("FAST", "SLOW") if f"{speed}COMPONENT" in tables]
    if "SCINTILLATIONCOMPONENT1" in tables:
        return tables, constants
    for number, speed in enumerate(speeds, 1):
        tables[f"SCINTILLATIONCOMPONENT{number}"] = tables[f"{speed}COMPONENT"]
        for old, new in (("TIMECONSTANT", "TIMECONSTANT"), ("SCINTILLATIONRISETIME", "RISETIME")):
            if speed + old in constants:
                constants.setdefault(f"SCINTILLATION{new}{number}", constants[speed + old])
    if len(speeds) == 2 and "YIELDRATIO" in constants:
        for prefix in ("", *PARTICLES):
            constants.setdefault(f"{prefix}SCINTILLATIONYIELD1", min(constants["YIELDRATIO"], 1.0))
            constants.setdefault(f"{prefix}SCINTILLATIONYIELD2", 1 - min(constants["YIELDRATIO"], 1.0))
    return tables, constants

"""What tracks and tables of steps share: the choice of light, and the numbers of photons with their checks."""

import numpy as np

from photonbench.arrays import Array, Bools, Ints
from photonbench.errors import InputError, warn
from photonbench.scene.scene import Scene
from photonbench.sources.emitters import ParticleClass
from photonbench.sources.keys import Keys
from photonbench.sources.sampling.steps import yield_numbers
from photonbench.sources.scintillators import Scintillator

BLOCK_STEPS = 2**14  # that go to a kernel at a time: 2 MB
MAX_STEPS = 2**30  # of a source: each has two of the 2^31 blocks of random numbers that counts are drawn from
PROCESS_NAMES = ("cherenkov", "scintillation")

_MOST_PHOTONS = 2**44
_PROCESSES = {"both": (True, True), "cherenkov": (True, False), "scintillation": (False, True)}


def processes_of(keys: Keys) -> tuple[bool, bool]:
    """Whether to make Cherenkov light, and scintillation."""
    name = str(keys.values.get("light", "both")).lower().replace("cerenkov", "cherenkov")
    if name not in _PROCESSES:
        raise keys.error("light", " or ".join(f'"{name}"' for name in _PROCESSES))
    return _PROCESSES[name]


def check_total(photons: float, where: str) -> None:
    if photons >= _MOST_PHOTONS:
        raise InputError(f"{where} would give {photons:.3g} photons or more. Check its units: mm and MeV.")


def explain_missing_yields(scene: Scene, steps: Array, materials: Ints, missing: Bools) -> None:
    """For steps whose scintillation could not be worked out. Raises, unless they are simply to give no light."""
    steps, materials = steps[missing], materials[missing]
    for number in np.unique(yield_numbers(steps, materials)).tolist():
        place, particle = divmod(number, len(ParticleClass))
        material, particle = list(scene.materials.values())[place], ParticleClass(particle)
        scintillator = Scintillator(material)
        if not scintillator.components:
            warn(f"{material.name!r} has a yield but no SCINTILLATIONCOMPONENT1 table, so it does not scintillate.")
            continue
        if np.isnan(steps["deposit"][materials == place]).any():
            raise InputError(
                f"The particle passes {material.name!r}, which scintillates, but its energy loss there is unknown. "
                'Give a track `dedx` in MeV/mm, or a table of steps a `deposit` column; or add `light = "cherenkov"`.'
            )
        scintillator.spectrum(particle)  # each of these two raises if a property is missing
        if scintillator.yield_table(particle) is None:
            scintillator.yield_per_mev()
        raise InputError(
            f"The {particle.name}SCINTILLATIONYIELD of {material.name!r} is not proportional to the energy, so a "
            "deposit alone does not give its light. Add a `kinetic_energy` column, in MeV."
        )

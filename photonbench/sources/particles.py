"""Charged particles by Geant4's names."""

from typing import NamedTuple

import numpy as np

from photonbench.arrays import Floats, Ints

FIRST_NUCLEUS = 1000000000  # PDG codes of nuclei read 10LZZZAAAI
_NEUTRAL = (12, 14, 16, 22, 111, 130, 310, 2112)


class Particle(NamedTuple):
    pdg: int
    mass: float  # MeV
    charge: int


BY_NAME = {
    "e-": Particle(11, 0.51099895, -1),
    "e+": Particle(-11, 0.51099895, 1),
    "mu-": Particle(13, 105.6583755, -1),
    "mu+": Particle(-13, 105.6583755, 1),
    "pi+": Particle(211, 139.57039, 1),
    "pi-": Particle(-211, 139.57039, -1),
    "kaon+": Particle(321, 493.677, 1),
    "kaon-": Particle(-321, 493.677, -1),
    "proton": Particle(2212, 938.272088, 1),
    "anti_proton": Particle(-2212, 938.272088, -1),
    "deuteron": Particle(1000010020, 1875.612943, 1),
    "triton": Particle(1000010030, 2808.921132, 1),
    "alpha": Particle(1000020040, 3727.379407, 2),
}


def charges_of(pdg: Ints) -> Floats:
    """NaN where we do not know. Nuclei are bare."""
    charges = np.where(abs(pdg) > FIRST_NUCLEUS, np.sign(pdg) * (abs(pdg) // 10000 % 1000), np.nan)
    charges[np.isin(abs(pdg), _NEUTRAL)] = 0
    for particle in BY_NAME.values():
        charges[pdg == particle.pdg] = particle.charge
    return charges

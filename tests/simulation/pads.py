"""The scenes that the tests of runs, results and maps share."""

import math

import numpy as np

from tests.scenes import Lab, box

LEFT, RIGHT = (-200, 0, 0), (200, 50, 0)


def pads(name="pad", *, shifter=False):
    """Two black, fully detecting pads of 20 x 200 x 300 mm in air; the right one is turned by 90 degrees about x.

    The shifter is a slab at z = 300 that turns each ultraviolet photon into two blue ones on average.
    """
    lab = Lab()
    lab.volume(name, box(20, 200, 300), "G4_Pb")
    lab.place(name, at=LEFT, name=f"{name}_left", copy=7)
    lab.place(name, at=RIGHT, rotation=(math.pi / 2, 0, 0), name=f"{name}_right", copy=8)
    lab.surface("cathode", type="dielectric_metal", skin=name, REFLECTIVITY=0, EFFICIENCY=1)
    if shifter:
        lab.material(
            "film",
            RINDEX=1.0,
            WLSABSLENGTH=[(2.0, 1e9), (4.0, 1e9), (4.1, 1), (15.0, 1)],
            WLSCOMPONENT=[(2.5, 1), (3.0, 1)],
            constants={"WLSTIMECONSTANT": 2, "WLSMEANNUMBERPHOTONS": 2},
        )
        lab.add("slab", box(600, 600, 100), "film", at=(0, 0, 300))
    return lab


def aimed(*rays, wavelength=420):
    """Photons from pairs of a start and a direction that has no z."""
    photons = np.zeros((len(rays), 4, 4), np.float32)
    photons[:, :2, :3], photons[:, 2] = rays, (0, 0, 1, wavelength)
    return photons


def same_arrays(first, second):
    assert first.arrays.keys() == second.arrays.keys()
    for name in first.arrays:
        assert first[name].shape == second[name].shape, name
        assert first[name].tobytes() == second[name].tobytes(), name

"""Scenes that reach the launchers' corners."""

import itertools

import numpy as np

from tests.scenes import Lab, box, tag

ALL_ARRAYS = ("hit", "photon", "seq", "steps", "record")


def beads():
    """Photons go back and forth between a volume with a tree of daughters and volumes with none."""
    lab = Lab(300)
    lab.material("glass", RINDEX=1.5, ABSLENGTH=400, RAYLEIGH=60)
    lab.volume("bead", tag("orb", r=28), "glass")
    lab.add("core", box(12), "air", "bead", rotation=(0.3, 0.2, 0.1))
    lab.surface("cathode", type="dielectric_metal", skin="core", REFLECTIVITY=0.3, EFFICIENCY=0.8)
    for copy, at in enumerate(itertools.product((-60, 0, 60), repeat=3)):
        lab.place("bead", at=at, name=f"bead{copy}", copy=copy)
    return lab


def vessel(gap=25):
    """A turned vessel with a pipe that sticks out of it, among 576 sensors that stand `gap` mm off its wall."""
    lab = Lab(1000)
    lab.material("oil", RINDEX=1.4, ABSLENGTH=500, RAYLEIGH=200)
    lab.add("vessel", tag("tube", rmax=200, z=400, deltaphi="2*pi"), "oil", at=(30, 0, 0), rotation=(np.pi / 2, 0, 0))
    lab.add("pipe", box(460, 30, 30), "air", "vessel")
    lab.volume("sensor", tag("orb", r=10), "oil")
    lab.surface("cathode", type="dielectric_metal", skin="sensor", REFLECTIVITY=0.3, EFFICIENCY=0.8)
    places = itertools.product(np.linspace(-180, 180, 9), np.arange(64) * np.pi / 32)
    for copy, (y, angle) in enumerate(places):
        at = 30 + (210 + gap) * np.cos(angle), y, (210 + gap) * np.sin(angle)
        lab.place("sensor", at=at, name=f"sensor{copy}", copy=copy)
    return lab


def cascade():
    """Each photon of 250 nm becomes four on average, and the walls detect them all."""
    lab = Lab(300)
    lab.material(
        "shifter",
        RINDEX=1.0,
        WLSABSLENGTH=[(1.0, 1e9), (4.0, 1e9), (4.1, 1), (15.0, 1)],
        WLSCOMPONENT=[(2.0, 1), (3.0, 1)],
        constants={"WLSTIMECONSTANT": 1, "WLSMEANNUMBERPHOTONS": 4},
    )
    lab.add("block", box(100), "shifter")
    lab.surface("walls", type="dielectric_metal", skin="block", REFLECTIVITY=0, EFFICIENCY=1)
    return lab


def rough_cascade():
    """Cascades in a ground, wrapped block that holds a rod of ground metal: every loop that a GPU suspends."""
    lab = Lab(300)
    lab.material(
        "shifter",
        RINDEX=1.6,
        WLSABSLENGTH=[(1.0, 1e9), (2.6, 300), (4.1, 1), (15.0, 1)],
        WLSCOMPONENT=[(2.0, 1), (3.0, 1)],
        constants={"WLSTIMECONSTANT": 1, "WLSMEANNUMBERPHOTONS": 1.7},
    )
    lab.add("block", box(100), "shifter")
    lab.add("rod", box(30, 30, 90), "air", "block")
    rough = {"model": "unified", "REFLECTIVITY": 0.9, "SPECULARLOBECONSTANT": 0.7}
    lab.surface("wrap", finish="groundbackpainted", value=0.1, skin="block", RINDEX=1.0, **rough)
    lab.surface("foil", type="dielectric_metal", finish="ground", value=0.9, skin="rod", EFFICIENCY=0.5, **rough)
    return lab


def ground_blocks():
    """Blocks of glass side by side, whose facets range from nearly flat to steep. One has a SURFACEROUGHNESS too."""
    lab = Lab(300)
    lab.material("glass", RINDEX=1.5)
    for place, sigma_alpha in enumerate((-0.1, 1e-5, 0.1, 0.2, 0.3, 1.5)):
        lab.add(f"block{place}", box(25, 200, 200), "glass", at=(30 * place - 75, 0, 0))
        constants = {"SURFACEROUGHNESS": 40e-6} if sigma_alpha == 0.2 else {}
        unified = {"model": "unified", "finish": "ground", "value": sigma_alpha, "SPECULARLOBECONSTANT": 1}
        lab.surface(f"face{place}", skin=f"block{place}", constants=constants, **unified)
    return lab


def lined_hall():
    """Light is shifted in a lining of 0.2 mm that lies 30 m out, and much of it is trapped there."""
    lab = Lab(70_000)
    lab.material(
        "shifter",
        RINDEX=1.65,
        ABSLENGTH=80,
        WLSABSLENGTH=[(1.0, 1e9), (4.0, 1e9), (4.1, 0.001), (15.0, 0.001)],
        WLSCOMPONENT=[(2.0, 1), (3.0, 1)],
        constants={"WLSTIMECONSTANT": 1},
    )
    lab.add("lining", box(60_000.4), "shifter")
    lab.add("hall", box(60_000), "air", "lining")
    return lab


def assert_same(first, second):
    assert first.fates == second.fates
    assert first.summary["steps"] == second.summary["steps"]
    assert first.arrays.keys() == second.arrays.keys()
    for name in first.arrays:
        np.testing.assert_array_equal(first[name].view(np.uint8), second[name].view(np.uint8), err_msg=name)

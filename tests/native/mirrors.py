"""Closed, lossless mirrors in the shape of every kind of solid. A photon in one can only be cut at the step limit."""

import itertools
import math

import numpy as np

from photonbench.photons.flags import Flag
from photonbench.photons.rows import flags_met, positions
from photonbench.sources.locator import Locator
from tests.scenes import Lab, box, tag, vector

WEDGE = {"startphi": 0.4, "deltaphi": 4.5}
ROUND = {"deltaphi": 2 * math.pi}
ZPLANES = [
    tag("zplane", z=z, rmin=rmin, rmax=rmax)
    for z, rmin, rmax in [(-50, 9, 55), (-10, 5, 60), (-10, 20, 40), (50, 12, 48)]
]
OUTLINE = [tag("rzpoint", r=r, z=z) for r, z in [(15, -50), (60, -45), (40, 0), (62, 45), (30, 55), (45, 30), (15, 10)]]
STAR = [tag("twoDimVertex", x=x, y=y) for x, y in [(-40, -40), (-35, 45), (0, 10), (42, 38), (45, -30)]]
SECTIONS = [
    tag("section", zOrder=order, zPosition=z, xOffset=3 * order, yOffset=0, scalingFactor=scale)
    for order, (z, scale) in enumerate([(-40, 1), (0, 0.7), (45, 1.1)])
]
CORNERS = [(-44, -43), (-58, 43), (55, 46), (47, -51), (-11, -45), (-54, 4), (17, 51), (50, -14)]
ARB8 = {f"v{i}{axis}": value for i, corner in enumerate(CORNERS, 1) for axis, value in zip("xy", corner, strict=True)}


def boolean(operation, first, second, at, rotation=None):
    parts = tag("first", ref=first), tag("second", ref=second)
    return tag(operation, *parts, vector("position", at), vector("rotation", rotation))


def _bumpy_ball(lab, rings=12, spokes=16):
    def corner(ring, spoke):
        return f"p{ring}_{spoke % spokes if 0 < ring < rings else 0}"

    for ring in range(rings + 1):
        for spoke in range(spokes if 0 < ring < rings else 1):
            theta, phi = math.pi * ring / rings, 2 * math.pi * spoke / spokes
            radius = 50 + 9 * math.sin(4 * theta) * math.cos(3 * phi)
            x, y = radius * math.sin(theta) * math.cos(phi), radius * math.sin(theta) * math.sin(phi)
            lab.defines.append(tag("position", name=corner(ring, spoke), x=x, y=y, z=radius * math.cos(theta)))
    quads = [
        [corner(r + dr, s + ds) for dr, ds in [(0, 0), (1, 0), (1, 1), (0, 1)]]
        for r in range(rings)
        for s in range(spokes)
    ]
    triangles = [each for a, b, c, d in quads for each in [(a, b, c), (a, c, d)] if len(set(each)) == 3]
    return tag("tessellated", *(tag("triangular", vertex1=a, vertex2=b, vertex3=c) for a, b, c in triangles))


def _solids(lab):
    """By name. The parts that they refer to are defined in `lab`."""
    lab.solid("block", box(80, 60, 70))
    lab.solid("rod", tag("tube", rmax=18, z=110, **ROUND))
    lab.solid("notch", box(40, 60, 30))
    lab.solid("bumps", _bumpy_ball(lab))
    for i, point in enumerate([(50, 50, 50), (-50, -45, 50), (-55, 50, -40), (50, -50, -50)], 1):
        lab.defines.append(tag("position", name=f"tip{i}", **dict(zip("xyz", point, strict=True))))
    nodes = [
        tag("multiUnionNode", tag("solid", ref="rod"), vector("rotation", (0.6 * i, 0.9 * i, 0))) for i in range(6)
    ]
    return {
        "box": box(90, 70, 50),
        "orb": tag("orb", r=55),
        "tube": tag("tube", rmin=20, rmax=50, z=90, **WEDGE),
        "cone": tag("cone", rmax1=55, rmax2=0, z=90, **ROUND),
        "sphere": tag("sphere", rmin=20, rmax=60, starttheta=0.5, deltatheta=1.7, **WEDGE),
        "ellipsoid": tag("ellipsoid", ax=40, by=60, cz=55, zcut1=-30, zcut2=45),
        "eltube": tag("eltube", dx=30, dy=50, dz=45),
        "elcone": tag("elcone", dx=0.3, dy=0.5, zmax=70, zcut=40),
        "paraboloid": tag("paraboloid", rlo=15, rhi=55, dz=45),
        "hype": tag("hype", rmin=15, rmax=40, inst=0.4, outst=0.5, z=100),
        "torus": tag("torus", rmin=6, rmax=18, rtor=45, **WEDGE),
        "cutTube": tag("cutTube", rmin=15, rmax=45, z=90, lowX=0.1, lowZ=-1, highY=-0.3, highZ=1, **WEDGE),
        "trd": tag("trd", x1=90, x2=40, y1=50, y2=80, z=80),
        "trap": tag("trap", z=90, theta=0.3, phi=1, y1=70, x1=80, x2=60, y2=35, x3=40, x4=30, alpha1=0.2, alpha2=0.2),
        "para": tag("para", x=70, y=60, z=80, alpha=-0.4, theta=0.4, phi=1.1),
        "tet": tag("tet", **{f"vertex{i}": f"tip{i}" for i in range(1, 5)}),
        "arb8": tag("arb8", dz=50, **ARB8),
        "polycone": tag("polycone", *ZPLANES, **WEDGE),
        "polyhedra": tag("polyhedra", *ZPLANES, numsides=5, **WEDGE),
        "genericPolycone": tag("genericPolycone", *OUTLINE, **ROUND),
        "genericPolyhedra": tag("genericPolyhedra", *OUTLINE, numsides=6, **ROUND),
        "xtru": tag("xtru", *STAR, *SECTIONS),
        "tessellated": "bumps",
        "union": boolean("union", "block", "notch", (60, 0, 20)),
        "subtraction": boolean("subtraction", "block", "notch", (20, 0, 20)),
        "intersection": boolean("intersection", "block", "rod", (10, 5, 0), (0.5, 0.3, 0)),
        "drilled-mesh": boolean("subtraction", "bumps", "rod", (10, 0, 0), (0.3, 0, 0)),
        "multiUnion": tag("multiUnion", *nodes),
        "scaledSolid": tag("scaledSolid", tag("solidref", ref="rod"), vector("scale", (2.5, 1.2, 0.7))),
    }


SOLIDS = tuple(_solids(Lab()))


def hall_of_mirrors(names=SOLIDS):
    """Each solid as a volume "mirror_NAME", turned at an angle, within a "hall" whose walls are mirrors too."""
    lab = Lab(2000)
    solids = _solids(lab)
    side = math.ceil(len(names) ** (1 / 3))
    lab.add("hall", box(200 * side), "air")
    lab.surface("walls", type="dielectric_metal", skin="hall")
    for i, name in enumerate(names):
        at = [200 * (i // side**axis % side) - 100 * (side - 1) for axis in range(3)]
        lab.add(f"mirror_{name}", solids[name], "air", "hall", at=at, rotation=(0.3, 0.7 * i, 1.1))
        lab.surface(f"skin_{name}", type="dielectric_metal", skin=f"mirror_{name}")
    return lab


def share_inside(scene, volume, photons, steps=(-1, -0.5, 0, 0.5, 1)):
    """Of a lattice that reaches a micrometre from each photon, and is fine enough to find a sharp edge there."""
    locator = Locator(scene.world)
    chosen = np.bincount(locator.layout.volume_of, locator.layout.matching(volume)) > 0
    offsets = 0.001 * np.array(list(itertools.product(steps, repeat=3)))
    points = positions(photons)[:, None] + offsets
    return locator.is_in_any(chosen, points.reshape(-1, 3)).reshape(points.shape[:2]).mean(axis=1)


def leaked(scene, volume, ends):
    """Which photons did more than a closed mirror allows, or ended elsewhere."""
    allowed = int(Flag.TO | Flag.SR | Flag.SC | Flag.AB)
    elsewhere = share_inside(scene, volume, ends, steps=(0,)) == 0
    elsewhere[elsewhere] = share_inside(scene, volume, ends[elsewhere]) == 0
    return elsewhere | ((flags_met(ends) | allowed) != allowed)

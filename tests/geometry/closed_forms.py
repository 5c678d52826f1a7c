"""Random solids, each with a test of membership and a volume that owe nothing to the lowering."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.path import Path
from numpy import cos, hypot, pi, sin, tan
from scipy.spatial import ConvexHull, Delaunay
from scipy.spatial.transform import Rotation

from photonbench.scene.solids import Boolean, Primitive, Tessellated, Transformed

FULL = {"startphi": 0.0, "deltaphi": 2 * pi}


@dataclass
class Known:
    solid: object
    holds: Callable  # of x, y, z
    volume: float | None = None


def primitive(kind, rows=None, **values):
    return Primitive("it", "file.gdml:7", kind, values, {tag: np.array(t, float) for tag, t in (rows or {}).items()})


def moved(solid, translation=(0, 0, 0), matrix=None):
    matrix = np.eye(3) if matrix is None else np.array(matrix, float)
    return Transformed("moved", "file.gdml:8", solid, matrix, np.array(translation, float))


def boolean(operation, *parts):
    return Boolean("combined", "file.gdml:9", operation, parts)


def cube(side, at=(0, 0, 0)):
    return moved(primitive("box", x=side, y=side, z=side), at)


def rod(radius, length, at=(0, 0, 0), matrix=None):
    return moved(primitive("tube", rmin=0, rmax=radius, z=length, **FULL), at, matrix)


def random_rotation(rng):
    return Rotation.from_quat(rng.normal(size=4)).as_matrix()


def transformed(known, matrix, translation):
    def holds(x, y, z):
        return known.holds(*np.linalg.solve(matrix, np.array([x, y, z]) - translation[:, None]))

    return Known(
        moved(known.solid, translation, matrix), holds, known.volume and known.volume * abs(np.linalg.det(matrix))
    )


def ball_mesh(rng, count):
    """Convex, and facing outwards."""
    points = rng.normal(size=(count, 3))
    points *= 40 / np.linalg.norm(points, axis=1, keepdims=True)
    hull = ConvexHull(points)
    a, b, c = points[hull.simplices].transpose(1, 0, 2)
    outwards = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) > 0
    return Tessellated(
        "it", "file.gdml:7", points, np.where(outwards[:, None], hull.simplices, hull.simplices[:, ::-1])
    )


def _phi(rng):
    start, width = rng.uniform(-7, 7), rng.choice([2 * pi, pi, rng.uniform(0.3, pi), rng.uniform(pi, 6)])
    return {"startphi": start, "deltaphi": width}, lambda x, y: (np.arctan2(y, x) - start) % (2 * pi) < width, width


def _radii(rng):
    return rng.choice([0, rng.uniform(3, 20)]), rng.uniform(25, 50)


def _convex(solid, corners):
    pieces = Delaunay(corners)
    return Known(solid, lambda *p: pieces.find_simplex(np.transpose(p)) >= 0, ConvexHull(corners).volume)


def _star(rng, count, centre):
    angles = (np.arange(count) + rng.uniform(0, 0.8, count)) * 2 * pi / count
    points = rng.uniform(6, 25, (count, 1)) * np.transpose([cos(angles), sin(angles)]) + centre
    return points[:: rng.choice([1, -1])]


def _in_polygon(polygon, a, b):
    return Path(polygon).contains_points(np.transpose([a, b]))


def _moments(polygon):
    """The area, and its integral of the first coordinate."""
    (a, b), (c, d) = polygon.T, np.roll(polygon, -1, axis=0).T
    return abs((a * d - c * b).sum()) / 2, abs(((a + c) * (a * d - c * b)).sum()) / 6


def _outline(rng, generic):
    if generic:
        points = _star(rng, rng.integers(4, 14), (26, 0))
        return {"rzpoint": points}, points
    count = rng.integers(2, 8)
    z = np.cumsum(rng.uniform(4, 20, count) * np.r_[1, 1, rng.random(count - 2) > 0.3]) * rng.choice([1, -1])
    planes = np.transpose(
        [z - z.mean(), rng.uniform(0, 18, count) * (rng.random(count) > 0.4), rng.uniform(20, 50, count)]
    )
    return {"zplane": planes}, np.concatenate([planes[:, [2, 0]], planes[::-1, [1, 0]]])


def box(rng):
    a, b, c = rng.uniform(10, 90, 3)
    return Known(
        primitive("box", x=a, y=b, z=c), lambda x, y, z: np.max(np.abs([x / a, y / b, z / c]), 0) < 0.5, a * b * c
    )


def orb(rng):
    r = rng.uniform(10, 50)
    return Known(primitive("orb", r=r), lambda x, y, z: hypot(hypot(x, y), z) < r, 4 / 3 * pi * r**3)


def sphere(rng):
    (inner, outer), (phi, in_phi, width) = _radii(rng), _phi(rng)
    start, span = rng.choice([0, pi / 2, rng.uniform(0.1, 2.5)]), rng.choice([pi, pi / 2, rng.uniform(0.4, 2)])

    def holds(x, y, z):
        r, theta = hypot(hypot(x, y), z), np.arctan2(hypot(x, y), z)
        return (inner < r) & (r < outer) & in_phi(x, y) & (start < theta) & (theta < start + span)

    volume = (outer**3 - inner**3) / 3 * width * (cos(start) - cos(min(pi, start + span)))
    return Known(primitive("sphere", rmin=inner, rmax=outer, starttheta=start, deltatheta=span, **phi), holds, volume)


def ellipsoid(rng):
    a, b, c = rng.uniform(15, 50, 3)
    cuts = [(0, 0), (0, 1e20), (-0.8 * c, -0.1 * c), (-2 * c, 0.4 * c)][rng.integers(4)]
    low, high = np.clip(cuts if any(cuts) else (-c, c), -c, c)
    return Known(
        primitive("ellipsoid", ax=a, by=b, cz=c, zcut1=cuts[0], zcut2=cuts[1]),
        lambda x, y, z: (hypot(hypot(x / a, y / b), z / c) < 1) & (low < z) & (z < high),
        pi * a * b * (high - low - (high**3 - low**3) / (3 * c * c)),
    )


def tube(rng):
    (inner, outer), (phi, in_phi, width), length = _radii(rng), _phi(rng), rng.uniform(10, 90)
    return Known(
        primitive("tube", rmin=inner, rmax=outer, z=length, **phi),
        lambda x, y, z: (inner < hypot(x, y)) & (hypot(x, y) < outer) & (abs(z) < length / 2) & in_phi(x, y),
        (outer**2 - inner**2) / 2 * width * length,
    )


def cut_tube(rng):
    (inner, outer), (phi, in_phi, width), (a, b, c, d) = _radii(rng), _phi(rng), rng.uniform(-0.3, 0.3, 4)
    normals = {"lowX": a, "lowY": b, "lowZ": -1, "highX": 2 * c, "highY": 2 * d, "highZ": 2}

    def holds(x, y, z):
        between_cuts = (z > a * x + b * y - 45) & (z < 45 - c * x - d * y)
        return (inner < hypot(x, y)) & (hypot(x, y) < outer) & between_cuts & in_phi(x, y)

    ends = np.array([phi["startphi"], phi["startphi"] + width])
    tilt = np.diff((a + c) * sin(ends) - (b + d) * cos(ends))[0] * (outer**3 - inner**3) / 3
    solid = primitive("cutTube", rmin=inner, rmax=outer, z=90, **phi, **normals)
    return Known(solid, holds, 45 * width * (outer**2 - inner**2) - tilt)


def cone(rng):
    (inner1, outer1), (inner2, outer2), (phi, in_phi, width) = _radii(rng), _radii(rng), _phi(rng)
    inner2, outer2 = (0, 0) if rng.random() < 0.3 else (inner2, outer2)
    outline = np.array([(inner1, -30), (outer1, -30), (outer2, 30), (inner2, 30)])
    solid = primitive("cone", rmin1=inner1, rmax1=outer1, rmin2=inner2, rmax2=outer2, z=60, **phi)
    return Known(
        solid, lambda x, y, z: _in_polygon(outline, hypot(x, y), z) & in_phi(x, y), width * _moments(outline)[1]
    )


def eltube(rng):
    a, b, c = rng.uniform(10, 50, 3)
    solid = primitive("eltube", dx=a, dy=b, dz=c)
    return Known(solid, lambda x, y, z: (hypot(x / a, y / b) < 1) & (abs(z) < c), 2 * pi * a * b * c)


def elcone(rng):
    (a, b), (apex, cut) = rng.uniform(0.2, 1.2, 2), rng.uniform(10, 25, 2)
    half = min(apex, cut)
    return Known(
        primitive("elcone", dx=a, dy=b, zmax=apex, zcut=cut),
        lambda x, y, z: (hypot(x / a, y / b) < apex - z) & (abs(z) < half),
        pi * a * b * ((apex + half) ** 3 - (apex - half) ** 3) / 3,
    )


def paraboloid(rng):
    (low, high), half = _radii(rng), rng.uniform(10, 50)
    return Known(
        primitive("paraboloid", rlo=low, rhi=high, dz=half),
        lambda x, y, z: (x * x + y * y < np.interp(z, [-half, half], [low**2, high**2])) & (abs(z) < half),
        pi * half * (low**2 + high**2),
    )


def hype(rng):
    (inner, outer), (a, b) = _radii(rng), rng.uniform(0.1, 0.5, 2) * (rng.random(2) > 0.3)

    def holds(x, y, z):
        return (hypot(inner, z * tan(a)) < hypot(x, y)) & (hypot(x, y) < hypot(outer, z * tan(b))) & (abs(z) < 25)

    volume = pi * 50 * (outer**2 - inner**2 + (tan(b) ** 2 - tan(a) ** 2) * 25**2 / 3)
    return Known(primitive("hype", rmin=inner, rmax=outer, inst=a, outst=b, z=50), holds, volume)


def torus(rng):
    (inner, outer), (phi, in_phi, width) = np.multiply(_radii(rng), 0.4), _phi(rng)

    def holds(x, y, z):
        return (inner < hypot(hypot(x, y) - 30, z)) & (hypot(hypot(x, y) - 30, z) < outer) & in_phi(x, y)

    solid = primitive("torus", rmin=inner, rmax=outer, rtor=30, **phi)
    return Known(solid, holds, pi * (outer**2 - inner**2) * 30 * width)


def _sheared(alpha, theta, phi, corners):
    lean = tan(theta) * np.array([cos(phi), sin(phi), 0])
    return [np.array([x + y * tan(alpha), y, z]) + z * lean for x, y, z in np.array(corners) / 2]


def para(rng):
    (a, b, c), (alpha, theta, phi) = rng.uniform(20, 70, 3), rng.uniform(-0.7, 0.7, 3) * (1, 1, 5)
    corners = _sheared(alpha, theta, phi, [(x, y, z) for x in (-a, a) for y in (-b, b) for z in (-c, c)])
    return _convex(primitive("para", x=a, y=b, z=c, alpha=alpha, theta=theta, phi=phi), corners)


def trd(rng):
    x1, x2, y1, y2 = rng.uniform(20, 70, 4) * [1, rng.integers(2), rng.integers(2), 1]
    corners = [(i * x / 2, j * y / 2, z) for x, y, z in ((x1, y1, -25), (x2, y2, 25)) for i in (-1, 1) for j in (-1, 1)]
    return _convex(primitive("trd", x1=x1, x2=x2, y1=y1, y2=y2, z=50), corners)


def trap(rng):
    (x1, x2, y1), k, (alpha, theta, phi) = rng.uniform(20, 60, 3), rng.uniform(0.3, 1.3), rng.uniform(-0.6, 0.6, 3)
    corners = [(i * x * s, y * s, z) for s, z in ((1, -50), (k, 50)) for x, y in ((x1, -y1), (x2, y1)) for i in (-1, 1)]
    sizes = {"z": 50, "x1": x1, "x2": x2, "y1": y1, "x3": k * x1, "x4": k * x2, "y2": k * y1}
    solid = primitive("trap", theta=theta, phi=5 * phi, alpha1=alpha, alpha2=alpha, **sizes)
    return _convex(solid, _sheared(alpha, theta, 5 * phi, corners))


def tet(rng):
    corners = rng.permutation(np.vstack([np.eye(3), -np.ones(3) / 2]) * 40 + rng.uniform(-9, 9, (4, 3)))
    return _convex(primitive("tet", {"vertex": corners}), corners)


def arb8(rng):
    ends = np.array([(-30, -30), (-30, 30), (30, 30), (30, -30)])[:: rng.choice([1, -1])] + rng.uniform(
        -9, 9, (2, 4, 2)
    )
    ends[1, 1] = ends[1, rng.integers(2)]  # the top may be a triangle

    def holds(x, y, z):
        quad = ends[0, ..., None] + (ends[1] - ends[0])[..., None] * (z + 20) / 40
        (dx, dy), (px, py) = (np.roll(quad, -1, axis=0) - quad).swapaxes(0, 1), (np.array([x, y]) - quad).swapaxes(0, 1)
        return (abs(np.sign(dx * py - dy * px).sum(axis=0)) == 4) & (abs(z) < 20)

    values = {
        f"v{n + 1}{axis}": v for n, point in enumerate(ends.reshape(8, 2)) for axis, v in zip("xy", point, strict=True)
    }
    areas = [_moments(polygon)[0] for polygon in (ends[0], ends.mean(axis=0), ends[1])]
    return Known(primitive("arb8", dz=20, **values), holds, 40 / 6 * np.dot(areas, (1, 4, 1)))


def polycone(rng, generic=False):
    (rows, outline), (phi, in_phi, width) = _outline(rng, generic), _phi(rng)
    solid = primitive("genericPolycone" if generic else "polycone", rows, **phi)
    return Known(
        solid, lambda x, y, z: _in_polygon(outline, hypot(x, y), z) & in_phi(x, y), width * _moments(outline)[1]
    )


def polyhedra(rng, generic=False):
    (rows, outline), (phi, in_phi, width), sides = _outline(rng, generic), _phi(rng), int(rng.integers(3, 9))
    half = width / sides / 2
    outline = outline * (cos(half) if generic else 1, 1)

    def holds(x, y, z):
        from_middle = (np.arctan2(y, x) - phi["startphi"]) % (2 * pi) % (2 * half) - half
        return _in_polygon(outline, hypot(x, y) * cos(from_middle), z) & in_phi(x, y)

    solid = primitive("genericPolyhedra" if generic else "polyhedra", rows, numsides=sides, **phi)
    return Known(solid, holds, 2 * sides * tan(half) * _moments(outline)[1])


def generic_polycone(rng):
    return polycone(rng, generic=True)


def generic_polyhedra(rng):
    return polyhedra(rng, generic=True)


def xtru(rng):
    outline, count = _star(rng, rng.integers(4, 25), (3, -2)), rng.integers(2, 5)
    sections = np.column_stack(
        [np.linspace(-30, 30, count), rng.uniform(-9, 9, (count, 2)), rng.uniform(0.6, 1.6, count)]
    )

    def holds(x, y, z):
        dx, dy, scale = (np.interp(z, sections[:, 0], column) for column in sections.T[1:])
        return _in_polygon(outline, (x - dx) / scale, (y - dy) / scale) & (abs(z) < 30)

    stretch = sum((b[0] - a[0]) * (a[3] ** 2 + a[3] * b[3] + b[3] ** 2) / 3 for a, b in pairwise(sections))
    return Known(
        primitive("xtru", {"twoDimVertex": outline, "section": sections}), holds, _moments(outline)[0] * stretch
    )


def tessellated(rng):
    solid = ball_mesh(rng, rng.choice([8, 60]))
    return _convex(solid, solid.vertices)


SOLIDS = [
    *(box, orb, sphere, ellipsoid, tube, cut_tube, cone, eltube, elcone, paraboloid, hype, torus, para, trd, trap, tet),
    *(arb8, polycone, polyhedra, generic_polycone, generic_polyhedra, xtru, tessellated),
]

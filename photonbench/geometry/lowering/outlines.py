"""Plane polygons, taken apart into convex pieces."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from photonbench.arrays import Floats
from photonbench.geometry.lowering.dimensions import require
from photonbench.geometry.lowering.faces import TOLERANCE
from photonbench.scene.solids import Primitive

MAX_CORNERS = 20_000
MAX_STRETCHES = 200_000


@dataclass(slots=True)
class Stretch:
    """The part between two heights of the outline's edge from (r1, z1) up to (r2, z2)."""

    edge: tuple[float, float, float, float]
    bottom: float
    top: float

    @property
    def slope(self) -> float:
        r1, z1, r2, z2 = self.edge
        return (r2 - r1) / (z2 - z1)

    def radius(self, z: float) -> float:
        return self.edge[0] + self.slope * (z - self.edge[1])


def signed_area(polygon: Floats) -> float:
    x, y = (polygon - polygon[0]).T
    return float(sum((x * np.roll(y, -1) - y * np.roll(x, -1)).tolist())) / 2


def tidied(polygon: Floats) -> Floats:
    """Anticlockwise, and without corners that repeat or lie in line with their neighbours."""
    kept: list[list[float]] = []
    for point in polygon.tolist():
        while len(kept) > 1 and _in_line(kept[-2], kept[-1], point):
            kept.pop()
        kept.append(point)
    while len(kept) > 2 and ((last := _in_line(kept[-2], kept[-1], kept[0])) or _in_line(kept[-1], kept[0], kept[1])):
        kept.pop(-1 if last else 0)
    return np.array(kept if signed_area(np.array(kept)) >= 0 else kept[::-1])


def simple_outline(solid: Primitive, polygon: Floats) -> Floats:
    """The polygon tidied, if it encloses an area."""
    require(3 <= len(polygon) <= MAX_CORNERS, solid, f"its outline needs from 3 to {MAX_CORNERS:,} corners")
    polygon = tidied(polygon)
    require(signed_area(polygon) > TOLERANCE * TOLERANCE, solid, "its outline encloses no area, or crosses itself")
    return polygon


def layers(solid: Primitive, polygon: Floats) -> list[list[Stretch]]:
    """The edges that a line from far right meets first, second and so on, each list from the bottom up.

    A point is inside if it lies left of a stretch in an even layer, and not left of one in the next.
    """
    ends = np.concatenate([polygon, np.roll(polygon, -1, axis=0)], axis=1)
    rising = ends[:, 3] > ends[:, 1]
    edges = np.where(rising[:, None], ends, ends[:, [2, 3, 0, 1]])
    found: list[list[Stretch]] = []
    met = 0
    for bottom, top in pairwise(np.unique(polygon[:, 1]).tolist()):
        if top - bottom < TOLERANCE:
            continue
        crossing = np.flatnonzero((edges[:, 1] <= bottom) & (edges[:, 3] >= top))
        r1, z1, r2, z2 = edges[crossing].T
        radii = r1 + (r2 - r1) / (z2 - z1) * (np.array([[bottom], [top]]) - z1)
        order = np.argsort(-radii.sum(axis=0), kind="stable")
        gaps, winding = -np.diff(radii[:, order]), np.cumsum(np.where(rising[crossing[order]], 1, -1))[:-1]
        wound = (winding != 0) & (winding != 1) & (gaps.max(axis=0) > 2 * TOLERANCE)
        require(gaps.min() > -2 * TOLERANCE and not wound.any(), solid, "its outline crosses itself")
        met += len(order)
        require(met <= MAX_STRETCHES, solid, "its outline winds to and fro too often; use a tessellated solid")
        found += [[] for _ in order[len(found) :]]
        for layer, edge in zip(found, map(tuple, edges[crossing[order]].tolist()), strict=False):
            if layer and layer[-1].edge == edge and bottom - layer[-1].top < TOLERANCE:
                layer[-1].top = top
            else:
                layer.append(Stretch(edge, bottom, top))
    return found


def convex_runs(layer: list[Stretch], longest: int) -> Iterator[list[Stretch]]:
    """Stretches that follow on from each other and bulge outwards, leaving out those on the axis."""
    run: list[Stretch] = []
    for stretch in layer:
        if max(stretch.radius(stretch.bottom), stretch.radius(stretch.top)) < TOLERANCE:
            continue
        if run and (len(run) == longest or not _bulges(run[-1], stretch)):
            yield run
            run = []
        run.append(stretch)
    if run:
        yield run


def hull_and_pockets(polygon: Floats) -> tuple[Floats, list[Floats]]:
    """A tidy polygon's convex hull, and the tidy polygons that must be taken out of it."""
    points = polygon.tolist()
    on_hull: set[int] = set()
    by_position = sorted(range(len(points)), key=points.__getitem__)
    for order in (by_position, by_position[::-1]):
        chain: list[int] = []
        for index in order:
            while len(chain) > 1 and _turn(points[chain[-2]], points[chain[-1]], points[index]) <= 0:
                chain.pop()
            chain.append(index)
        on_hull.update(chain)
    ends = sorted(on_hull)
    points += points
    pockets = []
    for start, end in pairwise([*ends, ends[0] + len(polygon)]):
        on_lid = [index for index in range(start, end + 1) if _in_line(points[start], points[index], points[end])]
        if points[start] == points[end]:  # the two sides of a slit that leads to a hole
            on_lid = [start, end]
        pockets += [tidied(np.array(points[i : j + 1])) for i, j in pairwise(on_lid) if j > i + 1]
    return tidied(polygon[ends]), [pocket for pocket in pockets if len(pocket) > 2]


def _bulges(lower: Stretch, upper: Stretch) -> bool:
    step = upper.radius(upper.bottom) - lower.radius(lower.top)
    return upper.bottom - lower.top < TOLERANCE and abs(step) < TOLERANCE and upper.slope <= lower.slope


def _turn(a: list[float], b: list[float], c: list[float]) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _in_line(a: list[float], b: list[float], c: list[float]) -> bool:
    span = max(abs(p[axis] - q[axis]) for p, q in ((a, b), (b, c), (a, c)) for axis in (0, 1))
    return abs(_turn(a, b, c)) <= TOLERANCE * span

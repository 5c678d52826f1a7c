"""Convex wrappings of solids, which tell how far a solid reaches in any direction."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from photonbench.arrays import Bools, Floats
from photonbench.elementary import cos, dot, matmul, sin

AXES = np.concatenate([-np.eye(3), np.eye(3)])
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_PAIRS_AT_ONCE = 2**18
_FEW_POINTS = 2000
_CLOUD_CELLS = 48


@dataclass(frozen=True, eq=False, slots=True)
class Hull:
    """The convex hull of points and of patches of ellipsoids. An arc is a patch without height.

    A patch is centre + axes @ u, for unit vectors u within a range of z and within an angle of the x axis in azimuth.
    """

    points: Floats  # (N, 3)
    centres: Floats  # (K, 3)
    axes: Floats  # (K, 3, 3)
    limits: Floats  # (K, 4): least and greatest z, cosine and sine of that angle

    def moved(self, matrix: Floats, shift: Floats) -> "Hull":
        points = dot(self.points[:, None], matrix) + shift
        if not len(self.centres):
            return Hull(points, self.centres, self.axes, self.limits)
        return Hull(points, dot(self.centres[:, None], matrix) + shift, matmul(matrix, self.axes), self.limits)

    def reach(self, directions: Floats) -> Floats:
        """The greatest direction . x in the hull, for directions (D, 3)."""
        step = max(1, _PAIRS_AT_ONCE // (len(self.points) + len(self.centres)))
        chunks = (directions[start : start + step, None] for start in range(0, len(directions), step))
        return np.concatenate([self._reach(chunk) for chunk in chunks])

    def box(self) -> Floats:
        if not len(self.centres):
            return np.array([self.points.min(axis=0), self.points.max(axis=0)])
        return box_of_reach(self.reach(AXES))

    def _reach(self, directions: Floats) -> Floats:
        furthest = dot(directions, self.points).max(axis=1, initial=-np.inf)
        if not len(self.centres):
            return furthest
        x, y, z = (dot(directions, self.axes[:, :, column]) for column in range(3))
        low, high, cosine, sine = self.limits.T
        outwards = np.sqrt(x * x + y * y)
        outwards = np.where(x >= outwards * cosine, outwards, x * cosine + np.abs(y) * sine)
        summit = np.clip(z / np.sqrt(outwards * outwards + z * z + 1e-300), low, high)
        rises = [z * height + outwards * np.sqrt(1 - height * height) for height in (low, high, summit)]
        return np.maximum(furthest, (dot(directions, self.centres) + np.max(rises, axis=0)).max(axis=1))


def box_of_reach(reach: Floats) -> Floats:
    """The box (..., 2, 3) of something that reaches this far (..., 6) along `AXES`."""
    return np.stack([0 - reach[..., :3], reach[..., 3:]], axis=-2)


def corners(boxes: Floats) -> Floats:
    """(..., 8, 3) for boxes (..., 2, 3)."""
    return boxes[..., _CORNERS, np.arange(3)]


def around_points(points: ArrayLike) -> Hull:
    return Hull(np.asarray(points, float).reshape(-1, 3), np.empty((0, 3)), np.empty((0, 3, 3)), np.empty((0, 4)))


def lattice(marks: Floats) -> Floats:
    """(n, n, n, 3): the points whose coordinates are among the marks (n, 3)."""
    return np.stack(np.meshgrid(*marks.T, indexing="ij"), axis=-1)


def around_cells(marks: Floats, cells: Bools) -> Hull:
    """Around some cells of a lattice. Only a corner that ends a row along every axis can span the hull."""
    used = np.pad(cells, (0, 1))
    for axis in range(3):
        used |= np.roll(used, 1, axis)
    counts = [np.cumsum(used, axis) for axis in range(3)]
    ends = [(count == 1) | (count == count.max(axis, keepdims=True)) for axis, count in enumerate(counts)]
    return around_points(lattice(marks)[used & np.all(ends, axis=0)])


def around_cloud(points: Floats) -> Hull:
    """Slightly loose around very many points, so that each turned placement of them costs little."""
    if len(points) <= _FEW_POINTS:
        return around_points(points)
    marks = np.linspace(points.min(axis=0), points.max(axis=0), _CLOUD_CELLS + 1)
    cells = np.zeros((_CLOUD_CELLS,) * 3, bool)
    cells[tuple(np.searchsorted(marks[1:-1, axis], points[:, axis]) for axis in range(3))] = True
    return around_cells(marks, cells)


def around_rings(
    radii: ArrayLike, z: ArrayLike, phi: tuple[float, float] | None = None, heights: tuple[float, float] = (0, 0)
) -> Hull:
    """Around arcs about the z axis; or, given the range of cos(theta) as `heights`, around zones of spheres."""
    radii, z = np.broadcast_arrays(np.atleast_1d(np.asarray(radii, float)), np.asarray(z, float))
    turn, width = np.eye(3), (-1.0, 0.0)
    if phi is not None:
        middle = phi[0] + phi[1] / 2
        turn[:2, :2] = [[cos(middle), -sin(middle)], [sin(middle), cos(middle)]]
        width = (cos(phi[1] / 2), sin(phi[1] / 2))
    centres = z[:, None] * np.array([0.0, 0.0, 1.0])
    return Hull(np.empty((0, 3)), centres, radii[:, None, None] * turn, np.full((len(z), 4), (*heights, *width)))


def around_hulls(hulls: Sequence[Hull]) -> Hull:
    return Hull(
        np.concatenate([hull.points for hull in hulls]),
        np.concatenate([hull.centres for hull in hulls]),
        np.concatenate([hull.axes for hull in hulls]),
        np.concatenate([hull.limits for hull in hulls]),
    )

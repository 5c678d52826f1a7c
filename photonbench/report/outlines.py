"""A solid as a few straight lines: its cuts with planes across its own axes, found by the navigator's rays."""

import numpy as np

from photonbench.arrays import Floats, Ints
from photonbench.geometry.navigation import Probe
from photonbench.geometry.navigation.rays import NO_FACE, TOLERANCE
from photonbench.geometry.navigation.solids import point_rays

_ROWS = 16  # rays across a cut, in each of its two directions
_MOST_CROSSINGS = 8
_INSET = 1e-6  # the outer cuts lie just within the box, where they meet a flat end
_LEVELS = ((_INSET, 0.5, 1 - _INSET),) * 2 + ((_INSET, 0.25, 0.5, 0.75, 1 - _INSET),)  # along x, y and z


def outline_of(probe: Probe, bounds: Floats) -> Floats:
    """(N, 2, 3): the ends of segments. All is done in units of the box, so a plate is no harder than a cube."""
    size = bounds[1] - bounds[0]
    if not size.all():
        return np.empty((0, 2, 3))
    segments = []
    for axis, levels in enumerate(_LEVELS):
        cuts = _cuts(probe, bounds, axis, np.array(levels))
        for index, (level, cut) in enumerate(zip(levels, cuts, strict=True)):
            if index in (0, len(cuts) - 1) or not all(_alike(cut, end) for end in (cuts[0], cuts[-1])):
                segments.append(np.insert(cut, axis, level, axis=2))
    return bounds[0] + size * np.unique(np.concatenate(segments).round(4), axis=0)


def _alike(one: Floats, other: Floats) -> bool:
    return one.shape == other.shape and np.allclose(one, other, atol=1e-4)


def _cuts(probe: Probe, bounds: Floats, axis: int, levels: Floats) -> list[Floats]:
    """For each level, segments (N, 2, 2) in the two other axes.

    Each ray draws the tangent where it crosses a face, as wide as its own row. The two directions share the faces
    between them: each takes those that it meets more squarely.
    """
    plane = [other for other in range(3) if other != axis]
    cut, turn, row = np.indices((len(levels), 2, _ROWS)).reshape(3, -1)
    forward, sideways = np.eye(2)[turn], np.eye(2)[1 - turn]
    starts = np.insert(sideways * (row[:, None] + 0.5) / _ROWS - 0.1 * forward, axis, levels[cut], axis=1)
    ray, points, normals = _crossings(probe, bounds, starts, np.insert(forward, axis, 0, axis=1))
    points, normals, forward, sideways = points[:, plane], normals[:, plane], forward[ray], sideways[ray]
    facing, aslant = (normals * forward).sum(axis=1), (normals * sideways).sum(axis=1)
    own = np.flatnonzero(np.abs(facing) > 0.8 * np.abs(aslant))
    slopes = -aslant[own] / facing[own]
    halves = (sideways[own] + slopes[:, None] * forward[own]) / (2 * _ROWS)
    dashes = np.stack([points[own] - halves, points[own] + halves], axis=1)
    offsets = (points[own] * (forward[own] - slopes[:, None] * sideways[own])).sum(axis=1)
    lines = np.column_stack([turn[ray[own]], slopes, offsets]).round(5)
    return [
        _joined(dashes[chosen], lines[chosen], row[ray[own]][chosen])
        for chosen in (cut[ray[own]] == level for level in range(len(levels)))
    ]


def _joined(dashes: Floats, lines: Floats, rows: Ints) -> Floats:
    """Dashes of neighbouring rows that lie on one line become one segment."""
    order = np.lexsort((rows, *lines.T))
    breaks = np.ones(len(order) + 1, bool)
    breaks[1:-1] = np.diff(lines[order], axis=0).any(axis=1) | (np.diff(rows[order]) > 1)
    return np.stack([dashes[order[breaks[:-1]], 0], dashes[order[breaks[1:]], 1]], axis=1)


def _crossings(probe: Probe, bounds: Floats, starts: Floats, directions: Floats) -> tuple[Ints, Floats, Floats]:
    """For each crossing its ray, its point and the face's normal there, all in units of the box."""
    size, which = bounds[1] - bounds[0], np.arange(len(starts))
    rays = point_rays(bounds[0] + size * starts, directions, TOLERANCE)
    found = [(which[:0], np.empty((0, 3)), np.empty((0, 3)))]
    for crossing in range(_MOST_CROSSINGS):
        rays.reach[:] = np.inf
        distances, faces = probe.crossing(rays, entering=crossing % 2 == 0)
        if not len(met := np.flatnonzero(np.isfinite(distances) & (faces != NO_FACE))):
            break
        which, rays = which[met], rays.only(met).advanced(distances[met])
        found.append((which, (rays.points.T - bounds[0]) / size, probe.faces.normals(faces[met], rays.points).T * size))
    numbers, points, normals = map(np.concatenate, zip(*found, strict=True))
    return numbers, points, normals

"""A ray-traced view of a scene with the quarter that faces the viewer cut away.

Transparent volumes and large envelopes are drawn as glass, and all else as solid.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter

from photonbench.arrays import Bools, Floats, Ints
from photonbench.geometry.lowering.hulls import corners
from photonbench.geometry.navigation import Navigator, last_placements
from photonbench.inspection.tracing import Crossings, Lines

_MOST_CROSSINGS = 40
_ENVELOPE = 0.3  # of the frame: a mother that is larger is seen through, whatever its material
_GLASS, _FAR_GLASS, _ENVELOPE_OPACITY, _CUT_GLASS = 0.3, 0.12, 0.06, 0.26
_HIDDEN = 0.02  # a line ends when less light than this comes through
_CREASE = 0.35  # change of a normal from one pixel to the next that is drawn as an edge
_INK = np.array([0.1, 0.12, 0.16])


@dataclass(frozen=True, eq=False)
class Paints:
    """By placement."""

    colours: Floats  # (P, 3)
    clear: Bools
    sensors: Bools
    coated: Bools  # with metal or paint


@dataclass(frozen=True, eq=False)
class View:
    image: Floats  # (rows, columns, 3), the lowest row first
    axes: Floats  # (2, 3): the directions that run across it and up
    pitch: float  # mm for each pixel
    seen: Ints  # placements


def cutaway_of(navigator: Navigator, paints: Paints, frame: Floats, angles: tuple[float, float], pixels: int) -> View:
    """`angles` are the viewer's azimuth and elevation in degrees, with z up. The projection is parallel."""
    azimuth, elevation = np.radians(angles)
    across = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    forward = -np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    axes, middle = np.array([across, np.cross(across, forward)]), frame.mean(axis=0)
    sizes = 1.03 * np.ptp(corners(frame) @ axes.T, axis=0)
    pitch = sizes.max() / pixels
    columns, rows = (pitch * (np.arange(count) - count / 2 + 0.37) for count in np.ceil(sizes / pitch + 2))
    origins = (middle + columns[:, None] * axes[0] + rows[:, None, None] * axes[1]).reshape(-1, 3)

    near, far, cut_normals = _spans(frame, origins, forward)
    canvas = _Canvas(navigator, paints, frame, np.vstack([axes, -forward]), (len(rows), len(columns)))
    lines = Lines(navigator, origins + near[:, None] * forward, forward, far - near)
    canvas.cut(lines, cut_normals)
    for met in lines.crossings(_MOST_CROSSINGS):
        canvas.cross(met, 1 - 0.18 * (met.distances + near[met.lines] - near.min()) / (far.max() - near.min()))
        lines.going &= canvas.light > _HIDDEN
    return View(_cropped(canvas.finished()), axes, pitch, np.flatnonzero(canvas.seen))


def _cropped(image: Floats) -> Floats:
    rows, columns = np.nonzero((image < 1).any(axis=2))
    return image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] if len(rows) else image


def _spans(frame: Floats, origins: Floats, forward: Floats) -> tuple[Floats, Floats, Floats]:
    """Where lines run within the frame and behind the cut; and the cut's normal, for those that start on it."""
    forward = np.where(np.abs(forward) < 1e-9, 1e-9, forward)
    middle, half = frame.mean(axis=0), 1.002 * np.ptp(frame, axis=0) / 2
    to_middle, spread = (middle - origins) / forward, half / np.abs(forward)
    near, far = (to_middle - spread).max(axis=1), (to_middle + spread).min(axis=1)
    cut, side = to_middle[:, :2].min(axis=1), to_middle[:, :2].argmin(axis=1)
    near = np.maximum(near, cut)
    missed = near >= far
    return np.where(missed, 0, near), np.where(missed, 0, far), np.eye(3)[side] * (near == cut)[:, None]


class _Canvas:
    """Lays the boundaries that each pixel's line meets behind each other."""

    def __init__(
        self, navigator: Navigator, paints: Paints, frame: Floats, camera: Floats, shape: tuple[int, int]
    ) -> None:
        layout, count = navigator.layout, shape[0] * shape[1]
        large = np.ptp(layout.bounds, axis=1).max(axis=1) > _ENVELOPE * np.ptp(frame, axis=0).max()
        self.envelopes = large & (np.diff(layout.first_daughter) > 0)[layout.volume_of]
        self.solid = (~paints.clear | paints.sensors | paints.coated) & ~self.envelopes
        self.paints, self.shape, self.towards = paints, shape, camera[2]
        self.lamp = np.array([-0.45, 0.6, 0.66]) @ camera
        self.colour, self.light = np.zeros((count, 3)), np.ones(count)
        self.marks = np.zeros((count, 4))  # sums over the boundaries met, which jump at an edge
        self.seen = np.zeros(len(layout.placements), bool)

    def cut(self, lines: Lines, normals: Floats) -> None:
        here = last_placements(lines.first_paths)
        pixels = np.flatnonzero((here > 0) & normals.any(axis=1))
        here = here[pixels]
        opacity = np.select([self.solid[here], self.envelopes[here]], [1, _ENVELOPE_OPACITY], _CUT_GLASS)
        self._paint(pixels, lines.first_paths[pixels], normals[pixels], opacity, 1.0)
        lines.going &= self.light > _HIDDEN

    def cross(self, met: Crossings, nearness: Floats) -> None:
        paints, before, beyond = self.paints, last_placements(met.before), last_placements(met.beyond)
        leaving = (met.beyond >= 0).sum(axis=1) < (met.before >= 0).sum(axis=1)
        wall = leaving & paints.clear[before] & (~paints.clear[beyond] | paints.sensors[beyond])
        opacity = np.select(
            [
                beyond < 0,
                wall | (self.solid[beyond] & ~leaving),
                leaving,
                self.envelopes[beyond] & ~paints.clear[beyond],
            ],
            [0, 1, _FAR_GLASS, _ENVELOPE_OPACITY],
            np.where(self.envelopes[beyond], _GLASS / 2, _GLASS),
        )
        paths = np.where((leaving & ~wall)[:, None], met.before, met.beyond)
        self._paint(met.lines, paths, met.normals, opacity, nearness, pale=wall)

    def finished(self) -> Floats:
        image = (self.colour + self.light[:, None]).reshape(*self.shape, 3)
        marks = self.marks.reshape(*self.shape, 4)
        jumps = [np.abs(np.diff(marks, axis=axis, prepend=0)) for axis in (0, 1)]
        edges = np.clip((np.maximum(*jumps).max(axis=2) - 0.3 * _CREASE) / _CREASE, 0, 1)
        crowding = uniform_filter(edges, 15)  # countless small parts would turn black
        strength = (0.55 * edges * np.clip(1.25 - 2 * crowding, 0.15, 1))[..., None]
        return np.clip(image * (1 - strength) + _INK * strength, 0, 1)

    def _paint(
        self,
        pixels: Ints,
        paths: Ints,
        normals: Floats,
        opacity: Floats,
        nearness: Floats | float,
        pale: Bools | None = None,
    ) -> None:
        placements = last_placements(paths)
        facing = normals @ self.towards
        normals, facing = normals * np.sign(facing)[:, None], np.abs(facing)
        opacity = np.where(opacity < 1, opacity * (1 + 1.2 * (1 - facing) ** 3), 1)  # glass shows most at its rim
        lit = np.clip(normals @ self.lamp, 0, 1)
        colours = (
            self.paints.colours[placements] * ((0.72 + 0.36 * lit) * nearness)[:, None] + 0.22 * lit[:, None] ** 40
        )
        if pale is not None:  # far walls are a background
            colours[pale] = (0.66 + 0.34 * self.paints.colours[placements[pale]]) * (0.9 + 0.12 * lit[pale, None])
        self.colour[pixels] += (self.light[pixels] * opacity)[:, None] * colours
        identity = 0.5 + ((paths + 1) * 0.618034).sum(axis=1) % 1
        weight = self.light[pixels] * np.where(opacity < 1, 0.45, 1) * (opacity > 0)
        self.marks[pixels] += weight[:, None] * np.column_stack([normals, identity])
        self.light[pixels] *= 1 - opacity
        self.seen[placements[opacity > 0]] = True

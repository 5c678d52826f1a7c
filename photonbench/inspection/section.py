"""A slice through a scene. Lines along rows and columns find every boundary, so no layer is too thin to show."""

from dataclasses import dataclass

import numpy as np

from photonbench.arrays import Bools, Floats, Ints
from photonbench.geometry.navigation import Navigator, last_placements
from photonbench.inspection.contacts import world_frames
from photonbench.inspection.tracing import Lines

PLANE_AXES = ((2, 1), (0, 2), (0, 1))  # what runs across and up in a slice at constant x, y and z
_MARGIN = 0.04
_MOST_CROSSINGS = 5000
_TRIAL_PIXELS = 160


@dataclass(frozen=True, eq=False)
class Section:
    """Images have their lowest row first."""

    axis: int
    level: float
    extent: tuple[float, float, float, float]  # left, right, bottom, top
    placements: Ints  # by pixel; -1 outside the world
    boundaries: Bools  # by pixel
    sensor_boundaries: Bools


def section_of(navigator: Navigator, sensors: Bools, frame: Floats, plane: tuple[int, float], pixels: int) -> Section:
    axes = list(PLANE_AXES[plane[0]])
    sizes = np.ptp(frame, axis=0)[axes]
    sizes = np.maximum(sizes, sizes.max() / 8) + 2 * _MARGIN * sizes.max()
    pitch = sizes.max() / pixels
    counts = np.ceil(sizes / pitch).astype(int)
    corner = frame.mean(axis=0)[axes] - counts * pitch / 2
    origin = np.full(3, plane[1], float)
    origin[axes] = corner
    across, up = np.eye(3)[axes]
    rows = _scan(navigator, sensors, origin, across, up, pitch, (counts[1], counts[0]))
    columns = _scan(navigator, sensors, origin, up, across, pitch, (counts[0], counts[1]))
    extent = (corner[0], corner[0] + counts[0] * pitch, corner[1], corner[1] + counts[1] * pitch)
    return Section(*plane, extent, rows[0], rows[1] | columns[1].T, rows[2] | columns[2].T)


def richest_plane(navigator: Navigator, sensors: Bools, frame: Floats) -> tuple[int, float]:
    """Of the planes through the middle or the sensor nearest to it, one that cuts sensors and most materials."""
    layout, middle = navigator.layout, frame.mean(axis=0)
    planes = [(axis, float(middle[axis])) for axis in (1, 0, 2)]
    rotations, translations = (part[sensors] for part in world_frames(layout))
    if len(rotations):
        own = np.array([shape.bounds.mean(axis=0) for shape in layout.shapes])[layout.volume_of[sensors]]
        centres = np.einsum("nij,nj->ni", rotations, own) + translations
        nearest = np.abs(centres - middle).argmin(axis=0)
        planes += [(axis, float(centres[nearest[axis], axis])) for axis in (1, 0, 2)]

    def richness(plane: tuple[int, float]) -> tuple[bool, int]:
        section = section_of(navigator, sensors, frame, plane, _TRIAL_PIXELS)
        materials = {layout.placements[number].volume.material for number in np.unique(section.placements)}
        return bool(section.sensor_boundaries.any()), len(materials)

    return max(planes, key=richness)


def _scan(
    navigator: Navigator,
    sensors: Bools,
    origin: Floats,
    along: Floats,
    up: Floats,
    pitch: float,
    shape: tuple[int, int],
) -> tuple[Ints, Bools, Bools]:
    count, length = shape
    lines = Lines(navigator, origin + (np.arange(count)[:, None] + 0.5) * pitch * up, along, length * pitch)
    changes = np.zeros((count, length + 1), np.int64)  # of the placement, from one pixel's centre to the next
    boundaries, of_sensors = np.zeros(shape, bool), np.zeros(shape, bool)
    rows = np.flatnonzero(lines.going)
    changes[rows, np.rint(lines.begins[rows] / pitch).astype(int)] = last_placements(lines.first_paths[rows]) + 1
    for met in lines.crossings(_MOST_CROSSINGS):
        before, beyond, at = last_placements(met.before), last_placements(met.beyond), met.distances / pitch
        changes[met.lines, np.rint(at).astype(int)] += beyond - before
        pixel = met.lines, np.minimum(at.astype(int), length - 1)
        boundaries[pixel] = True
        of_sensors[pixel] |= (sensors[before] | sensors[beyond]) & (beyond >= 0)
    return np.cumsum(changes, axis=1)[:, :-1] - 1, boundaries, of_sensors

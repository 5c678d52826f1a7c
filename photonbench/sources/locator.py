"""What sources ask of the geometry."""

from functools import cached_property, lru_cache

import numpy as np

from photonbench.arrays import Bools, Floats, Ints
from photonbench.errors import InputError
from photonbench.geometry.layout import Layout, layout_of
from photonbench.geometry.navigation import Navigator, last_placements
from photonbench.scene.structure import Volume

_MAX_PIECES = 100_000  # of one track


class Locator:
    """Does no work until it is asked, since most sources never ask."""

    def __init__(self, world: Volume) -> None:
        self._world = world

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self._world)

    @cached_property
    def _navigator(self) -> Navigator:
        return Navigator(self.layout)

    def volumes_at(self, points: Floats) -> Ints:
        """-1 outside the world."""
        return self._volumes_of(self._navigator.locate(points)) if len(points) else np.zeros(0, np.int64)

    def is_in_any(self, chosen: Bools, points: Floats) -> Bools:
        """`chosen` is by volume."""
        volumes = self.volumes_at(points)
        return chosen[volumes] & (volumes >= 0)

    def is_in_volume_itself(self, volumes: Ints, local_points: Floats) -> Bools:
        inside = np.zeros(len(volumes), bool)
        for volume in np.unique(volumes):
            these = volumes == volume
            inside[these] = self._navigator.in_volume(int(volume), local_points[these])
        return inside

    def pieces(self, start: Floats, direction: Floats, length: float) -> tuple[Ints, Floats]:
        """The volumes that a ray passes until it ends or leaves the world, and the distances that part them, from 0."""
        path = self._navigator.locate(start[None], direction[None])
        volumes: list[int] = []
        ends = [0.0]
        while (volume := int(self._volumes_of(path)[0])) >= 0 and ends[-1] < length:
            point, reach = start + ends[-1] * direction, length - ends[-1]
            boundary = self._navigator.next_boundaries(path, point[None], direction[None], reach)
            is_lost = not len(boundary.rays) and reach > 4 * abs(self.layout.shapes[0].bounds).max()
            if is_lost or len(volumes) == _MAX_PIECES:
                raise InputError(f"The track finds no way on from {point.round(3).tolist()}. Move it, or shorten it.")
            volumes.append(volume)
            ends.append(ends[-1] + boundary.distances[0] if len(boundary.rays) else length)
            if not len(boundary.rays):
                break
            path = boundary.beyond
        return np.array(volumes, np.int64), np.array(ends)

    def _volumes_of(self, paths: Ints) -> Ints:
        last = last_placements(paths)
        return np.where(last >= 0, self.layout.volume_of[last], -1)


@lru_cache(maxsize=4)
def locator_of(world: Volume) -> Locator:
    return Locator(world)

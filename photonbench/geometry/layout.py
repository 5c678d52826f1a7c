"""A scene's volumes and placements, numbered and as arrays. Each appears once, however often it is repeated."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from photonbench.arrays import Bools, Floats, Ints
from photonbench.geometry.lowering import lower_solids, placed_bounds
from photonbench.geometry.shapes import Shape
from photonbench.scene.structure import Placement, Volume, matches, no_match, volumes_in, world_key


@dataclass(frozen=True, eq=False)
class Layout:
    """Volume 0 is the world, and mothers come before their daughters. Placement 0 is the world's own.

    The daughters of volume v are the placements `first_daughter[v]` to `first_daughter[v + 1]`, in the file's order.
    """

    volumes: Sequence[Volume]
    placements: Sequence[Placement]
    first_daughter: Ints
    volume_of: Ints  # by placement
    mother_of: Ints  # by placement: a volume, or -1 for the world
    rotations: Floats  # (P, 3, 3): a daughter's point x lies at rotation @ x + translation in its mother
    translations: Floats  # (P, 3)

    def daughters(self, volume: int) -> range:
        return range(self.first_daughter[volume], self.first_daughter[volume + 1])

    @cached_property
    def shapes(self) -> Sequence[Shape]:
        """By volume. Volumes with equal solids share one object."""
        return lower_solids([volume.solid for volume in self.volumes])

    @cached_property
    def bounds(self) -> Floats:
        """(P, 2, 3): a box around each placement, in its mother's frame."""
        shapes = [self.shapes[volume] for volume in self.volume_of]
        return placed_bounds(shapes, self.rotations, self.translations)

    @cached_property
    def copies(self) -> Floats:
        """By placement: how many paths from the world lead to it."""
        of_volume, of_placement = np.zeros(len(self.volumes)), np.ones(len(self.placements))
        of_volume[0] = 1
        for mother in np.flatnonzero(np.diff(self.first_daughter)):
            daughters = slice(self.first_daughter[mother], self.first_daughter[mother + 1])
            of_placement[daughters] = of_volume[mother]
            np.add.at(of_volume, self.volume_of[daughters], of_volume[mother])
        return np.minimum(of_placement, 1e300)

    def matching(self, glob: str) -> Bools:
        """By placement: whether its own or its volume's name matches, with or without an address suffix."""
        by_volume = np.array([matches(volume.name, glob) for volume in self.volumes])
        found = by_volume[self.volume_of] | np.array([matches(placement.name, glob) for placement in self.placements])
        if not found.any():
            raise no_match(glob, self.volumes)
        return found


@lru_cache(maxsize=4)
def layout_of(world: Volume) -> Layout:
    volumes = volumes_in(world)[::-1]
    number = {volume: index for index, volume in enumerate(volumes)}
    placements = [Placement(world_key(world), world_key(world), world, np.eye(3), np.zeros(3))]
    placements += [daughter for volume in volumes for daughter in volume.daughters]
    counts = [len(volume.daughters) for volume in volumes]
    return Layout(
        volumes=volumes,
        placements=placements,
        first_daughter=np.cumsum([1, *counts]),
        volume_of=np.array([number[placement.volume] for placement in placements]),
        mother_of=np.repeat(np.arange(-1, len(volumes)), [1, *counts]),
        rotations=np.array([placement.rotation for placement in placements], float),
        translations=np.array([placement.translation for placement in placements], float),
    )

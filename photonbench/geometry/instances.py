"""Numbers for the paths from the world that end in chosen placements, without listing those paths."""

from dataclasses import dataclass

import numpy as np

from photonbench.arrays import Bools, Floats, Ints
from photonbench.errors import InputError
from photonbench.geometry.layout import Layout

MAX_INSTANCES = 2**53


@dataclass(frozen=True, eq=False)
class Instances:
    paths: Ints  # (N, depth): placements from the world down, then -1
    placements: Ints  # the last of each path
    rotations: Floats  # (N, 3, 3): a local point x lies at rotation @ x + translation in the world
    translations: Floats


@dataclass(frozen=True, eq=False)
class Numbering:
    """Depth first in the file's order, from 0. A path's number is the sum of `offsets` over its placements."""

    layout: Layout
    chosen: Bools  # by placement
    offsets: Ints  # by placement
    count: int
    _before: Ints  # by placement: chosen paths through its earlier siblings

    def instances(self, numbers: Ints) -> Instances:
        """The paths that have these numbers."""
        layout, left = self.layout, np.array(numbers, np.int64)
        at = np.zeros(len(left), np.int64)
        rotations, translations = np.tile(np.eye(3), (len(left), 1, 1)), np.zeros((len(left), 3))
        levels = [at.copy()]
        going = np.flatnonzero((left > 0) | ~self.chosen[at])
        while len(going):
            left[going] -= self.chosen[at[going]]
            at[going] = daughters = self._daughter_holding(layout.volume_of[at[going]], left[going])
            left[going] -= self._before[daughters]
            translations[going] += np.einsum("nij,nj->ni", rotations[going], layout.translations[daughters])
            rotations[going] = rotations[going] @ layout.rotations[daughters]
            levels.append(np.full(len(left), -1))
            levels[-1][going] = daughters
            going = going[(left[going] > 0) | ~self.chosen[daughters]]
        return Instances(np.stack(levels, axis=1), at, rotations, translations)

    def _daughter_holding(self, volumes: Ints, numbers: Ints) -> Ints:
        low, high = self.layout.first_daughter[volumes], self.layout.first_daughter[volumes + 1]
        while (high - low > 1).any():
            middle = (low + high) // 2
            reached = self._before[middle] <= numbers
            low, high = np.where(reached, middle, low), np.where(reached, high, middle)
        return low


def number_paths(layout: Layout, chosen: Bools) -> Numbering:
    inside = np.zeros(len(layout.volumes))  # chosen paths below one copy of each volume; floats cannot overflow
    before = np.zeros(len(chosen))
    for volume in np.flatnonzero(np.diff(layout.first_daughter))[::-1]:
        daughters = slice(layout.first_daughter[volume], layout.first_daughter[volume + 1])
        each = chosen[daughters] + inside[layout.volume_of[daughters]]
        before[daughters] = np.cumsum(each) - each
        inside[volume] = each.sum()
    if inside[0] >= MAX_INSTANCES:
        raise InputError(f"The chosen volumes are repeated {inside[0]:.3g} times; the limit is 2^53. Choose fewer.")
    # A chosen placement comes just before all that it holds. The sum counts the path's own end too, hence the -1.
    offsets = before.astype(np.int64) + chosen
    offsets[0] -= 1
    return Numbering(layout, chosen, offsets, int(inside[0] + chosen[0]), before.astype(np.int64))

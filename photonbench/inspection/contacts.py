"""Which placements a photon can pass between, as far as points on their surfaces show."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from photonbench.arrays import Bools, Floats, Ints, groups
from photonbench.geometry.layout import Layout
from photonbench.geometry.navigation import last_placements
from photonbench.geometry.surface_points import SurfaceSampler

_POINTS = 200_000
_POINTS_EACH = (40, 3000)
_PLACEMENTS = _POINTS // _POINTS_EACH[0]


@dataclass(frozen=True)
class Contacts:
    examined: Bools  # by placement: whether its own surface was searched
    neighbours: Mapping[int, set[int]]


def contacts_of(sampler: SurfaceSampler, wanted: Bools) -> Contacts:
    """Searches the wanted placements; of a volume that is placed very often, only some."""
    navigator, layout = sampler.navigator, sampler.navigator.layout
    kinds = [np.flatnonzero(wanted)[members] for _, members in groups(layout.volume_of[wanted])]
    copies = _PLACEMENTS if wanted.sum() <= _PLACEMENTS else max(1, _PLACEMENTS // len(kinds))
    chosen = np.concatenate([np.empty(0, np.int64), *(kind[:: -(-len(kind) // copies)] for kind in kinds)])
    surface = sampler.on_placements(chosen, int(np.clip(_POINTS // max(len(chosen), 1), *_POINTS_EACH)))
    surface = surface.moved(*world_frames(layout))
    sides = np.array([last_placements(navigator.locate(surface.points, sign * surface.normals)) for sign in (-1, 1)])
    neighbours = defaultdict(set)
    for inner, outer in np.unique(sides[:, (sides[0] != sides[1]) & (sides >= 0).all(axis=0)], axis=1).T.tolist():
        neighbours[inner].add(outer)
        neighbours[outer].add(inner)
    return Contacts(np.isin(np.arange(len(wanted)), chosen), dict(neighbours))


def parents_of(layout: Layout) -> Ints:
    """By placement: the first placement of its mother. The world is its own parent."""
    return np.unique(layout.volume_of, return_index=True)[1][np.maximum(layout.mother_of, 0)]


def world_frames(layout: Layout) -> tuple[Floats, Floats]:
    """Where one copy of each placement is in the world."""
    rotations, translations, above = layout.rotations, layout.translations, parents_of(layout)
    while above.any():
        translations = np.einsum("nij,nj->ni", rotations[above], translations) + translations[above]
        rotations, above = rotations[above] @ rotations, above[above]
    return rotations, translations

"""A scene in a file of the cache, in a form that loads fast and needs no recursion however deep the geometry is."""

import pickle
from collections.abc import Iterable
from dataclasses import replace
from typing import IO, Any

import numpy as np

from photonbench.arrays import Floats
from photonbench.scene.scene import Scene
from photonbench.scene.solids import solids_in
from photonbench.scene.structure import Placement, Volume, volumes_in


def write_scene(scene: Scene, file: IO[bytes]) -> None:
    """Parts come before their wholes, so that pickle has met all that it is referred to."""
    volumes = volumes_in(scene.world)
    _Packer(file, pickle.HIGHEST_PROTOCOL).dump((solids_in(volume.solid for volume in volumes), volumes, scene))


def read_scene(file: IO[bytes]) -> Scene:
    return pickle.load(file)[-1]


class _Packer(pickle.Pickler):
    def reducer_override(self, volume: Any) -> Any:
        """Daughters go by column, since countless small arrays are slow to load."""
        if not isinstance(volume, Volume) or not volume.daughters:
            return NotImplemented
        rows = [(each.name, each.key, each.volume, each.copy) for each in volume.daughters]
        rotations = np.array([each.rotation for each in volume.daughters])
        translations = np.array([each.translation for each in volume.daughters])
        return _filled, (replace(volume, daughters=()), rows, rotations, translations)


def _filled(empty: Volume, rows: Iterable[tuple[str, str, Volume, int]], matrices: Floats, shifts: Floats) -> Volume:
    daughters = [
        Placement(name, key, volume, matrix, shift, copy)
        for (name, key, volume, copy), matrix, shift in zip(rows, matrices, shifts, strict=True)
    ]
    return replace(empty, daughters=tuple(daughters))

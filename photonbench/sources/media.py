"""The spectra and refractive indices that a source's steps use, each kept once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from photonbench.arrays import Array, Floats, Ints
from photonbench.geometry.layout import layout_of
from photonbench.scene.optics import Material, Table
from photonbench.scene.scene import Scene
from photonbench.sources.bands import numbered
from photonbench.sources.cherenkov import shining_parts
from photonbench.sources.emitters import CHERENKOV


class Media:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._spectra: list[Array] = []
        self._indices: Floats = np.zeros((0, 2))

    def by_material(self, volumes: Ints) -> Iterator[tuple[Material, Ints]]:
        """Each material of these volumes, with the places in `volumes` that have it. -1 has none."""
        number_of = {name: number for number, name in enumerate(self._scene.materials)}
        numbers = np.array([*(number_of[volume.material] for volume in layout_of(self._scene.world).volumes), -1])
        materials, used = list(self._scene.materials.values()), numbers[volumes]
        for number in np.unique(used[used >= 0]):
            yield materials[number], np.flatnonzero(used == number)

    def add_spectrum(self, bands: Array) -> int:
        self._spectra.append(bands)
        return len(self._spectra) - 1

    def cherenkov_records(self, index: Table, paths: Array, inverse_beta: Floats) -> tuple[Array, Floats]:
        """For steps in one medium; and their photons per mm of a unit charge."""
        records = np.zeros(len(paths), CHERENKOV)
        yields, records["energies"] = shining_parts(index, inverse_beta)
        least_cos = inverse_beta / index.values.max()
        records["path"], records["inverse_beta"] = paths, inverse_beta
        records["greatest_sin2"] = (1 - least_cos) * (1 + least_cos)
        records["nodes"] = len(self._indices), len(self._indices) + len(index.values)
        self._indices = np.concatenate([self._indices, np.stack([index.energies, index.values], axis=1)])
        return records, yields

    def tables(self) -> dict[str, Any]:
        """Fields of `Emitters`."""
        return {"bands": numbered(self._spectra), "indices": self._indices}

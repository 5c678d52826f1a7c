"""`map.h5`, written and read in blocks, so that memory does not grow with the number of cells.

A cell's key is (voxel * sensors + sensor) * 2, plus 1 for shifted light. A block is a box of consecutive voxels
with all their sensors, and so a range of keys.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from photonbench.arrays import Array, Floats, Ints
from photonbench.errors import InputError
from photonbench.results.hdf5 import new_hdf5
from photonbench.results.tallies import Counts

FORMAT = "photonbench-map/1"
HIT_SETS = ("hits", "hits_shifted")
_CHUNK_CELLS = 2**16
_PACKING = {"compression": "gzip", "compression_opts": 1, "shuffle": True}

Box = tuple[slice, slice, slice]
Block = tuple[Box, Ints, Ints]  # with its hits and its shifted hits, each (x, y, z, sensors)


def block_shape(bins: tuple[int, ...], sensors: int) -> tuple[int, ...]:
    """It grows along an axis only once it spans the axes before it."""
    room, shape = max(1, _CHUNK_CELLS // sensors), []
    for length in bins:
        shape.append(max(1, min(length, room)))
        room //= length
    return tuple(shape)


def boxes(bins: tuple[int, ...], sensors: int) -> Iterator[tuple[range, Box]]:
    """Each block's voxels and its box, in the order of voxels."""
    axes = [
        [slice(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(bins, block_shape(bins, sensors), strict=True)
    ]
    first = 0
    for z, y, x in itertools.product(*axes[::-1]):
        size = math.prod(part.stop - part.start for part in (x, y, z))
        yield range(first, first + size), (x, y, z)
        first += size


def blocks_of_counts(parts: Iterable[Counts], bins: tuple[int, ...], sensors: int) -> Iterator[Block]:
    """Those that have hits. Each part's keys ascend, and none of its voxels lies before a voxel of an earlier part."""
    pending = iter(parts)
    part = next(pending, None)
    for voxels, box in boxes(bins, sensors):
        first, beyond, cells = voxels.start * sensors * 2, voxels.stop * sensors * 2, None
        while part is not None:
            keys, counts = part
            if inside := np.searchsorted(keys, beyond):
                cells = np.zeros(beyond - first, np.int64) if cells is None else cells
                cells[keys[:inside] - first] += counts[:inside]
            if inside < len(keys):
                part = keys[inside:], counts[inside:]
                break
            part = next(pending, None)
        if cells is not None:
            shape = [side.stop - side.start for side in box[::-1]]
            direct, shifted = cells.reshape(*shape, sensors, 2).transpose(4, 2, 1, 0, 3)
            yield box, direct + shifted, shifted


def write_map(file: Path, edges: Iterable[Floats], born: Ints, sensors: int, blocks: Iterable[Block]) -> Array:
    """Returns the hits by sensor. Chunks without hits take no room."""
    detected, by_sensor = np.zeros(born.shape, np.int64), np.zeros(sensors, np.int64)
    chunks = (*block_shape(born.shape, sensors), min(sensors, _CHUNK_CELLS))
    with new_hdf5(file) as out:
        out.attrs["format"] = FORMAT
        for axis, values in zip("xyz", edges, strict=True):
            out.create_dataset(f"edges_{axis}", data=values).attrs["unit"] = "mm"
        out.create_dataset("born", data=born, **_PACKING)
        hit_sets = [
            out.create_dataset(name, (*born.shape, sensors), np.int64, chunks=chunks, **_PACKING) for name in HIT_SETS
        ]
        for box, hits, shifted in blocks:
            for dataset, counts in zip(hit_sets, (hits, shifted), strict=True):
                if counts.any():
                    dataset[box] = counts
            detected[box] = hits.sum(axis=3)
            by_sensor += hits.sum(axis=(0, 1, 2))
        out.create_dataset("detected", data=detected, **_PACKING)
    return by_sensor


@contextmanager
def open_map(file: Path) -> Iterator[Any]:
    try:
        opened = h5py.File(file, "r", locking=False)  # it never changes, and cluster file systems often cannot lock
    except OSError as error:
        raise InputError(f"Cannot read {file}: it is missing or cut off. Copy the folder again, whole.") from error
    with opened:
        if (found := opened.attrs.get("format")) != FORMAT:
            raise InputError(f"{file} has the format {found!r}, and this release reads {FORMAT!r}.")
        yield opened

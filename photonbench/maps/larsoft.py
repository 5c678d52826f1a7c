"""A map as the photon library that LArSoft's `PhotonLibrary::LoadLibraryFromFile` reads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from photonbench.arrays import Array, Floats, Ints
from photonbench.errors import InputError
from photonbench.results.export import write_root
from photonbench.words import split_list

CHANNEL_CHOICES = (
    'LArSoft numbers its channels by position, each experiment in its own way. Choose "id" for the sensor ids, '
    'or the axes to sort by, such as "-z,-y,-x" for the greatest z first.'
)
_BRANCHES = {"Voxel": np.int32, "OpChannel": np.int32, "Visibility": np.float32, "ReflVisibility": np.float32}


def channel_numbers(channels: str | Sequence[int], positions: Floats) -> Ints:
    """By sensor; -1 for one that is left out."""
    if not isinstance(channels, str):
        return _checked_list(np.asarray(channels), len(positions))
    words = split_list(channels.lower())
    if words == ["id"]:
        return np.arange(len(positions))
    if not all(re.fullmatch("[+-]?[xyz]", word) for word in words) or sorted(w[-1] for w in words) != ["x", "y", "z"]:
        raise InputError(f"The channel order {channels!r} is unknown. {CHANNEL_CHOICES}")
    rounded = positions.round(6)  # so that rounding in a placement does not decide among equals
    keys = [rounded[:, "xyz".index(word[-1])] * (-1 if word[0] == "-" else 1) for word in reversed(words)]
    return np.argsort(np.lexsort(keys))


def write_larsoft(file: Path, blocks: Iterable[tuple[range, Ints, Ints, Ints]], channels: Ints) -> None:
    write_root(file, {"PhotonLibraryData": _rows(blocks, channels)})


def _checked_list(channels: Array, sensors: int) -> Ints:
    if (
        channels.shape != (sensors,)
        or channels.dtype.kind not in "iu"
        or not -1 <= channels.min() <= channels.max() < 2**31
    ):
        raise InputError(f"Give a whole channel number for each of the {sensors:,} sensors, or -1 to leave one out.")
    if channels.max() < 0:
        raise InputError("Every sensor is left out. Give at least one a channel.")
    return channels


def _rows(blocks: Iterable[tuple[range, Ints, Ints, Ints]], channels: Ints) -> Iterator[dict[str, Array]]:
    """By voxel, then by channel. Sensors that share a channel are added."""
    order = np.argsort(channels, kind="stable")[np.count_nonzero(channels < 0) :]
    numbers, starts = np.unique(channels[order], return_index=True)
    yield {name: np.zeros(0, kind) for name, kind in _BRANCHES.items()}
    for voxels, born, *by_sensor in blocks:
        hits, shifted = (np.add.reduceat(counts[:, order], starts, axis=1) for counts in by_sensor)
        cells = voxel, channel = hits.nonzero()
        columns = (
            voxel + voxels.start,
            numbers[channel],
            (hits - shifted)[cells] / born[voxel],
            shifted[cells] / born[voxel],
        )
        yield {name: column.astype(kind) for (name, kind), column in zip(_BRANCHES.items(), columns, strict=True)}

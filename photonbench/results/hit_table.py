"""Hits as named columns."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from photonbench.arrays import Array, Floats, Ints
from photonbench.photons import rows
from photonbench.photons.flags import Flag
from photonbench.results.ids import IdRange
from photonbench.results.machine import usable_cores
from photonbench.sources.events import Events

_PIECE = 2**16  # hits that one thread takes at a time: few enough for the cache, and enough to seldom wait for the GIL
_MOST_THREADS = 16


class _Piece(NamedTuple):
    hits: slice
    first_id: int  # of the range of ids that holds them
    first_row: int  # of that range


@dataclass(frozen=True, eq=False)
class HitColumns:
    arrays: Mapping[str, Array]  # a result's
    ranges: Sequence[IdRange]
    events: Events
    frames: Floats  # the sensors'
    channels: Array | None = None  # by sensor

    def between(self, start: int, stop: int) -> dict[str, Array]:
        """Of these hits."""
        pieces = list(self._pieces(start, stop))
        size = sum(piece.hits.stop - piece.hits.start for piece in pieces)
        kinds = self._columns(_Piece(slice(0, 0), 0, 0))
        table = {name: np.empty((*column.shape[:-1], size), column.dtype) for name, column in kinds.items()}

        def fill(piece: _Piece) -> None:
            for name, column in self._columns(piece).items():
                table[name][..., piece.hits.start - start : piece.hits.stop - start] = column

        threads = min(len(pieces), usable_cores(), _MOST_THREADS)
        with ThreadPoolExecutor(max(threads, 1)) as pool:
            list((pool.map if threads > 1 else map)(fill, pieces))
        columns: dict[str, Array] = {}
        for name, column in table.items():
            columns |= {name: column} if column.ndim == 1 else {name + axis: column[i] for i, axis in enumerate("xyz")}
        return columns

    def in_pieces(self, size: int = 2**20) -> Iterator[dict[str, Array]]:
        """All hits, in at least one piece."""
        return (self.between(start, start + size) for start in range(0, max(len(self.arrays["hit"]), 1), size))

    def _pieces(self, start: int, stop: int) -> Iterator[_Piece]:
        first_hit = first_row = 0
        for part in self.ranges:
            end = min(stop, first_hit + part.hits)
            for low in range(max(start, first_hit), end, _PIECE):
                yield _Piece(slice(low, min(low + _PIECE, end)), part.first_id, first_row)
            first_hit, first_row = first_hit + part.hits, first_row + part.photons

    def _columns(self, piece: _Piece) -> dict[str, Array]:
        """A vector has the shape (3, hits), and its name is the prefix of x, y and z."""
        hits = self.arrays["hit"][piece.hits]
        places, sensors = rows.row_numbers(hits, piece.first_id), rows.sensor_ids(hits)
        numbers, flags_met = places + piece.first_row, rows.flags_met(hits)
        positions = np.ascontiguousarray(rows.positions(hits).T)
        columns = {
            **self.events.labels(self.events.holding_ascending(numbers)),
            "photon_id": places.view(np.uint64) + np.uint64(piece.first_id),
            "row": numbers,
            "sensor": sensors,
            **({} if self.channels is None else {"channel": self.channels.take(sensors)}),
            "time": self._times("hit", piece),
            "wavelength": rows.wavelengths(hits),
            "": positions,
            "local_": self._in_sensor_frames(positions, sensors),
            "direction_": rows.directions(hits).T,
            "polarization_": rows.polarizations(hits).T,
            "shifted": flags_met & Flag.RE.value != 0,
            "flags_met": flags_met,
            **{name: self.arrays[name][piece.hits] for name in ("track", "source_row") if name in self.arrays},
        }
        if "birth" in self.arrays:
            births = self.arrays["birth"][piece.hits]
            columns["birth_"] = rows.positions(births).T
            columns |= {"birth_time": self._times("birth", piece), "birth_wavelength": rows.wavelengths(births)}
        return columns

    def _in_sensor_frames(self, positions: Array, sensors: Ints) -> Array:
        """R^T (x - origin), in double until the end."""
        frames = np.take(self._frames_by_entry, sensors, axis=2)
        return np.einsum("jin,jn->in", frames[:, :3], positions - frames[:, 3]).astype(np.float32)

    @cached_property
    def _frames_by_entry(self) -> Floats:
        """(3, 4, sensors), so that the arithmetic runs along contiguous memory."""
        return np.ascontiguousarray(self.frames.transpose(1, 2, 0))

    def _times(self, name: str, piece: _Piece) -> Floats:
        return times_of(self.arrays, name)[piece.hits].astype(np.float64, copy=False)


def times_of(arrays: Mapping[str, Array], name: str) -> Array:
    """Of the rows of "hit" or "birth": in double, unless the run was stored with its float32 rows alone."""
    return arrays[f"{name}_time"] if f"{name}_time" in arrays else rows.times(arrays[name])

"""The hits of one batch, on the device that made them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from photonbench.arrays import Array, DeviceArray, Rows, on_host, stable_sort
from photonbench.photons.rows import row_numbers, times


@dataclass(frozen=True, eq=False)
class Hits:
    """All arrays have one entry for each hit, in the same order. That order is arbitrary unless `sorted` gave it."""

    xp: Any  # NumPy or CuPy
    rows: DeviceArray  # (N, 4, 4) float32
    times: DeviceArray  # float64, in ns
    indices: DeviceArray  # of the photons within their batch
    first_row: int  # of the batch within its source
    columns: dict[str, DeviceArray] = field(default_factory=dict)  # further outputs for each hit, by name
    room_to_keep: int = 0  # rows that a tally may leave on a GPU for the next batch; 0 if there is none

    @classmethod
    def of_rows(cls, rows: Rows, times: Array, first_id: int, first_row: int, **columns: Array) -> Self:
        """From rows on the host. `first_id` is that of the source's row 0."""
        return cls(np, rows, times, row_numbers(rows, first_id + first_row), first_row, columns)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def numbers(self) -> DeviceArray:
        """The photons' rows within their source."""
        return self.indices.astype(np.int64) + self.first_row

    def on_host(self) -> Self:
        return self._map(on_host, np)

    def sorted(self, has_branches: bool = True) -> Self:
        """By id, then the row's time, then the row's bytes. Without branches, no id occurs twice."""
        if has_branches:
            order = self._order_with_branches()
        else:  # a GPU's radix sort is quicker on the short keys
            order = stable_sort(np, self.indices)[0] if self.xp is np else self.xp.argsort(self.indices)
        return self._map(lambda array: array.take(order, axis=0), self.xp)

    def _map(self, function: Callable[[DeviceArray], DeviceArray], xp: Any) -> Self:
        rows, times, indices = map(function, (self.rows, self.times, self.indices))
        columns = {name: function(column) for name, column in self.columns.items()}
        return type(self)(xp, rows, times, indices, self.first_row, columns, self.room_to_keep)

    def _order_with_branches(self) -> DeviceArray:
        xp = self.xp
        bits = (times(self.rows) + np.float32(0)).view(np.int32).astype(np.int64)  # adding 0 turns -0 into 0
        keys = (self.indices.astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF))  # ordered as the floats are
        order = xp.argsort(keys)
        keys = keys[order]
        if not len(ties := xp.flatnonzero(keys[1:] == keys[:-1])):
            return order
        places = xp.unique(xp.concatenate([ties, ties + 1]))
        tied = order[places]
        as_bytes = self.rows.take(tied, axis=0).view(np.uint8).reshape(-1, 8, 8)
        words = xp.ascontiguousarray(as_bytes[:, :, ::-1]).view(np.uint64)[:, :, 0]  # big-endian compares as bytes do
        ranks = (keys[places] + 2**31).view(np.uint64)
        order[places] = tied[xp.lexsort(xp.stack([self.times[tied].view(np.uint64), *words.T[::-1], ranks]))]
        return order

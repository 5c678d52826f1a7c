"""Hits merged into one row for each event, sensor and time bucket, with their count and their first time.

`BucketTally` merges each batch where its hits are, and gives finished rows. `RowMerger` then joins on the host what is
left: the parts of an event that came in several batches, from several ranks or from several runs.
"""

from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple

import numpy as np

from photonbench.arrays import Array, DeviceArray, Ints
from photonbench.photons.hits import Hits
from photonbench.photons.rows import MAX_SENSORS, SENSOR_BITS, sensor_ids
from photonbench.results.outputs import MERGED_HIT, MERGED_HIT_OF_RUN
from photonbench.results.stores import as_bytes
from photonbench.sources.events import Events

MERGED_HITS = "merged_hits"  # the name of the output, and of its tally
_LEAST_HELD = 2**22  # rows of unfinished events that may pile up before they are merged again


class Buckets(NamedTuple):
    cells: DeviceArray  # int64: what tells hits apart besides their time, such as the sensor
    times: DeviceArray  # float64: the first in each
    counts: DeviceArray  # int64


def merge_buckets(xp: Any, cells: DeviceArray, times: DeviceArray, counts: DeviceArray | None, width: float) -> Buckets:
    """Sorted by cell and time. Bucket k holds the times with floor(time / width) = k.

    `xp` is NumPy or CuPy. Without `counts` every entry is one hit. Results can be joined and merged again.
    """
    if not len(cells):
        return Buckets(cells, times, xp.zeros(0, np.int64))
    (high, highs), (low, lows) = _numbered(xp, cells), _numbered(xp, xp.floor(times / width))
    if highs * lows >= 2**63:
        high, low, lows = *(xp.unique(each, return_inverse=True)[1] for each in (high, low)), len(low)
    keys = high * lows + low
    order = xp.argsort(keys, kind=None if counts is None else "stable")  # that one is quick on sorted pieces
    keys = keys[order]
    is_new = xp.concatenate([xp.ones(1, bool), keys[1:] != keys[:-1]])
    starts = xp.flatnonzero(is_new)
    first_times = _least_of_groups(xp, times[order], xp.cumsum(is_new) - 1, len(starts))
    last = xp.concatenate([starts[1:], xp.full(1, len(keys), np.int64)]) - 1
    sums = last + 1 if counts is None else xp.cumsum(counts[order])[last]
    return Buckets(cells[order[starts]], first_times, sums - xp.concatenate([xp.zeros(1, np.int64), sums[:-1]]))


def _least_of_groups(xp: Any, values: DeviceArray, groups: DeviceArray, count: int) -> DeviceArray:
    """CuPy's `minimum.at` rounds doubles to float32, so it is given integers that are ordered as the doubles are."""
    sign, bits = np.int64(-(2**63)), values.view(np.int64)
    least = xp.full(count, -1, np.int64)
    xp.minimum.at(least.view(np.uint64), groups, (bits ^ (bits >> 63 | sign)).view(np.uint64))
    return (least ^ (~least >> 63 | sign)).view(np.float64)


def _numbered(xp: Any, values: DeviceArray) -> tuple[DeviceArray, int]:
    """Whole values as int64 from 0, in the same order, and a bound above them."""
    least, greatest = values.min().item(), values.max().item()
    if greatest - least < 2**53:
        return (values - least).astype(np.int64, copy=False), int(greatest - least) + 1
    return xp.unique(values, return_inverse=True)[1], len(values)


class BucketTally:
    """A tally for `Job.tallies`. Hand each of its results to `rows_of`, in order.

    A cell is an event's rank above the bits of a sensor id. The last event of a batch may go on in the next, so its
    buckets stay on the device if there is room, and are merged with the next batch's hits.
    """

    def __init__(self, events: Events, width: float) -> None:
        self._events, self._width = events, width
        self._xp: Any = np  # CuPy from the first batch on that has its hits on a GPU; one with few has them on the host
        # What each batch left for the next, after that batch's first row. It is a list since a batch may run again.
        self._kept: list[tuple[int, Buckets | None]] = [(-1, None)]

    def __call__(self, hits: Hits) -> DeviceArray:
        xp = self._xp = hits.xp if self._xp is np else self._xp
        while self._kept[-1][0] >= hits.first_row:
            self._kept.pop()
        cells = sensor_ids(hits.rows).astype(np.int64)
        if len(self._events) > 1 and len(hits):
            cells += self._ranks_of(hits) << SENSOR_BITS
        cells, times, counts = xp.asarray(cells), xp.asarray(hits.times), None
        if (earlier := self._kept[-1][1]) is not None:
            pairs = zip(earlier, (cells, times, xp.ones(len(hits), np.int64)), strict=True)
            cells, times, counts = (xp.concatenate([xp.asarray(old), new]) for old, new in pairs)
        buckets, kept = merge_buckets(xp, cells, times, counts, self._width), None
        if hits.room_to_keep and len(cells):
            start = int((buckets.cells < (buckets.cells[-1] & ~MAX_SENSORS)).sum())
            if len(buckets.cells) - start <= hits.room_to_keep:
                kept = Buckets(*(column[start:] for column in buckets))
                buckets = Buckets(*(column[:start] for column in buckets))
        self._kept.append((hits.first_row, kept))
        return _packed(xp, buckets, self._events)

    def rows_of(self, result: Array) -> Array:
        del self._kept[0]  # this batch will not run again
        return result.view(_row_type(self._events))[:, 0]

    def _ranks_of(self, hits: Hits) -> DeviceArray:
        xp, numbers = hits.xp, hits.numbers
        first, last = self._events.holding(np.array([hits.first_row, int(numbers.max())])).tolist()
        part = slice(first, last + 1)
        ends, ranks = xp.asarray(self._events.ends[part]), xp.asarray(self._events.ranks(part))
        return ranks[xp.searchsorted(ends, numbers, side="right")]


class RowMerger:
    """Takes sorted pieces of merged hits, and gives the rows of the events that are complete. End with `finish`."""

    def __init__(self, events: Events, width: float, arriving_ranks: Ints | None = None) -> None:
        """`arriving_ranks` is the order in which the events will come, if not in that of their rows."""
        self._events, self._width = events, width
        ranks = events.ranks() if arriving_ranks is None and not events.ascend else arriving_ranks
        # If they ascend, an event is complete once a later one has hits.
        self._ascends = ranks is None or bool((ranks[1:] >= ranks[:-1]).all())
        self._held: list[Array] = []
        self._held_limit = _LEAST_HELD

    def add(self, rows: Array) -> list[Array]:
        if not len(rows):
            return []
        complete = []
        if self._ascends and self._held:
            end = bisect_right(rows, self._event_of(self._held[0][0]), key=self._event_of)
            if end < len(rows):
                self._held += [rows[:end]] if end else []
                complete.append(self._take_held())
                rows = rows[end:]
        if self._ascends and (start := bisect_left(rows, self._event_of(rows[-1]), key=self._event_of)):
            complete.append(rows[:start])
            rows = rows[start:]
        self._held.append(rows)
        if sum(map(len, self._held)) > self._held_limit:
            self._held = [self._take_held()]
            self._held_limit = max(_LEAST_HELD, 4 * len(self._held[0]))
        return complete

    def add_renumbered(self, rows: Array, ranks: Ints) -> list[Array]:
        """As `add`, for the rows of another run, whose events have these ranks here."""
        return self.add(self._merged(rows, ranks))

    def finish(self) -> Array:
        """The rows of the remaining events."""
        return self._take_held() if self._held else np.zeros(0, _row_type(self._events))

    def _event_of(self, row: np.void) -> tuple[int, int]:
        return 0 if self._events.runs is None else row["run"], row["event"]

    def _take_held(self) -> Array:
        held, self._held = self._held, []
        if len(held) == 1:
            return held[0]
        rows = np.concatenate(list(map(as_bytes, held))).view(held[0].dtype)
        return self._merged(rows, self._events.ranks_of(rows))

    def _merged(self, rows: Array, ranks: Ints) -> Array:
        buckets = merge_buckets(np, (ranks << SENSOR_BITS) + rows["sensor"], rows["time"], rows["count"], self._width)
        return _packed(np, buckets, self._events).view(rows.dtype)[:, 0]


def _row_type(events: Events) -> np.dtype:
    return MERGED_HIT if events.runs is None else MERGED_HIT_OF_RUN


def _packed(xp: Any, buckets: Buckets, events: Events) -> DeviceArray:
    """The rows as 32-bit words, since CuPy has no structured arrays."""
    row_type, (cells, times, counts) = _row_type(events), buckets
    words = xp.empty((len(cells), row_type.itemsize // 4), np.uint32)
    if not len(cells):
        return words
    ranks = cells >> SENSOR_BITS
    first, last = int(ranks[0]), int(ranks[-1])
    ranks -= first
    columns = {name: xp.asarray(labels[first : last + 1])[ranks] for name, labels in events.labels_by_rank.items()}
    columns |= {"sensor": (cells & MAX_SENSORS).astype(np.int32), "time": times, "count": counts}
    for name, (dtype, offset, *_) in (row_type.fields or {}).items():
        size, column = dtype.itemsize // 4, columns[name].view(np.uint32)
        for word in range(size):
            words[:, offset // 4 + word] = column[word::size]
    return words

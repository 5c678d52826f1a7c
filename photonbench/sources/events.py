"""Events as ranges of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from photonbench.arrays import Array, Ints
from photonbench.sources.row_store import RowStore


@dataclass(frozen=True, eq=False)
class Events:
    """In the order of rows. An event may have no photons.

    An event's rank is its place when all are sorted by run and number. Events with the same numbers share one.
    """

    numbers: Ints
    ends: Ints  # the row after each event's last
    runs: Ints | None = None  # if the source gave run numbers
    are_listed: bool = True  # False for the one event of a source that names none

    @classmethod
    def single(cls, photons: int) -> Self:
        return cls(np.zeros(1, np.int64), np.array([photons], np.int64), are_listed=False)

    def __len__(self) -> int:
        return len(self.numbers)

    def sizes(self, part: slice = slice(None)) -> Ints:
        """The photons of these events."""
        start = part.indices(len(self))[0]
        return np.diff(self.ends[part], prepend=self.ends[start - 1] if start else 0)

    def labels(self, indices: Ints | slice = slice(None)) -> dict[str, Array]:
        """The columns that name these events: `event`, after `run` if there are runs."""
        return ({} if self.runs is None else {"run": self.runs[indices]}) | {"event": self.numbers[indices]}

    def holding(self, rows: Ints) -> Ints:
        """The index of each row's event."""
        return np.searchsorted(self.ends, rows, side="right")

    def holding_ascending(self, rows: Ints) -> Ints:
        """As `holding`, with one search for each event instead of one for each row."""
        if not len(rows):
            return rows
        first, last = self.holding(rows[[0, -1]])
        stops = np.searchsorted(rows, self.ends[first : last + 1])
        return np.arange(first, last + 1).repeat(np.diff(stops, prepend=0))

    @cached_property
    def ascend(self) -> bool:
        """Whether each event's rank is its index. This usual case needs no further arrays."""
        return _ascend(list(self.labels().values()))

    def ranks(self, part: slice = slice(None)) -> Ints:
        return np.arange(*part.indices(len(self))) if self.ascend else self._ranks[part]

    @cached_property
    def by_rank(self) -> Ints | slice:
        """Selects the first event of each rank."""
        return slice(None) if self.ascend else np.unique(self._ranks, return_index=True)[1]

    @cached_property
    def labels_by_rank(self) -> dict[str, Array]:
        return self.labels(self.by_rank)

    def ranks_of(self, rows: Array) -> Ints:
        """For a structured array that names its events in the fields of `labels`."""
        known = self.labels_by_rank
        if self.runs is None or not len(rows):
            return np.searchsorted(known["event"], rows["event"])
        least, greatest = rows["run"].min(), rows["run"].max()
        part = slice(np.searchsorted(known["run"], least), np.searchsorted(known["run"], greatest, side="right"))
        if least == greatest:
            return part.start + np.searchsorted(known["event"][part], rows["event"])
        pairs = np.rec.fromarrays([known["run"][part], known["event"][part]])
        return part.start + np.searchsorted(pairs, np.rec.fromarrays([rows["run"], rows["event"]]))

    @cached_property
    def _ranks(self) -> Ints:
        columns = list(self.labels().values())
        order = np.lexsort(columns[::-1])
        ranks = np.zeros(len(self), np.int64)
        ranks[order[1:]] = np.cumsum(np.any([np.diff(column[order]) != 0 for column in columns], axis=0))
        return ranks


def events_of(numbers: Ints, ends: Ints, count: int, runs: Ints | None = None) -> Events | None:
    """`PhotonSource.events` for a source's first `count` rows."""
    if not len(numbers) or (len(numbers) == 1 and not numbers[0] and runs is None):
        return None
    if count < ends[-1]:
        ends = np.minimum(ends[: np.searchsorted(ends, count) + 1], count)
    numbers, ends = (np.ascontiguousarray(column[: len(ends)], np.int64) for column in (numbers, ends))
    return Events(numbers, ends, None if runs is None else runs[: len(ends)])


def stretches(*labels: Ints) -> Ints:
    """Where each stretch of rows starts that agree in all of these columns."""
    changes = np.zeros(len(labels[0]), bool)
    changes[:1] = True
    for column in labels:
        changes[1:] |= column[1:] != column[:-1]
    return changes.nonzero()[0]


class RowOrder(NamedTuple):
    """A table's rows in another order. It keeps stretches of rows that move together, not rows."""

    places: Ints  # where each stretch starts in the new order; none if that is the table's own
    shifts: Ints  # from there to its rows in the table

    def rows(self, start: int, stop: int) -> Ints:
        """The rows that stand at these places."""
        places = np.arange(start, stop)
        return places + self.shifts[self.places.searchsorted(places, "right") - 1] if len(self.places) else places


class SortedEvents(NamedTuple):
    starts: Ints  # of each event's rows, in the sorted table
    labels: list[Ints]  # by event


def _ascend(labels: Sequence[Ints]) -> bool:
    """Whether each row's labels, the first one foremost, come strictly after those of the row before."""
    rises = labels[-1][1:] > labels[-1][:-1]
    for label in labels[-2::-1]:
        rises = (label[1:] > label[:-1]) | (rises & (label[1:] == label[:-1]))
    return bool(rises.all())


def _sort_events(starts: Ints, labels: list[Ints], rows: int) -> tuple[RowOrder, SortedEvents]:
    """Sorts a table by its labels, the first one foremost, and leaves the order within an event as it is.

    The stretch of rows from `starts[i]` on has `label[i]` for each label. The arrays are overwritten, to save memory.
    """
    if len(starts) < 2 or _ascend(labels):
        return RowOrder(starts[:0], starts[:0]), SortedEvents(starts, labels)
    order = np.lexsort(labels[::-1])
    for label in labels:
        label[:] = label[order]
    sizes, shifts = np.diff(starts, append=rows)[order], starts[order]
    starts[0], starts[1:] = 0, sizes.cumsum(out=sizes)[:-1]
    shifts -= starts
    del order, sizes
    firsts = stretches(*labels)
    if len(firsts) == len(starts):
        return RowOrder(starts, shifts), SortedEvents(starts, labels)
    return RowOrder(starts, shifts), SortedEvents(starts[firsts], [label[firsts] for label in labels])


class EventIndex:
    """Where a table's events are. It gets the table in pieces, and keeps one entry for each stretch of an event."""

    def __init__(self, label_count: int) -> None:
        self._starts, self._labels = RowStore(), [RowStore() for _ in range(label_count)]
        self._rows = 0
        self._last: list[int] = []  # the labels of the last row

    def append(self, labels: Sequence[Ints]) -> None:
        """Each label has a value for each row of the piece."""
        firsts = stretches(*labels)
        if len(firsts):
            if self._last and self._last == [label[0] for label in labels]:
                firsts = firsts[1:]
            self._last = [label[-1] for label in labels]
        self._starts.append(firsts + self._rows)
        for store, label in zip(self._labels, labels, strict=True):
            store.append(label[firsts])
        self._rows += len(labels[0])

    def sorted(self) -> tuple[RowOrder, SortedEvents]:
        return _sort_events(self._starts[:], [store[:] for store in self._labels], self._rows)

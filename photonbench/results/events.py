"""`events.csv`: which ids belong to which event."""

import csv
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from photonbench.errors import InputError
from photonbench.results.ids import IdRange, ids_of_rows
from photonbench.results.tables import read_table

Events = Sequence[tuple[int, int]]  # each event's number and photons, in the order of rows

EVENT_COLUMNS = ("event", "first_id", "photons")


def event_rows(events: Events, ranges: Sequence[IdRange]) -> Iterator[tuple[int, int, int]]:
    first_ids = ids_of_rows(ranges, accumulate((int(photons) for _, photons in events), initial=0))
    return ((number, first_id, photons) for (number, photons), first_id in zip(events, first_ids, strict=False))


def write_events(folder: Path, events: Events, ranges: Sequence[IdRange]) -> None:
    if len(events):
        with (folder / "events.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([EVENT_COLUMNS, *event_rows(events, ranges)])


def read_events(folder: Path, photons: int) -> Events:
    table = read_table(folder / "events.csv", EVENT_COLUMNS)
    order = table.numbers("first_id").argsort(kind="stable")
    numbers, sizes = (table.whole_numbers(column, 0)[order] for column in ("event", "photons"))
    if sizes.sum() != photons:
        raise InputError(f"{table.name} lists {sizes.sum():,} of {photons:,} photons. Restore it as the run wrote it.")
    return list(zip(numbers.tolist(), sizes.tolist(), strict=True))

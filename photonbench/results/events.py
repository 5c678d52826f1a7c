"""`events.csv`: which ids belong to which event."""

import csv
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from photonbench.errors import InputError
from photonbench.results.ids import IdRange, ids_of_rows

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
    file = folder / "events.csv"
    damaged = InputError(f"{file} is missing or has been changed. Restore it as the run wrote it.")
    try:
        with file.open(newline="", encoding="utf-8") as lines:
            events = [(int(row["event"]), int(row["photons"])) for row in csv.DictReader(lines)]
    except (OSError, KeyError, TypeError, ValueError, csv.Error) as error:
        raise damaged from error
    if sum(size for _, size in events) != photons:
        raise damaged
    return events

"""`events.csv`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from photonbench.arrays import Array
from photonbench.errors import InputError
from photonbench.results.ids import IdRange, ids_of_rows
from photonbench.results.records import read_table
from photonbench.sources.events import Events

EVENTS_FILE = "events.csv"
_COLUMNS = ("event", "first_id", "photons")
_WRITTEN_AT_ONCE = 2**14


def event_columns(events: Events, ranges: Sequence[IdRange], part: slice = slice(None)) -> dict[str, Array]:
    sizes = events.sizes(part)
    first_ids = ids_of_rows(ranges, events.ends[part] - sizes)
    return {"event": events.numbers[part], "first_id": first_ids, "photons": sizes} | events.labels(part)


def write_events(folder: Path, events: Events, ranges: Sequence[IdRange]) -> None:
    if not events.are_listed:
        return
    names = event_columns(events, ranges, slice(0))
    line = ",".join(["%d"] * len(names)) + "\n"
    with (folder / EVENTS_FILE).open("w", newline="", encoding="utf-8") as file:
        file.write(",".join(names) + "\n")
        for start in range(0, len(events), _WRITTEN_AT_ONCE):
            columns = event_columns(events, ranges, slice(start, start + _WRITTEN_AT_ONCE)).values()
            file.writelines(map(line.__mod__, zip(*(column.tolist() for column in columns), strict=True)))


def read_events(folder: Path, photons: int) -> Events:
    """A spreadsheet may have sorted the rows."""
    table = read_table(folder / EVENTS_FILE, _COLUMNS, optional=("run",))
    numbers, sizes = (table.whole_numbers(column, 0) for column in ("event", "photons"))
    if sizes.sum() != photons:
        raise InputError(f"{table.name} lists {sizes.sum():,} of {photons:,} photons. Restore it as the run wrote it.")
    order = table.numbers("first_id").argsort(kind="stable")
    return Events(
        numbers[order], np.cumsum(sizes[order]), table.whole_numbers("run", 0)[order] if "run" in table else None
    )

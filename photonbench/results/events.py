"""`events.csv`: which ids belong to which event."""

import csv
from collections.abc import Sequence
from pathlib import Path

from photonbench.errors import InputError


def write_events(folder: Path, events: Sequence[tuple[int, int]], first_id: int) -> None:
    if not len(events):
        return
    with (folder / "events.csv").open("w", newline="", encoding="utf-8") as file:
        file.write("event,first_id,photons\n")
        for number, photons in events:
            file.write(f"{number},{first_id},{photons}\n")
            first_id += int(photons)


def read_events(folder: Path) -> list[tuple[int, int]]:
    file = folder / "events.csv"
    try:
        with file.open(newline="", encoding="utf-8") as lines:
            return [(int(row["event"]), int(row["photons"])) for row in csv.DictReader(lines)]
    except (OSError, KeyError, TypeError, ValueError, csv.Error) as error:
        raise InputError(f"{file} is missing or has been changed. Restore it as the run wrote it.") from error

"""Runs from separate jobs, added into one."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from photonbench.errors import InputError, warn
from photonbench.results.events import Events, event_rows
from photonbench.results.folder import check_room, output_folder
from photonbench.results.ids import check_apart, id_ranges
from photonbench.results.result import BY_HIT, BY_SENSOR, Result, load_result, write_summary
from photonbench.results.sensors import read_sensors, write_sensors
from photonbench.results.stores import FileStore
from photonbench.results.totals import Totals

Records = Sequence[tuple[Path, Mapping[str, Any]]]  # each folder with its record


class _Stretch(NamedTuple):
    """One range of ids within a folder."""

    first_id: int
    folder: Path
    hits: slice
    photons: slice


def merge_runs(
    folders: Sequence[str | os.PathLike[str]], out: str | os.PathLike[str], *, overwrite: bool = False
) -> Result:
    """The rows follow in the order of id. Ranges of ids may have gaps between them, but must not overlap."""
    paths = [Path(folder).expanduser() for folder in folders]
    records: Records = [(path, load_result(path).summary) for path in paths]
    check_alike(records, ("max_steps", "save", "record_points", "time_bins"))
    check_apart((part, str(path)) for path, record in records for part in id_ranges(record))
    names = load_result(paths[0]).arrays.keys()
    with output_folder(out, overwrite=overwrite) as folder:
        streamed = names - set(BY_SENSOR)
        check_room(
            folder, sum((path / f"{name}.npy").stat().st_size for path in paths for name in streamed), "Make room."
        )
        store = FileStore(folder)
        for stretch in sorted(_stretches(records), key=lambda stretch: stretch.first_id):
            for name in streamed:
                rows = stretch.hits if name in BY_HIT else stretch.photons
                store.append_file(name, stretch.folder / f"{name}.npy", rows)
        sums = {name: np.asarray(sum(load_result(path)[name] for path in paths)) for name in names - streamed}
        write_sensors(folder, [read_sensors(paths[0])], sums.pop("sensor_hits"))
        for name, array in sums.items():
            store.append(name, array)
        write_summary(folder, merged_record(records), _merged_events(records))
    return load_result(out)


def check_alike(records: Records, options: Sequence[str]) -> None:
    """Refuse other scenes, and other values of these options."""
    if not records:
        raise InputError("There is nothing to merge. Name at least one folder.")
    first_path, first = records[0]
    for path, record in records[1:]:
        if record["scene"]["digest"] != first["scene"]["digest"]:
            raise InputError(
                f"{first_path} and {path} hold other scenes: {_scene_words(first)} and {_scene_words(record)}. "
                "Only results of one GDML file with the same edits can be added."
            )
        for option in options:
            if (value := record["options"][option]) != first["options"][option]:
                raise InputError(
                    f"{first_path} has {option} {first['options'][option]}, but {path} has {value}. "
                    "Only results with the same value can be added."
                )


def merged_record(records: Records) -> dict[str, Any]:
    """That of the lowest ids, with the counts of all, and each one's own facts under `parts`."""
    totals = Totals()
    parts: list[dict[str, Any]] = []
    for _, record in records:
        totals.add(Totals.of_record(record))
        own = {name: record[name] for name in ("source", "options", "machine")}
        parts += record.get("parts") or [{**id_ranges(record)[0]._asdict(), **own}]
    first = min((record for _, record in records), key=lambda record: record["first_id"])
    common = {name: value for name, value in first.items() if name not in ("format", "files", "ranks")}
    parts.sort(key=lambda part: part["first_id"])
    return {**common, **totals.counts(), "seconds": totals.seconds, "parts": parts}


def _scene_words(record: Mapping[str, Any]) -> str:
    scene = record["scene"]
    return f"{', '.join([scene['file'], *scene['edits']])} ({scene['digest'][:8]})"


def _stretches(records: Records) -> Iterator[_Stretch]:
    for path, record in records:
        hit = row = 0
        for part in id_ranges(record):
            yield _Stretch(part.first_id, path, slice(hit, hit + part.hits), slice(row, row + part.photons))
            hit, row = hit + part.hits, row + part.photons


def _merged_events(records: Records) -> Events:
    """Where any run has events, a range of ids without them is one event."""
    if not any("events.csv" in record["files"] for _, record in records):
        return ()
    rows: list[tuple[int, int, int]] = []
    for path, record in sorted(records, key=lambda item: item[1]["first_id"]):
        ranges = id_ranges(record)
        rows += event_rows(load_result(path).events or [(0, part.photons) for part in ranges], ranges)
    events = [(number, photons) for number, _, photons in sorted(rows, key=lambda row: row[1])]
    if len({number for number, _ in events}) == len(events):
        return events
    warn("The runs use the same event numbers, so the merged events are numbered anew from 0, in the order of id.")
    return [(number, photons) for number, (_, photons) in enumerate(events)]

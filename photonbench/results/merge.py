"""Runs from separate jobs, added into one."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from photonbench.arrays import Ints
from photonbench.errors import InputError, option, warn
from photonbench.photons.rows import times
from photonbench.results.events import event_columns
from photonbench.results.folder import check_room, output_folder
from photonbench.results.ids import check_apart, id_ranges
from photonbench.results.merged_hits import MERGED_HITS, RowMerger
from photonbench.results.outputs import outputs_per
from photonbench.results.result import Result, load_result, write_summary
from photonbench.results.sensors import read_sensors, write_sensors
from photonbench.results.stores import FileStore, read_in_pieces
from photonbench.results.totals import Totals
from photonbench.sources.events import Events
from photonbench.words import counted

Records = Sequence[tuple[Path, Mapping[str, Any]]]  # each folder with its record


class _Part(NamedTuple):
    """One range of ids within a folder."""

    first_id: int
    folder: Path
    hits: slice
    photons: slice
    files: Collection[str]


def merge_runs(
    folders: Sequence[str | os.PathLike[str]], out: str | os.PathLike[str], *, overwrite: bool = False
) -> Result:
    """Add the runs in these folders into a new one at `out`, with their rows in the order of id.

    Their ranges of ids may have gaps between them, but must not overlap.
    """
    runs = [(path, load_result(path)) for path in (Path(folder).expanduser() for folder in folders)]
    records: Records = [(path, run.summary) for path, run in runs]
    check_alike(records, ("save", "record_points", "time_bins", "merge_hits", "derivatives"))
    check_apart((part, str(path)) for path, record in records for part in id_ranges(record))
    runs.sort(key=lambda item: item[1].first_id)
    names, (events, event_indices) = _array_names(runs), _merged_events([run for _, run in runs])
    streamed = [*outputs_per("photon", names), *outputs_per("hit", names)]
    with output_folder(out, overwrite=overwrite) as folder:
        size = sum(run[output.name].nbytes for _, run in runs for output in streamed if output.name in run)
        check_room(folder, size, "Make room.")
        store = FileStore(folder)
        for part in sorted(_parts_of(records), key=lambda part: part.first_id):
            for output in streamed:
                _append(store, output.name, part, part.hits if output.per == "hit" else part.photons)
        if MERGED_HITS in names:
            _merge_buckets(store, runs, events, event_indices)
        sums = {each.name: np.asarray(sum(run[each.name] for _, run in runs)) for each in outputs_per("run", names)}
        sensors = next((path for path, run in runs if "hit_time" in run), runs[0][0])  # older tables lack columns
        write_sensors(folder, [read_sensors(sensors)], sums.pop("sensor_hits"))
        for name, array in sums.items():
            store.append(name, array)
        write_summary(folder, merged_record(records), events)
    return load_result(out)


def check_alike(records: Records, options: Sequence[str]) -> None:
    """Refuse other scenes, other values of these options, and step limits that make a difference."""
    if not records:
        raise InputError("There is nothing to merge. Name at least one folder.")
    first_path, first = records[0]
    for path, record in records[1:]:
        if record["scene"]["digest"] != first["scene"]["digest"]:
            raise InputError(
                f"{first_path} and {path} hold other scenes: {_scene_words(first)} and {_scene_words(record)}. "
                "Only results of one detector can be added: with the same edits, and with the same content in every "
                "file that it reads, such as includes, meshes, efficiencies and surface tables."
            )
        for name in options:
            if (value := record["options"].get(name)) != first["options"].get(name):
                raise InputError(
                    f"{first_path} has {name} {first['options'].get(name)}, but {path} has {value}. "
                    "Only results with the same value can be added."
                )
    _check_step_limits(records)


def _check_step_limits(records: Records) -> None:
    """A lower limit makes no difference if no photon has reached it."""
    highest = _step_limit(records)
    for path, record in records:
        limit, cut = record["options"]["max_steps"], record["fates"]["cut"] - record["cascades_cut"]
        if limit < highest and cut:
            raise InputError(
                f"{path} has max_steps {limit:,}, which cut {counted(cut, 'photon')}, but another result has "
                f"{highest:,}. Run it again with {option('max_steps', highest)}."
            )


def _step_limit(records: Records) -> int:
    return max(record["options"]["max_steps"] for _, record in records)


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
    common["options"] = {**first["options"], "max_steps": _step_limit(records)}
    return {**common, **totals.counts(), "seconds": totals.seconds, "parts": parts}


def _scene_words(record: Mapping[str, Any]) -> str:
    scene = record["scene"]
    return f"{', '.join([scene['file'], *scene['edits']])} ({scene['digest'][:8]})"


def _parts_of(records: Records) -> Iterator[_Part]:
    for path, record in records:
        hit = row = 0
        for ids in id_ranges(record):
            yield _Part(ids.first_id, path, slice(hit, hit + ids.hits), slice(row, row + ids.photons), record["files"])
            hit, row = hit + ids.hits, row + ids.photons


def _array_names(runs: Sequence[tuple[Path, Result]]) -> set[str]:
    for what, has in (("track", lambda run: "track" in run), ("run", lambda run: run.event_list.runs is not None)):
        paths = {has(run): path for path, run in runs}  # type: ignore[no-untyped-call]
        if len(paths) > 1:
            raise InputError(
                f"{paths[True]} has {what} numbers, but {paths[False]} has none. "
                f"Run them again from tables that all have a column {what}, or all lack it."
            )
    return {name for _, run in runs for name in run.arrays}


def _append(store: FileStore, name: str, part: _Part, rows: slice) -> None:
    if f"{name}.npy" in part.files:
        store.append_file(name, part.folder / f"{name}.npy", rows)
        return
    for piece in read_in_pieces(part.folder / f"{name.removesuffix('_time')}.npy", rows):
        store.append(name, times(piece).astype(np.float64))  # the run was stored with float32 times alone


def _merged_events(runs: Sequence[Result]) -> tuple[Events, list[Ints]]:
    """Also, for each run, where its events have gone. If any run has events, a range of ids without them is one."""
    if not any(run.event_list.are_listed for run in runs):
        return Events.single(sum(run.photons for run in runs)), [np.zeros(1, np.int64)] * len(runs)
    tables = [event_columns(_listed_events(run), id_ranges(run.summary)) for run in runs]
    order = np.concatenate([table["first_id"] for table in tables]).argsort(kind="stable")
    joined = {name: np.concatenate([table[name] for table in tables])[order] for name in tables[0]}
    events = Events(joined["event"], np.cumsum(joined["photons"]), joined.get("run"))
    if len(np.unique(events.ranks())) < len(events):
        warn("The runs use the same event numbers, so the merged events are numbered anew from 0, in the order of id.")
        events = Events(np.arange(len(events)), events.ends, events.runs)
    return events, np.split(order.argsort(), np.cumsum([len(table["event"]) for table in tables[:-1]], dtype=int))


def _listed_events(run: Result) -> Events:
    if run.event_list.are_listed:
        return run.event_list
    sizes = np.array([part.photons for part in id_ranges(run.summary)], np.int64)
    if MERGED_HITS in run and len(sizes) > 1:
        raise InputError(
            f"The merged hits of {run.folder} add several runs as one event, and cannot be separated again to join "
            "runs that have events. Merge its parts with the others in one step."
        )
    return Events(np.zeros(len(sizes), np.int64), np.cumsum(sizes))


def _merge_buckets(
    store: FileStore, runs: Sequence[tuple[Path, Result]], events: Events, event_indices: Sequence[Ints]
) -> None:
    all_ranks = events.ranks()
    new_ranks = [  # for each run, by the rank that an event has within it
        all_ranks[indices[run.event_list.by_rank]] for (_, run), indices in zip(runs, event_indices, strict=True)
    ]
    merger = RowMerger(events, runs[0][1].summary["options"]["merge_hits"], np.concatenate(new_ranks))
    for (path, run), ranks in zip(runs, new_ranks, strict=True):
        for rows in read_in_pieces(path / f"{MERGED_HITS}.npy"):
            for complete in merger.add_renumbered(rows, ranks[run.event_list.ranks_of(rows)]):
                store.append(MERGED_HITS, complete)
    store.append(MERGED_HITS, merger.finish())

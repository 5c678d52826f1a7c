"""Summaries of runs that are over: results of ours, and folders of Opticks's arrays."""

import os
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from photonbench.arrays import Array, Rows
from photonbench.errors import InputError
from photonbench.photons import rows
from photonbench.photons.flags import HISTORY_LENGTH, Flag
from photonbench.results.records import folder_kind
from photonbench.results.result import Result, load_result
from photonbench.results.stores import open_array
from photonbench.validation.summary import SUMMARY_ARRAYS, Summarizer, Summary

ResultLike = Result | str | os.PathLike[str]

_PIECE = 500_000  # photons read at once
_LAYOUTS = {"photon": ((4, 4), np.float32), "seq": ((2, 2), np.uint64)}


@dataclass(frozen=True, eq=False)
class SavedRun:
    label: str
    record: Mapping[str, Any] | None  # run.json; None for Opticks's arrays
    summary: Summary


def read_saved(result: ResultLike) -> SavedRun:
    if isinstance(result, Result):
        label = result.folder.name if result.folder else result.summary["options"]["backend"]
        return SavedRun(label, result.summary, _own_summary(result))
    folder = Path(result).expanduser()
    if folder.is_dir() and folder_kind(folder) is None and not (folder / "run.json").exists():
        return SavedRun(folder.resolve().name, None, _opticks_summary(folder))
    return read_saved(load_result(folder))


def _own_summary(result: Result) -> Summary:
    summarizer = Summarizer(result.summary["options"]["max_steps"])
    arrays = {name: result[name] for name in SUMMARY_ARRAYS if name in result.arrays}
    hits, taken = arrays.pop("hit", None), 0
    for start, count, piece in _pieces(result.photons, arrays):
        if hits is not None:
            stop = _hits_before(hits, result.first_id, start + count)
            piece["hit"], taken = hits[taken:stop], stop
        elif "photon" in piece and not result.summary["branches"]:
            piece["hit"] = _detected(piece["photon"])
        summarizer.add(count, piece)
    return summarizer.summary()


def _opticks_summary(folder: Path) -> Summary:
    arrays = {name: _opticks_array(folder / f"{name}.npy") for name in _LAYOUTS if (folder / f"{name}.npy").exists()}
    lengths = {len(array) for array in arrays.values()}
    if not arrays:
        raise InputError(
            f"{folder} holds neither a run of photonbench nor Opticks's photon.npy or seq.npy. "
            "Name the folder of one event, such as A000."
        )
    if len(lengths) > 1:
        raise InputError(
            f"In {folder}, photon.npy has {len(arrays['photon']):,} photons and seq.npy {len(arrays['seq']):,}. "
            "Take both from one event."
        )
    summarizer = Summarizer(HISTORY_LENGTH)
    for start, count, piece in _pieces(lengths.pop(), arrays):
        if "photon" in piece:
            _check_flags(piece["photon"], folder / "photon.npy", start)
            piece["hit"] = _detected(piece["photon"])
        summarizer.add(count, piece)
    return summarizer.summary()


def _opticks_array(file: Path) -> Array:
    array, (shape, dtype) = open_array(file), _LAYOUTS[file.stem]
    if array.shape[1:] != shape or array.dtype != dtype:
        raise InputError(
            f"{file} is {array.dtype} of shape {array.shape}. It must be {np.dtype(dtype)} of shape "
            f"(N, {shape[0]}, {shape[1]}), as Opticks saves it."
        )
    return array


def _check_flags(photons: Rows, file: Path, start: int) -> None:
    flags = rows.last_flags(photons)
    for row in np.flatnonzero((np.bitwise_count(flags) != 1) | (flags <= Flag.TO.value))[:1]:
        raise InputError(
            f"{file}: row {start + row} has the flag {flags[row]:#x}, which ends no step. "
            "Give the photons as they are after the simulation."
        )


def _pieces(photons: int, arrays: Mapping[str, Array]) -> Iterator[tuple[int, int, dict[str, Array]]]:
    for start in range(0, photons, _PIECE):
        piece = {name: np.ascontiguousarray(array[start : start + _PIECE]) for name, array in arrays.items()}
        yield start, min(_PIECE, photons - start), piece


def _hits_before(hits: Rows, first_id: int, row: int) -> int:
    """By bisection, which reads little of a file."""
    return bisect_left(range(len(hits)), row, key=lambda hit: rows.row_numbers(hits[hit : hit + 1], first_id)[0])


def _detected(photons: Rows) -> Rows:
    """As hits, each with an id of its own: another program's ids may be absent."""
    hits = photons[rows.last_flags(photons) == Flag.SD]
    hits.view(np.uint32)[:, 3, 2] = np.arange(len(hits))
    return hits

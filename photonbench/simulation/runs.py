"""One job to its result, in memory or in a folder."""

import math
import os
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from photonbench.arrays import Array
from photonbench.backends.base import Job
from photonbench.errors import InputError
from photonbench.results.folder import check_room, output_folder
from photonbench.results.identity import scene_record
from photonbench.results.result import Result, load_result, write_summary
from photonbench.results.sensors import sensor_pieces, write_sensors
from photonbench.results.stores import FileStore, MemoryStore, empty_array
from photonbench.results.tallies import SensorTally, TimeBins
from photonbench.results.totals import Totals
from photonbench.simulation.engine import Engine

_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def run_in_memory(engine: Engine, job: Job, bins: TimeBins | None = None) -> Result:
    """Any job will do: its result has the arrays that `job.keep` names."""
    started = time.perf_counter()
    if (size := _fixed_size(job)) > _MEMORY:
        raise InputError(
            f"The arrays need {size / 1e9:,.1f} GB, and this machine has {_MEMORY / 1e9:,.1f} GB of memory. "
            "Write them to a folder with `out`, or save fewer."
        )
    tally = SensorTally(engine.sensor_count, bins) if bins or "hit" not in job.keep else None
    store = MemoryStore()
    totals = _fly_into(store, engine, job, tally)
    arrays: Mapping[str, Array] = store.arrays() | (tally.arrays() if tally else {})
    engine.review(totals, job.max_steps)
    return Result(_summary(engine, job, bins, totals, started), arrays, job.light.events, engine.scene)


def run_to_folder(
    engine: Engine, job: Job, bins: TimeBins | None, out: str | os.PathLike[str], overwrite: bool
) -> Result:
    started = time.perf_counter()
    tally = SensorTally(engine.sensor_count, bins)
    with output_folder(out, overwrite=overwrite) as folder:
        check_room(folder, _fixed_size(job), "Lower --count, or keep fewer arrays with --save.")
        store = FileStore(folder)
        totals = _fly_into(store, engine, job, tally)
        engine.review(totals, job.max_steps)
        tallies = tally.arrays()
        for name, array in tallies.items():
            store.append(name, array)
        write_sensors(folder, sensor_pieces(engine.scene), tallies["sensor_hits"])
        write_summary(folder, _summary(engine, job, bins, totals, started), job.light.events)
    return replace(load_result(Path(out).expanduser()), scene=engine.scene)


def _fixed_size(job: Job) -> int:
    """The bytes of the arrays that have a row for every photon."""
    arrays = (empty_array(name, job.record_points) for name in job.keep - {"hit"})
    return len(job.rows) * sum(array.itemsize * math.prod(array.shape[1:]) for array in arrays)


def _fly_into(store: MemoryStore | FileStore, engine: Engine, job: Job, tally: SensorTally | None) -> Totals:
    totals = Totals()
    for batch in engine.fly(replace(job, tally=tally) if tally else job, totals):
        for name in job.keep:
            store.append(name, batch.arrays[name])
        if tally:
            tally.add(batch.tally)
    if not totals.photons:
        for name in job.keep:
            store.append(name, empty_array(name, job.record_points))
    return totals


def _summary(engine: Engine, job: Job, bins: TimeBins | None, totals: Totals, started: float) -> dict[str, Any]:
    return {
        "scene": scene_record(engine.scene),
        "source": job.light.describe(),
        "seed": job.seed,
        "first_id": job.first_id + job.rows.start,
        **totals.counts(),
        "sensors": engine.sensor_count,
        "seconds": {**engine.backend.seconds, **totals.seconds, "wall": time.perf_counter() - started},
        "options": {
            **engine.describe(job),
            "save": sorted(job.keep),
            "record_points": job.record_points,
            "time_bins": [bins.start, bins.stop, int(bins.count)] if bins else None,
        },
    }

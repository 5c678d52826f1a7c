"""One job to its result, in memory or in a folder."""

import os
import shutil
import time
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any

from photonbench.arrays import Array
from photonbench.backends.base import Job, Tally
from photonbench.errors import InputError, option
from photonbench.results.folder import check_room
from photonbench.results.merged_hits import MERGED_HITS, BucketTally, RowMerger
from photonbench.results.outputs import outputs_per, with_companions
from photonbench.results.result import Result, write_summary
from photonbench.results.sensors import sensor_pieces, write_sensors
from photonbench.results.stores import MEMORY, FileStore, MemoryStore, open_array, read_in_pieces
from photonbench.results.tallies import NO_BINNING, Binning
from photonbench.results.totals import Totals
from photonbench.sensitivity.losses import loss_labels
from photonbench.simulation.derivatives import DERIVATIVE_SUMS, DerivativeTally
from photonbench.simulation.engine import Engine
from photonbench.simulation.ranks import ONE_PROCESS, Ranks
from photonbench.simulation.tallies import TALLIES
from photonbench.sources.events import Events

Store = MemoryStore | FileStore


def run_in_memory(engine: Engine, job: Job, binning: Binning = NO_BINNING) -> Result:
    """Any job will do: its result has the arrays that `job.keep` names, and those that come with them."""
    run = _Run(engine, job, binning, counts_sensors=False)
    if (size := run.fixed_size()) > MEMORY:
        raise InputError(
            f"The arrays need {size / 1e9:,.1f} GB, and this machine has {MEMORY / 1e9:,.1f} GB of memory. "
            f"Write them to a folder with {option('out')}, or save fewer."
        )
    store = MemoryStore(len(job.rows))
    run.propagate_into(store, job.rows)
    run.finish_rows(store)
    engine.review(run.totals, job.max_steps)
    arrays = store.arrays() | run.sums
    return Result(run.summary(), arrays, run.events, engine.scene)


def run_to_folder(
    engine: Engine,
    job: Job,
    binning: Binning,
    out: str | os.PathLike[str],
    overwrite: bool,
    ranks: Ranks = ONE_PROCESS,
) -> None:
    """Each further rank writes its rows into a folder of its own, and the first appends them to its files."""
    run, own = _Run(engine, job, binning, counts_sensors=True), ranks.share(job.rows)
    with ranks.output_folder(out, overwrite=overwrite) as folder:
        if ranks.is_first:
            cure = f"Lower {option('count')}, or keep fewer arrays with {option('save')}."
            check_room(folder, run.fixed_size(), cure)
        store = FileStore(folder if ranks.is_first else folder / f"rank-{ranks.rank}")
        store.folder.mkdir(exist_ok=True)
        run.propagate_into(store, own)
        if not ranks.is_first:
            run.hand_over(store)
        shares = ranks.gather((run.totals, ranks.describe(job.first_id, [own], run.totals.seconds)))
        if not ranks.is_first:
            return
        for rank, (totals, _) in enumerate(shares[1:], 1):
            run.take_over(folder / f"rank-{rank}", totals, store)
        run.finish_rows(store)
        engine.review(run.totals, job.max_steps)
        engine.review_hits(run.totals.fates)
        write_sensors(folder, sensor_pieces(engine.scene), run.sums.pop("sensor_hits"))
        for name, array in run.sums.items():
            store.append(name, array)
        write_summary(folder, run.summary() | {"ranks": [share for _, share in shares]}, run.events)


class _Run:
    """All that is added up over the batches and ranks of a run. The rows go to a store as they come."""

    def __init__(self, engine: Engine, job: Job, binning: Binning, *, counts_sensors: bool) -> None:
        self._started, self._engine, self._job, self._binning = time.perf_counter(), engine, job, binning
        self.totals, self.events = Totals(), job.source.events or Events.single(job.source.count)
        self._lengths = job.axis_lengths(engine.scene)
        names = _outputs_of(job, binning, counts_sensors=counts_sensors)
        self._tallies = {name: make(engine, job, binning) for name, make in TALLIES.items() if name in names}
        self._keep = names.difference(TALLIES)
        self._streamed = [*outputs_per("photon", names), *outputs_per("hit", names)]
        self.sums = {output.name: output.empty(self._lengths) for output in outputs_per("run", self._keep)}
        self.sums |= {name: tally.sums for name, tally in self._tallies.items()}
        self._merger = RowMerger(self.events, binning.merge_hits) if binning.merge_hits else None

    def fixed_size(self) -> int:
        """The bytes of the arrays that have a row for every photon."""
        return len(self._job.rows) * sum(each.row_bytes(self._lengths) for each in outputs_per("photon", self._keep))

    def propagate_into(self, store: Store, rows: range) -> None:
        buckets = BucketTally(self.events, width) if (width := self._binning.merge_hits) else None
        tallies: dict[str, Tally] = {**self._tallies, **({MERGED_HITS: buckets} if buckets else {})}
        to_disk = isinstance(store, FileStore) and bool(self._streamed or buckets)
        job = replace(self._job, rows=rows, keep=self._keep, tallies=tallies, goes_to_disk=to_disk)
        for batch in self._engine.propagate(job, self.totals):
            for name, array in batch.arrays.items():
                if name in self.sums:
                    self.sums[name] += array
                else:
                    store.append(name, array)
            for name, tally in self._tallies.items():
                tally.add(batch.tallies[name])
            if buckets:
                self._add_merged_hits(store, buckets.rows_of(batch.tallies[MERGED_HITS]))
        if isinstance(derivatives := self._tallies.get(DERIVATIVE_SUMS), DerivativeTally):
            derivatives.finish(job)
        if not rows:
            for output in self._streamed:
                store.append(output.name, output.empty(self._lengths))

    def finish_rows(self, store: Store) -> None:
        if self._merger:
            store.append(MERGED_HITS, self._merger.finish())

    def hand_over(self, store: FileStore) -> None:
        """Leave all that this rank has in its folder."""
        self.finish_rows(store)
        for name, array in self.sums.items():
            store.append(name, array)

    def take_over(self, folder: Path, totals: Totals, store: FileStore) -> None:
        """Add what the next rank has handed over."""
        self.totals.add_concurrent(totals)
        for output in self._streamed:
            store.append_file(output.name, folder / f"{output.name}.npy")
        for name, array in self.sums.items():
            array += open_array(folder / f"{name}.npy")
        if self._merger:
            for rows in read_in_pieces(folder / f"{MERGED_HITS}.npy"):
                self._add_merged_hits(store, rows)
        shutil.rmtree(folder)

    def summary(self) -> dict[str, Any]:
        job, bins = self._job, self._binning.time_bins
        return {
            **self._engine.record(job, self.totals, time.perf_counter() - self._started),
            "options": {
                **self._engine.describe(job),
                "save": sorted(job.keep),
                "record_points": job.record_points if "record" in job.keep else None,
                "time_bins": list(astuple(bins)) if bins else None,
                "merge_hits": self._binning.merge_hits,
                "derivatives": list(map(asdict, job.parameters)) or None,
            },
            **({"loss_labels": loss_labels(self._engine.scene)} if "losses" in job.keep else {}),
        }

    def _add_merged_hits(self, store: Store, rows: Array) -> None:
        assert self._merger
        for complete in self._merger.add(rows):
            store.append(MERGED_HITS, complete)


def _outputs_of(job: Job, binning: Binning, *, counts_sensors: bool) -> frozenset[str]:
    """Those that were asked for, and those that follow from them and from the options."""
    has_hits = "hit" in job.keep
    implied = {
        "track": has_hits and job.source.has_tracks,
        "path_sums": has_hits and job.scored,
        "sensor_hits": counts_sensors or binning.time_bins or not has_hits,
        "sensor_times": binning.time_bins,
        DERIVATIVE_SUMS: job.parameters,
    }
    return with_companions(job.keep).union(name for name, is_implied in implied.items() if is_implied)

"""A table of particles' steps as a source, such as include/photonbench_steps.hh writes.

The table is read once, piece by piece, into a `RowStore`. Its photons are then counted a block of steps at a time, in
the order of events, and each block is read again when its photons are generated.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from photonbench.arrays import Array, Ints
from photonbench.columns import Columns
from photonbench.errors import InputError, warn
from photonbench.scene.scene import Scene
from photonbench.sources.base import is_late, warn_of_late_times
from photonbench.sources.deposits import move_into_scintillators
from photonbench.sources.emitters import StepBlock
from photonbench.sources.events import EventIndex, RowOrder, SortedEvents, events_of
from photonbench.sources.generated import StepSource
from photonbench.sources.media import scintillating, step_media
from photonbench.sources.request import Request
from photonbench.sources.row_store import RowStore
from photonbench.sources.sampling.steps import CountingTask
from photonbench.sources.step_columns import step_reader
from photonbench.sources.steps import BLOCK_STEPS, MAX_STEPS, PROCESS_NAMES, check_total, explain_missing_yields

_FEWEST_COARSE_STEPS, _COARSE_FRACTION = 100, 0.2  # of the Cherenkov light; fewer may just end in hard interactions


def step_table_source(
    pieces: Iterable[Columns], processes: tuple[bool, bool], request: Request, more_description: dict[str, Any]
) -> StepSource:
    table = _StepTable()
    sorted_events = table.read(pieces, request)
    block_rows, ends = table.count_photons(sorted_events.starts, processes, request)
    if not (table.has_speeds or processes[1]):
        warn(f"{table.name} gives no Cherenkov light, since it has no column beta0 with the particles' speeds.")
    elif not (table.has_speeds or block_rows[-1]):
        table.explain_darkness(request.scene, is_one_event=len(ends) < 2 and "digest" not in more_description)
    count = request.count_of(int(block_rows[-1]), table.name)
    light = [name for name, is_on in zip(PROCESS_NAMES, processes, strict=True) if is_on]
    *runs, numbers = sorted_events.labels
    events = events_of(numbers, ends, count, *runs)
    description = {"steps": table.name, "light": light, **more_description}
    source = StepSource(request, count, description, events, block_rows, table.block)
    source.has_tracks = table.has_tracks
    return source


class _StepTable:
    name: str
    has_speeds = has_tracks = False
    _order: RowOrder
    _last_read: tuple[int, Any] = (-1, None)

    def __init__(self) -> None:
        self._steps, self._tracks = RowStore(), RowStore()  # in the table's order
        self._materials, self._first_rows = RowStore(), RowStore()  # in the order of events

    def read(self, pieces: Iterable[Columns], request: Request) -> SortedEvents:
        """The events' labels are their runs, if the table has any, and their numbers."""
        has_late_times = False
        for number, piece in enumerate(pieces):
            reader = step_reader(piece)
            if number == 0:
                self.name, labels, index = piece.name, reader.labels, EventIndex(len(reader.labels))
                if reader.warning:
                    warn(reader.warning)
            steps = reader.read(piece)
            if reader.has_step_ends:
                move_into_scintillators(steps, request)
            index.append([piece.whole_numbers(column, 0) for column in labels])
            self._steps.append(steps)
            if reader.has_tracks:
                self._tracks.append(piece.whole_numbers("track", 0))
            self.has_speeds |= reader.has_speeds
            has_late_times |= bool(np.count_nonzero(is_late(steps["t0"])))
            if len(self._steps) > MAX_STEPS:
                raise InputError(f"{self.name} has more than {MAX_STEPS:,} steps. Split it into several runs.")
        if has_late_times:
            warn_of_late_times(self.name)
        self.has_tracks = reader.has_tracks and len(self._tracks) == len(self._steps)
        self._order, events = index.sorted()
        return events

    def count_photons(self, event_starts: Ints, processes: tuple[bool, bool], request: Request) -> tuple[Ints, Ints]:
        """Gives the first row of each block with the row after the last, and the end of each event's rows."""
        media = step_media(request.scene)
        block_rows, event_rows = [0], np.empty(len(event_starts) + 1, np.int64)
        warnings = _Warnings()
        for start in range(0, len(self._steps), BLOCK_STEPS):
            origins, steps = self._sorted_steps(start)
            task = CountingTask(media, steps, None, 1, start, processes, request.seed, request.first_id)
            counts = request.count_photons(task)
            photons, materials = counts["photons"], np.ascontiguousarray(counts["material"])
            if np.count_nonzero(missing := photons[:, 1] < 0):
                explain_missing_yields(request.scene, steps, materials, missing)
                photons[missing, 1] = 0
            warnings.add(origins, steps, materials, photons[:, 0] if self.has_speeds else None)
            first_rows = np.empty(photons.size + 1, np.int64)
            first_rows[0], first_rows[1::2], first_rows[2::2] = block_rows[-1], photons[:, 0], photons[:, 1]
            first_rows.cumsum(out=first_rows)
            check_total(first_rows[-1], self.name)
            events = slice(*event_starts.searchsorted([start, start + len(steps)]))
            event_rows[events] = first_rows[2 * (event_starts[events] - start)]
            block_rows.append(int(first_rows[-1]))
            self._materials.append(materials)
            self._first_rows.append(first_rows[1:] if start else first_rows)
        warnings.warn(self.name)
        event_rows[-1] = block_rows[-1]
        return np.array(block_rows), event_rows[1:]

    def explain_darkness(self, scene: Scene, *, is_one_event: bool) -> None:
        """For deposits that gave no light. A single event may well miss the scintillator."""
        names, is_scintillator = list(scene.materials), scintillating(step_media(scene))
        if not is_scintillator.any():
            warn(f"{self.name} holds energy deposits alone, but no material scintillates, so there is no light.")
        elif len(self._steps) and not is_one_event:
            met = [number for number in np.unique(self._materials[:BLOCK_STEPS]).tolist() if number >= 0]
            if met and not is_scintillator[met].any():
                warn(
                    f"{self.name} gives no light. Its deposits lie in {', '.join(repr(names[n]) for n in met[:5])}, "
                    "and not in a scintillator. Check the unit and the origin of the positions."
                )

    def block(self, number: int) -> StepBlock:
        start = number * BLOCK_STEPS
        origins, steps = self._sorted_steps(start)
        stop = start + len(steps)
        tracks = self._tracks[origins if len(self._order.places) else slice(start, stop)] if self.has_tracks else None
        return StepBlock(
            steps, self._materials[start:stop], self._first_rows[2 * start : 2 * stop + 1], origins, tracks
        )

    def _sorted_steps(self, start: int) -> tuple[Ints, Array]:
        """A block's rows of the table, and their steps. A backend uploads the same array only once."""
        if start != self._last_read[0]:
            stop = min(start + BLOCK_STEPS, len(self._steps))
            origins = self._order.rows(start, stop)
            self._last_read = start, (origins, self._steps[origins if len(self._order.places) else slice(start, stop)])
        return self._last_read[1]


@dataclass
class _Warnings:
    """Counts the steps that deserve a warning. A coarse one gives Cherenkov light, and loses half its speed or more."""

    outside: int = 0
    first_outside: int = 0
    coarse: int = 0
    coarse_photons: int = 0
    cherenkov_photons: int = 0

    def add(self, origins: Ints, steps: Array, materials: Ints, cherenkov: Ints | None) -> None:
        if outside := int(np.count_nonzero(is_outside := materials < 0)):
            self.first_outside = self.first_outside if self.outside else int(origins[is_outside.argmax()])
            self.outside += outside
        if cherenkov is not None:
            coarse = cherenkov[2 * steps["beta1"] < steps["beta0"]]
            self.coarse += int(np.count_nonzero(coarse))
            self.coarse_photons += int(coarse.sum())
            self.cherenkov_photons += int(cherenkov.sum())

    def warn(self, name: str) -> None:
        if self.outside:
            warn(
                f"{name}: {self.outside:,} of its steps lie outside the world and give no light, such as row "
                f"{self.first_outside} (counted from 0, below the header). Check the unit of the positions."
            )
        if self.coarse >= _FEWEST_COARSE_STEPS and self.coarse_photons > _COARSE_FRACTION * self.cherenkov_photons:
            warn(
                f"{name}: {self.coarse_photons / self.cherenkov_photons:.0%} of the Cherenkov light comes from steps "
                "in which the particle loses half its speed or more. The table does not say how it slows and scatters "
                "there, so that light is only approximate. The current photonbench_steps.hh keeps such steps short."
            )

"""Photons that are made from their seed and id, wherever they are needed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from photonbench.arrays import Floats, Ints, groups
from photonbench.errors import InputError
from photonbench.photons.births import BIRTH_SHAPE, pack_births
from photonbench.photons.flags import Flag
from photonbench.sources.base import PhotonSource
from photonbench.sources.emitters import Emitters, Kind, StepBlock
from photonbench.sources.events import Events
from photonbench.sources.media import step_media
from photonbench.sources.request import Request
from photonbench.sources.sampling import steps
from photonbench.sources.sampling.draws import MAX_TRIES, Births, Draws, RejectionError
from photonbench.sources.sampling.lamps import lamp_births
from photonbench.sources.sampling.torches import torch_births

_FLAGS = {Kind.LAMP: Flag.TO, Kind.TORCH: Flag.TO, Kind.CHERENKOV: Flag.CK, Kind.SCINTILLATION: Flag.SI}
_AT_ONCE = 2**13  # photons whose temporaries stay in the cache

_Groups = Iterator[tuple[Ints, Kind, Births]]  # places among some photons, and how those there start


@dataclass(eq=False, repr=False)
class GeneratedSource(PhotonSource):
    emitters: Emitters
    request: Request
    count: int
    description: dict[str, Any]
    origins: Ints | None = None  # by emitter: the row of the user's table; None if that is the emitter's own number
    events: Events | None = None

    @property
    def first_id(self) -> int:
        return self.request.first_id

    def describe(self) -> dict[str, Any]:
        return self.description

    def births(self, start: int, stop: int) -> Floats:
        return self.take_births(np.arange(start, stop))

    def take_births(self, numbers: Ints) -> Floats:
        births = np.empty((len(numbers), *BIRTH_SHAPE))
        for start in range(0, len(numbers), _AT_ONCE):
            part = np.asarray(numbers[start : start + _AT_ONCE], np.int64)
            try:
                for places, kind, found in self._sample(part, Draws(self.request.seed, self._ids(part))):
                    births[start + places] = pack_births(*found, _FLAGS[kind])
            except RejectionError as error:
                raise self._rejection_error(error.args[0]) from None
        return births

    def source_rows(self, numbers: Ints) -> Ints:
        origins = np.arange(len(self.emitters.kinds)) if self.origins is None else self.origins
        return _by_photon(origins, self.emitters.first_rows, numbers)

    def blocks(self, rows: range) -> Iterator[tuple[range, StepBlock | None]]:
        """These rows in parts, each with the steps that give its photons, if steps do."""
        yield rows, None

    def _sample(self, numbers: Ints, draws: Draws) -> _Groups:
        tables = self.emitters
        emitters = _holding(tables.first_rows, numbers)
        for kind, places in groups(tables.kinds[emitters]):
            these, records = emitters[places], tables.records[emitters[places]]
            match kind:
                case Kind.LAMP:
                    found = lamp_births(tables, tables.lamps[0], numbers[places], draws[places], self.request.locator)
                case Kind.TORCH:
                    first, end = tables.first_rows[these], tables.first_rows[these + 1]
                    found = torch_births(tables.torches[records], numbers[places] - first, end - first, draws[places])
                case Kind.CHERENKOV:
                    found = steps.cherenkov_births(tables, tables.cherenkovs[records], draws[places])
                case _:
                    found = steps.scintillation_births(tables, tables.scintillations[records], draws[places])
            yield places, Kind(kind), found

    def _rejection_error(self, photon_id: int) -> InputError:
        row = self.source_rows(np.array([photon_id - self.request.first_id]))[0]
        return InputError(
            f"Photon {photon_id}, from row {row} of the source, found no start in {MAX_TRIES:,} tries: its volume, "
            "its torch's ranges or its Cherenkov spectrum is all but empty. Widen that, or leave it out."
        )


class StepSource(GeneratedSource):
    """The light of steps. Block b gives rows `block_rows[b]` to `block_rows[b + 1]`, and is read on demand."""

    def __init__(
        self,
        request: Request,
        count: int,
        description: dict[str, Any],
        events: Events | None,
        block_rows: Ints,
        read_block: Callable[[int], StepBlock],
    ) -> None:
        super().__init__(step_media(request.scene), request, count, description, events=events)
        self._block_rows, self._read_block = block_rows, read_block
        self._blocks: dict[int, StepBlock] = {}  # the last two that were read

    def blocks(self, rows: range) -> Iterator[tuple[range, StepBlock]]:
        start = rows.start
        while start < rows.stop:
            number = int(self._block_rows.searchsorted(start, side="right")) - 1
            stop = min(rows.stop, int(self._block_rows[number + 1]))
            yield range(start, stop), self._block(number)
            start = stop

    def source_rows(self, numbers: Ints) -> Ints:
        return self._of_steps(numbers, lambda block: block.origins)

    def track_ids(self, numbers: Ints) -> Ints:
        return self._of_steps(numbers, lambda block: block.tracks)

    def _block(self, number: int) -> StepBlock:
        if (block := self._blocks.get(number)) is None:
            block = self._read_block(number)
            self._blocks = dict([*self._blocks.items(), (number, block)][-2:])
        return block

    def _of_steps(self, numbers: Ints, column: Callable[[StepBlock], Any]) -> Ints:
        values, ends = np.empty(len(numbers), np.int64), np.searchsorted(numbers, self._block_rows)
        for number in np.flatnonzero(np.diff(ends)).tolist():
            block, part = self._block(number), slice(ends[number], ends[number + 1])
            first_rows = block.first_rows[::2]
            by_step = np.tile(column(block), (len(first_rows) - 1) // len(block.steps))
            values[part] = _by_photon(by_step, first_rows, numbers[part])
        return values

    def _sample(self, numbers: Ints, draws: Draws) -> _Groups:
        for number, in_block in groups(_holding(self._block_rows, numbers)):
            block = self._block(number)
            emitters = _holding(block.first_rows, numbers[in_block])
            for is_scintillation, chosen in groups(emitters % 2):
                used, of_photon = np.unique(emitters[chosen] // 2 % len(block.steps), return_inverse=True)
                kind, lower, sample = _PROCESSES[is_scintillation]
                records, places = lower(self.emitters, block.steps[used], block.materials[used]), in_block[chosen]
                yield places, kind, sample(self.emitters, records[of_photon], draws[places])


_PROCESSES = (
    (Kind.CHERENKOV, steps.cherenkov_records, steps.cherenkov_births),
    (Kind.SCINTILLATION, steps.scintillation_records, steps.scintillation_births),
)


def _holding(first_rows: Ints, numbers: Ints) -> Ints:
    """Which of the ranges that start at `first_rows` holds each number."""
    return np.searchsorted(first_rows, numbers, side="right") - 1


def _by_photon(values: Ints, first_rows: Ints, numbers: Ints) -> Ints:
    """The value of the range that holds each of the ascending numbers. It searches once a range, not once a number."""
    if not len(numbers):
        return np.zeros(0, np.int64)
    first, last = _holding(first_rows, numbers[[0, -1]])
    return np.repeat(values[first : last + 1], np.diff(np.searchsorted(numbers, first_rows[first : last + 2])))

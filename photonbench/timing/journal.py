"""The files that grow while a sweep runs. Each line is written when it is known, so a kill loses at most one."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

from photonbench.simulation.ranks import Ranks
from photonbench.timing.samples import SAMPLES, Sample

ANSWERS = "answers.jsonl"  # a line for each contender in each scene, once it is finished


class Journal:
    """The first rank writes; all know what an earlier attempt left."""

    def __init__(self, folder: Path, ranks: Ranks) -> None:
        self._folder, self._writes = folder, ranks.is_first
        rows, answers = (ranks.broadcast(self._whole_lines(name)) for name in (SAMPLES, ANSWERS))
        kinds = Sample.__annotations__
        self.earlier = [Sample(**{key: kinds[key](cell) for key, cell in row.items()}) for row in csv.DictReader(rows)]
        self.answers: list[dict[str, Any]] = [json.loads(line) for line in answers]
        if not rows:
            self._append_row(field.name for field in fields(Sample))

    def keep(self, sample: Sample) -> None:
        self._append_row(f"{value:.6g}" if isinstance(value, float) else value for value in astuple(sample))

    def finish(self, answer: dict[str, Any]) -> None:
        self.answers.append(answer)
        self._append(ANSWERS, json.dumps(answer, separators=(",", ":")) + "\n")

    def _whole_lines(self, name: str) -> list[str]:
        """A kill or a full disk may have torn the last line, which is then cut off."""
        if not self._writes:
            return []
        with (self._folder / name).open("ab+") as file:
            file.seek(0)
            whole = b"".join(line for line in file if line.endswith(b"\n"))
            file.truncate(len(whole))
        return whole.decode().splitlines()

    def _append_row(self, cells: Iterable[object]) -> None:
        csv.writer(line := io.StringIO(), lineterminator="\n").writerow(cells)
        self._append(SAMPLES, line.getvalue())

    def _append(self, name: str, line: str) -> None:
        if self._writes:
            with (self._folder / name).open("ab") as file:
                file.write(line.encode())

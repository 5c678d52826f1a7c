"""A finished validation, and its folder."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from photonbench.errors import InputError
from photonbench.results.records import read_record, write_record
from photonbench.validation.aligned import Agreement, Group
from photonbench.validation.chi_square import ChiSquare
from photonbench.validation.partings import Place
from photonbench.validation.statistical import Statistics
from photonbench.validation.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Two backends or two results compared. `passed` is the verdict."""

    labels: tuple[str, str]
    summaries: tuple[Summary, Summary]
    evidence: Agreement | Statistics  # photon by photon, or statistical
    notes: tuple[str, ...]  # what a reader should know beside the verdict
    runs: tuple[Mapping[str, Any], Mapping[str, Any]]  # the scene, source and options of each side, where known
    machine: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"<Validation of {' against '.join(self.labels)}. {self.verdict}>"

    @property
    def passed(self) -> bool:
        return self.evidence.passed

    @property
    def verdict(self) -> str:
        """PASS or FAIL, and why, in one sentence."""
        word, evidence = "PASS" if self.passed else "FAIL", self.evidence
        if isinstance(evidence, Agreement):
            return (
                f"{word}: {evidence.differing:,} of {evidence.photons:,} photons differ, "
                f"{evidence.differing - evidence.real:,} by rounding and {evidence.real:,} for real, "
                f"where {evidence.allowed:,} may."
            )
        finding = f"the runs differ in their {', '.join(evidence.failed)}" if evidence.failed else "the runs agree"
        return f"{word}: {finding}, at a false-alarm rate of at most {100 * evidence.false_alarm_rate:g}%."


def write_validation(folder: Path, validation: Validation) -> None:
    """The last file of a validation's folder."""
    method = "aligned" if isinstance(validation.evidence, Agreement) else "statistical"
    content = {
        "passed": validation.passed,
        "verdict": validation.verdict,
        "labels": validation.labels,
        "notes": validation.notes,
        "runs": validation.runs,
        "machine": validation.machine,
        method: asdict(validation.evidence),
        "summaries": [summary.to_json() for summary in validation.summaries],
    }
    write_record(folder, "validation", content)


def load_validation(folder: str | os.PathLike[str]) -> Validation:
    """Open the folder of a validation."""
    record = read_record(folder, "validation")
    try:
        first, second = map(Summary.from_json, record["summaries"])
        evidence = _agreement(**record["aligned"]) if "aligned" in record else _statistics(**record["statistical"])
        labels, notes, runs = (tuple(record[key]) for key in ("labels", "notes", "runs"))
        return Validation(labels, (first, second), evidence, notes, runs, record["machine"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{Path(folder, 'validation.json')} is damaged ({error}). Validate again.") from error


def _agreement(groups: list[dict[str, Any]], **rest: Any) -> Agreement:
    def place(outcomes: list[str], **names: str) -> Place:
        return Place(**names, outcomes=(outcomes[0], outcomes[1]))

    return Agreement(groups=tuple(Group(**{**group, "place": place(**group["place"])}) for group in groups), **rest)


def _statistics(tests: dict[str, dict[str, Any]], false_alarm_rate: float) -> Statistics:
    return Statistics({name: ChiSquare(**test) for name, test in tests.items()}, false_alarm_rate)

"""Whether two runs on unrelated random streams come from the same physics."""

from dataclasses import dataclass

import numpy as np

from photonbench.arrays import Ints
from photonbench.errors import InputError
from photonbench.validation.chi_square import ChiSquare, chi_square
from photonbench.validation.histograms import side_by_side
from photonbench.validation.summary import Summary

FALSE_ALARM_RATE = 0.01
FEWEST_PHOTONS = 100
OTHER_HISTORIES = "all others"

_MOST_BINS = {"times": 20, "wavelengths": 20}  # a shift or a stretch shows best in few bins
# The chi-square distribution is a limit, and small pooled counts can put a little more in its tail.
_MARGIN = 0.8


@dataclass(frozen=True)
class Statistics:
    tests: dict[str, ChiSquare]  # by table
    false_alarm_rate: float

    @property
    def threshold(self) -> float:
        """The rate is shared among the tests (Bonferroni), which holds however they depend on each other."""
        return _MARGIN * self.false_alarm_rate / max(1, sum(test.freedom > 0 for test in self.tests.values()))

    @property
    def failed(self) -> list[str]:
        return [name for name, test in self.tests.items() if test.p_value < self.threshold]

    @property
    def passed(self) -> bool:
        return not self.failed


def compare_summaries(first: Summary, second: Summary, false_alarm_rate: float = FALSE_ALARM_RATE) -> Statistics:
    """One test for each table that both have."""
    if (fewest := min(first.photons, second.photons)) < FEWEST_PHOTONS:
        raise InputError(f"A statistical test cannot tell anything from {fewest} photons. Raise --count, say to 1e6.")
    tests = {}
    if (histories := history_table(first, second)) is not None:
        tests["histories"] = chi_square(histories[1])
    for name, histogram in first.histograms.items():
        if name in second.histograms:
            tests[name] = chi_square(side_by_side(histogram, second.histograms[name]).counts, _MOST_BINS.get(name))
    if not tests:
        raise InputError("The two runs saved nothing that can be compared. Run both with --save hit,photon,seq.")
    return Statistics(tests, false_alarm_rate)


def history_table(first: Summary, second: Summary) -> tuple[list[str], Ints] | None:
    """Names, the commonest first and OTHER_HISTORIES last, and their counts (2, names)."""
    if first.histories is None or second.histories is None:
        return None
    table = {}
    for name in {**first.histories, **second.histories}:
        pair = _count(name, first, second), _count(name, second, first)
        if None not in pair:
            table[name] = pair
    counts = np.array(list(table.values()), np.int64).reshape(-1, 2).T
    order = np.argsort(-counts.sum(axis=0), kind="stable")
    others = np.maximum([first.photons, second.photons] - counts.sum(axis=1), 0)
    return [*np.array(list(table))[order].tolist(), OTHER_HISTORIES], np.column_stack([counts[:, order], others])


def _count(history: str, own: Summary, other: Summary) -> int | None:
    """One that a run does not list is unknown; but if the other run has it far more often, its bound will do."""
    assert own.histories is not None and other.histories is not None, "only for summaries with histories"
    if history in own.histories or own.history_floor == 0:
        return own.histories.get(history, 0)
    expected = other.histories[history] * own.photons / other.photons
    is_missed = min(expected, other.histories[history]) > 50 and expected > 3 * own.history_floor
    return own.history_floor if is_missed else None

"""Whether two runs on unrelated random streams come from the same physics."""

from dataclasses import dataclass

import numpy as np

from photonbench.arrays import Ints
from photonbench.errors import InputError
from photonbench.validation.chi_square import LEAST_EXPECTED, ChiSquare, chi_square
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
    """Names, the commonest first and OTHER_HISTORIES last, and their counts (2, names).

    Choice and order go by the sum of both runs and by name. Anything that told the runs apart would bias the test.
    """
    if first.histories is None or second.histories is None:
        return None
    table = {
        name: (first.histories.get(name, first.history_floor), second.histories.get(name, second.history_floor))
        for name in {*first.histories, *second.histories}
    }
    least = (first.photons + second.photons) * max(map(_surely_listed_share, (first, second)))
    names = sorted((name for name in table if sum(table[name]) >= least), key=lambda name: (-sum(table[name]), name))
    counts = np.array([table[name] for name in names], np.int64).reshape(-1, 2).T
    others = np.maximum([first.photons, second.photons] - counts.sum(axis=1), 0)
    return [*names, OTHER_HISTORIES], np.column_stack([counts, others])


def _surely_listed_share(summary: Summary) -> float:
    """A history with this share is not left off the list by chance. If it is left off, the floor stands in for it."""
    floor = summary.history_floor
    return (floor + 4 * floor**0.5 + LEAST_EXPECTED) / summary.photons if floor else 0.0

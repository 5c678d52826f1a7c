"""Pearson's test that two tables of counts come from one distribution."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from photonbench.arrays import Ints

LEAST_EXPECTED = 10  # in a pooled bin of the smaller sample; with fewer the chi-square distribution's tail is off


@dataclass(frozen=True)
class ChiSquare:
    value: float
    freedom: int  # 0 if the counts fill fewer than two pooled bins, and nothing can be told
    p_value: float


def chi_square(counts: Ints, most_bins: int | None = None) -> ChiSquare:
    """`counts` is (2, bins). Neighbours are pooled until they hold enough, into at most `most_bins` of like size."""
    totals = counts.sum(axis=1).astype(float)
    if totals.min() == 0:
        return ChiSquare(0.0, 0, 1.0)
    least = max(LEAST_EXPECTED * totals.sum() / totals.min(), totals.sum() / most_bins if most_bins else 0)
    pooled = np.add.reduceat(counts, pool_starts(counts.sum(axis=0), least), axis=1)
    freedom = pooled.shape[1] - 1
    if freedom == 0:
        return ChiSquare(0.0, 0, 1.0)
    expected = np.outer(totals, pooled.sum(axis=0)) / totals.sum()
    value = float(((pooled - expected) ** 2 / expected).sum())
    return ChiSquare(value, freedom, float(chdtrc(freedom, value)))


def pool_starts(counts: Ints, least: float) -> list[int]:
    """Where each run of bins begins that holds at least `least`. What is left over joins the last run."""
    starts, held = [0], 0
    for index, count in enumerate(counts.tolist()):
        held += count
        if held >= least:
            starts.append(index + 1)
            held = 0
    return starts[:-1] or [0]

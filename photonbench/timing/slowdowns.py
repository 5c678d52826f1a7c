"""Whether one curve is slower than an earlier one by more than chance and the machine's drift explain."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from photonbench.timing.curves import Curve
from photonbench.timing.statistics import log_time

CONFIDENCE = 0.95  # that all intervals of one comparison hold together
HOST_TOLERANCE = 0.35  # a shared CPU drifts by this much from one run to the next
DEVICE_TOLERANCE = 0.10

Verdict = Literal["same", "slower", "faster", "unclear"]


@dataclass(frozen=True)
class Change:
    scene: str
    backend: str
    photons: int | None  # None for the geometric mean over all counts
    baseline_s: float
    current_s: float
    interval: tuple[float, float]  # of current over baseline
    harmless: tuple[float, float]  # the ratios that tolerance and drift cover

    @property
    def ratio(self) -> float:
        return self.current_s / self.baseline_s

    @property
    def verdict(self) -> Verdict:
        if self.interval[0] > self.harmless[1]:
            return "slower"
        if self.interval[1] < self.harmless[0]:
            return "faster"
        return "unclear" if self.ratio > self.harmless[1] else "same"


@dataclass(frozen=True)
class _Cell:
    baseline: Curve
    current: Curve
    counts: Sequence[int]


def changes_of(pairs: Sequence[tuple[Curve, Curve]], tolerance: float | None, same_cpu: bool) -> list[Change]:
    """One for each count that both curves of a pair have, and one for all of them together."""
    cells = [cell for baseline, current in pairs for cell in _cells(baseline, current)]
    confidence = 1 - (1 - CONFIDENCE) / max(1, len(cells))  # Bonferroni
    return [_change(cell, confidence, tolerance, same_cpu) for cell in cells]


def _cells(baseline: Curve, current: Curve) -> Iterator[_Cell]:
    shared = sorted(set(baseline.counts) & set(current.counts))
    yield from (_Cell(baseline, current, [count]) for count in shared)
    if len(shared) > 1 and len(_times(baseline, shared)) and len(_times(current, shared)):
        yield _Cell(baseline, current, shared)


def _times(curve: Curve, counts: Sequence[int]) -> np.ndarray:
    """For several counts, each whole round's geometric mean: a round shares its luck, so it counts as one sample."""
    rows = curve.timed[curve.timed["photons"].isin(counts)]
    if len(counts) == 1:
        return rows["wall_s"].to_numpy()
    rounds = rows.pivot_table("wall_s", "repeat", "photons").dropna().to_numpy()
    return np.exp(np.log(rounds).mean(axis=1))


def _change(cell: _Cell, confidence: float, tolerance: float | None, same_cpu: bool) -> Change:
    before, after = log_time(_times(cell.baseline, cell.counts)), log_time(_times(cell.current, cell.counts))
    with np.errstate(over="ignore"):
        low, high = np.exp(after.minus(before).interval(confidence)).tolist()
    drift = _median(cell.current.timed["yardstick_s"]) / _median(cell.baseline.timed["yardstick_s"])
    drift = drift if same_cpu and math.isfinite(drift) else 1.0
    host = _host_share(cell.baseline, cell.counts)
    on_host, on_device = (HOST_TOLERANCE, DEVICE_TOLERANCE) if tolerance is None else (tolerance, tolerance)

    def allowed(factor: float) -> float:
        return host * (1 + on_host) * max(1, factor) + (1 - host) * (1 + on_device)

    return Change(
        scene=cell.current.scene,
        backend=cell.current.label,
        photons=cell.counts[0] if len(cell.counts) == 1 else None,
        baseline_s=math.exp(before.value),
        current_s=math.exp(after.value),
        interval=(low, high),
        harmless=(1 / allowed(1 / drift), allowed(drift)),
    )


def _host_share(curve: Curve, counts: Sequence[int]) -> float:
    """How much of the wall time passes outside a GPU's kernel."""
    if curve.contender.backend != "gpu" or not curve.has("propagate_s"):
        return 1.0
    rows = curve.timed[curve.timed["photons"].isin(counts)]
    return max(0.0, 1 - float((rows["propagate_s"] / rows["wall_s"]).mean()))


def _median(seconds: ArrayLike) -> float:
    median = float(np.median(np.asarray(seconds, float)))
    return median if median > 0 else math.nan

"""Histograms that choose their own bins, so that two runs can be compared without having agreed on any.

A value becomes a whole number, its key, and a bin holds the keys that agree above their lowest `shift` bits. Wider
bins are then exact sums of narrower ones.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from photonbench.arrays import Array, Floats, Ints

_DROPPED_BITS = 10  # of float32's 23: a key is about 1e-4 of its value wide, far more than rounding moves a value


@dataclass(frozen=True, eq=False)
class Histogram:
    """Only bins that hold something are listed, in ascending order."""

    bins: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    shift: int = 0

    def adding(self, keys: Ints, most_bins: int) -> "Histogram":
        bins, counts = np.unique(keys.astype(np.int64) >> self.shift, return_counts=True)
        both = _summed(np.concatenate([self.bins, bins]), np.concatenate([self.counts, counts]), self.shift)
        while len(both.bins) > most_bins:
            both = both.widened(both.shift + 1)
        return both

    def widened(self, shift: int) -> "Histogram":
        return _summed(self.bins >> shift - self.shift, self.counts, shift)

    def to_json(self) -> dict[str, Any]:
        return {"shift": self.shift, "bins": self.bins.tolist(), "counts": self.counts.tolist()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(np.array(data["bins"], np.int64), np.array(data["counts"], np.int64), data["shift"])


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Two histograms on the same bins."""

    first_keys: Ints
    width: int  # of every bin, in keys
    counts: Ints  # (2, bins)


def side_by_side(first: Histogram, second: Histogram) -> SideBySide:
    shift = max(first.shift, second.shift)
    sides = first.widened(shift), second.widened(shift)
    bins = np.union1d(sides[0].bins, sides[1].bins)
    counts = np.zeros((2, len(bins)), np.int64)
    for row, side in zip(counts, sides, strict=True):
        row[np.searchsorted(bins, side.bins)] = side.counts
    return SideBySide(bins << shift, 1 << shift, counts)


def keys_of(values: Array) -> Ints:
    """Keys in the order of the values, spaced like their logarithm. A round value lies in the middle of its key."""
    magnitudes = np.abs(values).astype(np.float32).view(np.uint32).astype(np.int64)
    keys = (magnitudes + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS
    return np.where(values < 0, -keys, keys)


def lower_edges(keys: Ints) -> Floats:
    """The least value that has each key."""
    bits = (keys << _DROPPED_BITS) - (1 << _DROPPED_BITS - 1)
    return np.sign(bits) * np.abs(bits).astype(np.uint32).view(np.float32).astype(np.float64)


def _summed(bins: Ints, counts: Ints, shift: int) -> Histogram:
    distinct, places = np.unique(bins, return_inverse=True)
    sums = np.zeros(len(distinct), np.int64)
    np.add.at(sums, places, counts)
    return Histogram(distinct, sums, shift)

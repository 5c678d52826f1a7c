"""The random numbers of one step, handed out to each photon in the order in which it asks for them."""

import numpy as np

from photonbench.arrays import Array, Floats, Ints
from photonbench.photons.streams import philox, uniform

_KEPT_BLOCKS = 8  # for each photon, in a ring
_KEPT_WORDS = 4 * _KEPT_BLOCKS
_FEW = 400  # for so few photons a call costs more than its arithmetic, and they get all their blocks at once


class Dice:
    def __init__(self, keys: Array, ids: Array, steps: Array, drawn: Ints | None = None) -> None:
        self._keys, self._ids, self._steps = keys, ids, steps
        self.drawn = np.zeros(len(ids), np.intp) if drawn is None else drawn
        self._ready = self.drawn & -4  # words that have been computed
        self._ring = np.empty(len(ids) * _KEPT_WORDS, np.uint32)

    def draw(self, which: Ints, count: int) -> Floats:
        """The next few numbers (count, N) of these photons."""
        drawn = self.drawn[which]
        self.drawn[which] = needed = drawn + count
        while len(short := np.flatnonzero(needed > self._ready[which])):
            if len(which) <= _FEW:
                self._compute(which, (drawn >> 2) + np.arange(_KEPT_BLOCKS)[:, None])
            else:
                self._compute(which[short], self._ready[which[short]][None] >> 2)
        places = (drawn + np.arange(count)[:, None]) & (_KEPT_WORDS - 1)
        return uniform(self._ring.take(places * len(self._ids) + which))

    def peek(self, which: Ints, count: int) -> Floats:
        """Any number of next numbers (count, N), which stay undrawn until `skip`."""
        drawn = self.drawn[which]
        words = self._blocks(which, (drawn >> 2) + np.arange(count // 4 + 2)[:, None])
        in_order = words.swapaxes(0, 1).reshape(-1, len(which))
        return uniform(np.take_along_axis(in_order, (drawn & 3) + np.arange(count)[:, None], axis=0))

    def skip(self, which: Ints, counts: Ints) -> None:
        self.drawn[which] += counts
        self._ready[which] = self.drawn[which] & -4

    def _compute(self, which: Ints, blocks: Ints) -> None:
        places = (4 * (blocks & (_KEPT_BLOCKS - 1)) + np.arange(4)[:, None, None]) * len(self._ids) + which
        self._ring[places] = self._blocks(which, blocks)
        self._ready[which] = 4 * (blocks[-1] + 1)

    def _blocks(self, which: Ints, blocks: Ints) -> Array:
        return philox(self._keys[which], self._ids[which], self._steps[which], blocks)

"""Random numbers that depend on the seed, the photon and the step, and on nothing else."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from photonbench.arrays import Floats

SOURCE_STEP = 0xFFFFFFFF  # the step from which sources draw
DEPTH_BLOCK = 0xFFFFFFFF  # optical depths of absorption, Rayleigh, Mie and WLS
SECOND_DEPTH_BLOCK = 0xFFFFFFFE  # word 0: the optical depth of WLS2
BRANCH_BLOCK = 0x80000000  # plus k: the key of further photon k of a WLS emission

_LOW = np.uint64(0xFFFFFFFF)
_WORD_BITS = np.uint64(32)
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
_ROUNDS = 10


def philox(key: ArrayLike, photon: ArrayLike, step: ArrayLike, block: ArrayLike) -> NDArray[np.uint32]:
    """The four words of Philox4x32-10 (Salmon et al., SC11), along a new first axis. The arguments broadcast."""
    keys, ids = np.asarray(key, np.uint64), np.asarray(photon, np.uint64)
    key_low, key_high = keys & _LOW, keys >> _WORD_BITS
    a, b, c, d = ids & _LOW, ids >> _WORD_BITS, np.asarray(step, np.uint64), np.asarray(block, np.uint64)
    for _ in range(_ROUNDS):
        first, second = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b, c, d = (
            (second >> _WORD_BITS) ^ b ^ key_low,
            second & _LOW,
            (first >> _WORD_BITS) ^ d ^ key_high,
            first & _LOW,
        )
        key_low, key_high = (key_low + _KEY_STEPS[0]) & _LOW, (key_high + _KEY_STEPS[1]) & _LOW
    return np.array([a, b, c, d], np.uint32)


def uniform(words: NDArray[np.uint32]) -> Floats:
    """Numbers strictly between 0 and 1 that float32 holds exactly."""
    return ((words >> 9) + 0.5) / 2**23

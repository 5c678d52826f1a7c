"""Random numbers that depend on the seed, the photon and the step, and on nothing else."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from photonbench.arrays import Floats

SOURCE_STEP = 0xFFFFFFFF  # the step from which sources draw
DEPTH_BLOCK = 0xFFFFFFFF  # optical depths of absorption, Rayleigh, Mie and WLS
SECOND_DEPTH_BLOCK = 0xFFFFFFFE  # word 0: the optical depth of WLS2
BRANCH_BLOCK = 0x80000000  # plus k: the key of further photon k of a WLS emission

_LOW = np.uint64(0xFFFFFFFF)
_WORD_BITS = np.uint64(32)
_MULTIPLIERS = np.array([0xCD9E8D57, 0xD2511F53], np.uint64)  # of words 2 and 0
_KEY_STEPS = np.array([0x9E3779B9, 0xBB67AE85], np.uint64)
_ROUNDS = 10


def philox(key: ArrayLike, photon: ArrayLike, step: ArrayLike, block: ArrayLike) -> NDArray[np.uint32]:
    """The four words of Philox4x32-10 (Salmon et al., SC11), along a new first axis. The arguments broadcast."""
    keys, ids = np.asarray(key, np.uint64), np.asarray(photon, np.uint64)
    shape = np.broadcast_shapes(keys.shape, ids.shape, np.shape(step), np.shape(block))
    column = (2,) + (1,) * len(shape)
    # Words 0 and 2, and words 1 and 3. Only the low half of each counts, and the high is cleared where it would harm.
    even, odd, product = np.empty((3, 2, *shape), np.uint64)
    even[0], odd[0], even[1], odd[1] = ids & _LOW, ids >> _WORD_BITS, step, block
    round_key = np.array([keys, keys >> _WORD_BITS]).reshape(column[: len(column) - keys.ndim] + keys.shape)
    multipliers, key_steps = _MULTIPLIERS.reshape(column), _KEY_STEPS.reshape(column)
    for _ in range(_ROUNDS):
        np.multiply(even[::-1], multipliers, out=product)
        np.right_shift(product, _WORD_BITS, out=even)
        even ^= odd
        even ^= round_key
        even &= _LOW
        odd, product = product, odd
        round_key += key_steps
    words = np.empty((4, *shape), np.uint32)
    words[::2], words[1::2] = even, odd
    return words


def uniform(words: NDArray[np.uint32]) -> Floats:
    """Numbers strictly between 0 and 1 that float32 holds exactly."""
    return (words >> 8 | 1).view(np.int32) * np.float64(2**-24)  # ((words >> 9) + 0.5) / 2**23, in fewer passes


@lru_cache(maxsize=1)
def round_keys(key: int) -> tuple[int, ...]:
    """The key as each round of Philox uses it."""
    (low, high), (low_step, high_step) = divmod(key, 2**32)[::-1], _KEY_STEPS.tolist()
    return tuple((low + i * low_step) % 2**32 | (high + i * high_step) % 2**32 << 32 for i in range(_ROUNDS))

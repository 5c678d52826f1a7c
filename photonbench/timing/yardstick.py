"""A fixed piece of work that is none of ours. Its time tells a slower or busier machine from slower code."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

_BLOCK = bytes(2**20)
_BLOCKS = 16  # some 30 ms: longer than a scheduler's slice, so that a rival process shows


class Yardstick(NamedTuple):
    seconds: float
    contention: float  # the share of them spent waiting for a core


def yardstick(threads: int) -> Yardstick:
    """That of the slowest of so many threads. Hashing lets them run side by side."""
    with ThreadPoolExecutor(threads) as pool:
        return max(pool.map(_work, range(threads)))


def _work(_: int) -> Yardstick:
    digest, start, start_on_core = hashlib.blake2s(), time.perf_counter(), time.thread_time()
    for _ in range(_BLOCKS):
        digest.update(_BLOCK)
    on_core, seconds = time.thread_time() - start_on_core, time.perf_counter() - start
    return Yardstick(seconds, max(0.0, 1 - on_core / seconds))

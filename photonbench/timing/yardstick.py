"""A fixed piece of work that is none of ours. Its time tells a slower machine from slower code."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor

_BLOCK = bytes(2**20)
_BLOCKS = 16  # some 30 ms: longer than a scheduler's slice, so that a rival process shows


def yardstick(threads: int) -> float:
    """The seconds until each of so many threads has done the work. Hashing lets them run side by side."""
    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(_work, range(threads)))
    return time.perf_counter() - start


def _work(_: int) -> None:
    digest = hashlib.blake2s()
    for _ in range(_BLOCKS):
        digest.update(_BLOCK)

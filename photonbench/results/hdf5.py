"""Writing HDF5 to a disk that may fill up."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class _QuietFile(io.FileIO):
    """Keeps a failed write to itself. HDF5 cannot close a file after one, and then crashes as the process ends."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        left = memoryview(data).cast("B")
        size = len(left)
        with self._noting_failure():
            while left:
                left = left[super().write(left) :]
        return size

    def truncate(self, size: int | None = None, /) -> int:
        with self._noting_failure():
            return super().truncate(size)
        return 0

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error


@contextmanager
def new_hdf5(file: Path) -> Iterator[Any]:
    """An `h5py.File`. A write that failed is raised as the block ends."""
    import h5py

    with _QuietFile(file, "w+") as raw:
        try:
            with h5py.File(raw, "w") as opened:
                yield opened
        finally:
            if raw.failure:
                raise raw.failure

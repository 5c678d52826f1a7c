"""Files that are slow to make and can be made again: kernels, the Geant4 driver, parsed scenes."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from photonbench.errors import InputError


def cache_folder() -> Path:
    return platformdirs.user_cache_path("photonbench")


def cached_file(kind: str, key: Iterable[str | bytes], make: Callable[[Path], None]) -> Path:
    """The file that `make` writes, made only if no sound one exists for `key`.

    An entry carries the digest of its content in its name and appears by one rename. So processes need no lock, also
    on a shared home folder, and a damaged entry is noticed and made again.
    """
    name = hashlib.sha256(b"".join(_digest(part) for part in key)).hexdigest()[:32]
    folder = cache_folder() / kind / name
    for entry in folder.glob("[0-9a-f]*"):
        if digest_of(entry) == entry.name:
            return entry
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=folder, prefix="making-")
    except OSError as error:
        raise InputError(f"Cannot write the cache {folder}: {error.strerror}. Set XDG_CACHE_HOME.") from error
    with scratch:
        made = Path(scratch.name, kind)
        make(made)
        return made.replace(folder / digest_of(made))


@cache
def code_digest(*patterns: str) -> str:
    """Of the package's files that make an entry, so that no release takes another's."""
    files = [file for pattern in patterns for file in sorted(Path(__file__).parent.glob(pattern))]
    return " ".join([sys.version, np.__version__, *map(digest_of, files)])


def _digest(part: str | bytes) -> bytes:
    return hashlib.sha256(os.fsencode(part)).digest()


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

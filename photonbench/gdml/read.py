"""From a GDML file to a scene, through the cache where reading takes time."""

import gc
import os
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from photonbench.cache import cached_file, code_digest, digest_of
from photonbench.errors import InputError, warn
from photonbench.gdml.packing import read_scene, write_scene
from photonbench.gdml.sections import Reading
from photonbench.scene.scene import Scene

_QUICK_BYTES = 100_000
_MAY_GROW = re.compile(rb"<loop|<file|<!ENTITY")
_CODE = ("gdml/*.py", "scene/*.py", "geometry/lowering/*.py", "elementary.py")


def read_gdml(path: str | os.PathLike[str]) -> Scene:
    """Read a file as Geant4 does. `faults.GdmlError` lists all that is wrong with what its world holds."""
    path = Path(path)
    with _no_collection():
        try:
            warnings, scene = _parsed(path) if _is_quick(path) else _cached(path)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    for message in warnings:
        warn(message)
    return scene


def _is_quick(path: Path) -> bool:
    return (
        path.suffix.lower() != ".gz" and path.stat().st_size < _QUICK_BYTES and not _MAY_GROW.search(path.read_bytes())
    )


def _parsed(path: Path) -> tuple[list[str], Scene]:
    reading = Reading(path)
    return reading.warnings, _scene_of(reading)


def _scene_of(reading: Reading) -> Scene:
    """A file that fails still tells all else that was found in it."""
    for message in reading.warnings if reading.errors else ():
        warn(message)
    return reading.scene()


def _cached(path: Path) -> tuple[list[str], Scene]:
    """Only reading a file shows what it includes. So an entry whose includes have changed leads on to another key."""
    fresh: list[tuple[list[str], Scene]] = []

    def make(entry: Path) -> None:
        reading = Reading(path)
        fresh.append((reading.warnings, _scene_of(reading)))
        with entry.open("wb") as file:
            pickle.dump((list(reading.store.files.digests.items())[1:], reading.warnings), file)
            write_scene(fresh[0][1], file)

    key = [code_digest(*_CODE), str(path), str(Path.cwd() if not path.is_absolute() else ""), digest_of(path)]
    while True:
        with cached_file("scene", key, make).open("rb") as file:
            if fresh:
                return fresh[0]
            included, warnings = pickle.load(file)
            digests = [digest_of(other) if other.is_file() else "" for other, _ in included]
            if digests == [digest for _, digest in included]:
                return warnings, read_scene(file)
        key += digests


@contextmanager
def _no_collection() -> Iterator[None]:
    """The garbage collector would search the growing scene again and again, and find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

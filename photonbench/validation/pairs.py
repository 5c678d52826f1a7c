"""The two backends of a validation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from photonbench.backends.base import Settings
from photonbench.backends.registry import BACKENDS, backend_class
from photonbench.errors import BackendError, InputError
from photonbench.scene.scene import Scene
from photonbench.simulation.engine import Engine

BackendPair = str | Sequence[str] | None  # "cpu,geant4" will do; None is the fastest against the most trusted at hand


@contextmanager
def open_pair(scene: Scene, backends: BackendPair, settings: Settings) -> Iterator[tuple[Engine, Engine]]:
    names = _at_hand() if backends is None else _named(backends)
    with Engine(scene, names[0], settings) as first, Engine(scene, names[1], settings) as second:
        yield first, second


def distinct(first: str, second: str) -> tuple[str, str]:
    """Labels that can be told apart."""
    return (first, second) if first != second else (f"{first} (A)", f"{second} (B)")


def _named(backends: str | Sequence[str]) -> list[str]:
    names = backends.replace(",", " ").split() if isinstance(backends, str) else list(backends)
    if len(names) != 2:
        raise InputError(f"--backends is {backends!r}. Name two of {', '.join(BACKENDS)}, such as cpu,geant4.")
    return [backend_class(name.lower()).name for name in names]


def _at_hand() -> list[str]:
    reasons = {name: backend_class(name).missing() for name in BACKENDS}
    names = [name for name, reason in reasons.items() if reason is None]
    if len(names) < 2:
        cures = "\n".join(f"  {name}: {reason}" for name, reason in reasons.items() if reason)
        raise BackendError(f"A comparison needs two backends, and only {names[0]} can run here.\n{cures}")
    return [names[0], names[-1]]

"""All that a sweep is to do, checked before anything is timed."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from photonbench.backends.base import Settings
from photonbench.backends.registry import BACKENDS, backend_class
from photonbench.errors import InputError
from photonbench.results.machine import usable_cores
from photonbench.simulation.arguments import MAX_PHOTONS, SceneLike, whole_number
from photonbench.simulation.engine import missing_backends, runnable
from photonbench.simulation.ranks import Ranks
from photonbench.studies.load import load_scene
from photonbench.timing.contenders import Contender, contenders_of
from photonbench.timing.suite import Case, read_suite
from photonbench.words import split_list

USUAL_COUNTS = tuple(10**power for power in range(2, 9))
USUAL_BUDGET = 60.0  # seconds
MAX_ROUNDS = 10_000


@dataclass(frozen=True)
class Plan:
    cases: tuple[Case, ...]
    contenders: tuple[Contender, ...]
    missing: Mapping[str, str]  # backends that nobody asked for and that cannot run here, with the reasons
    counts: tuple[int, ...] | None  # None: as many of USUAL_COUNTS as the source and the budget allow
    budget: float  # seconds for one contender in one scene
    warmups: int = 1
    repeats: int = 5
    check: str | None = None  # the backend whose answer the others must give
    deterministic: bool = False
    seed: int = 0
    first_id: int = 0
    max_steps: int = 1000
    batch: int | None = None


def make_plan(
    scenes: Sequence[SceneLike] = (),
    source: Any = None,
    *,
    suite: str | os.PathLike[str] | None = None,
    settings: Sequence[str] = (),
    sensors: Sequence[str] = (),
    detection: str = "geant4",
    ranks: Ranks,
    **given: Any,
) -> Plan:
    """`given` has the keys of a suite file. What is not None there wins over the suite, and so do scenes and source."""
    options = ({} if suite is None else read_suite(suite)) | {k: v for k, v in given.items() if v is not None}
    listed = options.pop("scenes", ())
    backends, precisions = options.pop("backends", None), _listed(options.pop("precision", "double"))
    missing = missing_backends() if backends is None else {}
    backends = [name for name in BACKENDS if name not in missing] if backends is None else _listed(backends)
    cores = min(ranks.gather(ranks.place(Settings()).threads or usable_cores()))
    contenders = contenders_of(backends, precisions, _listed(options.pop("threads", ())), cores)
    counts = _checked_counts(options.pop("counts", None))
    budget = _checked_budget(options.pop("budget", USUAL_BUDGET if counts else _quick_budget(len(contenders))))
    cases = [Case.of(load_scene(scene)) for scene in scenes] or [entry.load() for entry in listed]
    edits: dict[str, Any] = {"settings": settings, "sensors": sensors, "detection": detection}
    cases = [replace(case, scene=load_scene(case.scene, **edits)) for case in cases]
    if source is not None:
        cases = [replace(case, source=source) for case in cases]
    plan = Plan(_distinct(cases), contenders, missing, counts, budget, **options)
    return replace(
        plan,
        warmups=whole_number(plan.warmups, "--warmups", 0, MAX_ROUNDS),
        repeats=whole_number(plan.repeats, "--repeats", 1, MAX_ROUNDS),
        check=_referee(plan.check),
    )


def _referee(name: str | None) -> str | None:
    """For "auto", the most trusted backend at hand."""
    if name == "auto":
        return "reference" if backend_class("geant4").missing() else "geant4"
    return None if name in (None, "none") else runnable(str(name)).name


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        return split_list(value)
    return list(value) if isinstance(value, Iterable) else [value]


def _checked_counts(counts: Any) -> tuple[int, ...] | None:
    if counts is None:
        return None
    if not (numbers := {whole_number(count, "Each count", 1, MAX_PHOTONS) for count in _listed(counts)}):
        raise InputError("--counts is empty. Write it as 1e3,1e4.")
    return tuple(sorted(numbers))


def _quick_budget(contenders: int) -> float:
    """Without counts, all backends together with their first compiles and the plots must fit in a minute."""
    return float(min(12, max(5, 20 // contenders)))


def _checked_budget(budget: float) -> float:
    if not 0 < budget < math.inf:
        raise InputError(f"--budget is {budget!r}. Give the seconds that one backend may take in one scene.")
    return float(budget)


def _distinct(cases: Sequence[Case]) -> tuple[Case, ...]:
    names = [case.name for case in cases]
    if not names:
        raise InputError(
            "There is no scene to time. Name one, as in `photonbench sweep tank`, or list some in a suite."
        )
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two scenes are called {twice[0]!r}. List them in a suite, each with a `name` of its own.")
    return tuple(cases)

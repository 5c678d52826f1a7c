"""A charged particle that moves in a straight line, at a constant speed."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from photonbench.arrays import Array, Floats, Ints
from photonbench.columns import LARGEST
from photonbench.errors import InputError, suggestion, warn
from photonbench.photons.rows import SPEED_OF_LIGHT
from photonbench.scene.scene import Scene
from photonbench.scene.structure import plain_name
from photonbench.sources.base import is_late, warn_of_late_times
from photonbench.sources.emitters import STEP, StepBlock, first_rows_of, zeros
from photonbench.sources.events import events_of
from photonbench.sources.generated import StepSource
from photonbench.sources.keys import Keys
from photonbench.sources.locator import locator_of
from photonbench.sources.media import Media, step_media
from photonbench.sources.particles import BY_NAME
from photonbench.sources.request import Request
from photonbench.sources.sampling.steps import CountingTask, mean_photons
from photonbench.sources.steps import BLOCK_STEPS, check_total, explain_missing_yields, processes_of

MAX_TRACK_STEPS = 2 * 10**7  # events times the steps of the track that give light
_KEYS = ("particle", "momentum", "kinetic_energy", "start", "direction", "length", "time", "dedx", "light", "events")


class _Track(NamedTuple):
    """The steps that give light."""

    steps: Array
    materials: Ints
    origins: Ints  # their places among all steps
    mean: float  # photons in an event


def track_source(keys: Keys, request: Request) -> StepSource:
    """Given a count, the particle passes again and again, each time as a new event, until there are so many photons."""
    track, events = _track_of(keys, request.scene), keys.whole("events", 1)
    if not track.mean:
        message = f"{keys.where}: the particle gives no light. It is too slow for Cherenkov light, or meets no medium."
        if request.count:
            raise InputError(message)
        warn(message)
    each = max(len(track.steps), 1)
    block_events = BLOCK_STEPS // each + 1
    counts = _counts_by_event(track, events, block_events, keys, request)
    counts = counts if request.count is None else _thinned(counts, request.count)
    first_rows, emitters = first_rows_of(counts), 2 * each * block_events
    count, block_rows = int(first_rows[-1]), np.append(first_rows[:-1:emitters], first_rows[-1])

    def block(number: int) -> StepBlock:
        rows = first_rows[number * emitters : (number + 1) * emitters + 1]
        return StepBlock(track.steps, track.materials, rows, track.origins)

    numbered = events_of(np.arange(len(counts)), first_rows[2 * each :: 2 * each], count)
    return StepSource(request, count, keys.describe(), numbered, block_rows, block)


@lru_cache(maxsize=1)
def _track_of(keys: Keys, scene: Scene) -> _Track:
    keys.allow(_KEYS)
    (steps, volumes), media = _steps(keys, scene), step_media(scene)
    materials = media.materials[volumes]
    means = mean_photons(media, steps, materials, processes_of(keys))
    explain_missing_yields(scene, steps, materials, np.isnan(means[:, 1]))
    means = np.fmax(means, 0).sum(axis=1)
    check_total(means.sum(), keys.where)
    if is_late(steps["t0"]).any():
        warn_of_late_times(keys.where)
    emitting = np.flatnonzero(means)
    return _Track(steps[emitting], materials[emitting], emitting, means.sum())


def _counts_by_event(track: _Track, events: int, block_events: int, keys: Keys, request: Request) -> Ints:
    """(events, emitters). An event's counts do not depend on how many follow it."""
    each = max(len(track.steps), 1)
    expected = request.count / track.mean if request.count else events
    if expected * each > MAX_TRACK_STEPS:
        raise InputError(
            f"{keys.where}: that takes {expected:,.0f} events, and a run of this track holds "
            f"{MAX_TRACK_STEPS // each:,}. Split it into several runs, and merge them."
        )
    if not track.mean:
        return np.zeros((events, 2), np.int64)
    check_total(expected * track.mean, keys.where)
    media, processes, parts = step_media(request.scene), processes_of(keys), []
    done = photons = 0
    while photons < request.count if request.count else done < events:
        more = min(block_events, math.ceil(1.01 * expected) if request.count else events - done)
        task = CountingTask(
            media, track.steps, track.materials, more, done * each, processes, request.seed, request.first_id
        )
        parts.append(np.maximum(request.count_photons(task)["photons"], 0).reshape(more, 2 * each))
        done, photons = done + more, photons + int(parts[-1].sum())
    return np.concatenate(parts)


def _thinned(counts: Ints, count: int) -> Ints:
    """The events that hold `count` photons. The last one loses its surplus evenly, so that it keeps its whole track."""
    totals = np.cumsum(counts.sum(axis=1))
    counts = counts[: np.searchsorted(totals, count) + 1]
    running, kept = np.cumsum(counts[-1]).tolist(), count - int(counts[:-1].sum())
    counts[-1] = np.diff([0, *(so_far * kept // max(running[-1], 1) for so_far in running)])
    return counts


def _steps(keys: Keys, scene: Scene) -> tuple[Array, Ints]:
    """One for each volume that the track passes, and those volumes."""
    name = str(keys.values["particle"]).lower()
    if name not in BY_NAME:
        raise keys.error("particle", f"one of {', '.join(BY_NAME)}")
    particle = BY_NAME[name]
    kinetic_energy, beta = _motion(keys, particle.mass)
    start, direction = keys.point("start"), keys.direction("direction")
    length = keys.measure("length", "mm", LARGEST)
    volumes, ends = locator_of(scene.world).pieces(start, direction, length)
    if not len(volumes):
        raise keys.error("start", "a point inside the world")
    steps, lengths, points = zeros(STEP, len(volumes)), np.diff(ends), start + ends[:, None] * direction
    steps["start"], steps["end"], steps["length"] = points[:-1], points[1:], lengths
    steps["t0"] = keys.number("time", "a number of ns", 0) + ends[:-1] / (beta * SPEED_OF_LIGHT)
    steps["beta0"] = steps["beta1"] = beta
    steps["pdg"], steps["charge"] = particle.pdg, particle.charge
    steps["deposit"] = steps["visible"] = lengths * _stopping_powers(keys, scene, volumes)
    lost = np.concatenate([[0], np.nancumsum(steps["deposit"])])
    if lost[-1] > kinetic_energy * (1 + 1e-9):
        raise InputError(
            f"{keys.where}: the particle would lose {lost[-1]:,.4g} MeV, but has only {kinetic_energy:,.4g}. "
            "Give a shorter `length`, or use a table of steps from Geant4."
        )
    steps["kinetic_energy"] = kinetic_energy - lost[:-1]
    return steps, volumes


def _motion(keys: Keys, mass: float) -> tuple[float, float]:
    """The kinetic energy and beta."""
    key = keys.one_of("momentum", "kinetic_energy") or "momentum"
    given = keys.measure(key, "MeV")
    momentum = given if key == "momentum" else math.sqrt(given * (given + 2 * mass))
    energy = math.sqrt(momentum * momentum + mass * mass)
    return momentum * momentum / (energy + mass), momentum / energy


def _stopping_powers(keys: Keys, scene: Scene, volumes: Ints) -> Floats:
    """MeV/mm in each volume; NaN where none is given."""
    powers, given = np.full(len(volumes), np.nan), keys.values.get("dedx", {})
    if not isinstance(given, Mapping):
        return np.full(len(volumes), keys.measure("dedx", "MeV/mm", least=0))
    by_material = Keys(given, f"{keys.where}, dedx", keys.folder)
    known = {*scene.materials, *map(plain_name, scene.materials)}
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{by_material.where}: no volume is made of {unknown[0]!r}.{suggestion(unknown[0], known)}")
    for material, rows in Media(scene).by_material(volumes):
        if names := [name for name in (material.name, plain_name(material.name)) if name in given]:
            powers[rows] = by_material.measure(names[0], "MeV/mm", least=0)
    return powers

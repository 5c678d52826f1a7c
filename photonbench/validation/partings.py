"""Where two flights of a photon first part, and whether rounding is enough to explain it.

It is if either backend parts from its own path, no later, once the photon's start is nudged by about as much as
rounding would move it. That is so for a chaotic path, and for a decision on a knife's edge.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from photonbench.arrays import Bools, Floats, Ints, Rows
from photonbench.backends.base import Backend
from photonbench.geometry.layout import layout_of
from photonbench.photons import rows
from photonbench.photons.flags import Flag
from photonbench.photons.streams import philox, uniform
from photonbench.photons.trace import Process
from photonbench.scene.scene import Scene
from photonbench.validation.differences import Tolerance, hits_differ, row_differences, rows_differ
from photonbench.validation.replay import Paths, Replay

IN_HITS = 2**31  # in place of a step: the paths agree, and the hits do not
NEVER = 2**32

# Changes of the direction's three components and of the wavelength, between -2 and 2. Each is followed by its opposite.
_NUDGES = [sign * (4 * uniform(philox(0, 0, 0, block)) - 2) for block in range(16) for sign in (1, -1)]
_TRIALS_IN_VAIN = 24  # in a row, after which the remaining photons are taken to be robust


@dataclass(frozen=True)
class Place:
    """Volume and surface are those of the first backend, the surface else the second's."""

    volume: str
    surface: str  # "" for none
    aspect: str  # what differs first: the volume, the process, or one of `row_differences`
    outcomes: tuple[str, str]  # each backend's flag and process


@dataclass(frozen=True)
class Parting:
    photon: int  # its id
    step: int | None  # 0 is the birth; None if no step differs
    place: Place
    by_rounding: bool


def find_partings(backends: Sequence[Backend], replay: Replay, points: int, tolerance: Tolerance) -> Iterator[Parting]:
    """One for each photon of the replay, which were seen to differ."""
    paths = [replay.on(backend, points) for backend in backends]
    steps = first_different_steps(replay, paths[0], paths[1], tolerance)
    by_rounding = _is_fragile(backends, replay, paths, steps, tolerance)
    aspects = _first_aspects(paths, np.where(steps < IN_HITS, steps, 0), tolerance)
    for index, step in enumerate(steps.tolist()):
        photon = replay.job.first_id + int(replay.chosen[index])
        if step < IN_HITS:
            place = _place(backends[0].scene, paths, index, step, aspects[index])
        else:
            place = Place("", "", "hits of further photons" if step == IN_HITS else "not seen again", ("", ""))
        yield Parting(photon, step if step < IN_HITS else None, place, bool(by_rounding[index]))


def first_different_steps(replay: Replay, a: Paths, b: Paths, tolerance: Tolerance) -> Ints:
    """By photon: a step, IN_HITS or NEVER."""
    differs = rows_differ(a.record, b.record, tolerance) | (a.trace["volume"] != b.trace["volume"])
    in_hits = hits_differ(a.hits, b.hits, replay.first_id, int(replay.offsets[-1]) + 1, tolerance)[replay.offsets]
    return np.where(differs.any(axis=1), differs.argmax(axis=1), np.where(in_hits, IN_HITS, NEVER))


def volume_name(scene: Scene, volume: int) -> str:
    return layout_of(scene.world).volumes[volume].name if volume >= 0 else "(outside)"


def _is_fragile(
    backends: Sequence[Backend], replay: Replay, paths: Sequence[Paths], steps: Ints, tolerance: Tolerance
) -> Bools:
    fragile, in_vain = np.zeros(len(steps), bool), 0
    for nudge in _NUDGES:
        left = np.flatnonzero(~fragile & (steps > 0))
        if not len(left) or in_vain >= _TRIALS_IN_VAIN:
            break
        nudged = replace(replay, births=_nudged(replay.births, tolerance.nudge * nudge))
        for backend, own in zip(backends, paths, strict=True):
            fragile[left] |= _parts_from_itself(backend, nudged, own, left, steps[left], tolerance)
        in_vain = 0 if fragile[left].any() else in_vain + len(left)
    return fragile


def _parts_from_itself(
    backend: Backend, nudged: Replay, own: Paths, photons: Ints, by_steps: Ints, tolerance: Tolerance
) -> Bools:
    part, last = nudged.only(photons), int(by_steps.max())
    points = min(last + 1, own.record.shape[1])
    hits = own.hits[np.isin(rows.row_numbers(own.hits, nudged.first_id), nudged.offsets[photons])]
    before = Paths(own.record[photons, :points], own.trace[photons, :points], hits)
    steps = first_different_steps(part, before, part.on(backend, points, max_steps=last + 1), tolerance)
    return steps <= np.minimum(by_steps, IN_HITS)


def _nudged(births: Rows, nudge: Floats) -> Rows:
    """A beam along an axis is moved sideways, not turned: the frame of a scattering angle jumps at the z axis."""
    nudged = births.copy()
    position, direction = rows.positions(nudged), rows.directions(nudged)
    reach = 1 + np.abs(position).max(axis=1, keepdims=True)
    position += (direction == 0) * reach * nudge[:3]
    direction *= 1 + nudge[:3]
    rows.wavelengths(nudged)[:] *= 1 + nudge[3]
    return nudged


def _first_aspects(paths: Sequence[Paths], steps: Ints, tolerance: Tolerance) -> list[str]:
    at = np.arange(len(steps)), steps
    a, b = paths
    differences = {
        "volume": a.trace["volume"][at] != b.trace["volume"][at],
        "process": a.trace["process"][at] != b.trace["process"][at],
        **row_differences(a.record[at], b.record[at], tolerance),
    }
    return np.array(list(differences))[np.argmax(list(differences.values()), axis=0)].tolist()


def _place(scene: Scene, paths: Sequence[Paths], photon: int, step: int, aspect: str) -> Place:
    traces = [side.trace[photon, step] for side in paths]
    flags = [int(rows.last_flags(side.record[photon, step])) for side in paths]
    flown = [trace for trace, flag in zip(traces, flags, strict=True) if flag]
    surface = next((int(trace["surface"]) for trace in flown if step and trace["surface"] >= 0), None)
    first, second = (_outcome(flag, trace["process"]) for flag, trace in zip(flags, traces, strict=True))
    return Place(
        volume_name(scene, int(flown[0]["volume"])),
        "" if surface is None else list(scene.surfaces)[surface],
        aspect,
        (first, second),
    )


def _outcome(flag: int, process: int) -> str:
    if not flag:
        return "has ended"
    return f"{Flag(flag).name} ({Process(process).name.lower() if process else 'birth'})"

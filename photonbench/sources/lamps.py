"""Sources that a few keys describe: a place, a cone of directions, a spectrum and a span of time."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from photonbench import elementary
from photonbench.arrays import Array, Ints
from photonbench.errors import InputError, warn
from photonbench.scene.scene import Scene
from photonbench.sources.base import is_late, warn_of_late_times
from photonbench.sources.emitters import LAMP, Emitters, Kind, LampShape, band_table, first_rows_of
from photonbench.sources.events import events_of
from photonbench.sources.generated import GeneratedSource
from photonbench.sources.keys import Keys
from photonbench.sources.locator import locator_of
from photonbench.sources.request import Request
from photonbench.sources.sampling.draws import ISOTROPIC
from photonbench.sources.spectra import COLOUR_KEYS, described, has_spectrum_table, spectrum_of
from photonbench.sources.volumes import volume_tables

DEFAULT_COUNT = 100_000
MAX_EVENTS = 2 * 10**7
_SHAPE_KEYS = ("half", "disc", "sphere", "volume")
_AIM_KEYS = ("direction", "cone", "lambertian", "polarization")
_KEYS = ("centre", *_SHAPE_KEYS, *_AIM_KEYS, *COLOUR_KEYS, "time", "count", "events")
_RADIAL = {"outward": 1, "inward": -1}
_LEAST_ACROSS = 1e-6


def lamp_source(keys: Keys, request: Request) -> GeneratedSource:
    sizes = _event_sizes(keys, request.count)
    count = int(sizes.sum())
    lower = _lowered.__wrapped__ if has_spectrum_table(keys) else _lowered
    events = events_of(np.arange(len(sizes)), np.cumsum(sizes), count)
    return GeneratedSource(lower(keys, request.scene, count), request, count, described(keys), events=events)


def _event_sizes(keys: Keys, total: int | None) -> Ints:
    """The key `count` is for one event. A run's own count is for all: it sets whichever of the two keys is missing."""
    each = keys.whole("count", DEFAULT_COUNT)
    if "events" not in keys:
        return np.array([each if total is None else total])
    events = keys.whole("events")
    if total is not None and "count" in keys:
        events = -(-total // each)
    if events > MAX_EVENTS or (total is None and events * each > 2**62):
        raise InputError(
            f"{keys.where}: that takes {events:,} events of {each:,} photons, and a run of a lamp holds {MAX_EVENTS:,} "
            "events. Split it into several runs, and merge them."
        )
    if total is None:
        return np.full(events, each)
    if "count" in keys:
        return np.minimum(each, total - each * np.arange(events))
    return total // events + (np.arange(events) < total % events)


@lru_cache(maxsize=1)  # a backend that gets the same tables again, event after event, need not upload them
def _lowered(keys: Keys, scene: Scene, count: int) -> Emitters:
    keys.allow(_KEYS)
    keys.one_of("centre", "volume")
    lamp, tables = isotropic_lamp(), {}
    lamp["origin"], lamp["times"] = keys.point("centre"), keys.span("time", "ns", 0)
    if is_late(lamp["times"]).any():
        warn_of_late_times(keys.where)
    match keys.one_of(*_SHAPE_KEYS):
        case "disc" | "sphere" as key:
            lamp["shape"], lamp["radii"] = LampShape[key.upper()], keys.span(key, "mm", least=0)
            if np.ndim(keys.values[key]) == 0:
                lamp["radii"][0] = 0
        case "volume":
            lamp["shape"], tables = LampShape.VOLUMES, volume_tables(locator_of(scene.world), _globs(keys))
        case _:
            lamp["size"] = keys.numbers("half", "[x, y, z] in mm, not negative", [(), (3,)], 0, least=0)
    _aim(lamp, keys)
    return lamp_emitters(lamp, spectrum_of(keys, scene), count, **tables)


def isotropic_lamp(shape: LampShape = LampShape.BOX) -> Array:
    lamp = np.zeros((), LAMP.dtype())
    lamp["shape"], lamp["axis"], lamp["opening"] = shape, (0, 0, 1), ISOTROPIC
    return lamp


def lamp_emitters(lamp: Array, spectrum: Array, count: int, **tables: Any) -> Emitters:
    kinds, records = np.array([Kind.LAMP]), np.array([0])
    return Emitters(first_rows_of([count]), kinds, records, lamps=lamp[None], bands=band_table([spectrum]), **tables)


def _globs(keys: Keys) -> tuple[str, ...]:
    given = keys.values["volume"]
    globs = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not (globs and all(isinstance(glob, str) for glob in globs)):
        raise keys.error("volume", 'a name, a glob such as "gas*", or a list of them')
    return globs


def _aim(lamp: Array, keys: Keys) -> None:
    lamp["is_lambertian"] = is_lambertian = keys.switch("lambertian")
    widest = 90 if is_lambertian else 180
    expected = f"a half angle from 0 to {widest} degrees"
    cone = keys.number("cone", expected, widest, least=0)
    if cone > widest:
        raise keys.error("cone", expected)
    # 1 - cos a = 2 sin² (a / 2), which keeps its digits in a narrow cone.
    sine = elementary.sin(cone / widest * math.pi / 2)
    lamp["opening"] = min(sine * sine, 1) * (1 if is_lambertian else 2)
    if not isinstance(direction := keys.values.get("direction"), str):
        lamp["axis"] = keys.direction("direction")
    elif direction.lower() in _RADIAL and lamp["shape"] == LampShape.SPHERE:
        lamp["radial"] = _RADIAL[direction.lower()]
    else:
        raise keys.error("direction", '[x, y, z] or, with `sphere`, "outward" or "inward"')
    if "direction" in keys and "cone" not in keys and not is_lambertian:
        warn(f"{keys.where}: `direction` without `cone` emits in all directions. Add `cone = 0` for a beam.")
    if "polarization" in keys:
        lamp["polarization"] = keys.direction("polarization")
        along = abs(elementary.dot(lamp["polarization"], lamp["axis"]))
        if cone == 0 and not lamp["radial"] and along > _LEAST_ACROSS:
            warn(f"{keys.where}: `polarization` is not transverse to the beam. Its part along the beam is dropped.")

"""Photons that the user gives. They are checked as they are asked for, and never copied whole."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from photonbench.arrays import Array, Bools, DeviceArray, Floats, Ints, on_host
from photonbench.columns import LARGEST, Columns
from photonbench.elementary import dot
from photonbench.errors import InputError, warn
from photonbench.photons.births import births_of_rows, pack_births
from photonbench.photons.rows import HC, directions, polarizations, times, wavelengths
from photonbench.sources.base import PhotonSource, is_late, warn_of_late_times
from photonbench.sources.column_names import PHOTON_UNITS
from photonbench.sources.events import events_of, stretches
from photonbench.sources.keys import SMALLEST
from photonbench.sources.request import Request
from photonbench.sources.sampling.draws import RAY_BLOCK, Draws, circle, rotate_uz, unit, vectors

_POSITION, _DIRECTION, _POLARIZATION = ("x", "y", "z"), ("dx", "dy", "dz"), ("pol_x", "pol_y", "pol_z")
_TRANSVERSE = 1e-4  # the greatest cosine between direction and polarization that counts as rounding
_HOST_CHUNK = 2**12  # rows whose check stays in the cache
_DEVICE_CHUNK = 2**22
_SHORTEST, _LONGEST = 1e-12, 1e12  # squared lengths that single precision can scale to 1, and multiply


class ArraySource(PhotonSource):
    """`photons` has the shape (N, 4, 4), or (N, 3, 4) without the row that is ignored."""

    def __init__(
        self,
        photons: DeviceArray,
        name: str,
        request: Request,
        more_description: Callable[[int], dict[str, Any]] = lambda _: {},
        row_name: Callable[[int], str] = "row {} (counted from 0)".format,
    ) -> None:
        """`more_description` is called with the number of rows that are used."""
        self._more_description = more_description
        self.count = request.count_of(len(photons), name)
        self._photons, self._name, self._request, self._row_name = photons, name, request, row_name
        self._on_host = isinstance(photons, np.ndarray)
        self._chunk = _HOST_CHUNK if self._on_host else _DEVICE_CHUNK
        self._warned: set[str] = set()

    @property
    def first_id(self) -> int:
        return self._request.first_id

    def describe(self) -> dict[str, Any]:
        return {"photons": self._name, **self._more_description(self.count)}

    def births(self, start: int, stop: int) -> DeviceArray:
        births = births_of_rows(self._photons[start:stop])
        if len(invalid := self._invalid_rows(births)):
            places = self._to_device(invalid)
            births[places] = self._to_device(self._corrected(on_host(births[places]), start + invalid))
        return births

    def raw_births(self, start: int, stop: int) -> DeviceArray:
        given = self._photons[start:stop]
        return given.astype(np.float32, order="C", copy=False) if given.dtype == np.float32 else births_of_rows(given)

    def take_births(self, numbers: Ints) -> Floats:
        births = on_host(births_of_rows(self._photons[self._to_device(numbers)]))
        invalid = np.flatnonzero(~_is_valid(births))
        births[invalid] = self._corrected(births[invalid], numbers[invalid])
        return births

    def _to_device(self, array: Array) -> DeviceArray:
        """To wherever the photons are."""
        return array if self._on_host else sys.modules["cupy"].asarray(array)

    def _invalid_rows(self, births: DeviceArray) -> Ints:
        """Those that need a correction, a warning or an error."""
        starts = range(0, len(births), self._chunk)
        found = (np.flatnonzero(~on_host(_is_valid(births[start : start + self._chunk]))) + start for start in starts)
        return np.concatenate([np.zeros(0, np.int64), *found])

    def _corrected(self, births: Floats, numbers: Ints) -> Floats:
        """Scales vectors of extreme length, and projects or draws the polarization."""
        self._check(births, numbers)
        if (late := is_late(times(births))).any() and self._is_first_warning("late"):
            warn_of_late_times(self._place(numbers[late]))
        direction, given = directions(births), polarizations(births)
        direction = unit(direction / abs(direction).max(axis=1, keepdims=True))
        length, along = np.sqrt(dot(given, given)), dot(given, direction)
        if (oblique := abs(along) > _TRANSVERSE * length).any() and self._is_first_warning("oblique"):
            warn(
                f"{self._place(numbers[oblique])}: the polarization is not transverse. Here and in any such row, "
                "its part along the direction is dropped; if nothing is left, it is drawn at random."
            )
        across = given - along[:, None] * direction
        missing = np.sqrt(dot(across, across)) <= _TRANSVERSE * length
        draws = Draws(self._request.seed, self._ids(numbers[missing]))
        across[missing] = rotate_uz(vectors(*circle(draws.uniforms(RAY_BLOCK)[3]), 0), direction[missing])
        rescale = ~_has_usable_length(dot(directions(births), directions(births)))
        redraw = oblique | ~_has_usable_length(length * length)
        directions(births)[rescale], polarizations(births)[redraw] = direction[rescale], unit(across[redraw])
        return births

    def _check(self, births: Floats, numbers: Ints) -> None:
        finite = abs(births) <= LARGEST
        faults = {
            "the position is not finite": ~finite[:, 0, :3].all(axis=1),
            "the time is not finite": ~finite[:, 0, 3],
            "the direction is not finite": ~finite[:, 1, :3].all(axis=1),
            "there is no direction: all three of its numbers are zero": ~directions(births).any(axis=1),
            "the polarization is not finite (zeros ask for a random one)": ~finite[:, 2, :3].all(axis=1),
            "the wavelength is not a positive number of nm": ~(finite[:, 2, 3] & (wavelengths(births) > SMALLEST)),
        }
        if bad := [(numbers[found].min(), fault) for fault, found in faults.items() if found.any()]:
            number, fault = min(bad)
            raise InputError(f"{self._name}, {self._row_name(number)}: {fault}. Correct the row, or remove it.")

    def _place(self, numbers: Ints) -> str:
        return f"{self._name}, {self._row_name(numbers[0])}"

    def _is_first_warning(self, topic: str) -> bool:
        is_first = topic not in self._warned
        self._warned.add(topic)
        return is_first


def photon_table_source(pieces: Iterable[Columns], request: Request, more_description: dict[str, Any]) -> ArraySource:
    """Photons as the rows of a table with named columns."""
    parts: list[tuple[Floats, Ints, Ints]] = []
    for table in pieces:
        births = _births_of_table(replace(table, units=PHOTON_UNITS), is_first=not parts)
        parts.append((births, table.whole_numbers("event", 0), np.asarray(table.row_numbers)))
    births, events, row_numbers = (np.concatenate(column) for column in zip(*parts, strict=True))
    whole = replace(table, cells=[], row_numbers=row_numbers)
    starts, returning = stretches(events), np.zeros(len(events), bool)
    returning[np.delete(starts, np.unique(events[starts], return_index=True)[1])] = True
    whole.refuse(returning, "this event has had rows before, and another's since; sort the table by event")
    source = ArraySource(births, table.name, request, lambda _: more_description, whole.row_name)
    source.events = events_of(events[starts], np.append(starts[1:], len(events)), source.count)
    return source


def _births_of_table(table: Columns, is_first: bool) -> Floats:
    colour = "energy" if "energy" in table and "wavelength" not in table else "wavelength"
    if is_first:
        needed = (*_POSITION, *_DIRECTION, colour, *_POLARIZATION * any(column in table for column in _POLARIZATION))
        table.expect(needed, ("time", *_POLARIZATION, "event"), may_be_empty=True)
    polarization = table.vectors(_POLARIZATION, 0, may_be_empty=True)
    empty = np.isnan(polarization)
    table.refuse(empty.any(axis=1) & ~empty.all(axis=1), "a part of the polarization is empty or NaN")
    values = table.numbers(colour)
    table.refuse(values <= 0, f"the {colour} is not positive")
    position, time, direction = table.vectors(_POSITION), table.numbers("time", 0), table.vectors(_DIRECTION)
    wavelength = HC / values if colour == "energy" else values
    return pack_births(position, time, direction, np.where(empty, 0, polarization), wavelength)


def _has_usable_length(squared: DeviceArray) -> Bools:
    return (squared > _SHORTEST) & (squared < _LONGEST)


def _is_valid(births: DeviceArray) -> DeviceArray:
    """Whether a photon can start as it is, without a warning. Any NaN makes a comparison false."""
    x, y, z, time, dx, dy, dz, _, px, py, pz, wavelength = births.reshape(-1, 12).transpose().copy()
    with np.errstate(all="ignore"):
        direction, polarization = dx * dx + dy * dy + dz * dz, px * px + py * py + pz * pz
        along = dx * px + dy * py + dz * pz
        return (
            (abs(x) + abs(y) + abs(z) + abs(time) + wavelength <= LARGEST)
            & (wavelength > SMALLEST)
            & ~is_late(time)
            & _has_usable_length(direction)
            & _has_usable_length(polarization)
            & (along * along <= _TRANSVERSE**2 * direction * polarization)
        )

"""Hits as named columns."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from photonbench.arrays import Array, Floats
from photonbench.photons import rows
from photonbench.photons.flags import Flag
from photonbench.results.events import Events
from photonbench.results.ids import IdRange

_PIECE = 2**20


def hit_columns(
    arrays: Mapping[str, Array], ranges: Sequence[IdRange], events: Events, frames: Floats
) -> Iterator[dict[str, Array]]:
    """In pieces of bounded size, at least one. `frames` are the sensors'."""
    numbers, sizes = np.array(events if len(events) else [(0, sum(part.photons for part in ranges))], np.int64).T
    event_ends = np.cumsum(sizes)
    first_hit = first_row = 0
    for part in ranges:
        for start in range(first_hit, first_hit + max(part.hits, 1), _PIECE):
            piece = slice(start, min(start + _PIECE, first_hit + part.hits))
            hits = arrays["hit"][piece]
            place = rows.row_numbers(hits, part.first_id)
            yield {
                "event": numbers[np.searchsorted(event_ends, first_row + place, side="right")],
                "photon_id": place.astype(np.uint64) + np.uint64(part.first_id),
                "row": first_row + place,
                **_at_sensor(hits, frames),
                **(_at_birth(arrays["birth"][piece], arrays["source_row"][piece]) if "birth" in arrays else {}),
            }
        first_hit, first_row = first_hit + part.hits, first_row + part.photons


def _at_sensor(hits: Array, frames: Floats) -> dict[str, Array]:
    sensors = rows.sensor_ids(hits)
    frame = frames[sensors]
    local = np.einsum("nji,nj->ni", frame[:, :, :3], rows.positions(hits) - frame[:, :, 3])
    return {
        "sensor": sensors,
        "time": rows.times(hits),
        "wavelength": rows.wavelengths(hits),
        **_vector("", rows.positions(hits)),
        **_vector("local_", local.astype(np.float32)),
        **_vector("direction_", rows.directions(hits)),
        **_vector("polarization_", rows.polarizations(hits)),
        "shifted": rows.flags_met(hits) & Flag.RE.value != 0,
        "flags_met": rows.flags_met(hits),
    }


def _at_birth(births: Array, source_rows: Array) -> dict[str, Array]:
    return {
        "source_row": source_rows,
        **_vector("birth_", rows.positions(births)),
        "birth_time": rows.times(births),
        "birth_wavelength": rows.wavelengths(births),
    }


def _vector(prefix: str, vectors: Array) -> dict[str, Array]:
    return {prefix + axis: vectors[:, index] for index, axis in enumerate("xyz")}

"""Siblings that overlap and daughters that stick out, found from points just beneath each placement's surface."""

from collections.abc import Iterator

import numpy as np

from photonbench.arrays import Floats, Ints, groups
from photonbench.geometry.layout import Layout
from photonbench.geometry.surface_points import SurfacePoints, SurfaceSampler, distances_to_surface
from photonbench.inspection.findings import Finding

IGNORED_DEPTH = 1e-6  # mm: files are written with too few digits to fit more closely
_POINTS = 500_000  # shared among all placements, within these limits for each:
_POINTS_EACH = (24, 3000)
_POINTS_AT_ONCE = 200_000
_ENOUGH_FAULTS = 300_000  # pairs of a point and a solid that it should not be in
_MEASURED = 24  # points at which a fault's thickness is measured
_OUTSIDE = -1  # stands for a sibling, where the fault is to be outside the mother


def overlaps(sampler: SurfaceSampler) -> Iterator[Finding]:
    """One finding for each pair of volumes in a mother, however many of their placements are at fault."""
    layout = sampler.navigator.layout
    each = int(np.clip(_POINTS // len(layout.placements), *_POINTS_EACH))
    for mother in np.flatnonzero(np.diff(layout.first_daughter)).tolist():
        surface, others = _faults(sampler, mother, each)
        if len(others) > _most_faults(len(layout.daughters(mother)) * each):
            volume = layout.volumes[mother]
            message = f"{volume.where}: many daughters of {volume.name!r} lie in one heap, so the check ends early."
            yield Finding("problem", "heap", f"{message} Give each its own position, and check again.")
        volumes = np.sort([layout.volume_of[surface.placements], np.where(others < 0, -1, layout.volume_of[others])], 0)
        for _, which in groups((volumes[0] + 1) * len(layout.volumes) + volumes[1]):
            yield _finding(sampler, surface[which], others[which])


def _most_faults(points: int) -> int:
    """More are a sign of a heap, in which every search takes as long as the square of the number of daughters."""
    return _ENOUGH_FAULTS + 2 * points


def _faults(sampler: SurfaceSampler, mother: int, each: int) -> tuple[SurfacePoints, Ints]:
    """Surface points in the mother's frame that are where they should not be, and the sibling that each is in."""
    navigator, layout = sampler.navigator, sampler.navigator.layout
    daughters = np.array(layout.daughters(mother))
    found: list[tuple[Ints, Floats, Floats, Ints]] = []
    step = 1 + _ENOUGH_FAULTS // (each * len(daughters))  # small at first: they may all lie in one heap
    most = _most_faults(len(daughters) * each)
    while len(daughters) and sum(len(others) for *_, others in found) <= most:
        some, daughters, step = daughters[:step], daughters[step:], min(2 * step, _POINTS_AT_ONCE // each)
        surface = sampler.on_placements(some, each).moved(layout.rotations, layout.translations)
        beneath = surface.lifted(-IGNORED_DEPTH)
        rows, holders = navigator.daughters_holding(mother, beneath)
        own = holders == surface.placements[rows]
        sound = np.zeros(len(beneath), bool)  # not at an edge so sharp that the point has left its own solid
        sound[rows[own]] = True
        out, shared = np.flatnonzero(sound & ~navigator.probe(mother).contains(beneath)), ~own & sound[rows]
        faulty = surface[np.concatenate([out, rows[shared]])]
        others = np.concatenate([np.full(len(out), _OUTSIDE), holders[shared]])
        found.append((faulty.placements, faulty.points, faulty.normals, others))
    placements, points, normals, others = map(np.concatenate, zip(*found, strict=True))
    return SurfacePoints(placements, points, normals), others


def _finding(sampler: SurfaceSampler, surface: SurfacePoints, others: Ints) -> Finding:
    layout = sampler.navigator.layout
    pairs = np.maximum(surface.placements, others) * (len(layout.placements) + 1) + np.minimum(
        surface.placements, others
    )
    cases = groups(pairs)
    worst = max((which for _, which in cases), key=len)
    placement, other = int(surface.placements[worst[0]]), int(others[worst[0]])
    sample = surface[worst[surface.placements[worst] == placement][:_MEASURED]]
    thicknesses = _thicknesses(sampler, sample, other)
    x, y, z = np.round(sample.points[thicknesses.argmax()], 3) + 0.0
    mother = layout.volumes[layout.mother_of[placement]]
    place = f"by about {thicknesses.max():.3g} mm, at ({x:g}, {y:g}, {z:g})"
    subject, more = f"{mother.where}: {_named(layout, placement)}", len(cases) - 1
    if other == _OUTSIDE:
        likewise = f" Its other placements that do: {more:,}." * (more > 0)
        cure = "Photons can enter it only inside the mother. Enlarge the mother, or move it."
        return Finding("problem", "protrusion", f"{subject} sticks out of {mother.name!r} {place}.{likewise} {cure}")
    likewise = f" Other pairs of these volumes that do: {more:,}." * (more > 0)
    cure = "A photon there stays in whichever it entered first. Move one, or make it the other's daughter."
    message = f"{subject} overlaps {_named(layout, other)} {place} in {mother.name!r}.{likewise} {cure}"
    return Finding("problem", "overlap", message)


def _named(layout: Layout, number: int) -> str:
    placement = layout.placements[number]
    copy = f", copy {placement.copy}" * bool(placement.copy)
    return f"{placement.name!r} (volume {placement.volume.name!r}{copy})"


def _thicknesses(sampler: SurfaceSampler, sample: SurfacePoints, other: int) -> Floats:
    """The shortest chord of the faulty region through each point, along its normal and the two solids' axes."""
    layout, placement = sampler.navigator.layout, sample.placements[0]
    axes = np.concatenate(
        [layout.rotations[placement].T, np.eye(3) if other == _OUTSIDE else layout.rotations[other].T]
    )
    lines = np.concatenate([sample.normals[None], np.repeat(axes[:, None], len(sample.normals), axis=1)])
    directions = np.array([lines, -lines]).reshape(-1, 3)
    points = np.tile(sample.lifted(-IGNORED_DEPTH), (2 * len(lines), 1))

    def way_out(number: int) -> Floats:
        probe, rotation = sampler.navigator.probe(layout.volume_of[number]), layout.rotations[number]
        local = (points - layout.translations[number]) @ rotation
        return distances_to_surface(probe, local, directions @ rotation, entering=False)

    if other == _OUTSIDE:
        mother = sampler.navigator.probe(layout.mother_of[placement])
        ends = distances_to_surface(mother, points, directions, entering=True)
    else:
        ends = way_out(other)
    return np.minimum(way_out(placement), ends).reshape(2, len(lines), -1).sum(axis=0).min(axis=0)

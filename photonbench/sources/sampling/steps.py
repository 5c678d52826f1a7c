"""Photons of a particle's step: how many there are, and how each starts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from photonbench import elementary
from photonbench.arrays import Array, Bools, Floats, Ints, groups
from photonbench.photons.rows import HC, SPEED_OF_LIGHT
from photonbench.photons.streams import SOURCE_STEP, philox
from photonbench.sources.emitters import (
    CHERENKOV,
    PATH,
    SCINTILLATION,
    STEP_COUNTS,
    Emitters,
    ParticleClass,
    YieldState,
    zeros,
)
from photonbench.sources.locator import Locator
from photonbench.sources.particles import classes_of
from photonbench.sources.sampling import draws as d
from photonbench.sources.sampling.draws import Births, Draws, uniform
from photonbench.sources.scintillators import EV_PER_MEV

_GAUSSIAN_ABOVE = (16.0, 10.0)  # the means of Cherenkov light and scintillation from which Geant4 draws a Gaussian
_MOST_POISSON = 80  # no uniform number of 32 bits asks for more, at a mean of 16
_MOST_PHOTONS = 2.0**44  # of an emitter: more than any run, and a block of them still adds up within 63 bits
_LEAST_INVERSE_GAMMA2 = 1e-16  # so that a particle at the speed of light has a Lorentz factor


@dataclass(frozen=True, eq=False)
class CountingTask:
    """Steps whose numbers of photons are to be drawn."""

    media: Emitters
    steps: Array
    materials: Ints | None  # by step; None for those at their middles
    repeats: int  # of all steps in turn
    first_step: int  # how many steps of the source come before these
    processes: tuple[bool, bool]  # whether to make Cherenkov light, and scintillation
    seed: int
    first_id: int
    shift: tuple[float, ...] = (0, 0, 0)  # from a step's middle to where its material is looked up


def count_photons(task: CountingTask, locator: Locator) -> Array:
    """STEP_COUNTS, for each repeat of each step."""
    steps, materials = task.steps, task.materials
    if materials is None:
        volumes = locator.volumes_at((steps["start"] + steps["end"]) / 2 + task.shift)
        materials = np.where(volumes >= 0, task.media.materials[volumes], -1)
    means = np.tile(mean_photons(task.media, steps, materials, task.processes), (task.repeats, 1))
    counts = zeros(STEP_COUNTS, len(means))
    counts["material"], counts["photons"] = np.tile(materials, task.repeats), np.where(np.isnan(means), -1, 0)
    for process, gaussian_above in enumerate(_GAUSSIAN_ABOVE):
        emitting = np.flatnonzero(means[:, process] > 0)
        blocks = d.COUNT_BLOCK + 2 * (task.first_step + emitting) + process
        u = uniform(philox(task.seed, task.first_id, SOURCE_STEP, blocks)[:2])
        scale = task.media.media["resolution_scale"][counts["material"][emitting]] if process else np.ones(len(blocks))
        counts["photons"][emitting, process] = _fluctuated(means[emitting, process], gaussian_above, scale, u)
    return counts


def mean_photons(media: Emitters, steps: Array, materials: Ints, processes: tuple[bool, bool]) -> Floats:
    """(N, 2): of Cherenkov light and of scintillation. The second is NaN where a property or a column is missing."""
    means = np.zeros((len(steps), 2))
    if processes[0]:
        for medium, places in _radiators(media, materials):
            means[places, 0] = _mean_cherenkov_photons(media, medium, steps[places])
    if processes[1]:
        depositing = np.flatnonzero((materials >= 0) & (steps["deposit"] != 0))
        for number, places in groups(yield_numbers(steps[depositing], materials[depositing])):
            these = depositing[places]
            means[these, 1] = _mean_scintillation_photons(media, media.yields[number], steps[these])
    return means


def yield_numbers(steps: Array, materials: Ints) -> Ints:
    return materials * len(ParticleClass) + classes_of(steps["pdg"])


def paths_of(start: Floats, step: Floats, time: Floats, length: Floats, speeds: Floats) -> Array:
    """The speeds (N, 2), in mm/ns, are those before and after. A step that starts at rest takes no time."""
    paths, moving = zeros(PATH, len(start)), speeds[:, 0] > 0
    paths["start"], paths["step"], paths["time"] = start, step, time
    np.divide(length, speeds[:, 0], out=paths["duration"], where=moving)
    np.divide(speeds[:, 1] - speeds[:, 0], 2 * speeds[:, 0], out=paths["speed_change"], where=moving)
    return paths


def end_points(paths: Array) -> Array:
    """Paths of no length, for neutral particles: their light starts where the step ends."""
    ends = zeros(PATH, len(paths))
    ends["start"] = paths["start"] + paths["step"]
    ends["time"] = paths["time"] + paths["duration"] / (1 + paths["speed_change"])
    return ends


def scintillation_records(media: Emitters, steps: Array, materials: Ints) -> Array:
    records, paths = zeros(SCINTILLATION, len(steps)), _paths_of_steps(steps)
    records["path"] = np.where(steps["charge"] == 0, end_points(paths), paths)
    records["spectrum"] = media.yields["spectrum"][yield_numbers(steps, materials)]
    return records


def cherenkov_records(media: Emitters, steps: Array, materials: Ints) -> Array:
    """For steps that give Cherenkov light."""
    records = zeros(CHERENKOV, len(steps))
    records["path"], records["inverse_beta"] = _paths_of_steps(steps), 1 / np.maximum(steps["beta0"], steps["beta1"])
    for medium, places in _radiators(media, materials):
        inverse_beta = records["inverse_beta"][places]
        level, fraction = _level_at(media, medium, inverse_beta)
        for side, end in enumerate((level["least_energy"], level["greatest_energy"])):
            records["energies"][places, side] = end[:, 0] + fraction * end[:, 1]
        least_cos = inverse_beta / medium["greatest_index"]
        records["greatest_sin2"][places], records["nodes"][places] = (1 - least_cos) * (1 + least_cos), medium["nodes"]
        records["gammas"][places], records["fractions"][places] = _above_threshold(medium, steps[places])
    return records


def scintillation_births(emitters: Emitters, steps: Array, draws: Draws) -> Births:
    ray = draws.words(d.RAY_BLOCK)
    position, time = _on_path(steps["path"], _fraction_along(steps["path"], draws))
    wavelength, delay = d.sample_spectrum(
        emitters.bands, steps["spectrum"], uniform(ray[0]), draws, steps["decay"], steps["rise"]
    )
    return Births(position, time + delay, *d.ray_in_cone(ray), wavelength)


def cherenkov_births(emitters: Emitters, steps: Array, draws: Draws) -> Births:
    """The density in energy and along the step is sin² theta, with cos theta = 1 / (beta n). Rejection samples it."""
    slows = steps["gammas"][:, 0] != steps["gammas"][:, 1]

    def energy_and_cos(photons: Ints, words: NDArray[np.uint32]) -> tuple[Floats, Floats]:
        energy, inverse_beta = d.between(steps["energies"][photons], uniform(words[0])), steps["inverse_beta"][photons]
        slowing = slows[photons]
        inverse_beta[slowing] = _inverse_beta(d.between(steps["gammas"][photons[slowing]], uniform(words[2, slowing])))
        return energy, inverse_beta / _property_at(emitters, steps["nodes"][photons], energy)

    def accepts(photons: Ints, words: NDArray[np.uint32]) -> Bools:
        cos = energy_and_cos(photons, words)[1]
        return uniform(words[1]) * steps["greatest_sin2"][photons] < (1 - cos) * (1 + cos)

    accepted = draws.first_accepted(accepts)
    energy, cos = energy_and_cos(np.arange(len(steps)), accepted)
    fraction = np.where(
        slows, d.between(steps["fractions"], uniform(accepted[2])), _fraction_along(steps["path"], draws)
    )
    frame, axis = d.polar_frame(cos, d.sine_of(cos), draws.uniforms(d.RAY_BLOCK)[2]), d.unit(steps["path"]["step"])
    direction, polarization = d.rotate_uz(frame[0], axis), d.rotate_uz(frame[1], axis)
    return Births(*_on_path(steps["path"], fraction), direction, polarization, HC / energy)


def _radiators(media: Emitters, materials: Ints) -> Iterator[tuple[Array, Ints]]:
    """Each medium that can give Cherenkov light, with the places in `materials` that have it."""
    for number, places in groups(materials):
        if number >= 0 and media.media["greatest_index"][number]:
            yield media.media[number], places


def _mean_cherenkov_photons(media: Emitters, medium: Array, steps: Array) -> Floats:
    """The yield, integrated over the part of each step that lies above the threshold."""
    means, fastest = np.zeros(len(steps)), _gamma(np.maximum(steps["beta0"], steps["beta1"]))
    emits = (
        (fastest > medium["threshold_gamma"]) & (steps["charge"] != 0) & (steps["start"] != steps["end"]).any(axis=1)
    )
    steps = steps[emits]
    gammas, fractions = _above_threshold(medium, steps)
    per_mm = np.zeros(len(steps))
    for point in media.quadrature:
        level, fraction = _level_at(media, medium, _inverse_beta(d.between(gammas, point["fraction"])))
        terms = level["per_mm"].T
        per_mm += point["weight"] * np.maximum(terms[0] + fraction * (terms[1] + fraction * terms[2]), 0)
    means[emits] = per_mm * steps["charge"] * steps["charge"] * _lengths(steps) * abs(fractions[:, 1] - fractions[:, 0])
    return means


def _above_threshold(medium: Array, steps: Array) -> tuple[Floats, Floats]:
    """The Lorentz factors at the slow and the fast end of that part, and the fractions of the step at which these lie.

    The particle's energy changes evenly along its step.
    """
    before, after = _gamma(steps["beta0"]), _gamma(steps["beta1"])
    slow, fast = np.minimum(before, after), np.maximum(before, after)
    least = np.maximum(slow, medium["threshold_gamma"])
    dark = np.divide(least - slow, fast - slow, out=np.zeros(len(steps)), where=fast > slow)
    fractions = np.stack([dark, np.ones(len(steps))], axis=1)
    return np.stack([least, fast], axis=1), np.where((before > after)[:, None], 1 - fractions, fractions)


def _level_at(media: Emitters, medium: Array, inverse_beta: Floats) -> tuple[Array, Floats]:
    levels = media.levels[slice(*medium["levels"])]
    level = levels[np.searchsorted(levels["key"][1:], inverse_beta, side="right")]
    return level, np.minimum((inverse_beta - level["key"]) / level["width"], 1)


def _gamma(beta: Floats) -> Floats:
    return 1 / np.sqrt(np.maximum((1 - beta) * (1 + beta), _LEAST_INVERSE_GAMMA2))


def _inverse_beta(gamma: Floats) -> Floats:
    return gamma / np.sqrt((gamma - 1) * (gamma + 1))


def _mean_scintillation_photons(media: Emitters, row: Array, steps: Array) -> Floats | float:
    if row["state"] != YieldState.VALID:
        return 0.0 if row["state"] == YieldState.NONE else np.nan
    if not len(nodes := media.nodes[slice(*row["nodes"])]):
        return row["per_mev"] * steps["visible"]
    before, lost = steps["kinetic_energy"] * EV_PER_MEV, steps["deposit"] * EV_PER_MEV
    at_start, at_end = (np.interp(energy, nodes["key"], nodes["value"]) for energy in (before, before - lost))
    linear = row["per_mev"] * steps["deposit"]
    means = np.where(before > nodes["key"][-1], linear, at_start - at_end)
    return np.where(np.isnan(before + lost), linear if row["is_proportional"] else np.nan, means)


def _fluctuated(mean: Floats, gaussian_above: float, scale: Floats, u: Floats) -> Ints:
    """Poisson numbers, or for a large mean Gaussian ones (Box and Muller) with sigma = scale * sqrt(mean)."""
    counts, many = np.zeros(len(mean), np.int64), mean > gaussian_above
    normal = np.sqrt(-2 * elementary.log(u[0, many])) * d.circle(u[1, many])[0]
    counts[many] = np.clip(mean[many] + scale[many] * np.sqrt(mean[many]) * normal + 0.5, 0, _MOST_PHOTONS)
    counts[~many] = _poisson(mean[~many], u[0, ~many])
    return counts


def _poisson(mean: Floats, u: Floats) -> Ints:
    term = elementary.exp(-mean)
    counts, total = np.zeros(len(mean), np.int64), term
    for k in range(1, _MOST_POISSON):
        if not (more := total < u).any():
            break
        counts, term = counts + more, term * mean / k
        total = total + term
    return counts


def _lengths(steps: Array) -> Floats:
    chord = steps["end"] - steps["start"]
    return np.where(np.isnan(steps["length"]), np.sqrt(elementary.dot(chord, chord)), steps["length"])


def _paths_of_steps(steps: Array) -> Array:
    speeds = np.stack([steps["beta0"], steps["beta1"]], axis=1) * SPEED_OF_LIGHT
    paths = paths_of(steps["start"], steps["end"] - steps["start"], steps["t0"], _lengths(steps), speeds)
    paths["duration"] = np.where(steps["beta0"] > 0, paths["duration"], steps["t1"] - steps["t0"])
    return paths


def _fraction_along(path: Array, draws: Draws) -> Floats:
    return d.sample_linear(draws.uniforms(d.PLACE_BLOCK)[0], path["slope"])


def _on_path(path: Array, fraction: Floats) -> tuple[Floats, Floats]:
    time = path["time"] + fraction * path["duration"] / (1 + fraction * path["speed_change"])
    return path["start"] + fraction[:, None] * path["step"], time


def _property_at(emitters: Emitters, nodes: Ints, energy: Floats) -> Floats:
    values = np.empty(len(energy))
    for first, places in groups(nodes[:, 0]):
        table = emitters.nodes[first : nodes[places[0], 1]]
        values[places] = np.interp(energy[places], table["key"], table["value"])
    return values

"""Photons of a particle's step."""

import numpy as np
from numpy.typing import NDArray

from photonbench.arrays import Array, Bools, Floats, Ints
from photonbench.photons.rows import HC
from photonbench.photons.streams import uniform
from photonbench.sources.emitters import Emitters
from photonbench.sources.sampling import draws as d
from photonbench.sources.sampling.draws import Births, Draws


def scintillation_births(emitters: Emitters, steps: Array, draws: Draws) -> Births:
    ray = draws.uniforms(d.RAY_BLOCK)
    position, time = _on_path(steps["path"], draws)
    wavelength, delay = d.glow(emitters.bands, steps["spectrum"], ray[0], draws, steps["decay"])
    return Births(position, time + delay, *d.ray_in_cone(-1.0, ray), wavelength)


def cherenkov_births(emitters: Emitters, steps: Array, draws: Draws) -> Births:
    """The energy's density is sin² of the cone's angle (Frank and Tamm), sampled by rejection."""

    def energy_and_cos(photons: Ints, words: NDArray[np.uint32]) -> tuple[Floats, Floats]:
        energy = d.between(steps["energies"][photons], uniform(words[0]))
        return energy, steps["inverse_beta"][photons] / _index_at(emitters.indices, steps["nodes"][photons], energy)

    def accepts(photons: Ints, words: NDArray[np.uint32]) -> Bools:
        cos = energy_and_cos(photons, words)[1]
        return uniform(words[1]) * steps["greatest_sin2"][photons] < (1 - cos) * (1 + cos)

    energy, cos = energy_and_cos(np.arange(len(steps)), draws.first_accepted(accepts))
    direction, polarization, _ = d.polar_frame(cos, draws.uniforms(d.RAY_BLOCK)[2])
    axis = d.unit(steps["path"]["step"])
    return Births(*_on_path(steps["path"], draws), d.turned(direction, axis), d.turned(polarization, axis), HC / energy)


def _on_path(path: Array, draws: Draws) -> tuple[Floats, Floats]:
    share = d.tilted(draws.uniforms(d.PLACE_BLOCK)[0], path["tilt"])
    time = path["time"] + share * path["duration"] / (1 + share * path["speeding"])
    return path["start"] + share[:, None] * path["step"], time


def _index_at(indices: Floats, nodes: Ints, energy: Floats) -> Floats:
    index = np.empty(len(energy))
    for first, example in zip(*np.unique(nodes[:, 0], return_index=True), strict=True):
        in_medium, table = nodes[:, 0] == first, indices[first : nodes[example, 1]]
        index[in_medium] = np.interp(energy[in_medium], table[:, 0], table[:, 1])
    return index

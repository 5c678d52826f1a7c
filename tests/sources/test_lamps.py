import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from photonbench.errors import InputError, PhotonbenchWarning
from photonbench.photons.rows import photon_ids
from photonbench.photons.streams import SOURCE_STEP, philox
from photonbench.sources.choose import resolve_source
from tests.scenes import Lab, box
from tests.sources.common import cdf_of, events_in, follows, is_share, is_uniform, photons_of

N = 10_000
AXIS = np.array([2, -1, 2]) / 3


def test_box_and_cone(bench):
    keys = {"centre": [10, 20, 30], "half": [1, 2, 0], "direction": [2, -1, 2], "cone": 60, "time": [3, 5]}
    p = photons_of(bench, keys, N)
    assert is_uniform(p.position[:, 0], 9, 11) and is_uniform(p.position[:, 1], 18, 22)
    assert (p.position[:, 2] == 30).all() and (p.wavelength == 420).all()
    assert is_uniform(p.direction @ AXIS, 0.5, 1) and is_uniform(p.time, 3, 5)
    across = np.array([1, 2, 0]) / 5**0.5
    assert is_uniform(np.arctan2(p.direction @ across, p.direction @ np.cross(AXIS, across)), -np.pi, np.pi)
    assert abs((p.direction * p.polarization).sum(axis=1)).max() < 1e-6


def test_the_documented_order_of_draws(bench):
    p = photons_of(bench, {"half": 1, "wavelength": [400, 500], "time": [0, 1]}, 5, seed=7, first_id=2**40 + 3)
    ray, place = ((philox(7, 2**40 + 3 + np.arange(5), SOURCE_STEP, block) + 0.5) / 2**32 for block in (0, 1))
    assert p.wavelength == pytest.approx(400 + 100 * ray[0])
    assert p.direction[:, 2] == pytest.approx(1 - 2 * ray[1])
    assert np.arctan2(p.direction[:, 1], p.direction[:, 0]) / (2 * np.pi) % 1 == pytest.approx(ray[2])
    assert p.position == pytest.approx(2 * place[:3].T - 1)
    assert p.time == pytest.approx(place[3])


def test_a_beam_is_unpolarized_unless_told(bench):
    beam = {"direction": [0, 0, -1], "cone": 0}
    p = photons_of(bench, beam, N)
    assert (p.direction == [0, 0, -1]).all() and not p.time.any() and not p.position.any()
    assert is_uniform(np.arctan2(p.polarization[:, 1], p.polarization[:, 0]), -np.pi, np.pi)
    with pytest.warns(PhotonbenchWarning, match="not transverse"):
        assert (photons_of(bench, {**beam, "polarization": [0, 2, 1]}, 9).polarization == [0, 1, 0]).all()


@pytest.mark.parametrize("cone", [None, 30])
def test_a_lambertian_lamp_follows_the_cosine(bench, cone):
    p = photons_of(bench, {"disc": 1, "direction": [2, -1, 2], "lambertian": True, "cone": cone}, N)
    assert (p.direction @ AXIS > 0).all() and is_uniform(1 - (p.direction @ AXIS) ** 2, 0, 0.25 if cone else 1)
    assert abs((p.direction * p.polarization).sum(axis=1)).max() < 1e-14


def test_directions_lie_on_no_rings_about_the_axis(bench):
    cos = photons_of(bench, {"half": 0}, N).direction[:, 2]
    assert is_uniform((1 - cos) / 2 * 2**32 % 1, 0, 1)
    narrow = photons_of(bench, {"cone": np.degrees(1e-9)}, N).direction
    assert is_uniform(narrow[:, 0] ** 2 + narrow[:, 1] ** 2, 0, 1e-18)


@pytest.mark.parametrize(
    ("keys", "count", "sizes"),
    [({"count": 5}, None, [5, 5, 5]), ({}, 11, [4, 4, 3]), ({"count": 5}, 18, [5, 5, 5, 3]), ({}, 2, [1, 1, 0])],
)
def test_a_lamp_flashes_in_events(bench, keys, count, sizes):
    source = resolve_source(bench, {"events": 3, **keys}, count=count)
    assert source.count == sum(sizes) and events_in(source) == [list(event) for event in enumerate(sizes)]


def test_the_description_covers_a_spectrum_that_the_keys_only_name(bench, tmp_path):
    def descriptions(nm):
        table = pd.DataFrame({"wavelength": [nm, 600], "intensity": 1})
        table.to_csv(tmp_path / "lamp.csv", index=False)
        return [resolve_source(bench, {"spectrum": each}).describe() for each in (table, tmp_path / "lamp.csv")]

    assert descriptions(400) == descriptions(400)
    assert all(a != b for a, b in zip(descriptions(400), descriptions(401), strict=True))


def test_disc(bench):
    p = photons_of(bench, {"disc": [3, 5], "direction": [2, -1, 2], "cone": 0}, N)
    assert abs(p.position @ AXIS).max() < 1e-6
    assert is_uniform((p.position**2).sum(axis=1), 9, 25)


def test_ball_and_shell(bench):
    assert is_uniform(np.linalg.norm(photons_of(bench, {"sphere": 2}, N).position, axis=1) ** 3, 0, 8)
    p = photons_of(bench, {"sphere": [4, 4], "direction": "inward", "cone": 0}, N)
    assert np.allclose(p.position, -4 * p.direction, atol=1e-6) and is_uniform(p.position[:, 0], -4, 4)


def test_flat_in_nm_is_not_flat_in_ev(bench):
    assert is_uniform(photons_of(bench, {"wavelength": [300, 600]}, N).wavelength, 300, 600)
    assert is_uniform(photons_of(bench, {"energy": [2, 4]}, N).energy, 2, 4)


@pytest.mark.parametrize("axis", ["wavelength", "energy"])
def test_a_spectrum_is_a_density_in_its_own_axis(bench, tmp_path, axis):
    nodes, intensity = [2, 3, 5, 6, 7, 9], [0, 4, 0, 0, 1, 2]
    p = photons_of(bench, {"spectrum": {axis: nodes, "intensity": intensity}}, N)
    assert follows(getattr(p, axis), cdf_of(lambda x: np.interp(x, nodes, intensity), 2, 9))
    lines = [f"{axis};Intensity", *(f"{x};{y}" for x, y in zip(nodes[::-1], intensity[::-1], strict=True))]
    (tmp_path / "lamp.csv").write_text("\n".join(lines))
    (tmp_path / "lamp.toml").write_text('[source]\nspectrum = "lamp.csv"')
    assert (photons_of(bench, tmp_path / "lamp.toml", N).rows == p.rows).all()


def test_a_material_lends_its_spectrum_and_times(bench):
    p = photons_of(bench, {"spectrum": {"material": "plastic"}}, N)
    assert is_share(p.energy > 3.05, 0.2) and follows(p.time[p.energy > 3.05], stats.expon(scale=200).cdf)


def test_a_photon_depends_on_its_id_alone(bench):
    keys = {"sphere": 5, "wavelength": [400, 500]}
    far = resolve_source(bench, keys, count=10**12).rows(5_000_000_000, 5_000_000_010)
    assert photon_ids(far)[0] == 5_000_000_000
    assert far[3:].tobytes() == photons_of(bench, keys, 7, first_id=5_000_000_003).rows.tobytes()
    assert (far[3:, 0] != photons_of(bench, keys, 7, first_id=5_000_000_003, seed=1).rows[:, 0]).any()


def test_a_repeated_source_is_lowered_once_unless_it_changes(bench):
    keys = {"centre": np.zeros(3)}
    assert resolve_source(bench, keys).emitters is resolve_source(bench, keys, first_id=9).emitters
    keys["centre"][0] = 4
    assert photons_of(bench, keys).position[0, 0] == 4


def test_counts_and_the_description(bench):
    assert resolve_source(bench, {"half": 1}).count == 100_000
    source = resolve_source(bench, {"Center": np.arange(3.0), "count": 1e3})
    assert source.count == 1000
    assert json.loads(json.dumps(source.describe())) == {"centre": [0, 1, 2], "count": 1000}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"wavelenght": 400}, "Did you mean 'wavelength'"),
        ({"wavelength": -1}, "`wavelength` must be .* above zero, but it is -1"),
        ({"wavelength": 400, "energy": 3}, "exclude each other"),
        ({"centre": [1, 2]}, r"`centre` must be \[x, y, z\]"),
        ({"centre": [1, 2, float("nan")]}, "`centre` must be"),
        ({"half": "wide"}, "`half` must be"),
        ({"cone": 200}, "0 to 180"),
        ({"direction": [0, 0, 0], "cone": 1}, "not all zero"),
        ({"direction": "outward", "cone": 1}, "with `sphere`"),
        ({"lambertian": True, "cone": 91}, "0 to 90"),
        ({"lambertian": "yes"}, "true or false"),
        ({"events": 1e9}, "Split it"),
        ({"count": 1.5}, "whole number"),
        ({"volume": "watr_cube"}, "Did you mean 'water_cube'"),
        ({"spectrum": [[400, 1], [500, 1]]}, "states its axis"),
        ({"spectrum": {"wavelength": [400, 500], "intensity": [0, 0]}}, "no area"),
        ({"spectrum": {"wavelength": [400, 500], "intensity": [1]}}, "list of 2 numbers"),
        ({"spectrum": {"material": "water"}}, "does not scintillate"),
        ({"spectrum": "absent.csv"}, "absent.csv cannot be read"),
        ("absent.toml", "absent.toml cannot be read"),
        (None, r"transparent volumes are world \(air\), .*water_cube \(water\).*'volume': '\w+_cube'"),
    ],
)
def test_bad_keys_are_named(bench, keys, message):
    with pytest.raises(InputError, match=message):
        resolve_source(bench, keys)


@pytest.mark.parametrize(("keys", "message"), [({"direction": [1, 0, 0]}, "cone = 0"), ({"time": 1e13}, "1 ps")])
def test_keys_that_may_be_mistakes_warn(bench, keys, message):
    with pytest.warns(PhotonbenchWarning, match=message):
        resolve_source(bench, keys)


def test_without_a_source_a_scintillator_is_suggested(tmp_path):
    lab = Lab()
    lab.material("plastic", RINDEX=1.58, FASTCOMPONENT=[(2.8, 1), (3, 1)])
    lab.add("case", box(100), "air")
    lab.add("bar", box(50), "plastic", "case")
    with pytest.raises(InputError, match="'volume': 'bar'"):
        resolve_source(lab.load(tmp_path), None)

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import constants, integrate, stats

from photonbench import propagate
from photonbench.backends.base import Settings
from photonbench.backends.registry import backend_class
from photonbench.errors import InputError, PhotonbenchWarning
from photonbench.photons.flags import Flag
from photonbench.photons.rows import SPEED_OF_LIGHT
from photonbench.scene.optics import Table
from photonbench.sources.cherenkov import cherenkov_levels, frank_tamm
from photonbench.sources.choose import resolve_source
from tests.scenes import Lab
from tests.sources.common import PEAKED_INDEX, WATER_INDEX, cdf_of, events_in, follows, is_share, is_uniform, photons_of

FRANK_TAMM = constants.alpha * constants.e / (constants.hbar * constants.c) / 1000  # photons per eV and mm
FLAT = [(2.0, 1), (3.0, 1)]


def steps(events=1, z=0, dz=10, **columns):
    ends = {"x0": 0, "y0": 0, "z0": z, "x1": 0, "y1": 0, "z1": z + dz}
    return pd.DataFrame({"event": np.arange(events), **ends, **columns})


def sizes_of(scene, source, **options):
    return resolve_source(scene, source, **options).events.sizes()


def medium(folder, constants, **tables):
    lab = Lab()
    lab.material("air", constants=constants, **tables)
    return lab.load(folder)


@pytest.mark.parametrize(
    ("table", "z", "beta"), [(WATER_INDEX, -200, 0.99), (WATER_INDEX, -200, 0.73), (PEAKED_INDEX, 200, 0.7)]
)
def test_cherenkov_light_follows_frank_and_tamm(bench, table, z, beta):
    energies, indices = np.transpose(table)

    def cos(energy):
        return 1 / (beta * np.interp(energy, energies, indices))

    def sin2(energy):
        return np.maximum(1 - cos(energy) ** 2, 0)

    mean = FRANK_TAMM * 2**2 * 10 * integrate.quad(sin2, energies[0], energies[-1], points=energies, limit=200)[0]
    sizes = sizes_of(bench, steps(20_000, z, beta0=beta, charge=2))
    assert abs(sizes.mean() - mean) < 4 * (mean / len(sizes)) ** 0.5 and sizes.var() == pytest.approx(mean, rel=0.04)

    p = photons_of(bench, steps(500, z, beta0=beta, charge=2), 10_000)
    assert (p.flag == Flag.CK).all() and follows(p.energy, cdf_of(sin2, energies[0], energies[-1]))
    assert np.allclose(p.direction[:, 2], cos(p.energy), atol=2e-6)
    assert is_uniform(np.arctan2(p.direction[:, 1], p.direction[:, 0]), -np.pi, np.pi)
    assert abs(np.cross(p.direction, p.polarization)[:, 2]).max() < 1e-6  # in the plane of the track and the photon
    assert is_uniform(p.position[:, 2], z, z + 10)
    assert np.allclose(p.time, (p.position[:, 2] - z) / (beta * SPEED_OF_LIGHT), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*half its speed")
@pytest.mark.parametrize(("before", "after"), [(0.95, 0), (0.8, 0.76), (0.5, 0.9999), (1, 0.9)])
def test_cherenkov_light_is_integrated_over_the_change_of_speed(bench, before, after):
    """The energy changes evenly along the step."""
    energies, indices = np.transpose(WATER_INDEX)
    index, gammas = (
        np.interp(np.linspace(2, 4, 401), energies, indices),
        (1 - np.array([before, after]) ** 2 + 1e-16) ** -0.5,
    )

    def inverse_beta(share):
        return (1 - np.interp(share, [0, 1], gammas) ** -2.0) ** -0.5

    def per_mm(share):
        return FRANK_TAMM * np.trapezoid(np.maximum(1 - (inverse_beta(share)[:, None] / index) ** 2, 0), dx=2 / 400)

    mean = 10 * per_mm((np.arange(2000) + 0.5) / 2000).mean()
    assert sizes_of(bench, steps(20_000, -200, beta0=before, beta1=after)).mean() == pytest.approx(mean, rel=4e-3)
    p = photons_of(bench, steps(200, -200, beta0=before, beta1=after), 5000)
    share = (p.position[:, 2] + 200) / 10
    assert follows(share, cdf_of(per_mm, 0, 1))
    assert np.allclose(p.direction[:, 2], inverse_beta(share) / np.interp(p.energy, energies, indices))


@given(st.lists(st.sampled_from([0.9, 1.3, 1.5]) | st.floats(0.5, 3), min_size=2, max_size=9), st.floats(1, 3))
@settings(derandomize=True, deadline=None)
def test_the_table_of_cherenkov_yields_is_exact_for_any_index(values, inverse_beta):
    index = Table(np.linspace(2, 4, len(values)), np.array(values))
    levels = cherenkov_levels(index)
    expected, ends = frank_tamm(index, np.array([inverse_beta]))
    if inverse_beta >= max(values):
        assert expected == 0
        return
    level = levels[levels["key"] <= inverse_beta][-1]
    share = (inverse_beta - level["key"]) / level["width"]
    found = [np.polyval(level[name][::-1], share) for name in ("per_mm", "least_energy", "greatest_energy")]
    assert found == pytest.approx([*expected, *ends[0]], abs=1e-6)


def test_scintillation_follows_its_tables(bench):
    p = photons_of(bench, steps(dz=0, deposit=30, t0=5))
    first, second, third = p.energy < 2.55, (p.energy > 2.55) & (p.energy < 3.05), p.energy > 3.05
    assert (p.flag == Flag.SI).all() and is_share(first, 0.5) and is_share(second, 0.3) and is_share(third, 0.2)
    trapezoid_sums = np.array([0, 0.1, 0.5, 0.65]) / 0.65
    assert follows(p.energy[first], lambda energy: np.interp(energy, [2.0, 2.2, 2.4, 2.5], trapezoid_sums))
    assert follows(p.time[first] - 5, cdf_of(lambda t: np.exp(-t / 2) * (1 - np.exp(-t / 1)), 0, 50))
    assert follows(p.time[second] - 5, stats.expon(scale=20).cdf)
    assert is_uniform(p.direction[:, 0], -1, 1) and is_uniform(p.polarization[:, 2], -1, 1)


def test_yields_fluctuate_as_in_geant4(bench):
    many = sizes_of(bench, steps(20_000, deposit=1.0, visible=0.4))
    assert many.mean() == pytest.approx(400, abs=1) and many.std() == pytest.approx(2 * 20, rel=0.02)
    few = sizes_of(bench, steps(20_000, deposit=0.003))
    assert all(is_share(few == n, stats.poisson.pmf(n, 3)) for n in range(8))
    assert (few != sizes_of(bench, steps(20_000, deposit=0.003), first_id=1)).any()


def test_a_neutral_particle_emits_where_its_step_ends(bench):
    assert (photons_of(bench, steps(pdg=22, deposit=0.1, beta0=1)).position == (0, 0, 10)).all()


def test_steps_too_long_for_their_cherenkov_light_warn(bench):
    with pytest.warns(PhotonbenchWarning, match="100% of the Cherenkov light .* half its speed"):
        resolve_source(bench, steps(200, -200, beta0=0.95, beta1=0))


def test_absorbed_optical_photons_give_no_light(bench):
    sizes = sizes_of(bench, steps(30_000, deposit=5e-6, pdg=[-22, 0, 22] * 10_000))
    assert not sizes[0::3].any() and not sizes[1::3].any() and 25 < sizes[2::3].sum() < 75


def test_a_table_without_rows_is_an_event_without_light(bench, tmp_path):
    steps(0, deposit=1).to_csv(tmp_path / "steps.csv", index=False)
    for table in (steps(0, deposit=1), tmp_path / "steps.csv"):
        assert propagate(bench, table, backend="reference").hit_table().empty


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_yields_by_particle(tmp_path, backend):
    scene = medium(
        tmp_path,
        {
            "RESOLUTIONSCALE": 0,
            "SCINTILLATIONTIMECONSTANT1": 1,
            "SCINTILLATIONTIMECONSTANT2": 50,
            "ALPHASCINTILLATIONTIMECONSTANT2": 500,
            "ALPHASCINTILLATIONYIELD1": 0,
            "ALPHASCINTILLATIONYIELD2": 1,
        },
        SCINTILLATIONCOMPONENT1=FLAT,
        SCINTILLATIONCOMPONENT2=FLAT,
        ELECTRONSCINTILLATIONYIELD=[(0, 0), (10e6, 10_000)],
        ALPHASCINTILLATIONYIELD=[(0, 0), (2e6, 200), (4e6, 2200)],
    )
    alpha, counter = 1000020040, backend_class(backend)(scene, Settings()).photon_counter
    table = steps(4, pdg=[11, 13, alpha, alpha], kinetic_energy=[5, 500, 3, 8], deposit=2)
    assert sizes_of(scene, table, counter=counter).tolist() == [2000, 2000, 1200 - 100, 2 * 2200 / 4]
    time = photons_of(scene, table).time
    assert follows(time[:4000], stats.expon(scale=1).cdf) and follows(time[4000:], stats.expon(scale=500).cdf)
    with pytest.raises(InputError, match="SCINTILLATIONYIELD is missing"):
        resolve_source(scene, table.assign(pdg=2212), counter=counter)
    with pytest.raises(InputError, match="Add a `kinetic_energy` column"):
        resolve_source(scene, table.drop(columns="kinetic_energy"), counter=counter)
    proportional = table[:2].drop(columns="kinetic_energy")
    assert sizes_of(scene, proportional, counter=counter).tolist() == [2000, 2000]


def test_the_names_of_geant4_10(tmp_path):
    slow = [(3.0, 1), (4.0, 1)]
    old = {"FASTTIMECONSTANT": 2, "SLOWTIMECONSTANT": 9, "FASTSCINTILLATIONRISETIME": 1, "YIELDRATIO": 0.75}
    new = {"TIMECONSTANT1": 2, "TIMECONSTANT2": 9, "RISETIME1": 1, "YIELD1": 3, "YIELD2": 1, "YIELD": 500}
    scenes = [
        medium(tmp_path, {**old, "SCINTILLATIONYIELD": 500}, FASTCOMPONENT=FLAT, SLOWCOMPONENT=slow),
        medium(
            tmp_path,
            {f"SCINTILLATION{name}": value for name, value in new.items()},
            SCINTILLATIONCOMPONENT1=FLAT,
            SCINTILLATIONCOMPONENT2=slow,
        ),
    ]
    before, now = (photons_of(scene, steps(deposit=1)).rows for scene in scenes)
    assert len(now) > 400 and before.tobytes() == now.tobytes()


def test_steps_are_grouped_by_event_and_remember_their_rows(bench):
    table = steps(4, z=np.array([0, -200, 20, 400]), deposit=[0.1, 5, 0.2, 1]).assign(event=[5, 2, 2, 9])
    p = photons_of(bench, table)
    rows = p.source.source_rows(np.arange(p.source.count))
    assert events_in(p.source) == [[2, (rows == 2).sum()], [5, (rows == 0).sum()], [9, 0]]
    assert ((p.position[:, 2] >= 20) == (rows == 2)).all() and rows[0] == 2


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (steps(3, beta0=[0.9, 1.2, 0.9], deposit=1), r"row 1 .*beta is not between 0 and 1"),
        (steps(2, deposit=[1, -1]), r"row 1 .*`deposit` is negative"),
        (steps(deposit=1, beta0=0.5, pdg=3122), "add a column `charge`"),
        (steps(), "needs a column beta0"),
        (steps(beta0=0.9), "energy loss there is unknown"),
        (steps(deposit=1e20), "Check its units"),
    ],
)
def test_bad_steps(bench, table, message):
    with pytest.raises(InputError, match=message):
        resolve_source(bench, table)


def test_a_later_format_is_refused(bench, tmp_path):
    (tmp_path / "steps.csv").write_text("# photonbench steps, format 2\n" + steps(deposit=1).to_csv(index=False))
    with pytest.raises(InputError, match="has format 2"):
        resolve_source(bench, tmp_path / "steps.csv")


MUON = {"particle": "mu-", "momentum": "0.2 GeV/c", "start": [0, 0, -400], "dedx": {"plastic": "0.2 MeV/cm"}}


def test_a_track_is_split_at_boundaries(bench):
    p = photons_of(bench, {**MUON, "length": 620, "time": 3})
    beta, z = 200 / np.hypot(200, 105.6583755), p.position[:, 2]
    is_cherenkov = p.flag == Flag.CK
    assert is_uniform(z[z < -100], -250, -150) and is_uniform(z[z > 100], 150, 220)
    assert is_uniform(z[~is_cherenkov], -50, 50) and abs((~is_cherenkov).sum() - 2000) < 4 * 2 * 2000**0.5
    assert np.allclose(p.direction[is_cherenkov & (abs(z) < 100), 2], 1 / (1.5 * beta))
    assert np.allclose(p.time[is_cherenkov], 3 + (z[is_cherenkov] + 400) / (beta * SPEED_OF_LIGHT))


def test_a_count_repeats_a_track(bench):
    track = {**MUON, "light": "scintillation"}
    sizes = sizes_of(bench, {**track, "events": 5})
    assert len(set(sizes)) == 5
    assert sizes_of(bench, track, count=sizes[:3].sum() + 10).tolist() == [*sizes[:3], 10]


def test_a_small_count_thins_the_whole_track(bench):
    whole, thinned = (photons_of(bench, MUON, count).position[:, 2] for count in (None, 1000))
    assert len(thinned) == 1000 and len(whole) > 5000 and stats.ks_2samp(whole, thinned).pvalue > 1e-3


def test_a_dark_track(bench):
    track = {**MUON, "momentum": 30, "light": "cherenkov"}
    with pytest.warns(PhotonbenchWarning, match="gives no light"):
        assert resolve_source(bench, track).count == 0
    with pytest.raises(InputError, match="gives no light"):
        resolve_source(bench, track, count=10)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"particle": "muon"}, "one of e-, e\\+, mu-"),
        ({"momentum": None}, "`momentum` must be a positive number of MeV, but it is missing"),
        ({"start": [0, 0, -900]}, "inside the world"),
        ({"dedx": None}, "Give a track `dedx`"),
        ({"dedx": {"plastik": 1}}, "Did you mean 'plastic'"),
        ({"dedx": 5}, "would lose"),
        ({"events": 1e9}, "Split it"),
    ],
)
def test_bad_tracks(bench, keys, message):
    with pytest.raises(InputError, match=message):
        resolve_source(bench, {**MUON, **keys})

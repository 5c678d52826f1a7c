import numpy as np
import pytest

from photonbench import InputError, PhotonbenchWarning, Simulation, load_result, load_scene, merge, propagate
from photonbench.backends.base import Settings
from photonbench.backends.native.cpu import CpuBackend
from photonbench.backends.native.gpu import GpuBackend
from photonbench.backends.native.nvrtc import compile_for_nvidia
from photonbench.backends.native.program import program_for
from photonbench.backends.native.scheduling import scheduler_constants
from photonbench.sensitivity.moments import CellGrid
from photonbench.sensitivity.parameters import MAX_PARAMETERS, parameters_of
from photonbench.simulation import derivatives
from tests.native import emulated_cupy
from tests.scenes import Lab, box
from tests.sensitivity import scenes
from tests.sensitivity.scenes import BEAM, CASCADE_PROPERTIES, CASCADE_SOURCE, E, R, T, cavity_hits

slow = pytest.mark.slow
CAVITY = {
    "dye.ABSLENGTH": ("length", 500),
    "cathode.REFLECTIVITY": ("reflectivity", R),
    "cathode.TRANSMITTANCE": ("transmittance", T),
    "cathode.EFFICIENCY": ("efficiency", E),
    "mirror.REFLECTIVITY": ("mirror", 0.9),
}
COUNT = 100_000
NODES = ["shifter.WLSABSLENGTH[*]", "film.REFLECTIVITY[*]", "cathode.EFFICIENCY[*]"]


@pytest.fixture(scope="module")
def cavity(tmp_path_factory):
    return scenes.cavity().load(tmp_path_factory.mktemp("cavity"))


@pytest.fixture(scope="module")
def cascade(tmp_path_factory):
    return scenes.cascade().load(tmp_path_factory.mktemp("cascade"))


@pytest.fixture(scope="module")
def in_cavity(cavity):
    return propagate(cavity, BEAM, count=COUNT, backend="reference", derivatives=[*CAVITY, "dye.ABSLENGTH[*]"])


def in_cascade(scene, backend="reference", **options):
    usual = {"count": 1500, "derivatives": CASCADE_PROPERTIES + NODES, "time_bins": (0, 4, 4), "save": "hit,losses"}
    return propagate(scene, CASCADE_SOURCE, backend=backend, **usual | options)


@pytest.mark.parametrize("name", CAVITY)
def test_a_derivative_agrees_with_its_closed_form(name, in_cavity):
    key, value = CAVITY[name]
    exact = COUNT * (cavity_hits(**{key: value * 1.0001}) - cavity_hits(**{key: value / 1.0001})) / 2e-4
    found, error = in_cavity.derivatives().loc[0, name], in_cavity.derivative_errors().loc[0, name]
    assert abs(found - exact) < 3.5 * error < 0.1 * abs(exact)


def test_nodes_share_a_derivative_as_they_share_the_value(in_cavity):
    found = in_cavity.derivatives().loc[0]
    nodes = [found[f"dye.ABSLENGTH[{node}]"] for node in range(3)]
    assert nodes == pytest.approx(np.array([0.75 * 400, 0.25 * 800, 0]) / 500 * found["dye.ABSLENGTH"], rel=1e-6)


def test_reweighting_agrees_with_the_closed_form(in_cavity):
    values = {"dye.ABSLENGTH": "40 cm", "cathode.REFLECTIVITY": 0.55, "cathode.TRANSMITTANCE": "10%"}
    found = in_cavity.reweight(values | {"cathode.EFFICIENCY": 0.9, "mirror.REFLECTIVITY": 0.94}).loc[0]
    exact = COUNT * cavity_hits(250, 0.55, 0.1, 0.9, 0.94)  # the table's greatest value halves
    assert abs(found["hits"] - exact) < 3.5 * found["error"] < 0.04 * exact
    assert 0.8 * len(in_cavity.hits) < found["effective_hits"] < len(in_cavity.hits)


def test_reweighting_has_the_slope_of_the_derivative(cascade):
    result = in_cascade(cascade)
    for name in CASCADE_PROPERTIES:
        up, down = (result.reweight({name: np.exp(h)}, "sensor,time", relative=True)["hits"] for h in (1e-4, -1e-4))
        assert ((up - down) / 2e-4).to_numpy() == pytest.approx(result.derivatives("sensor,time")[name], abs=1e-3)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"dye.ABSLENGTH": 1700}, "between 0 and 1600"),
        ({"mirror.REFLECTIVITY": 1}, "between 0 and 0.9487"),
        ({"cathode.EFFICIENCY": 1.1}, "Propagate again"),
        ({"cathode.EFFICIENCY": 0}, "Propagate again"),
        ({"dye.ABSLENGTH[0]": 300}, "whole table"),
        ({"dye.ABSLENGHT": 300}, "Did you mean 'dye.ABSLENGTH'"),
    ],
)
def test_a_prediction_that_cannot_be_trusted_is_refused(values, message, in_cavity):
    with pytest.raises(InputError, match=message):
        in_cavity.reweight(values)


def test_a_few_hits_with_all_the_weight_are_refused(cascade):
    with pytest.raises(InputError, match="carry the weight"):
        in_cascade(cascade).reweight({"shifter.ABSLENGTH": 2})


def assert_same_sums(first, second):
    assert len(first.hits) > 100
    np.testing.assert_allclose(first["path_sums"], second["path_sums"], rtol=1e-5, atol=1e-7)
    np.testing.assert_allclose(first["derivative_sums"], second["derivative_sums"], rtol=1e-4, atol=1e-3)
    assert first.losses().equals(second.losses())


@slow
def test_backends_agree_photon_by_photon_in_a_cascade(engine, cascade):
    assert_same_sums(in_cascade(cascade, engine, batch=400), in_cascade(cascade))


@slow
@pytest.mark.parametrize(("scene", "names"), [("tank", scenes.TANK_PROPERTIES), ("crystal", scenes.CRYSTAL_PROPERTIES)])
@pytest.mark.parametrize("backend", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_backends_agree_photon_by_photon(backend, scene, names):
    options = {"count": 1000, "derivatives": names, "save": "hit,losses"}
    assert_same_sums(propagate(scene, backend=backend, **options), propagate(scene, backend="reference", **options))


@slow
def test_the_gpu_code_agrees_on_its_emulation(cascade, monkeypatch):
    emulated_cupy.install(monkeypatch)
    assert_same_sums(in_cascade(cascade, "gpu", count=300, batch=200), in_cascade(cascade, count=300))


@slow
@pytest.mark.parametrize("emulated", [True, pytest.param(False, marks=pytest.mark.gpu)])
@pytest.mark.parametrize("cascades", [True, False])
def test_sums_that_stay_on_the_device_are_the_same(cascades, emulated, cascade, monkeypatch):
    if emulated:
        emulated_cupy.install(monkeypatch)
    monkeypatch.setattr(derivatives, "has_cascades", lambda _: cascades)
    options = {"count": 300, "batch": 70} if emulated else {"count": 100_000, "batch": 33_000}
    downloaded = in_cascade(cascade, "gpu", **options)
    for name, value in (("_LARGE_BYTES", 0), ("_MANY_PHOTONS", 0), ("_BYTES_HELD", 6000)):
        monkeypatch.setattr(derivatives, name, value)
    assert_same_sums(in_cascade(cascade, "gpu", **options), downloaded)


@slow
def test_derivatives_change_no_path_and_come_and_go_in_one_simulation(engine):
    with Simulation("tank", engine, deterministic=True) as simulation:
        runs = [simulation.propagate(count=500, first_id=0, derivatives=each) for each in ((), "water.RAYLEIGH", ())]
    assert runs[0].hits.tobytes() == runs[1].hits.tobytes() == runs[2].hits.tobytes()
    assert ["path_sums" in run for run in runs] == [False, True, False]


def test_errors_match_the_scatter_of_a_cascade_whose_hits_are_correlated(cascade):
    whole = in_cascade(cascade, count=6000, derivatives="cathode.EFFICIENCY")
    by_photon = np.bincount(whole.hit_table()["row"], minlength=6000)
    error = whole.derivative_errors("total").iloc[0, 0]
    assert whole.derivatives("total").iloc[0, 0] == by_photon.sum()
    assert error == pytest.approx(by_photon.std() * np.sqrt(6000))
    assert error > 1.2 * np.sqrt(by_photon.sum() * (1 - by_photon.mean()))  # that of independent hits


@pytest.mark.parametrize("seed", range(5))
def test_moments_are_those_of_each_photons_sum(seed):
    rng, grid = np.random.default_rng(seed), CellGrid(3, 2)
    sensors, bins, photons, values = *rng.integers(0, [[3], [3], [20]], (3, 50)), rng.normal(size=50)
    for owners in (photons, None):
        sums = np.zeros((4, 4, 50))
        for row, column in ((sensors, bins), (sensors, 3), (3, bins), (3, 3)):
            np.add.at(sums, (row, column, np.arange(50) if owners is None else owners), values)
        found = grid.dense_moments(grid.cells(sensors, bins), values, owners)
        assert found == pytest.approx(np.stack([sums.sum(axis=2), (sums**2).sum(axis=2)], axis=2))


def test_saved_and_merged_runs_give_the_same_tables(cascade, tmp_path):
    whole = in_cascade(cascade, count=600)
    for name, first_id in (("a", 0), ("b", 300)):
        in_cascade(cascade, count=300, first_id=first_id, out=tmp_path / name)
    merge([tmp_path / "a", tmp_path / "b"], tmp_path / "both")
    merged = load_result(tmp_path / "both")
    assert_same_sums(merged, whole)
    assert merged.reweight({"film.TRANSMITTANCE": 0.1}).equals(whole.reweight({"film.TRANSMITTANCE": 0.1}))
    in_cascade(cascade, count=9, first_id=600, out=tmp_path / "c", derivatives="shifter.MIEHG")
    with pytest.raises(InputError, match="derivatives"):
        merge([tmp_path / "a", tmp_path / "c"], tmp_path / "mixed")


def window(folder):
    lab = Lab()
    lab.material("glass", RINDEX=2.0)
    lab.add("block", box(200), "glass")
    lab.add("pad", box(100, 100, 10), "G4_Pb", mother="block")
    lab.surface("cathode", type="dielectric_metal", skin="pad", REFLECTIVITY=0, EFFICIENCY=1)
    return lab.load(folder)


def test_an_index_gets_a_difference_on_the_same_numbers_and_says_so(tmp_path):
    with pytest.warns(PhotonbenchWarning, match=r"glass.RINDEX \(±1%\).*same random numbers"):
        result = propagate(window(tmp_path), BEAM, count=COUNT, backend="reference", derivatives="glass.RINDEX")
    exact = COUNT * 4 * 2 * (1 - 2) / (1 + 2) ** 3  # n d/dn of 4 n / (1 + n)^2
    error = result.derivative_errors().iloc[0, 0]
    assert abs(result.derivatives().iloc[0, 0] - exact) < 3.5 * error < 0.2 * abs(exact)
    assert result.fates["detected"] == pytest.approx(COUNT * 8 / 9, rel=0.01)


def test_a_difference_of_two_runs_counts_only_the_photons_that_differ(tmp_path):
    scene, options = window(tmp_path), {"count": 5000, "backend": "reference"}
    low, high = (propagate(scene, BEAM, settings={"glass.RINDEX": n}, **options) for n in (2.0, 2.1))
    found, lost = low.difference(high).loc[0], len(low.hits) - len(high.hits)
    assert (found["hits"], found["error"]) == (lost, pytest.approx(np.sqrt(lost * (1 - lost / 5000))))
    with pytest.raises(InputError, match="same seed"):
        low.difference(propagate(scene, BEAM, seed=1, **options))


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        ("water.ABSLENGHT", {}, "Did you mean 'ABSLENGTH'"),
        ("watr.ABSLENGTH", {}, "Did you mean 'water'"),
        ("water.MIEHG", {}, "not set"),
        ("water.SCINTILLATIONYIELD", {}, "how light is made"),
        ("paint.REFLECTIVITY", {"paint.REFLECTIVITY": 0}, "is zero"),
        ("paint.REFLECTIVITY", {"paint.REFLECTIVITY": 1}, "add up to 1"),
        ("water.ABSLENGTH[2]", {}, "nodes 0 to 1"),
        ("water.ABSLENGTH,wat*.abslength", {}, "the same property"),
        ("water.RAYLEIGH[*]", {"water.RAYLEIGH": {"eV": range(1, 66), "values": [9] * 65}}, "more than the 64"),
    ],
)
def test_what_has_no_derivative_is_refused(names, settings, message):
    with pytest.raises(InputError, match=message):
        propagate(load_scene("tank", settings=settings), count=1, backend="reference", derivatives=names)


@slow
@pytest.mark.geant4
@pytest.mark.filterwarnings("ignore:There is no likelihood-ratio")
@pytest.mark.parametrize(
    ("scene", "name", "count"),
    [
        ("tank", "water.ABSLENGTH", 30_000),
        ("crystal", "wrapping.REFLECTIVITY", 2000),
        ("cascade", "shifter.WLSABSLENGTH", 15_000),
    ],
)
def test_a_derivative_agrees_with_the_difference_of_geant4_runs(scene, name, count, cascade):
    given = (cascade, CASCADE_SOURCE) if scene == "cascade" else (scene, None)
    options = {"count": count, "derivatives": name, "save": "none"}
    runs = propagate(*given, backend="reference", **options), propagate(*given, backend="geant4", seed=1, **options)
    ours, theirs = (run.derivatives("total")[name].item() for run in runs)
    error = np.hypot(*(run.derivative_errors("total")[name].item() for run in runs))
    assert abs(ours - theirs) < 3.5 * error < abs(theirs)


def with_many_nodes(scene):
    """The scene, and as many parameters as a run can have."""
    table = {"eV": np.linspace(2, 6, MAX_PARAMETERS), "values": np.linspace(600, 200, MAX_PARAMETERS)}
    return load_scene(scene, settings={"shifter.ABSLENGTH": table}), ["shifter.ABSLENGTH[*]"]


@slow
def test_the_largest_photon_compiles_for_a_gpu(cascade):
    pytest.importorskip("cuda.bindings.nvrtc", reason="needs NVRTC, which the dev extra brings")
    scene, names = with_many_nodes(cascade)
    backend = CpuBackend(scene, Settings())
    backend.update(scene, parameters_of(scene, names))
    tables = [part.tables for part in backend.parts]
    constants = {"kFollowsSteps": False, **scheduler_constants(tables)}
    program = program_for(GpuBackend.entry, tables, backend.floats, deterministic=False, **constants)
    assert b"propagate_photons" in compile_for_nvidia(program, 90).read_bytes()


@pytest.mark.gpu
@pytest.mark.parametrize("many", [False, True])
def test_a_gpu_tallies_many_hits_as_the_cpu_does(many, cascade):
    scene, names = with_many_nodes(cascade) if many else (cascade, CASCADE_PROPERTIES)
    options = {"count": 100_000, "derivatives": names, "deterministic": True}
    assert_same_sums(in_cascade(scene, "gpu", **options), in_cascade(scene, "cpu", **options))


@pytest.mark.filterwarnings("ignore:.*outside 0 to 1")
def test_a_surface_with_a_negative_transmittance_has_no_derivative(tmp_path):
    lab = Lab()
    lab.add("ball", box(20, 20, 20), "G4_Pb")
    lab.surface("film", type="dielectric_metal", skin="ball", REFLECTIVITY=0.5, TRANSMITTANCE=[(2, -0.01), (4, 0.2)])
    with pytest.raises(InputError, match="TRANSMITTANCE of 'film' is negative"):
        propagate(lab.load(tmp_path), BEAM, count=1, backend="reference", derivatives="film.REFLECTIVITY")

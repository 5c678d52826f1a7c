"""Tables of steps and deposits, in every form that they come in."""

import warnings
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from photonbench import Simulation, columns, load_result
from photonbench.arrays import on_host
from photonbench.backends.base import Settings
from photonbench.backends.native.tables.block import address_of
from photonbench.backends.registry import backend_class
from photonbench.errors import InputError, PhotonbenchWarning
from photonbench.photons.flags import Flag
from photonbench.sources import row_store, step_table, table_files, tracks
from photonbench.sources.choose import resolve_source
from photonbench.sources.emitters import ParticleClass
from photonbench.sources.events import EventIndex
from photonbench.sources.particles import classes_of, code_of_name
from tests.native import emulated_cupy
from tests.sources.common import events_in, is_uniform, photons_of

DEPOSITS = pd.DataFrame(
    {
        "event": [3, 3, 8],
        "track": [1, 4, 2],
        "x": [1.0, 2, 3],
        "y": 0.0,
        "z": -5.0,
        "time": [0, 2, 1e9],
        "deposit": 0.25,
    }
)
REMAGE = {
    "evtid": DEPOSITS["event"].to_numpy(),
    "trackid": DEPOSITS["track"].to_numpy(),
    "particle": np.full(3, 11),
    "edep": np.full(3, 250.0),
    "time": DEPOSITS["time"].to_numpy(),
    **{f"{axis}loc": DEPOSITS[axis].to_numpy() / 1000 for axis in "xyz"},
}
REMAGE_UNITS = {"edep": "keV", "time": "ns", "xloc": "m", "yloc": "m", "zloc": "m"}
REMAGE_NTUPLE = {f"{name}_in_{REMAGE_UNITS[name]}" if name in REMAGE_UNITS else name: v for name, v in REMAGE.items()}
GATE_9 = DEPOSITS.set_axis(["eventID", "trackID", "posX", "posY", "posZ", "time", "edep"], axis=1).assign(
    time=DEPOSITS["time"] / 1e9, PDGEncoding=11, localPosX=0.0
)
GATE_10 = DEPOSITS.set_axis(
    ["EventID", "TrackID", *(f"PostPosition_{axis}" for axis in "XYZ"), "GlobalTime", "TotalEnergyDeposit"], axis=1
).assign(PrePosition_X=9.0, PrePosition_Y=9.0, PrePosition_Z=9.0, KineticEnergy=1.0, PreKineticEnergy=1.0)


def random_steps(count, seed=0):
    """All over the bench and beyond its world, with events in no order."""
    rng = np.random.default_rng(seed)
    start = rng.uniform((-40, -40, -300), (40, 40, 520), (count, 3))
    ends = dict(
        zip(("x0", "y0", "z0", "x1", "y1", "z1"), np.c_[start, start + rng.normal(0, 0.2, (count, 3))].T, strict=True)
    )
    labels = {
        "run": rng.integers(0, 2, count),
        "event": rng.integers(0, 30, count),
        "track": rng.integers(1, 99, count),
    }
    energies = {"deposit": rng.exponential(0.01, count), "pdg": rng.choice([11, 22, 2212, 1000020040], count)}
    return pd.DataFrame({**labels, **ends, "beta0": rng.random(count), "beta1": rng.random(count), **energies}).round(6)


def save_lh5(file, *, by_event, **compression):
    """The last row is another detector's."""
    with h5py.File(file, "w") as out:
        for detector, rows in (("det1", slice(2, 3)), ("det2", slice(0, 2))):
            table = out.create_group(f"stp/{detector}")
            for name, values in REMAGE.items():
                if by_event and name != "evtid":
                    table.create_dataset(f"{name}/flattened_data", data=values[rows], **compression)
                    table[f"{name}/cumulative_length"] = [len(values[rows])]
                else:
                    table[name] = values[rows][:1] if by_event else values[rows]
                table[name].attrs["units"] = REMAGE_UNITS.get(name, "")
            if by_event:
                table["t0"] = REMAGE["time"][rows][:1]
        out["stp/__by_uid__/det001"] = h5py.SoftLink("/stp/det1")
        out["vtx/xloc"] = [0.0]


def save_root(file, trees):
    with pytest.importorskip("uproot").recreate(file) as out:
        for name, table in trees.items():
            branches = {heading: np.asarray(table[heading]) for heading in table}
            out.mktree(name, {heading: values.dtype for heading, values in branches.items()}).extend(branches)


def save_geant4_csv(file):
    lines = ["#class tools::wcsv::ntuple", "#title steps", "#separator 44", "#vector_separator 59"]
    lines += [f"#column double {name}" for name in REMAGE_NTUPLE]
    file.write_text("\n".join([*lines, pd.DataFrame(REMAGE_NTUPLE).to_csv(header=False, index=False)]))


WRITERS = {
    "own.csv": lambda file: DEPOSITS.rename(columns={"deposit": "Energy (MeV)"}).to_csv(file, index=False),
    "own.npy": lambda file: np.save(file, DEPOSITS.to_records(index=False)),
    "remage.lh5": lambda file: save_lh5(file, by_event=False),
    "remage-by-event.lh5": lambda file: save_lh5(file, by_event=True),
    "remage-zstd.lh5": lambda file: save_lh5(file, by_event=True, **pytest.importorskip("hdf5plugin").Zstd()),
    "remage.root": lambda file: save_root(file, {"stp/det1": REMAGE_NTUPLE}),
    "remage.csv": save_geant4_csv,
    "remage-from-pandas.csv": lambda file: pd.DataFrame(REMAGE).to_csv(file, index=False),
    "gate9.root": lambda file: save_root(file, {"Hits": GATE_9}),
    "gate9.hits.npy": lambda file: np.save(file, GATE_9.to_records(index=False)),
    "gate9-two-detectors.root": lambda file: save_root(file, {"Hits_a": GATE_9[:2], "Hits_b": GATE_9[2:]}),
    "gate10.root": lambda file: save_root(file, {"Singles": GATE_10, "Hits": GATE_10}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", WRITERS)
def test_point_deposits_as_programs_write_them(bench, tmp_path, name):
    WRITERS[name](tmp_path / name)
    p, expected = photons_of(bench, tmp_path / name), photons_of(bench, DEPOSITS)
    numbers = np.arange(p.source.count)
    assert events_in(p.source) == events_in(expected.source) and abs(len(numbers) - 750) < 200
    assert np.allclose(p.position, expected.position) and np.allclose(p.time, expected.time, rtol=0, atol=1e-6)
    assert (p.source.track_ids(numbers) == np.array([0, 1, 4, 2])[p.position[:, 0].round().astype(int)]).all()


def test_deposits_with_both_ends_and_a_particle_are_steps(bench):
    p = photons_of(bench, GATE_10[:2].assign(PDGCode=[11, 22]))
    of_electron = p.source.source_rows(np.arange(p.source.count)) == 0
    assert is_uniform(p.position[of_electron, 2], -5, 9) and (p.position[~of_electron] == (2, 0, -5)).all()


def test_gate_may_name_the_particles_and_give_both_times(bench):
    names = ["e-", "gamma", "opticalphoton"]
    p = photons_of(bench, GATE_10.assign(ParticleName=names, PreGlobalTime=1e6, GlobalTime=2e6))
    rows = p.source.source_rows(np.arange(p.source.count))
    assert (
        set(rows) == {0, 1} and is_uniform(p.position[rows == 0, 2], -5, 9) and (p.position[rows == 1, 2] == -5).all()
    )
    assert np.allclose(p.time, 1e6 + 1e6 * (9 - p.position[:, 2]) / 14, rtol=0, atol=4000)


def test_names_of_particles_give_their_class_of_yields():
    names = ["e-", "nu_e", "pi0", "proton", "alpha", "neutron", "He3", "C12[4438.910]"]
    classes = [ParticleClass(each).name for each in classes_of(np.array([code_of_name(name) for name in names]))]
    assert classes == ["ELECTRON"] * 3 + ["PROTON", "ALPHA"] + ["ION"] * 3


@pytest.mark.parametrize("table", [GATE_9, GATE_10], ids=["9", "10"])
def test_a_step_that_ends_on_the_face_of_a_scintillator_gives_its_light_inside(bench, table):
    x = "posX" if "posX" in table else "PostPosition_X"
    on_faces = table.assign(**{x: [50.000004, -50, 49.999996]})
    p = photons_of(bench, on_faces)
    assert p.source.count == photons_of(bench, table).source.count
    assert (abs(abs(p.position[:, 0]) - 49.999) < 1e-5).all() and (p.position[:, 1:] == (0, -5)).all()


def test_deposits_that_miss_the_scintillator_warn(bench):
    with pytest.warns(PhotonbenchWarning, match="gives no light. Its deposits lie in 'water'"):
        resolve_source(bench, DEPOSITS.assign(z=-200))
    with pytest.warns(PhotonbenchWarning, match="no column beta0"):
        resolve_source(bench, {"steps": DEPOSITS, "light": "cherenkov"})
    with warnings.catch_warnings(action="error"):
        assert resolve_source(bench, DEPOSITS[:2].assign(z=-200)).count == 0


def test_labels_may_stand_in_the_index_and_have_64_bits(bench):
    table = DEPOSITS.assign(event=DEPOSITS["event"] + 2**60).set_index(["event", "track"])
    source = resolve_source(bench, table)
    assert source.events.numbers.tolist() == [2**60 + 3, 2**60 + 8] and source.has_tracks


def test_a_missing_compression_filter_names_the_extra(bench, tmp_path):
    with h5py.File(tmp_path / "packed.lh5", "w") as out:
        for name, values in REMAGE.items():
            out.create_dataset(f"stp/det/{name}", data=values, compression=511, allow_unknown_filter=True)
    with pytest.raises(InputError, match=r"extra \[lh5\]"):
        resolve_source(bench, tmp_path / "packed.lh5")


def test_vectors_of_vectors_are_read_in_pieces(bench, tmp_path, small_pieces):
    sizes = np.array([0, 3, 150, 0, 0, 57, 1, 0])
    with h5py.File(tmp_path / "events.lh5", "w") as out:
        out["stp/det/evtid"] = np.arange(len(sizes))
        for name, value in {"xloc": 0.0, "yloc": 0.0, "zloc": 0.0, "edep": 100.0}.items():
            out[f"stp/det/{name}/flattened_data"] = np.full(sizes.sum(), value)
            out[f"stp/det/{name}/cumulative_length"] = sizes.cumsum().astype(np.uint32)
    flat = pd.DataFrame({"event": np.arange(len(sizes)).repeat(sizes), "x": 0, "y": 0, "z": 0, "deposit": 0.1})
    assert events_in(resolve_source(bench, tmp_path / "events.lh5")) == events_in(resolve_source(bench, flat))


def test_tables_that_are_ambiguous_or_broken(bench, tmp_path):
    save_root(tmp_path / "two.root", {"first": GATE_10, "second": GATE_10[:1]})
    assert len(resolve_source(bench, {"steps": tmp_path / "two.root", "table": "second"}).events) == 1
    assert len(resolve_source(bench, {"steps": tmp_path / "two.root", "table": "*s*"}).events) == 2
    save_root(tmp_path / "other.root", {"Hits": {"a": [1]}})
    (tmp_path / "cut.root").write_bytes((tmp_path / "two.root").read_bytes()[:300])
    (tmp_path / "text.lh5").write_text("steps")
    for source, message in [
        (tmp_path / "two.root", "has the tables first, second"),
        (tmp_path / "other.root", "holds no table of steps"),
        (tmp_path / "cut.root", "not a whole ROOT file"),
        (tmp_path / "text.lh5", "not a whole HDF5 file"),
        (tmp_path / "absent.lh5", "cannot be read"),
        ({"steps": DEPOSITS, "table": "Hits"}, "LH5 or ROOT file. Leave it out"),
        ({"steps": ["first.csv", "second.csv"]}, "a run takes one"),
        (tmp_path / "steps.csv.gz", "Unpack it"),
        (DEPOSITS.drop(columns="deposit"), "x, y, z and deposit for point deposits"),
        (GATE_9.drop(columns="PDGEncoding"), "`time_s` or `time_ns`"),
    ]:
        with pytest.raises(InputError, match=message):
            resolve_source(bench, source)


@pytest.fixture
def small_pieces(monkeypatch):
    for module, name, value in [
        (columns, "_PIECE_CHARACTERS", 5000),
        (table_files, "_PIECE_ROWS", 70),
        (row_store, "_MOST_BYTES", 2000),
        (step_table, "BLOCK_STEPS", 64),
        (tracks, "BLOCK_STEPS", 5),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.mark.filterwarnings("ignore:.*outside the world")
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_file_read_in_pieces_gives_the_photons_of_the_whole(bench, tmp_path, request, is_sorted):
    table = random_steps(600)
    table = table.sort_values(["run", "event"], kind="stable", ignore_index=True) if is_sorted else table
    whole = photons_of(bench, table)
    request.getfixturevalue("small_pieces")
    table.to_csv(tmp_path / "steps.csv", index=False)
    np.save(tmp_path / "steps.npy", table.to_records(index=False))
    for name in ("steps.csv", "steps.npy"):
        p = photons_of(bench, tmp_path / name)
        assert p.source.count > 1000 and np.allclose(p.births, whole.births, rtol=1e-12)
        numbers = np.arange(0, p.source.count, 3)
        origins = table.iloc[p.source.source_rows(numbers)]
        event = np.searchsorted(p.source.events.ends, numbers, side="right")
        assert (origins["event"] == p.source.events.numbers[event]).all()
        assert (origins["run"] == p.source.events.runs[event]).all()
        assert (origins["track"] == p.source.track_ids(numbers)).all()
        assert abs(origins["z0"] - p.position[numbers, 2]).max() < 2


@pytest.mark.parametrize("kind", ["mktree", "mkrntuple"])
@pytest.mark.parametrize("baskets", [[], [600], [1, 69, 200, 330]])
def test_the_baskets_of_a_root_file_need_not_match_the_pieces(tmp_path, small_pieces, kind, baskets):
    table = pd.DataFrame(np.random.default_rng(0).random((sum(baskets), 4)), columns=["x", "y", "z", "deposit"])
    with pytest.importorskip("uproot").recreate(tmp_path / "steps.root") as out:
        tree = getattr(out, kind)("steps", {"unknown": np.dtype(float), **table.dtypes})
        for start, stop in pairwise(np.cumsum([0, *baskets])):
            tree.extend({heading: cells.to_numpy()[start:stop] for heading, cells in table.assign(unknown=1.0).items()})
    pieces = table_files.table_pieces(tmp_path / "steps.root", "")
    assert np.array_equal(np.hstack([piece.cells for piece in pieces]), table.T)


def test_a_fault_late_in_a_file_names_its_line(bench, tmp_path, small_pieces):
    table = random_steps(600)
    table.loc[555, "deposit"] = -1
    table.to_csv(tmp_path / "steps.csv", index=False)
    with pytest.raises(InputError, match="line 557: `deposit` is negative"):
        resolve_source(bench, tmp_path / "steps.csv")


@pytest.mark.filterwarnings("ignore:.*outside the world")
@pytest.mark.parametrize(
    "name", ["cpu", pytest.param("emulated", marks=pytest.mark.slow), pytest.param("gpu", marks=pytest.mark.gpu)]
)
def test_the_kernels_count_and_generate_as_numpy_does(bench, monkeypatch, small_pieces, name):
    if name == "emulated":
        emulated_cupy.install(monkeypatch)
    if reason := backend_class(name := name.replace("emulated", "gpu")).missing():
        pytest.skip(reason)
    backend = backend_class(name)(bench, Settings())
    kernels, track = backend.photon_counter, {"particle": "pi+", "momentum": 200, "start": [0, 0, -400], "dedx": 1e-4}
    for source in (random_steps(2000), GATE_9.assign(posX=50, edep=0.5), {**track, "events": 3}):
        ours, expected = (resolve_source(bench, source, seed=5, first_id=2**40, counter=c) for c in (kernels, None))
        assert ours.count > 1000 and events_in(ours) == events_in(expected)
        births, failed = backend.xp.empty((ours.count - 7, 3, 4), float), backend.xp.zeros(1, np.uint64)
        kernels.generate(ours, range(7, ours.count), births, address_of(failed))
        assert np.allclose(on_host(births), expected.births(7, ours.count), rtol=1e-9, atol=1e-9)
    backend.close()


@pytest.mark.slow
def test_runs_events_and_tracks_reach_the_hits(engine, tmp_path):
    table = DEPOSITS.assign(x=0, z=10, run=[1, 0, 1], deposit=[0.002, 0.002, 0])
    with Simulation("crystal", engine) as simulation:
        simulation.propagate(table, save="hit,birth", out=tmp_path / "out")
    hits = load_result(tmp_path / "out").hit_table()
    assert hits[["run", "event", "track", "source_row"]].drop_duplicates().values.tolist() == [
        [0, 3, 4, 1],
        [1, 3, 1, 0],
    ]
    assert pd.read_csv(tmp_path / "out" / "events.csv")["event"].tolist() == [3, 3, 8]


@pytest.mark.filterwarnings("error")
def test_a_table_from_the_first_release_of_the_header_gives_the_light_that_it_gave_then(bench):
    p = photons_of(bench, Path(__file__).parents[1] / "promises" / "stored" / "steps-1.csv")
    assert p.source.events.numbers.tolist() == [0, 1, 2]
    assert [(p.flag == flag).sum() for flag in (Flag.CK, Flag.SI)] == pytest.approx([22_755, 13_947], rel=0.04)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-2, 2)), max_size=12), st.booleans(), st.integers(1, 5))
def test_events_are_sorted_stably_from_pieces_of_any_size(rows, is_sorted, size):
    labels = np.array(sorted(rows) if is_sorted else rows, np.int64).reshape(-1, 2)
    index = EventIndex(2)
    for start in range(0, len(rows) + 1, size):
        index.append(list(labels[start : start + size].T))
    order, events = index.sorted()
    unique, sizes = np.unique(labels, axis=0, return_counts=True)
    assert order.rows(0, len(rows)).tolist() == np.lexsort(labels.T[::-1]).tolist()
    assert np.transpose(events.labels).tolist() == unique.tolist()
    assert np.diff(events.starts, append=len(rows)).tolist() == sizes.tolist()


def test_the_description_covers_the_content_of_a_file(bench, tmp_path):
    photons = photons_of(bench, {"half": 1}, 9).rows

    def descriptions(x):
        DEPOSITS.assign(x=x).to_csv(tmp_path / "steps.csv", index=False)
        photons[-1, 0, 0] = x
        np.save(tmp_path / "photons.npy", photons)
        return [resolve_source(bench, tmp_path / name).describe() for name in ("steps.csv", "photons.npy")]

    assert descriptions(1) == descriptions(1)
    assert all(a != b for a, b in zip(descriptions(1), descriptions(10), strict=True))


def test_steps_outside_the_world_warn(bench):
    with pytest.warns(PhotonbenchWarning, match="2 of its steps lie outside the world.* row 1 "):
        resolve_source(bench, DEPOSITS.assign(z=[0, 900, 900]))

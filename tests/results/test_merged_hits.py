"""Merged hits against a plain grouping of the hit table."""

import h5py
import numpy as np
import pandas as pd
import pytest

from photonbench import InputError, PhotonbenchWarning, propagate
from photonbench.photons.flags import Flag
from photonbench.photons.hits import Hits
from photonbench.photons.rows import pack
from photonbench.results import merged_hits
from photonbench.results.merge import merge_runs
from photonbench.results.merged_hits import BucketTally, RowMerger, merge_buckets
from photonbench.sources.events import Events
from tests.simulation.pads import pads

WIDTH = 0.5


def photons(events, seed=0):
    """Towards either pad, some past them, over 3 ns."""
    rng = np.random.default_rng(seed)
    count = len(events)
    table = {"x": 0, "y": rng.uniform(-150, 150, count), "z": 0, "dx": rng.choice([-1, 1], count), "dy": 0, "dz": 0}
    return pd.DataFrame({"event": events, **table, "time": rng.uniform(-1, 2, count), "wavelength": 420})


def grouped(result):
    hits = result.hit_table().assign(bucket=lambda table: np.floor(table.time / WIDTH))
    groups = hits.groupby(["event", "sensor", "bucket"]).time.agg(time="min", count="size")
    return groups.reset_index().drop(columns="bucket")


@pytest.fixture
def run(tmp_path):
    scene = pads().load(tmp_path)
    return lambda table, **options: propagate(scene, table, **{"backend": "reference", "merge_hits": WIDTH, **options})


@pytest.mark.parametrize("numbers", [[0], [2, 3, 7, 8, 20], [7, 4, 9, 5]], ids=["one", "ascending", "in any order"])
@pytest.mark.parametrize("batch", [None, 7, 130])
def test_merged_hits_are_the_grouped_hits_for_any_batch(run, numbers, batch, monkeypatch):
    monkeypatch.setattr(merged_hits, "_LEAST_HELD", 10)
    result = run(photons(np.repeat(numbers, 300 // len(numbers))), batch=batch)
    pd.testing.assert_frame_equal(result.merged_hit_table(), grouped(result))
    assert result.merged_hits["count"].sum() == result.fates["detected"] > len(result.merged_hits)


def test_the_kernel_merges_without_a_hit_list(run, engine):
    table = photons(np.repeat([1, 2, 5], 100))
    result = run(table, backend=engine, save="none", batch=70)
    pd.testing.assert_frame_equal(result.merged_hit_table(), grouped(run(table)), check_exact=False, rtol=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_any_events_batches_and_room_on_the_device_give_the_grouped_hits(seed, monkeypatch):
    monkeypatch.setattr(merged_hits, "_LEAST_HELD", 10)
    rng = np.random.default_rng(seed)
    numbers, runs = rng.integers(0, 6, 8), rng.integers(0, 2, 8) if seed % 3 == 0 else None  # some occur twice
    events = Events(np.sort(numbers) if seed % 2 else numbers, rng.choice([0, 1, 30], 8).cumsum(), runs)
    photons, batch, room = int(events.ends[-1]), int(rng.integers(1, 50)), int(rng.choice([0, 3, 1000]))
    rows = np.flatnonzero(rng.random(photons) < rng.choice([0.1, 0.9])).repeat(2)
    sensors, times = rng.integers(0, 3, len(rows)), rng.uniform(-1, 1, len(rows))
    hits = pack(0, times, 0, 0, 420, flag=Flag.SD, photon_id=rows, sensor=sensors)

    tally, merger, pieces = BucketTally(events, WIDTH), RowMerger(events, WIDTH), []
    for start in range(0, photons, batch):
        own = rng.permutation(np.flatnonzero(rows // batch == start // batch))
        given = Hits(np, hits[own], times[own], rows[own] - start, start, {}, room * (start + batch < photons))
        results = [tally(given) for _ in range(rng.integers(1, 3))]  # a batch may run again
        pieces += merger.add(tally.rows_of(results[-1]))
    found = pd.DataFrame(np.concatenate([*pieces, merger.finish()]))

    keys = [*events.labels(events.holding(rows)).values(), sensors, np.floor(times / WIDTH)]
    expected = pd.Series(times).groupby(keys).agg(["min", "size"])
    assert found[["time", "count"]].to_numpy().tolist() == expected.to_numpy().tolist()
    assert found[[*events.labels(), "sensor"]].to_numpy().tolist() == [list(key[:-1]) for key in expected.index]


@pytest.mark.parametrize("span", [10, 1e12, 1e30])
def test_buckets_stay_apart_however_far_they_spread(span):
    rng = np.random.default_rng(2)
    cells, times = rng.choice([3, 4, 2**50], 400), rng.choice([-span, 0, span], 400) + rng.uniform(0, 3, 400)
    groups = pd.Series(times).groupby([cells, np.floor(times)])
    halves = [merge_buckets(np, cells[half], times[half], None, 1) for half in (slice(150), slice(150, None))]
    found = merge_buckets(np, *map(np.concatenate, zip(*halves, strict=True)), 1)
    assert found.cells.tolist() == [cell for cell, _ in groups.min().index]
    assert (found.times.tolist(), found.counts.tolist()) == (groups.min().tolist(), groups.size().tolist())


@pytest.mark.filterwarnings("ignore", category=PhotonbenchWarning)
@pytest.mark.parametrize(("first", "second"), [([0], [0]), ([1, 2], [3, 4]), ([5, 6], [1, 9]), ([1, 2], [2, 1])])
def test_runs_merge_with_their_merged_hits(run, first, second, tmp_path):
    run(photons(np.repeat(first, 80)), out=tmp_path / "a")
    run(photons(np.repeat(second, 80), seed=1), out=tmp_path / "b", first_id=1000)
    merged = merge_runs([tmp_path / "b", tmp_path / "a"], tmp_path / "merged")
    pd.testing.assert_frame_equal(merged.merged_hit_table(), grouped(merged))


def test_other_widths_do_not_merge(run, tmp_path):
    run(photons([0] * 9), out=tmp_path / "a")
    run(photons([0] * 9), out=tmp_path / "b", first_id=1000, merge_hits=2)
    with pytest.raises(InputError, match=r"has merge_hits 0\.5"):
        merge_runs([tmp_path / "a", tmp_path / "b"], tmp_path / "merged")


def test_the_export_has_merged_hits_with_their_channel(run, tmp_path):
    result = run(photons([3] * 40), save="none")
    result.export(tmp_path / "hits.h5", channel="copy")
    with h5py.File(tmp_path / "hits.h5") as file:
        assert file["merged_hits/channel"][()].tolist() == (result.merged_hits["sensor"] + 7).tolist()
        assert file["merged_hits/time"][()].tolist() == result.merged_hits["time"].tolist()

"""What only a real GPU shows of the host's side: two streams at once, CuPy's sorting, and an abandoned launch."""

import warnings

import numpy as np
import pandas as pd
import pytest

from photonbench import BackendError, PhotonbenchWarning, Simulation, propagate
from photonbench.backends.native import gpu
from photonbench.simulation import traps
from tests.native.workloads import cascade
from tests.results.test_merged_hits import photons
from tests.simulation.pads import pads, same_arrays
from tests.simulation.test_traps import TRAPPED, cube  # noqa: F401 (a fixture)

pytestmark = pytest.mark.gpu


def test_cascades_are_sorted_binned_and_merged_on_the_device_as_on_the_host(tmp_path):
    starts = np.repeat([0, 1e9], 20_000)  # at 1 s the float32 times of a cascade are all the same
    ray = {"x": 0, "y": 0, "z": 0, "dx": 1, "dy": 0, "dz": 0, "wavelength": 250}
    table = pd.DataFrame({"event": np.arange(len(starts)) // 3000, "time": starts, **ray})
    options = {"deterministic": True, "save": "birth", "merge_hits": 0.01, "time_bins": (0, 2, 8)}
    scene = cascade().load(tmp_path)
    same_arrays(
        *(propagate(scene, table, backend=name, batch=n, **options) for name, n in (("gpu", 15_000), ("cpu", None)))
    )


@pytest.mark.parametrize("numbers", [[0], [3, 4, 8, 20], [8, 3, 20, 4]], ids=["one", "ascending", "in any order"])
@pytest.mark.parametrize("width", [0.5, 1e-6], ids=["dense", "sparse"])
def test_merged_hits_and_time_bins_keep_late_times_for_any_batch(tmp_path, numbers, width):
    table = photons(np.repeat(numbers, 100_000 // len(numbers)))
    table["time"] += 1e9
    scene, options = pads().load(tmp_path), {"merge_hits": width, "time_bins": (1e9, 1e9 + 2, 10_000), "save": "hit"}
    expected = propagate(scene, table, backend="cpu", deterministic=True, **options)
    assert len(np.unique(expected.hit_times)) > 0.99 * len(expected.hits) > 50_000
    for batch in (None, 45_000, 13_000):  # tallied on the device; the last batch on the host; all on the host
        same_arrays(propagate(scene, table, backend="gpu", deterministic=True, batch=batch, **options), expected)


@pytest.mark.filterwarnings("ignore:.*(were cut|is trapped|No hits)")
def test_batches_with_long_tails_overlap_and_give_the_same(cube, monkeypatch):  # noqa: F811
    launch, overlaps = gpu._GpuBatch.launch, []
    monkeypatch.setattr(gpu._GpuBatch, "launch", lambda batch, beside: (overlaps.append(beside), launch(batch, beside)))
    with Simulation(cube, "gpu", max_steps=30_000, batch=200) as simulation:
        overlapped = simulation.propagate({"half": 5}, count=1000, first_id=0, save="photon,steps")
        assert any(overlaps)
        monkeypatch.setattr(gpu, "_LONG_TAIL_SECONDS", np.inf)
        same_arrays(overlapped, simulation.propagate({"half": 5}, count=1000, first_id=0, save="photon,steps"))


@pytest.mark.filterwarnings("ignore:No hits")
def test_a_trap_is_reported_from_a_running_launch_which_can_be_abandoned(cube, monkeypatch):  # noqa: F811
    monkeypatch.setattr(traps, "_QUIET_SECONDS", 0)
    with Simulation(cube, "gpu", max_steps=30_000) as simulation:
        with (
            warnings.catch_warnings(action="error", category=PhotonbenchWarning),
            pytest.raises(PhotonbenchWarning, match=r"trapped in the material 'glass': so far [\d,]{1,9} of"),
        ):
            simulation.propagate(TRAPPED, count=3e7, save=())
        assert simulation.propagate({"cone": 0}, count=5).fates["escaped"] == 5


def test_each_device_can_be_named_or_be_the_current_one():
    import cupy

    hits = []
    for number in range(cupy.cuda.runtime.getDeviceCount()):
        before = cupy.cuda.Device().id
        with Simulation("tank", "gpu", device=number) as named:
            hits.append(named.propagate(count=1000).hits.tobytes())
        assert cupy.cuda.Device().id == before
        with cupy.cuda.Device(number), cupy.cuda.Stream(non_blocking=True), Simulation("tank", "gpu") as current:
            hits.append(current.propagate(count=1000).hits.tobytes())
        assert named._engine.backend.device == current._engine.backend.device == number
    assert len(set(hits)) == 1 and hits[0]


def test_a_device_that_does_not_exist_is_refused():
    with pytest.raises(BackendError, match="names no GPU"):
        Simulation("tank", "gpu", device=1000)

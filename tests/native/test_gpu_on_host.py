"""The gpu backend and the GPU's own kernel source, run on the host through an emulation of CUDA and CuPy."""

import numpy as np
import pytest

from photonbench import Simulation, propagate
from photonbench.backends.native import backend as native
from photonbench.backends.native import gpu
from photonbench.errors import BackendError
from photonbench.sources.choose import resolve_source
from tests.native import emulated_cupy
from tests.native.workloads import ALL_ARRAYS, assert_same, beads, cascade, vessel

pytestmark = [pytest.mark.usefixtures("compiler"), pytest.mark.filterwarnings("ignore:No hits")]
SOURCE = {"half": 90, "wavelength": [300, 500]}


@pytest.fixture(autouse=True)
def emulated(monkeypatch):
    emulated_cupy.install(monkeypatch)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return beads().load(tmp_path_factory.mktemp("beads"))


def run(scene, backend, source=SOURCE, **options):
    return propagate(
        scene, source, backend=backend, deterministic=True, save=ALL_ARRAYS, time_bins=(0, 5, 10), **options
    )


@pytest.mark.parametrize("count", [1, 33, *(pytest.param(count, marks=pytest.mark.slow) for count in (31, 32, 2000))])
def test_warps_propagate_every_photon_once(scene, count):
    assert_same(run(scene, "gpu", count=count), run(scene, "cpu", count=count))


@pytest.mark.slow
def test_costly_steps_wait_in_a_full_pool_and_still_run(tmp_path):
    scene = vessel().load(tmp_path)
    assert_same(run(scene, "gpu", count=4000), run(scene, "cpu", count=4000))


@pytest.mark.parametrize("where", [np.asarray, emulated_cupy.asarray])
@pytest.mark.slow
def test_given_photons_in_overlapping_batches(scene, where):
    photons = resolve_source(scene, SOURCE, count=700, seed=0, first_id=0).rows(0, 700)
    photons[400, 2, :3] = 0  # from its batch on, the host checks the rows
    assert_same(run(scene, "gpu", where(photons), batch=150), run(scene, "cpu", photons))


@pytest.mark.slow
def test_a_batch_with_a_long_tail_runs_beside_the_next(scene, monkeypatch):
    streams, launch = [], gpu._GpuBatch.launch

    def noting(batch, beside):
        launch(batch, beside)
        streams.append(batch._stream)

    monkeypatch.setattr(gpu._GpuBatch, "launch", noting)
    monkeypatch.setattr(emulated_cupy.limits, "tail_polls", 5)
    for constant in ("_SPIN_SECONDS", "_LONG_TAIL_SECONDS"):
        monkeypatch.setattr(gpu, constant, 0)
    assert_same(run(scene, "gpu", count=500, batch=100), run(scene, "cpu", count=500))
    assert streams[0] is streams[2] is streams[4] is not streams[1] is streams[3]


@pytest.mark.parametrize("save", ["hit", "none"])
def test_batches_to_a_folder_follow_the_size_of_their_rows(scene, save, tmp_path, monkeypatch):
    sizes, launch = [], gpu._GpuBatch.launch

    def noting(batch, beside):
        launch(batch, beside)
        sizes.append(len(batch._rows))

    options = {"count": 1200, "save": save, "merge_hits": 1, "deterministic": True}
    expected = propagate(scene, SOURCE, backend="cpu", **options)
    rows = sum(expected[name].nbytes for name in ("hit", "hit_time", "merged_hits") if name in expected.arrays)
    monkeypatch.setattr(gpu._GpuBatch, "launch", noting)
    monkeypatch.setattr(gpu, "_LONG_TAIL_SECONDS", np.inf)
    for name, value in {"_DISK_BYTES": rows // 4, "_FIRST_DISK_BATCH": 100, "_LEAST_DISK_BATCH": 10}.items():
        monkeypatch.setattr(native, name, value)
    written = propagate(scene, SOURCE, backend="gpu", out=tmp_path / "run", **options)
    np.testing.assert_array_equal(written.merged_hits, expected.merged_hits)
    assert sizes[:2] == [100, 100] and sum(sizes) == 1200
    assert 150 < sizes[2] < 600 if save == "hit" else sizes[2] == 1000  # one event's buckets stay on the device


@pytest.mark.slow
def test_the_batch_shrinks_when_device_memory_runs_short(scene, monkeypatch):
    monkeypatch.setattr(emulated_cupy.limits, "largest_allocation", 100 * 32 * 64)  # the records of 100 photons
    assert_same(run(scene, "gpu", count=700), run(scene, "cpu", count=700))


@pytest.mark.parametrize(("size", "message"), [(0, "^The GPU failed: Out of"), (2000, "no memory left")])
def test_too_little_device_memory_is_an_error(scene, size, message, monkeypatch):
    with Simulation(scene, "gpu", deterministic=True) as simulation:
        monkeypatch.setattr(emulated_cupy.limits, "largest_allocation", size)
        with pytest.raises(BackendError, match=message):
            simulation.propagate(SOURCE, count=100, save=ALL_ARRAYS)


def test_a_failing_device_is_an_error_that_names_the_cause(scene, monkeypatch):
    def fail(_):
        raise emulated_cupy.CudaError("cudaErrorDevicesUnavailable")

    monkeypatch.setattr(emulated_cupy.Device, "__enter__", fail)
    with pytest.raises(BackendError, match="cudaErrorDevicesUnavailable"):
        Simulation(scene, "gpu")


def test_the_device_is_the_named_one_or_else_the_current_one(scene, monkeypatch):
    monkeypatch.setattr(emulated_cupy.limits, "devices", 3)
    with emulated_cupy.Device(1):
        simulations = [Simulation(scene, "gpu", deterministic=True, device=device) for device in (None, 2)]
    for simulation, device in zip(simulations, (1, 2), strict=True):
        with simulation:
            assert simulation._engine.backend.device == device
            assert_same(
                simulation.propagate(SOURCE, count=40, save=ALL_ARRAYS, time_bins=(0, 5, 10)),
                run(scene, "cpu", count=40),
            )
        assert emulated_cupy.Device().id == 0
    with pytest.raises(BackendError, match="this process sees 3 GPUs"):
        Simulation(scene, "gpu", device=3)


@pytest.mark.slow
def test_a_cascade_with_more_hits_than_photons(tmp_path):
    scene, source = cascade().load(tmp_path), {"wavelength": 250}
    on_gpu = run(scene, "gpu", source, count=300, batch=100)
    assert len(on_gpu.hits) > 2 * 300
    assert_same(on_gpu, run(scene, "cpu", source, count=300))

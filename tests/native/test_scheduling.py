"""The GPU's scheduler gives the CPU's bytes however small its pool is. CUDA is emulated."""

import pytest

from photonbench import propagate
from photonbench.backends.native import gpu
from photonbench.backends.native.scheduling import scheduler_constants
from tests.native import emulated_cupy
from tests.native.workloads import ALL_ARRAYS, assert_same, ground_blocks, rough_cascade

pytestmark = [pytest.mark.usefixtures("compiler"), pytest.mark.filterwarnings("ignore:.*cut")]


@pytest.fixture(params=["emulated", pytest.param("real", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    if request.param == "emulated":
        emulated_cupy.install(monkeypatch)
    return request.param


@pytest.mark.slow
@pytest.mark.parametrize("shared_bytes", [20_000, 2**16, 2**18])
def test_rough_surfaces_and_cascades(shared_bytes, device, tmp_path, monkeypatch):
    monkeypatch.setattr(gpu, "scheduler_constants", lambda parts, _: scheduler_constants(parts, shared_bytes))
    scene, source = rough_cascade().load(tmp_path), {"wavelength": 250, "half": 40}
    for count in (5, 1500 if device == "emulated" else 500_000):
        options = {"count": count, "deterministic": True, "save": ALL_ARRAYS, "record_points": 4, "max_steps": 30}
        on_gpu = propagate(scene, source, backend="gpu", **options)
        assert_same(on_gpu, propagate(scene, source, backend="cpu", **options))
    assert on_gpu.summary["branches"] > count / 2 and on_gpu.fates["cut"] and on_gpu.fates["detected"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No hits", "ignore:.*sigma-alpha")
@pytest.mark.parametrize("precision", ["double", "single"])
def test_only_first_facets_that_are_accepted_and_unused_are_skipped(precision, device, tmp_path):
    scene, source = ground_blocks().load(tmp_path), {"wavelength": 500, "half": 90}
    options = {"count": 1500 if device == "emulated" else 2_000_000, "max_steps": 6, "precision": precision}
    options |= {"deterministic": True, "save": ("photon", "seq")}
    assert_same(*(propagate(scene, source, backend=backend, **options) for backend in ("gpu", "cpu")))

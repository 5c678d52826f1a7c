"""The arrays depend on neither threads nor batches, and with `deterministic` on no machine either.

After a change that is meant to alter them: python -m tests.native.test_same_bytes > tests/native/checksums.json
"""

import hashlib
import json
from pathlib import Path

import pytest

from photonbench import propagate
from photonbench.backends.native import compilers
from photonbench.studies.load import bundled_scenes
from tests.native.workloads import ALL_ARRAYS, assert_same, cascade

PRECISIONS = ("double", "single")
NATIVE = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]
pytestmark = pytest.mark.usefixtures("compiler")


def checksum(scene, precision, backend="cpu"):
    options = {"backend": backend, "precision": precision, "deterministic": True, "seed": 7, "first_id": 2**33}
    result = propagate(scene, count=20_000, save=ALL_ARRAYS, record_points=4, **options)
    return hashlib.sha256(b"".join(result[name].tobytes() for name in ALL_ARRAYS)).hexdigest()[:16]


def stored(scene, precision):
    return json.loads(Path(__file__).with_name("checksums.json").read_text())[scene][precision]


@pytest.mark.parametrize("backend", NATIVE)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_threads_and_batches_change_nothing(backend, precision):
    options = {"backend": backend, "precision": precision, "count": 9000, "save": ALL_ARRAYS, "record_points": 4}
    assert_same(propagate("tank", threads=1, **options), propagate("tank", threads=3, batch=2047, **options))


@pytest.mark.gpu
@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_full_pool_and_a_nearly_empty_one_round_alike_at_rough_surfaces(precision):
    options = {"backend": "gpu", "precision": precision, "count": 300_000, "save": ALL_ARRAYS, "record_points": 1}
    assert_same(propagate("crystal", **options), propagate("crystal", batch=5000, **options))


@pytest.mark.parametrize("backend", NATIVE)
def test_nor_do_they_change_a_cascade(backend, tmp_path):
    scene, source = cascade().load(tmp_path), {"wavelength": 250}
    options = {"backend": backend, "count": 4000, "save": ALL_ARRAYS, "record_points": 4}
    whole = propagate(scene, source, threads=1, **options)
    assert len(whole.hits) == pytest.approx(4 * 4000, rel=0.03)
    assert_same(whole, propagate(scene, source, threads=3, batch=1700, **options))


@pytest.mark.parametrize("backend", NATIVE)
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    "scene", [n if n == "tank" else pytest.param(n, marks=pytest.mark.slow) for n in bundled_scenes()]
)
def test_stored_checksums(scene, precision, backend):
    assert checksum(scene, precision, backend) == stored(scene, precision)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("scene", ["tank", "pmt-sphere"])
def test_a_full_gpu_gives_the_bytes_of_the_cpu(scene, precision):
    options = {"precision": precision, "deterministic": True, "count": 2e6, "batch": 1_200_000}
    options |= {"save": "hit,steps", "time_bins": (0, 200, 50)}
    assert_same(propagate(scene, backend="gpu", **options), propagate(scene, backend="cpu", **options))


@pytest.mark.slow
@pytest.mark.parametrize("precision", PRECISIONS)
def test_an_unoptimised_build_for_any_processor_gives_them_too(precision, monkeypatch):
    monkeypatch.setattr(compilers, "_HOST_FLAGS", ("-O0", "-shared", "-fPIC"))
    assert checksum("pmt-sphere", precision) == stored("pmt-sphere", precision)


if __name__ == "__main__":
    print(
        json.dumps(
            {scene: {each: checksum(scene, each) for each in PRECISIONS} for scene in bundled_scenes()}, indent=2
        )
    )

import pytest

from tests.sources.common import bench_lab


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    return bench_lab().load(tmp_path_factory.mktemp("bench"))

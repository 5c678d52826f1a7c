import pytest

from photonbench.backends.native.cpu import CpuBackend


@pytest.fixture(scope="session")
def compiler():
    if reason := CpuBackend.missing():
        pytest.skip(reason)

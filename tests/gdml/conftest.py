import pytest


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("photonbench.cache.cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"

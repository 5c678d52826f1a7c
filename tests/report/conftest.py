import pytest

from photonbench import propagate
from tests.report.hostile import NAME
from tests.simulation.pads import aimed, pads

RAYS = [((0, 10, 20), (-1, 0, 0))] * 3 + [((0, 0, 0), (1, 0, 0)), ((0, 0, 0), (0, 1, 0))]


@pytest.fixture
def run(tmp_path):
    """The folder of a run, beside its GDML file: three hits on the left pad, one on the right, and one escape."""
    file = pads(NAME).write(tmp_path)
    propagate(file, aimed(*RAYS), backend="reference", save="hit,seq,record", out=tmp_path / "run")
    return tmp_path / "run"

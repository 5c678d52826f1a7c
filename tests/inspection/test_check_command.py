import json

import pytest
from matplotlib.image import imread

from photonbench.cli.app import main
from tests.scenes import Lab, box


@pytest.fixture
def check(capsys, tmp_path):
    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(["check", *map(str, arguments), "--out", str(tmp_path / "out")])
        return end.value.code, *capsys.readouterr()

    return run


def test_a_sound_scene_is_listed_and_drawn(check, tmp_path):
    status, out, err = check("tank", "--pixels", 60, "--slice", "Z = 10", "--focus", "cube")
    assert (status, err) == (0, "")
    assert "3 volumes, 3 placements, 3 materials, 1 surface, 1 sensor" in out
    assert "PASS" in out
    assert all(imread(tmp_path / "out" / name)[..., :3].std() > 0.03 for name in ("view.png", "slice.png"))


def test_one_pass_reports_every_kind_of_fault(check, tmp_path):
    name = '*/ "; $\\frac$ #error x'
    lab = Lab(world=60_000)
    lab.material(name, RINDEX=1.5, ABSLENGHT=3)
    lab.add(name, box(100), name)
    lab.add("b", box(100), "air", at=(90, 0, 0))
    lab.add("film", box(10, 10, 0.002), "air", at=(0, 0, 100))
    lab.solid("b", box(1))
    lab.surface("spare")
    status, out, err = check(lab.write(tmp_path), "--pixels", 40)
    record = json.loads((tmp_path / "out" / "check.json").read_text())
    assert status == 1
    assert "FAIL: 1 problem" in out
    assert name in out
    assert {item["topic"] for item in record["findings"]} == {
        "file",
        "overlap",
        "optics",
        "precision",
        "sensor",
        "surface",
    }
    assert all(item["message"] in err for item in record["findings"])


def test_copies_are_counted_without_being_listed(check, tmp_path):
    lab = Lab(world=1e5)
    lab.volume("level0", box(1), "air")
    for level in range(1, 14):
        lab.volume(f"level{level}", box(2**level), "air")
        for side in (-1, 1):
            lab.place(f"level{level - 1}", f"level{level}", name=f"p{level}{side}", at=(side * 2 ** (level - 2), 0, 0))
    lab.place("level13")
    status, out, _ = check(lab.write(tmp_path), "--pixels", 0, "--sensor", "level0")
    assert status == 0
    assert "15 volumes, 16,384 placements, 1 material, 0 surfaces, 8,192 sensors" in out
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["check.json"]


def test_optics_that_cannot_run_are_bad_input(check, tmp_path):
    lab = Lab()
    lab.material("air", RINDEX=-1)
    status, _, err = check(lab.write(tmp_path), "--pixels", 0)
    assert status == 2
    assert "RINDEX" in err


@pytest.mark.parametrize("arguments", [("--slice", "w=1"), ("--slice", "z"), ("--view", "30")])
def test_a_bad_option_writes_nothing(check, tmp_path, arguments):
    status, _, err = check("tank", *arguments)
    assert status == 2
    assert arguments[0] in err
    assert not list(tmp_path.iterdir())

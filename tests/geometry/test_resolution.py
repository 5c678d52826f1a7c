import pytest

from photonbench.geometry.layout import layout_of
from photonbench.geometry.resolution import thin_layers
from photonbench.studies.load import bundled_scenes, load_scene
from tests.scenes import Lab, box, tag


def film(lab, t):
    lab.add("film", box(100, 100, t), "air", at=(9000, 0, 0))


def shell(lab, t):
    lab.add("shell", tag("sphere", rmin=50, rmax=50 + t, deltaphi=7, deltatheta=4), "air")


def crack(lab, t):
    lab.solid("block", box(100))
    lab.solid("blade", box(200, 200, t))
    lab.add("cracked", '<subtraction><first ref="block"/><second ref="blade"/></subtraction>', "air")


def lining(lab, t):
    lab.add("tank", '<orb r="10000"/>', "air")
    lab.add("water", tag("orb", r=10000 - t), "air", mother="tank")


def joint(lab, t):
    lab.add("crystal", box(20), "air", rotation=(0, 0, 0.3))
    lab.place("crystal", name="next", at=(0, 0, 20 + t), rotation=(0, 0, 0.3))


def layers_of(build, thickness, folder, relative=5e-7):
    lab = Lab(world=24_000)
    build(lab, thickness)
    return thin_layers(layout_of(lab.load(folder).world), relative)


@pytest.mark.parametrize(
    ("build", "what"),
    [
        (film, "volume 'film'"),
        (shell, "a wall of 'shell'"),
        (crack, "a gap beside 'cracked' in 'world'"),
        (lining, "a gap beside 'water' in 'tank'"),
        (joint, "a gap beside 'crystal' in 'world'"),
    ],
)
def test_a_layer_is_found_only_where_it_is_too_thin(build, what, tmp_path):
    (layer,) = layers_of(build, 0.002, tmp_path)
    assert layer.what == what
    assert layer.thickness == pytest.approx(0.002, rel=0.2)
    assert "lab.gdml:" in str(layer)
    assert not layers_of(build, 0.02, tmp_path)
    assert not layers_of(build, 0.002, tmp_path, relative=1e-8)


@pytest.mark.parametrize("build", [lining, joint])
@pytest.mark.parametrize("gap", [0, 1e-10])
def test_faces_that_touch_are_no_layer(build, gap, tmp_path):
    assert not layers_of(build, gap, tmp_path)


def test_a_film_is_safe_in_a_mother_of_its_own_size(tmp_path):
    lab = Lab(world=70_000)
    lab.add("plate", box(100, 100, 6), "air", at=(30_000, 0, 0))
    lab.add("film", box(100, 100, 0.002), "air", mother="plate", at=(0, 0, 2.999))
    assert not thin_layers(layout_of(lab.load(tmp_path).world))


def test_a_sharp_edge_is_no_layer(tmp_path):
    lab = Lab(world=25_000)
    lab.add("wedge", tag("trd", x1=20, x2=0, y1=20, y2=20, z=30), "air")
    assert not thin_layers(layout_of(lab.load(tmp_path).world))


@pytest.mark.parametrize("name", bundled_scenes())
def test_single_precision_resolves_the_bundled_scenes(name):
    assert not thin_layers(layout_of(load_scene(name).world))

import numpy as np
import pytest

from photonbench.geometry.layout import layout_of
from photonbench.geometry.navigation import Navigator
from photonbench.inspection.contents import coated_placements, sensor_placements, transparent_placements
from photonbench.inspection.cutaway import Paints, cutaway_of
from photonbench.inspection.section import richest_plane, section_of
from photonbench.inspection.tracing import frame_around, frame_of
from tests.scenes import Lab, box


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A ball, a film and a sensor in a lead vessel, in a round world that is mostly empty."""
    lab = Lab(world='<orb r="5000"/>')
    lab.add("vessel", box(200), "G4_Pb", at=(1000, 0, 0))
    lab.add("gas", box(190), "air", mother="vessel")
    lab.add("ball", '<orb r="40"/>', "G4_Al", mother="gas")
    lab.add("film", box(100, 100, 0.001), "air", mother="gas", at=(0, 0, -70))
    lab.add("eye", box(10), "G4_Si", mother="gas", at=(-60, 60, 70))
    lab.surface("retina", skin="eye", type="dielectric_metal", EFFICIENCY=1)
    return lab.load(tmp_path_factory.mktemp("pictures"))


@pytest.fixture(scope="module")
def navigator(scene):
    return Navigator(layout_of(scene.world))


def frame(scene):
    return frame_of(layout_of(scene.world), transparent_placements(scene))


def test_the_frame_leaves_out_the_rock_around_a_detector(tmp_path):
    lab = Lab(world=9000, material="G4_Galactic")
    lab.add("rock", box(4000), "G4_Pb", rotation=(0, 0, np.pi))
    lab.add("shed", box(2000), "G4_Al", at=(0, 0, 3000))
    lab.add("cave", box(200), "air", mother="rock", at=(500, 0, 0))
    assert frame(lab.load(tmp_path)) == pytest.approx(np.array([[-600, -100, -100], [-400, 100, 100]]))


def test_the_frame_holds_the_detector_and_not_the_world(scene):
    assert frame(scene).tolist() == [[900, -100, -100], [1100, 100, 100]]


def test_the_frame_can_hold_chosen_volumes(navigator):
    frame = frame_around(navigator.layout, navigator.layout.matching("eye"))
    assert frame.tolist() == [[935, 55, 65], [945, 65, 75]]


def test_a_slice_shows_true_areas_and_even_the_thinnest_layer(scene, navigator):
    layout = navigator.layout
    section = section_of(navigator, sensor_placements(scene), frame(scene), (1, 24.0), 200)
    pitch = (section.extent[1] - section.extent[0]) / section.placements.shape[1]
    assert layout.matching("ball")[section.placements].sum() * pitch**2 == pytest.approx(np.pi * 32**2, rel=0.01)
    film = section.boundaries[int((-70 - section.extent[2]) / pitch)]
    assert film.sum() * pitch == pytest.approx(100, abs=7)


def test_a_slice_is_blank_outside_the_world(scene, navigator):
    section = section_of(navigator, sensor_placements(scene), navigator.layout.shapes[0].bounds, (2, 3000.0), 100)
    pitch = (section.extent[1] - section.extent[0]) / section.placements.shape[1]
    assert (section.placements >= 0).sum() * pitch**2 == pytest.approx(np.pi * 4000**2, rel=0.01)


def test_the_default_slice_cuts_a_sensor(scene, navigator):
    assert richest_plane(navigator, sensor_placements(scene), frame(scene)) in [
        (0, 940),
        (1, 60),
        (2, 70),
    ]


def test_the_view_sees_through_an_opaque_vessel(scene, navigator):
    layout = navigator.layout
    colours = np.where(layout.matching("eye")[:, None], (1.0, 0, 0), 0.5)
    paints = Paints(colours, transparent_placements(scene), sensor_placements(scene), coated_placements(scene))
    view = cutaway_of(navigator, paints, frame(scene), (-90, 0), 100)
    rows, columns = np.nonzero(view.image[..., 0] > view.image[..., 1] + 0.2)
    place = (np.array([columns.mean(), rows.mean()]) + 0.5 - np.array(view.image.shape[1::-1]) / 2) * view.pitch
    assert place == pytest.approx((-60, 70), abs=3)

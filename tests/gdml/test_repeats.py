"""Replicas, divisions and parameterised volumes."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from photonbench.errors import InputError, PhotonbenchWarning
from photonbench.geometry.layout import layout_of
from tests.gdml.divisible import DIVISIONS
from tests.scenes import Lab, box, division, replica, tag

TUBE = '<tube rmin="10" rmax="40" z="60" deltaphi="2*pi"/>'


def filled(folder, mother, repeat, cell=None):
    lab = Lab()
    lab.volume("cell", cell or mother, "air")
    lab.add("mother", mother, "air")
    lab.fill("mother", repeat, "cell")
    return lab.load(folder).world.daughters[0].volume


def test_replicas_are_cut_from_the_mother_whatever_their_own_solid(tmp_path):
    copies = filled(tmp_path, box(30, 8, 9), replica("cell", "x", 3, 10), cell=box(1)).daughters
    assert [(each.copy, each.translation[0]) for each in copies] == [(0, -10), (1, 0), (2, 10)]
    assert {(each.key, each.volume) for each in copies} == {("cell_PV", copies[0].volume)}
    assert copies[0].volume.solid.values == {"x": 10, "y": 8, "z": 9}


def test_sectors_inside_rings_take_each_rings_radii(tmp_path):
    lab = Lab()
    for name in ("sector", "ring"):
        lab.volume(name, TUBE, "air")
    lab.add("wheel", TUBE, "air")
    lab.fill("ring", replica("sector", "phi", 4, "pi/2", offset=0.1), "sector")
    lab.fill("wheel", replica("ring", "rho", 3, 10, offset=10), "ring")
    sector = lab.load(tmp_path).world.daughters[0].volume.daughters[2].volume.daughters[1]
    assert sector.volume.solid.values == {
        "rmin": 30,
        "rmax": 40,
        "z": 60,
        "startphi": -math.pi / 4,
        "deltaphi": math.pi / 2,
    }
    middle = 0.1 + 0.75 * math.pi
    assert_allclose(sector.rotation[:, 0], (math.cos(middle), math.sin(middle), 0), atol=1e-15)


def test_replicas_of_another_kind_of_mother_are_clipped_by_it(tmp_path):
    mother = filled(tmp_path, '<orb r="20"/>', replica("cell", "z", 4, 10))
    bounds = layout_of(mother).bounds[1:]
    assert_allclose(bounds[:, :, 2], [(-20, -10), (-10, 0), (0, 10), (10, 20)], atol=1e-3)
    assert bounds[:, 1, 0].max() == pytest.approx(20, abs=1e-3)


def test_replicas_that_leave_room_warn(tmp_path):
    with pytest.warns(PhotonbenchWarning, match="do not fill"):
        filled(tmp_path, box(30), replica("cell", "x", 2, 10))


@pytest.mark.parametrize(("solid", "axis"), DIVISIONS.values(), ids=DIVISIONS)
def test_divisions_span_their_mother(tmp_path, solid, axis):
    cell = '<trap z="1" y1="1" y2="1" x1="1" x2="1" x3="1" x4="1"/>' if "trd" in solid and axis != "kZAxis" else None
    layout = layout_of(filled(tmp_path, solid, division("cell", axis, 2), cell))
    whole, parts = layout.bounds[0], layout.bounds[1:]
    assert len(parts) == 2
    assert not np.allclose(*parts)
    assert_allclose([parts[:, 0].min(axis=0), parts[:, 1].max(axis=0)], whole, atol=1e-3)


def test_a_division_by_width_starts_at_its_offset(tmp_path):
    copies = filled(tmp_path, box(30), division("cell", "kYAxis", width=8, offset=2)).daughters
    assert [each.translation[1] for each in copies] == [-9, -1, 7]


def test_parameters_resize_and_place(tmp_path, own_cache):
    sizes = '<tube_dimensions InR="0" OutR="1+(i>1)" hz="3" DeltaPhi="1" lunit="cm"/><position z="50*i"/>'
    loop = f'<loop for="i" from="0" to="2" step="1"><parameters>{sizes}</parameters></loop>'
    lab = Lab()
    lab.defines += ['<variable name="i" value="0"/>']
    lab.volume("cell", TUBE, "air")
    lab.fill("world", tag("paramvol", '<volumeref ref="cell"/>', tag("parameterised_position_size", loop)), "cell")
    copies = lab.load(tmp_path).world.daughters
    assert [(each.name, each.copy, each.translation[2]) for each in copies] == [
        ("cell_param", n, 50 * n) for n in range(3)
    ]
    assert copies[0].volume is copies[1].volume
    assert copies[2].volume.solid.values == {"rmin": 0, "rmax": 20, "z": 30, "startphi": 0, "deltaphi": 1}


@pytest.mark.parametrize(
    ("repeat", "message"),
    [
        (replica("cell", "x", 3, 10) + '<physvol><volumeref ref="cell"/></physvol>', "only daughter"),
        (replica("cell", "x", 3, 0), "above zero"),
        (replica("cell", "x", "1e9", 1e-9), "limit of 5,000,000"),
        (division("cell", "kXAxis", 4, width=10), "do not fit"),
        (division("cell", "kXAxis", width=1e-300), "limit of 5,000,000"),
        (division("cell", "kRho", 4), "can be divided along rho"),
        (division("cell", "x", 4), "one of kXAxis"),
    ],
    ids=lambda text: text[:12],
)
def test_refusals(tmp_path, repeat, message):
    with pytest.raises(InputError, match=message):
        filled(tmp_path, box(30), repeat)

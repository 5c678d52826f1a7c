import numpy as np
import pytest

from photonbench import Simulation
from photonbench.photons import rows
from photonbench.photons.flags import Flag
from tests.physics import bench
from tests.physics.bench import assert_distributed, assert_share
from tests.physics.stations import MATERIALS, STATIONS

LOSSES = {"BT": 0.1, "SD": 0.3 * 0.25, "SA": 0.3 * 0.75}


def tilts(out):
    """The angles of the facets that reflected a beam along the normal."""
    return np.arcsin(np.hypot(*out.directions[:, :2].T)) / 2


@pytest.mark.parametrize("station", ["mirror", "gloss paint"])
def test_a_mirror_reflects_transmits_detects_or_absorbs_every_photon(illuminate, station):
    out = illuminate(station, 40)
    out.assert_shares(SR=0.6, **LOSSES)
    out.assert_transverse()
    np.testing.assert_allclose(out[Flag.SR].directions - out.start[1, :3] * [1, 1, -1], 0, atol=1e-6)
    np.testing.assert_allclose(out[Flag.BT].directions - out.start[1, :3], 0, atol=1e-6)


@pytest.mark.parametrize("degrees", [0, 89.9])
def test_matt_paint_is_lambertian(illuminate, degrees):
    out = illuminate("matt paint", degrees)
    out.assert_shares(DR=0.6, **LOSSES)
    out.assert_transverse()
    x, y, z = out[Flag.DR].directions.T
    assert_distributed(z, np.square)
    assert_distributed(np.arctan2(y, x), lambda phi: 0.5 + phi / (2 * np.pi))


def test_the_unified_model_shares_out_its_four_reflections(illuminate):
    out = illuminate("unified metal", 45)
    out.assert_shares(SR=0.1, DR=0.9)
    out.assert_transverse()
    incoming = out.start[1, :3]
    assert_share(out.directions @ incoming < -1 + 1e-6, 0.3)
    cone = 0.1  # five times the lobe's width; Lambertian light falls into it with the chance cos(45) sin^2(cone)
    near_spike = out.directions @ (incoming * [1, 1, -1]) > np.cos(cone)
    assert_share(near_spike, 0.1 + 0.2 + 0.4 * np.sqrt(0.5) * np.sin(cone) ** 2)


def test_facets_tilt_by_a_gaussian_times_the_sine(illuminate):
    assert_distributed(tilts(illuminate("lobe")), lambda alpha: 1 - np.exp(-np.square(alpha / 0.05) / 2))


@pytest.mark.parametrize("sigma", [-0.1, 0.4, 1, 6])
def test_wide_lobes_have_the_references_facets(illuminate, simulations, tmp_path, sigma):
    """The kernel screens its tries, and must keep the negative tilts that Geant4 accepts."""
    if "wide lobes" not in simulations:
        simulations["wide lobes"] = Simulation(
            bench.build(MATERIALS, STATIONS).load(tmp_path), "reference", max_steps=1
        )
    station = f"lobe of {sigma}"
    photons = bench.beam(bench.centre_of(station, STATIONS), 2000, 40, 45, 500, 10)
    expected = rows.directions(simulations["wide lobes"].propagate(photons, first_id=0, save="photon")["photon"])
    differ = (abs(illuminate(station, 40, count=2000).directions - expected) > 1e-3).any(axis=1)
    assert differ.sum() <= 1  # which may fall within float32's rounding of a threshold


def test_glisur_adds_a_point_in_a_ball_to_the_normal(illuminate):
    def share_within(alpha):
        """Of a ball of radius 0.1, inside a cone whose tip is 1 from its centre."""
        return 1 - np.cos(alpha) * np.clip(1 - np.square(np.sin(alpha) / 0.1), 0, 1) ** 1.5

    assert_distributed(tilts(illuminate("glisur metal")), share_within)


@pytest.mark.parametrize("station", ["lobe", "glisur metal"])
def test_a_rough_metal_lets_nothing_through_at_grazing_incidence(illuminate, station):
    out = illuminate(station, 89.9)
    out.assert_shares(DR=1)
    assert (out.directions[:, 2] >= 0).all()


@pytest.mark.parametrize(("degrees", "wavelength", "passed"), [(0, 400, 0.1), (29.6, 500, 0.45), (80, 700, 0.9)])
def test_a_dichroic_filter_interpolates_at_whole_degrees(illuminate, degrees, wavelength, passed):
    illuminate("filter", degrees, wavelength=wavelength).assert_shares(BT=passed, SR=1 - passed)


def test_a_lut_gives_its_bins_in_proportion(illuminate):
    out = illuminate("LUT", 30.4, count=3000)
    out.assert_shares(DR=0.6, **LOSSES)
    out.assert_transverse()
    theta, phi = np.radians([[-50, 30], [0, 30]])
    bins = np.transpose([-np.sin(theta) * np.cos(phi), np.sin(phi), np.cos(theta) * np.cos(phi)])
    first, second = np.isclose(out[Flag.DR].directions[:, None], bins, atol=1e-6).all(axis=2).T
    assert (first | second).all()
    assert_share(first, 2 / 3)


def test_a_davis_table_gives_its_samples(illuminate):
    out = illuminate("DAVIS", 30.9)
    out.assert_shares(DR=0.3, BT=0.7)
    for flag, azimuth, elevation in [(Flag.DR, 0.5, 0.25), (Flag.BT, -1.0, 2.5)]:
        sample = [np.sin(elevation) * np.cos(azimuth), np.sin(elevation) * np.sin(azimuth), np.cos(elevation)]
        np.testing.assert_allclose(out[flag].directions - sample, 0, atol=1e-6)


def test_davis_keeps_the_polarization_near_the_normal(illuminate):
    out = illuminate("DAVIS", 0.5)
    out.assert_shares(BT=1)
    np.testing.assert_allclose(out.polarizations - out.start[2, :3], 0, atol=1e-6)

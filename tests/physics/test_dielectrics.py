import numpy as np
import pytest

from photonbench.photons.flags import Flag
from tests.physics.bench import assert_share


def amplitudes(near, far, degrees):
    """Fresnel's reflected amplitudes for s and p; `far` may be complex."""
    cosine = np.cos(np.radians(degrees))
    far_cosine = np.emath.sqrt(1 - (near / far * np.sin(np.radians(degrees))) ** 2)
    s = (near * cosine - far * far_cosine) / (near * cosine + far * far_cosine)
    return s, (far * cosine - near * far_cosine) / (far * cosine + near * far_cosine)


def mixed(s, p, polarization):
    return min(abs(s * np.cos(np.radians(polarization))) ** 2 + abs(p * np.sin(np.radians(polarization))) ** 2, 1)


def film_amplitudes(near, film, far, degrees, thickness, wavelength):
    """Airy's sum over the reflections in a film."""
    sine = near * np.sin(np.radians(degrees))
    normals = np.emath.sqrt(np.square([near, film, far]) - sine**2)
    round_trip = np.exp(4j * np.pi * thickness / wavelength * normals[1])
    for admittances in (normals, normals / np.square([near, film, far])):
        first, second = -np.diff(admittances) / (admittances[:-1] + admittances[1:])
        yield (first + second * round_trip) / (1 + first * second * round_trip)


@pytest.mark.parametrize(
    ("station", "near", "far", "degrees", "polarization"),
    [
        ("into glass", 1, 1.5, 60, 0),
        ("into glass", 1, 1.5, 75, 90),
        ("into glass", 1, 1.5, 0.01, 30),
        ("into glass", 1, 1.5, 89.9, 45),
        ("out of glass", 1.5, 1, 41.8, 20),
        ("into plasma", 1, 0.8, 50, 45),
    ],
)
def test_a_smooth_face_follows_fresnel_and_snell(illuminate, station, near, far, degrees, polarization):
    out = illuminate(station, degrees, polarization)
    reflectance = mixed(*amplitudes(near, far, degrees), polarization)
    out.assert_shares(BR=reflectance, BT=1 - reflectance)
    out.assert_transverse()
    np.testing.assert_allclose(out[Flag.BT].directions[:, 0], near / far * np.sin(np.radians(degrees)), atol=1e-6)
    np.testing.assert_allclose(out[Flag.BR].directions[:, 2], np.cos(np.radians(degrees)), atol=1e-6)


def test_brewsters_angle_reflects_only_s(illuminate):
    degrees = np.degrees(np.arctan(1.5))
    illuminate("into glass", degrees, 90).assert_shares(BT=1)
    np.testing.assert_allclose(abs(illuminate("into glass", degrees, 45)[Flag.BR].polarizations[:, 1]), 1, atol=1e-6)


def test_exactly_normal_incidence_keeps_the_polarization_transverse(illuminate):
    out = illuminate("into BGO", 0)
    out.assert_shares(BR=(1.15 / 3.15) ** 2, BT=1 - (1.15 / 3.15) ** 2)
    out.assert_transverse()


@pytest.mark.parametrize(("station", "sine"), [("out of glass", 1 / 1.5), ("into plasma", 0.8)])
def test_reflection_is_total_from_the_critical_angle_on(illuminate, station, sine):
    critical = np.degrees(np.arcsin(sine))
    assert (illuminate(station, critical - 0.001).flags == Flag.BT).any()
    beyond = illuminate(station, critical + 0.001)
    beyond.assert_shares(BR=1)
    beyond.assert_transverse()


@pytest.mark.parametrize("station", ["same material", "same index"])
def test_light_passes_straight_between_equal_indices_even_at_grazing_incidence(illuminate, station):
    out = illuminate(station, 89.99)
    out.assert_shares(BT=1)
    np.testing.assert_allclose(out.directions - out.start[1, :3], 0, atol=1e-7)


@pytest.mark.parametrize("station", ["no index", "wrapping without gap"])
def test_a_missing_index_absorbs(illuminate, station):
    illuminate(station).assert_shares(SA=1)


def test_reflectivity_and_transmittance_come_before_fresnel(illuminate):
    out = illuminate("lossy", 0)
    out.assert_shares(BR=0.6 * 0.04, BT=0.1 + 0.6 * 0.96, SD=0.3 * 0.25, SA=0.3 * 0.75)


def test_a_negative_transmittance_takes_from_the_reflectivity_of_a_dielectric_without_back_paint(illuminate):
    illuminate("negative T", 0).assert_shares(BR=0.4 * 0.04, BT=0.4 * 0.96, SD=0.6 * 0.25, SA=0.6 * 0.75)
    illuminate("negative T on metal", 0).assert_shares(SR=0.6, SD=0.4 * 0.25, SA=0.4 * 0.75)
    illuminate("negative T on paint", 30).assert_shares(BT=0.9, SA=0.1)


def test_a_slightly_ground_face_reflects_like_a_smooth_one_into_a_lobe(illuminate):
    out = illuminate("ground glass", 0)
    out.assert_shares(DR=0.04, BT=0.96)
    out.assert_transverse()
    # A facet tilted by a turns the refracted ray by a / 3, and the mean of a^2 is 2 sigma^2.
    assert np.square(out[Flag.BT].directions[:, :2]).sum(axis=1).mean() == pytest.approx(2 * (0.02 / 3) ** 2, rel=0.06)


def test_roughness_diffuses_the_share_of_bennett_and_porteus(illuminate):
    specular = np.exp(-((4 * np.pi * 40 * 1.5 * np.cos(np.radians(60)) / 500) ** 2))
    illuminate("rough", 60).assert_shares(BR=specular, DR=1 - specular)


def test_paint_behind_a_matched_gap_returns_light_as_transmitted(illuminate):
    gloss, matt = illuminate("gloss wrapping", 30), illuminate("matt wrapping", 30)
    for out in (gloss, matt):
        out.assert_shares(BT=0.9, SA=0.1)
    np.testing.assert_allclose(gloss[Flag.BT].directions[:, 2], np.cos(np.radians(30)), atol=1e-6)
    assert_share(matt[Flag.BT].directions[:, 2] < 0.5, 0.25)


@pytest.mark.parametrize(("degrees", "polarization"), [(0, 0), (70, 0), (70, 90), (85, 45)])
def test_a_complex_index_sets_the_reflectivity(illuminate, degrees, polarization):
    reflectance = mixed(*amplitudes(1, 1.4 + 1.9j, degrees), polarization)
    illuminate("gold", degrees, polarization).assert_shares(SR=reflectance, SA=1 - reflectance)


@pytest.mark.parametrize(
    ("station", "layers", "thickness", "degrees", "polarization"),
    [
        ("film", (1, 2.3, 1.5), 70, 0, 0),
        ("film", (1, 2.3, 1.5), 70, 60, 0),
        ("film", (1, 2.3, 1.5), 70, 40, 90),
        ("film inside", (1.5, 2.3, 1), 70, 35, 45),
        ("gap", (1.5, 1, 1.5), 100, 30, 0),
        ("gap", (1.5, 1, 1.5), 100, 55, 0),
        ("gap", (1.5, 1, 1.5), 100, 55, 90),
    ],
)
def test_a_film_follows_airys_sum_also_where_light_tunnels(
    illuminate, station, layers, thickness, degrees, polarization
):
    reflectance = mixed(*film_amplitudes(*layers, degrees, thickness, 500), polarization)
    out = illuminate(station, degrees, polarization)
    out.assert_shares(BR=reflectance, BT=1 - reflectance)
    out.assert_transverse()


@pytest.mark.parametrize("station", ["film inside", "opaque gap"])
def test_a_film_reflects_totally_past_the_critical_angle(illuminate, station):
    out = illuminate(station, 50)
    out.assert_shares(BR=1)
    out.assert_transverse()
    np.testing.assert_allclose(out.directions[:, 2], np.cos(np.radians(50)), atol=1e-6)

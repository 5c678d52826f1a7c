import warnings

import pytest

from photonbench.errors import InputError, PhotonbenchWarning
from photonbench.optics.checks import check_optics, check_wavelengths
from tests.scenes import Lab, box

SHIFTS = {"WLSABSLENGTH": 1, "WLSCOMPONENT": [(2, 1), (3, 1)]}
MIE = {"MIEHG_FORWARD": 0.9, "MIEHG_BACKWARD": 0.9, "MIEHG_FORWARD_RATIO": 0.8}
GOLD = {"type": "dielectric_metal", "REALRINDEX": 1.4, "IMAGINARYRINDEX": 1.9}
LUT, DAVIS = {"model": "LUT", "type": "dielectric_LUT"}, {"model": "DAVIS", "type": "dielectric_LUTDAVIS"}


@pytest.fixture
def scene_with(tmp_path):
    def scene_with(owner, skin="block", **properties):
        lab = Lab()
        lab.material("glass", **(properties if owner == "glass" else {}))
        lab.add("block", box(10), "glass")
        if owner == "wrap":
            lab.surface("wrap", skin=skin, **properties)
        return lab.load(tmp_path)

    return scene_with


@pytest.mark.filterwarnings("ignore:.*rows of equal energy")
@pytest.mark.parametrize(
    ("owner", "properties", "message"),
    [
        ("glass", {"ABSLENGHT": 1}, "ABSLENGHT.*Did you mean 'ABSLENGTH'"),
        ("glass", {"rindex": 1.5}, "rindex.*Did you mean 'RINDEX'"),
        ("glass", {"A": 1, "B": 1, "C": 1, "constants": {"D": 1}}, "A, B, C, D"),
        ("glass", {"REEMISSIONPROB": 0.5}, "REEMISSIONPROB.*Opticks"),
        ("glass", {"EFFICIENCY": 0.5}, "EFFICIENCY.*no effect on a material"),
        ("glass", {"constants": {"ABSLENGTH": 5}}, "ABSLENGTH as a constant"),
        ("glass", {"GROUPVEL": 100, "RINDEX": 1.5}, "GROUPVEL before RINDEX"),
        ("glass", {"RINDEX": [(2, 1.5), (2, 1.6), (3, 1.6)]}, "repeats an energy in RINDEX"),
        ("glass", {"RINDEX": [(2e6, 1.5), (4e6, 1.5)]}, r"RINDEX \(2e\+06 to 4e\+06 eV.*MeV: write 2.5\*eV"),
        ("glass", {"FASTCOMPONENT": [(2e6, 1), (4e6, 1)]}, "FASTCOMPONENT .* not those of light"),
        ("wrap", {"EFFICIENCY": [(2e-3, 0.1), (4e-3, 0.2)]}, r"EFFICIENCY \(0.002 to 0.004 eV.*Multiply them by GeV"),
        ("glass", {"constants": {"SCINTILLATIONYIELD": 1.4e7}}, r"1.4e\+07/MeV, more light than the energy lost"),
        ("glass", {"WLSABSLENGTH2": 1}, "WLSABSLENGTH2 without WLSCOMPONENT2"),
        ("glass", {"MIEHG": 1, "constants": MIE | {"MIEHG_FORWARD_RATIO": 80}}, "MIEHG_FORWARD_RATIO = 80"),
        ("wrap", {"ABSLENGTH": 1}, "ABSLENGTH.*no effect on a surface"),
        ("wrap", {"REFLECTIVITY": 98}, "REFLECTIVITY = 98.*outside 0 to 1"),
        ("wrap", {"EFFICIENCY": -0.1}, "EFFICIENCY = -0.1"),
        ("wrap", {"REFLECTIVITY": 0.8, "TRANSMITTANCE": 0.3}, r"REFLECTIVITY \+ TRANSMITTANCE = 1.1"),
        ("wrap", {"TRANSMITTANCE": 0.3}, "TRANSMITTANCE.*ignored"),
        ("wrap", {"finish": "ground", "value": 12, "SPECULARLOBECONSTANT": 1}, "sigma-alpha of 12.*degrees"),
        ("wrap", {"model": "glisur", "finish": "ground", "value": 12}, "polish of 12"),
        ("wrap", {"finish": "ground"}, "reflections are Lambertian.*SPECULARLOBECONSTANT"),
        ("wrap", {"finish": "groundbackpainted"}, "without a RINDEX"),
        ("wrap", {"REALRINDEX": 1}, "Add IMAGINARYRINDEX"),
        ("wrap", GOLD | {"REFLECTIVITY": 0.9}, "REFLECTIVITY, so REALRINDEX"),
        ("wrap", GOLD | {"finish": "ground", "SPECULARLOBECONSTANT": 1}, "polarization to zero"),
        ("wrap", {"type": "x_ray"}, "x_ray"),
    ],
)
def test_what_geant4_would_ignore_or_misuse_gives_one_warning(scene_with, owner, properties, message):
    scene = scene_with(owner, **properties)
    with pytest.warns(PhotonbenchWarning, match=rf"lab.gdml:\d+: \w+ '{owner}' .*{message}") as caught:
        check_optics(scene)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("owner", "properties", "message"),
    [
        ("glass", {"RINDEX": 0}, "RINDEX = 0"),
        ("glass", {"ABSLENGTH": [(2, 5), (3, -1)]}, "ABSLENGTH = -1 at 3 eV"),
        ("glass", {"MIEHG": 1, "constants": {"MIEHG_FORWARD_RATIO": 1}}, "MIEHG_FORWARD"),
        ("glass", {"MIEHG": 1, "constants": MIE | {"MIEHG_BACKWARD": 2}}, "MIEHG_BACKWARD = 2"),
        ("glass", SHIFTS, "WLSTIMECONSTANT"),
        ("glass", SHIFTS | {"constants": {"WLSTIMECONSTANT": -3}}, "WLSTIMECONSTANT = -3"),
        ("glass", SHIFTS | {"constants": {"WLSTIMECONSTANT": 0, "WLSMEANNUMBERPHOTONS": -1}}, "PHOTONS = -1"),
        ("wrap", LUT | {"finish": "polishedair"}, "polishedair.*never ends"),
        ("wrap", LUT | {"finish": "etchedair"}, "etchedair.*never ends"),
        ("wrap", LUT | {"finish": "groundair"}, "groundair.*never ends"),
        ("wrap", DAVIS | {"finish": "Detector_LUT"}, "Detector_LUT.*never ends"),
        ("wrap", DAVIS | {"finish": "ground"}, "ground.*no table"),
        ("wrap", {"type": "dielectric_LUT", "finish": "groundtioair"}, "Set the model to LUT"),
        ("wrap", {"finish": "groundtioair"}, "groundtioair with the type dielectric_dielectric"),
        ("wrap", {"type": "coated", "COATEDRINDEX": 2}, "COATEDTHICKNESS"),
    ],
)
def test_what_geant4_has_no_answer_for_is_refused(scene_with, owner, properties, message):
    with pytest.raises(InputError, match=rf"lab.gdml:\d+: \w+ '{owner}' .*{message}"):
        check_optics(scene_with(owner, **properties))


@pytest.mark.parametrize("values", ["0.1 0.2 0.3 0.9", "10 20 30 120"])
def test_dichroic_transmittances_that_are_not_per_cent_give_a_warning(scene_with, tmp_path, monkeypatch, values):
    (tmp_path / "filter").write_text(f"0 2 2 400 500 0 45 {values}")
    monkeypatch.setenv("G4DICHROICDATA", str(tmp_path / "filter"))
    with pytest.warns(PhotonbenchWarning, match="'wrap'.*per cent"):
        check_optics(scene_with("wrap", model="dichroic", type="dielectric_dichroic"))


def test_a_film_that_would_inherit_anothers_setting_gives_a_warning(tmp_path):
    lab, film = Lab(), {"type": "coated", "COATEDRINDEX": 1.2}
    lab.add("block", box(10), "air")
    lab.surface("told", skin="block", **film, constants={"COATEDTHICKNESS": 1e-4, "COATEDFRUSTRATEDTRANSMISSION": 0})
    lab.surface("untold", skin="world", **film, constants={"COATEDTHICKNESS": 1e-4})
    with pytest.warns(PhotonbenchWarning, match="'untold' has no COATEDFRUSTRATEDTRANSMISSION"):
        check_optics(lab.load(tmp_path))


def test_sound_optics_and_unused_surfaces_pass_in_silence(scene_with):
    scenes = [
        scene_with("wrap", skin=None, REFLECTIVITY=15, finish="groundair", **LUT),
        scene_with("wrap", REFLECTIVITY=0.7, TRANSMITTANCE=0.3, value=12),
        scene_with("glass", RINDEX=[(3, 1.5)], **SHIFTS, constants={"WLSTIMECONSTANT": 0, "WLSATMOSTONE": 1}),
        scene_with("glass", ELECTRONSCINTILLATIONYIELD=[(1e5, 1e3), (1e7, 1e5)]),
        scene_with("glass", RINDEX=[(2.067, 1.5), (4.13, 1.6)], SCINTILLATIONCOMPONENT1=[(3, 1), (3.1, 1)]),
    ]
    with warnings.catch_warnings(record=True, action="always") as caught:
        for scene in scenes:
            check_optics(scene)
            check_wavelengths(scene, 300, 600)
    assert not caught


@pytest.mark.parametrize(
    ("owner", "properties", "message"),
    [
        ("wrap", {"EFFICIENCY": [(2, 0.1), (3, 0.2)]}, r"outside EFFICIENCY \(2 to 3 eV, or 413.3 to 619.9 nm\)"),
        (
            "glass",
            {"ABSLENGTH": [(3, 1), (4, 1)], **SHIFTS, "constants": {"WLSTIMECONSTANT": 1}},
            "outside ABSLENGTH",
        ),
    ],
)
def test_photons_outside_a_table_give_a_warning(scene_with, owner, properties, message):
    scene = scene_with(owner, **properties)
    with pytest.warns(PhotonbenchWarning, match=f"'{owner}'.*{message}"):
        check_wavelengths(scene, 400, 400)


def test_that_warning_is_the_same_for_other_photons(scene_with):
    scene = scene_with("wrap", EFFICIENCY=[(2, 0.1), (3, 0.2)])
    with pytest.warns(PhotonbenchWarning) as caught:
        check_wavelengths(scene, 400, 500)
        check_wavelengths(scene, 390, 510)
    assert len(caught) == 2 and str(caught[0].message) == str(caught[1].message)

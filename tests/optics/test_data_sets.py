import zlib

import numpy as np
import pytest

from photonbench.errors import InputError
from photonbench.geant4_home import data_set_folder
from photonbench.optics.data_sets import dichroic_table, lut_table
from photonbench.scene.optics import Surface

FILTER = Surface("filter", "lab.gdml:7", "dichroic", type="dielectric_dichroic")
WRAPPING = Surface("wrapping", "lab.gdml:8", "LUT", "etchedtioair", "dielectric_LUT")
CLEAN = "0 3 2\n400 500 600\n0 45\n10 20 30\n40 50 60\n"


@pytest.fixture
def dichroic_file(tmp_path, monkeypatch):
    monkeypatch.setenv("G4DICHROICDATA", str(tmp_path / "filter"))
    return tmp_path / "filter"


@pytest.mark.parametrize("text", [CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"), CLEAN.replace(" ", "\t").strip()])
def test_a_dichroic_table_has_a_row_for_each_angle(dichroic_file, text):
    dichroic_file.write_bytes(text.encode())
    table = dichroic_table(FILTER)
    assert (table.wavelengths.tolist(), table.angles.tolist()) == ([400, 500, 600], [0, 45])
    assert table.transmittance.tolist() == [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a table"),
        (CLEAN[:-3], "13 numbers, where 3 wavelengths and 2 angles make 14"),
        (CLEAN.replace("50 60", "50,5 60"), "'50,5'"),
        (CLEAN.replace("500", "300"), "do not ascend"),
        (CLEAN.replace("20", "nan"), "finite"),
    ],
)
def test_a_broken_dichroic_table_is_refused_with_its_cause(dichroic_file, text, cause):
    dichroic_file.write_text(text)
    with pytest.raises(InputError, match=f"lab.gdml:7.*'filter'.*{cause}"):
        dichroic_table(FILTER)


def test_missing_tables_say_how_to_get_them(dichroic_file, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot read G4DICHROICDATA"):
        dichroic_table(FILTER)
    monkeypatch.delenv("G4DICHROICDATA")
    with pytest.raises(InputError, match="Set G4DICHROICDATA"):
        dichroic_table(FILTER)
    monkeypatch.setenv("G4REALSURFACEDATA", str(tmp_path))
    with pytest.raises(InputError, match=r"'wrapping' needs the table EtchedTiO.z.*geant4-data-realsurface"):
        lut_table(WRAPPING)


@pytest.mark.parametrize("content", [b"not packed", zlib.compress(b"0.5 0.25"), zlib.compress(b"0.5 x" * 200_000)])
def test_a_damaged_table_is_refused(tmp_path, monkeypatch, content):
    monkeypatch.setenv("G4REALSURFACEDATA", str(tmp_path))
    (tmp_path / "EtchedTiO.z").write_bytes(content)
    with pytest.raises(InputError, match=r"EtchedTiO.z is not a readable table"):
        lut_table(WRAPPING)


def test_incidence_runs_fastest_in_a_lut_file(tmp_path, monkeypatch):
    monkeypatch.setenv("G4REALSURFACEDATA", str(tmp_path))
    (tmp_path / "EtchedTiO.z").write_bytes(zlib.compress(" ".join(map(str, np.arange(91 * 45 * 37))).encode()))
    assert lut_table(WRAPPING)[3, 2, 1] == 3 + 2 * 91 + 1 * 91 * 45


@pytest.mark.parametrize("by_tilde", [False, True])
def test_a_data_set_is_found_under_the_geant4_prefix(tmp_path, monkeypatch, by_tilde):
    for variable in ("G4REALSURFACEDATA", "GEANT4_DATA_DIR"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GEANT4_PREFIX", "~" if by_tilde else str(tmp_path))
    folder = tmp_path / "share/Geant4-11.4.0/data/RealSurface2.2"
    folder.mkdir(parents=True)
    assert data_set_folder("G4REALSURFACEDATA", "RealSurface") == folder

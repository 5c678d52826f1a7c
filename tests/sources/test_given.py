import numpy as np
import pandas as pd
import pytest

from photonbench import propagate
from photonbench.errors import InputError, PhotonbenchWarning
from photonbench.photons.births import births_of_rows
from photonbench.sources.choose import resolve_source
from tests.native import emulated_cupy
from tests.sources.common import events_in, is_uniform, photons_of

HEADER = ["x", "y", "z", "time", "dx", "dy", "dz", "wavelength"]
CELLS = [["1.5", "-2", "3", "0.25", "0", "0", "1", "420.5"], ["4", "5", "6e1", "1", "0", "-2", "0", "500"]]
EXPECTED = [[1.5, -2, 3, 0.25, 0, 0, 1, 420.5], [4, 5, 60, 1, 0, -2, 0, 500]]


@pytest.fixture(scope="module")
def valid(bench):
    rows = photons_of(bench, {"half": 10, "wavelength": [400, 500]}, 10_000).rows
    rows[:, 3] = rows[:, 1, 3] = np.nan  # other programs keep their own bits there
    rows.flags.writeable = False
    return rows


def csv_text(separator=",", header=HEADER, cells=CELLS):
    return "".join(separator.join(line) + "\n" for line in (header, *cells))


def test_float32_rows_reach_the_kernel_without_a_copy(bench, valid, tmp_path):
    assert np.shares_memory(resolve_source(bench, valid).raw_births(10, 9000), valid)
    np.save(tmp_path / "in.npy", valid)
    source, expected = resolve_source(bench, {"photons": tmp_path / "in.npy"}, count=9000), births_of_rows(valid)
    assert source.count == 9000 and not source.raw_births(0, 9000).flags.owndata
    assert source.births(5, 8200).tobytes() == expected[5:8200].tobytes()
    assert source.take_births(np.array([8, 3])).tobytes() == expected[[8, 3]].tobytes()


@pytest.mark.parametrize("convert", [np.asfortranarray, lambda a: a.astype(float), lambda a: a.astype(">f4")])
def test_other_layouts_give_the_same_births(bench, valid, convert):
    source = resolve_source(bench, convert(valid))
    assert source.raw_births(0, 99).flags.c_contiguous
    assert source.births(0, 99).tobytes() == births_of_rows(valid[:99]).tobytes()


def test_rows_are_checked_on_an_emulated_device(bench, valid, monkeypatch):
    emulated_cupy.install(monkeypatch)
    rows = valid[:99].copy()
    rows[50, 2, 3] = -1
    source, expected = resolve_source(bench, emulated_cupy.asarray(rows)), births_of_rows(valid[:50])
    assert source.births(0, 50).get().tobytes() == source.take_births(np.arange(50)).tobytes() == expected.tobytes()
    with pytest.raises(InputError, match="row 50"):
        source.births(0, 99)


@pytest.mark.gpu
def test_rows_on_the_device_stay_there(bench, valid):
    import cupy

    rows = valid.copy()
    rows[7, 2, :3] = 0
    found, expected = (resolve_source(bench, given).births(0, 99) for given in (cupy.asarray(rows), rows))
    assert isinstance(found, cupy.ndarray) and found.get().tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ((0, 1), np.nan, "position is not finite"),
        ((0, 3), np.inf, "time is not finite"),
        ((1, 0), np.nan, "direction is not finite"),
        ((1, slice(3)), 0, "there is no direction"),
        ((2, 2), np.inf, "polarization is not finite"),
        ((2, 3), -420, "wavelength is not a positive"),
        ((2, 3), np.nan, "wavelength is not a positive"),
    ],
)
def test_a_bad_row_is_named(bench, valid, place, value, message, engine):
    rows = valid.copy()
    rows[(9001, *place)] = value
    resolve_source(bench, rows).rows(0, 9000)
    with pytest.raises(InputError, match=f"row 9001 .*{message}"):
        propagate(bench, rows, backend=engine, batch=4000, max_steps=1)


@pytest.mark.filterwarnings("ignore::photonbench.PhotonbenchWarning")
@pytest.mark.parametrize(("row", "values"), [(2, (0, 0, 0)), (2, (1, 1, 1)), (1, (0, 0, 1e-30))])
def test_a_row_that_needs_correcting_starts_corrected(bench, valid, row, values, engine):
    rows = valid[:500].copy()
    rows[321, row, :3] = values
    corrected = np.pad(resolve_source(bench, rows).births(0, 500), ((0, 0), (0, 1), (0, 0)))
    given, again = (
        propagate(bench, source, backend=engine, batch=200, max_steps=3, save="photon")["photon"]
        for source in (rows, corrected)
    )
    assert given.tobytes() == again.tobytes()


@pytest.mark.filterwarnings("ignore::photonbench.PhotonbenchWarning")
def test_a_late_row_warns_on_its_way_to_any_backend(bench, valid, engine):
    rows = valid[:500].copy()
    rows[321, 0, 3] = 1e13
    with pytest.warns(PhotonbenchWarning, match="row 321 .*1 ps"):
        assert propagate(bench, rows, backend=engine, batch=200, max_steps=1).photons == 500


def test_a_missing_polarization_is_drawn_by_id(bench, valid):
    rows = valid.copy()
    rows[:, 1, :3], rows[1:, 2, :3], rows[0, 2, :3] = (0, 0, 5), 0, (3, 0, 0)
    p = photons_of(bench, rows)
    assert not rows[1:, 2, :3].any() and (p.rows[0, :3, :3] == rows[0, :3, :3]).all()
    assert is_uniform(np.arctan2(p.polarization[:, 0], p.polarization[:, 1]), -np.pi, np.pi)
    assert photons_of(bench, rows[500:], first_id=500).rows.tobytes() == p.rows[500:].tobytes()
    assert p.source.take_births(np.array([77])).tobytes() == p.births[77].tobytes()


def test_an_oblique_polarization_is_projected(bench, valid):
    rows = valid[:3].copy()
    rows[1:, 1, :3], rows[1, 2, :3], rows[2, 2, :3] = (0, 0, 1e-30), (0, 3, 4), (0, 0, 1)
    with pytest.warns(PhotonbenchWarning, match="row 1 .*not transverse") as caught:
        p = photons_of(bench, rows)
    assert len(caught) == 1 and (p.polarization[1] == (0, 1, 0)).all() and (p.direction[1] == (0, 0, 1)).all()
    assert np.hypot(*p.polarization[2, :2]) == pytest.approx(1)


def test_wrong_arrays_and_files(bench, valid, tmp_path):
    np.save(tmp_path / "cut.npy", valid)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:999])
    (tmp_path / "text.npy").write_text("photons")
    for source, count, message in [
        (valid, 10_001, "gives 10,000 photons"),
        (np.zeros((5, 8)), None, r"shape \(5, 8\)"),
        ({"gensteps": valid}, None, "under the key `photons`"),
        (tmp_path / "cut.npy", None, "not a whole .npy"),
        (tmp_path / "text.npy", None, "not a whole .npy"),
        (tmp_path, None, "cannot be read"),
        (7, None, "write count=7"),
    ]:
        with pytest.raises(InputError, match=message):
            resolve_source(bench, source, count=count)


@pytest.mark.parametrize(
    "text",
    [
        csv_text(),
        "\ufeff" + csv_text().replace("\n", "\r\n"),
        csv_text().replace("\n", "\r"),
        csv_text("\t"),
        "# " + csv_text("  "),
        csv_text(" , "),
        "sep=;\n" + csv_text(";").replace(".", ","),
        "Photons from the LED, x and y in mm,,\n\n" + csv_text().replace("\n4", "\n,,,\n\n4") + ",,,,,,,\n",
        csv_text().upper().replace("\n", ",\n"),
        csv_text(cells=[[f'"{cell}"' for cell in row] for row in CELLS]).replace("-", "−"),
        csv_text(header=["X (mm)", "pos_y", "z_mm", "T [ns]", "dir x", "DirY", "direction.z", "wavelength / nm"]),
        csv_text().replace("z,time", "z (cm),time").replace(",3,", ",0.3,").replace("6e1", "6"),
        csv_text(cells=[["mm", "(mm)", "[cm]", "ns", "-", "", "1", "nm"], *CELLS])
        .replace(",3,", ",.3,")
        .replace("e1", ""),
        "# " + csv_text(" ").replace("dx dy dz", "mom_x mom_y mom_z").replace("\n4", "\n# the second, of 2\n\n4"),
    ],
)
def test_csv_as_people_save_it(bench, tmp_path, text):
    (tmp_path / "in.csv").write_bytes(text.encode())
    p = photons_of(bench, tmp_path / "in.csv")
    assert np.c_[p.position, p.time, p.direction, p.wavelength].tolist() == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n" + csv_text().replace("\n4", "\n\n4").replace("500", "n/a"), "line 5: 'wavelength' is 'n/a'"),
        (csv_text().replace("500", "-500"), "line 3: the wavelength is not positive"),
        (csv_text().replace("0,-2,0", "0,0,0"), "line 3: there is no direction"),
        (csv_text().replace(",0.25,", ",,"), "line 2: 'time' is empty"),
        (csv_text().replace("1.5", "1,5"), "line 2: there are more cells"),
        (csv_text(";").replace("420.5", "1,420"), "line 2: a comma may mark decimals or thousands"),
        (csv_text().replace("wavelength", "colour"), "no column wavelength"),
        (csv_text().replace("z,time", "z (in),time"), "column z is in 'in'"),
        (csv_text().replace("time", "X"), "2 columns that mean x"),
        (csv_text(header=[]), "has no header"),
        ("", "has no header"),
        (csv_text(cells=[["inch", *[""] * 7], *CELLS]), "column x is in 'inch'"),
        (csv_text(cells=[["cm", *[""] * 7], *CELLS]).replace("x,", "x_mm,", 1), "two units"),
        (csv_text().replace("500", "500,1,2"), "line 3"),
    ],
)
def test_a_bad_csv_names_the_line(bench, tmp_path, text, message):
    (tmp_path / "in.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        photons_of(bench, tmp_path / "in.csv")


def test_a_dataframe_with_events_and_energies(bench):
    columns = {"x": 0, "y": 0, "z": [1, 2, 3], "dx": 0, "dy": 0, "dz": 1, "energy": 2.5, "event": [7, 7, 4]}
    table = pd.DataFrame({**columns, **{f"pol_{axis}": [axis == "y", np.nan, 0] for axis in "xyz"}}, index=[9, 8, 7])
    with pytest.warns(PhotonbenchWarning, match="ignored: 'tme'"):
        p = photons_of(bench, table.assign(tme=1))
    assert events_in(p.source) == [[7, 2], [4, 1]] and p.energy == pytest.approx(2.5)
    assert (p.polarization[0] == (0, 1, 0)).all() and np.linalg.norm(p.polarization, axis=1) == pytest.approx(1)
    assert events_in(resolve_source(bench, table, count=1)) == [[7, 1]]
    with pytest.raises(InputError, match=r"row 2 .*sort the table by event"):
        resolve_source(bench, table.assign(event=[1, 2, 1]))

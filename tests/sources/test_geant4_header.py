"""Particles that a Geant4 application tracks give the same hits through our header as in Geant4's own optics."""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from photonbench import load_scene, propagate
from photonbench.backends.geant4.installation import driver_environment
from photonbench.geant4_home import geant4_config
from photonbench.photons.flags import Flag
from photonbench.photons.rows import HC
from photonbench.results.machine import compiler_command
from photonbench.sources.choose import resolve_source
from photonbench.sources.header import get_include
from tests.scenes import Lab
from tests.sources.common import PLASTIC, PLASTIC_CONSTANTS, WATER_INDEX, events_in

pytestmark = [pytest.mark.geant4, pytest.mark.slow]
EVENTS = 100


def config(option):
    return shlex.split(subprocess.check_output([geant4_config(), option], text=True))


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    program, libraries = tmp_path_factory.mktemp("application") / "steps_app", config("--libs")
    run_paths = [f"-Wl,-rpath,{flag[2:]}" for flag in libraries if flag.startswith("-L")]
    source = Path(__file__).with_name("steps_app.cc")
    command = [*compiler_command(), *config("--cflags"), f"-I{get_include()}", source, *run_paths, *libraries]
    subprocess.run([*command, "-lxerces-c", "-o", program], check=True)
    environment = driver_environment()
    data = Path(environment["G4ENSDFSTATEDATA"]).parent
    environment["G4LEDATA"] = os.environ.get("G4LEDATA") or str(max(data.glob("*EMLOW*")))

    def run(*arguments, **variables):
        done = subprocess.run(
            [program, *map(str, arguments)], env=environment | variables, capture_output=True, text=True
        )
        assert done.returncode == 0 and (variables or "G4Exception" not in done.stdout + done.stderr), done.stderr

    return run


@pytest.fixture
def scene(tmp_path):
    """The electron starts in a scintillating ball, and stops in the water around it."""
    lab = Lab()
    constants = {
        **PLASTIC_CONSTANTS,
        "SCINTILLATIONYIELD": 1000,
        "SCINTILLATIONRISETIME2": 3,
        "SCINTILLATIONRISETIME3": 0,
    }
    lab.material("plastic", constants=constants, **{**PLASTIC, "RINDEX": [(2, 1.5), (4, 1.6)]}, ABSLENGTH=100)
    lab.material("water", RINDEX=WATER_INDEX)
    lab.add("pool", '<orb r="101"/>', "water")
    lab.add("ball", '<orb r="10"/>', "plastic", mother="pool")
    lab.add("screen", '<sphere rmin="90" rmax="100" deltaphi="2*pi" deltatheta="pi"/>', "G4_Fe", mother="pool")
    lab.surface("screen", skin="screen", type="dielectric_metal", REFLECTIVITY=0, EFFICIENCY=1)
    return lab.load(tmp_path)


def test_the_same_hit_statistics(application, scene, tmp_path):
    application(scene.file, "e-", 5, EVENTS, tmp_path / "steps.csv", tmp_path / "hits.txt")
    theirs = pd.read_csv(tmp_path / "hits.txt", sep=" ", names=["event", "cherenkov", "time", "energy", "x", "y", "z"])
    ours = propagate(scene, tmp_path / "steps.csv", backend="cpu").hit_table()
    ours = ours.assign(cherenkov=ours["flags_met"] & Flag.CK.value, energy=HC / ours["wavelength"])
    for cherenkov in (0, 1):
        a, b = (hits[hits["cherenkov"] == cherenkov] for hits in (ours, theirs))
        sizes = [np.bincount(hits["event"], minlength=EVENTS) for hits in (a, b)]
        assert len(b) > 20_000 and stats.ttest_rel(*sizes).pvalue > 1e-3
        assert np.corrcoef(*sizes)[0, 1] > 0.5
        for column in ("time", "energy", "x", "z"):
            assert stats.ks_2samp(a[column], b[column]).pvalue > 1e-3, column


def test_an_application_needs_no_optical_physics(application, scene, tmp_path):
    application(scene.file, "e-", 5, 20, tmp_path / "steps.csv")
    steps = pd.read_csv(tmp_path / "steps.csv", skiprows=1)
    assert steps.groupby("event")["deposit"].sum().median() == pytest.approx(5)
    assert steps["visible"].sum() < 0.99 * steps["deposit"].sum()
    events = resolve_source(scene, tmp_path / "steps.csv").events
    assert events.numbers.tolist() == list(range(20)) and events.sizes().all()


BGO = """<gdml>
<define><matrix name="index" coldim="2" values="2*eV 2.13 4*eV 2.4"/></define>
<materials><material name="bgo">PROPERTY<D value="7.13"/><fraction n="1" ref="G4_BGO"/></material></materials>
<solids><orb name="world" r="201"/>
<sphere name="screen" rmin="190" rmax="200" deltaphi="2*pi" deltatheta="pi"/></solids>
<structure><volume name="screen"><materialref ref="G4_Fe"/><solidref ref="screen"/></volume>
<volume name="world"><materialref ref="bgo"/><solidref ref="world"/>
<physvol name="screen_pv"><volumeref ref="screen"/></physvol></volume></structure>
<setup name="Default" version="1.0"><world ref="world"/></setup></gdml>"""


@pytest.mark.filterwarnings("error")
def test_gammas_in_bgo_give_the_cherenkov_light_of_geant4_without_its_optical_physics(application, tmp_path):
    events, steps, hits = 1500, tmp_path / "steps.csv", tmp_path / "hits.txt"
    (tmp_path / "optics.gdml").write_text(BGO.replace("PROPERTY", '<property name="RINDEX" ref="index"/>'))
    (tmp_path / "bare.gdml").write_text(BGO.replace("PROPERTY", ""))
    application(tmp_path / "optics.gdml", "gamma", 0.511, events, steps, hits)
    theirs = np.bincount(np.loadtxt(hits, usecols=0, dtype=int), minlength=events)
    for file in ("optics.gdml", "bare.gdml"):
        application(tmp_path / file, "gamma", 0.511, events, steps)
        source = resolve_source(load_scene(tmp_path / "optics.gdml"), steps)
        assert source.events.numbers.tolist() == list(range(events)) and not source.events.runs.any()
        assert theirs.mean() > 10 and stats.ttest_ind(source.events.sizes(), theirs).pvalue > 1e-3


def test_an_event_without_light_is_listed(application, scene, tmp_path):
    application(scene.file, "geantino", 1, 3, tmp_path / "steps.csv")
    assert events_in(resolve_source(scene, tmp_path / "steps.csv")) == [[0, 0], [1, 0], [2, 0]]


def test_the_threads_of_an_application_do_not_change_the_light(application, scene, tmp_path):
    def births(**variables):
        application(scene.file, "e-", 0.5, 1000, tmp_path / "steps.csv", **variables)  # enough to share out
        source = resolve_source(scene, tmp_path / "steps.csv")
        return source.births(0, source.count)

    one, two = (births(G4FORCENUMBEROFTHREADS=threads, REGISTER_LIMITS="1") for threads in "12")
    assert len(one) > 10_000 and one.tobytes() == two.tobytes()
    assert len(births(G4FORCENUMBEROFTHREADS="2")) == pytest.approx(len(one), rel=0.1)

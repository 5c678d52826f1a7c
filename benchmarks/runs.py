"""What a run costs around its backend: time for small events and for many sensors, and memory for many photons.

    python benchmarks/runs.py [--backend cpu] [--counts 1e6,1e7]

Times are CPU times, each beside one to compare it with. Memory that stays level as the count grows is constant.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from photonbench.backends.base import Settings
from photonbench.results.sensors import sensor_pieces, write_sensors
from photonbench.simulation.arguments import checked_job
from photonbench.simulation.engine import Engine
from photonbench.simulation.simulation import Simulation
from photonbench.studies.load import load_scene

WALL = """<gdml><solids><box name="world" x="2e4" y="2e4" z="2e4"/><box name="row" x="15000" y="20" z="20"/>
<orb name="pmt" r="9"/></solids><structure>
<volume name="pmt"><materialref ref="G4_Pb"/><solidref ref="pmt"/></volume>
<volume name="row"><materialref ref="G4_AIR"/><solidref ref="row"/>{pmts}</volume>
<volume name="world"><materialref ref="G4_AIR"/><solidref ref="world"/>{rows}</volume>
</structure><setup name="Default" version="1"><world ref="world"/></setup></gdml>"""
PLACED = '<physvol name="{0}{1}"><volumeref ref="{0}"/><position name="at" {2}="{3}"/></physvol>'


def seconds(work: Callable[[], object], calls: int = 1) -> float:
    """For one call, in the quickest of five rounds."""
    rounds = []
    for _ in range(5):
        start = time.process_time()
        for _ in range(calls):
            work()
        rounds.append((time.process_time() - start) / calls)
    return min(rounds)


def small_events(backend: str) -> None:
    scene = load_scene("tank")
    photons = checked_job(scene, count=8).light.rows(0, 8)
    with Simulation(scene, backend, threads=1) as simulation, Engine(scene, backend, Settings(threads=1)) as engine:
        for name, source in (("an array", photons), ("the scene's source", None)):
            job = checked_job(scene, source, count=8)
            bare = seconds(lambda job=job: list(engine.backend.fly(job)), 200)
            whole = seconds(lambda source=source: simulation.propagate(source, count=8), 200)
            print(f"8 photons from {name}: {whole * 1e3:.3f} ms a call, {whole / bare:.2f} times the bare backend")


def many_sensors(folder: Path, rows: int = 300, each: int = 600) -> None:
    pmts = "".join(PLACED.format("pmt", n, "x", 20.0123 * (n - each / 2)) for n in range(each))
    lines = "".join(PLACED.format("row", n, "y", 25.0456 * (n - rows / 2)) for n in range(rows))
    (folder / "wall.gdml").write_text(WALL.format(pmts=pmts, rows=lines))
    scene, hits = load_scene(folder / "wall.gdml", sensors=["pmt"]), np.arange(rows * each)
    ours = seconds(lambda: write_sensors(folder, sensor_pieces(scene), hits))
    plain = seconds(lambda: np.savetxt(folder / "plain.csv", np.outer(hits, np.arange(6) / 7), "%.13g"))
    print(f"{len(hits):,} sensors: {ours:.2f} s for their files, {ours / plain:.2f} times savetxt of their numbers")


def memory(folder: Path, backend: str, counts: list[str]) -> None:
    for options in (["--save", "hit,steps"], ["--save", "none", "--time-bins", "0,20,100"]):
        for count in counts:
            run = ["run", "tank", "--backend", backend, "--count", count, "--out", str(folder / "out"), "--overwrite"]
            with subprocess.Popen(
                [sys.executable, "-m", "photonbench", *run, *options], stdout=subprocess.DEVNULL
            ) as child:
                _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit("The run failed.")
            print(f"{count} photons with {' '.join(options)}: {usage.ru_maxrss / 1024:.0f} MiB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--counts", default="1e6,1e7")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        memory(Path(folder), arguments.backend, arguments.counts.split(","))  # first: a child inherits our own peak
        small_events(arguments.backend)
        many_sensors(Path(folder))


if __name__ == "__main__":
    main()

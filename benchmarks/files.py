"""The whole command on one core, from a file of photons to a file of hits, against one Geant4 thread's event loop.

    python -m benchmarks.files [SCENE ...] [--count 5e6]

A scene needs a source of its own, so give a GDML file through a study file.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from photonbench import PhotonbenchWarning, load_scene, sweep
from photonbench.simulation.arguments import checked_job

GEANT4_PHOTONS = 100_000


def seconds_of_run(scene: str, folder: Path, *options: str) -> float:
    command = [sys.executable, "-m", "photonbench", "run", scene, "--backend", "cpu", "--precision", "single"]
    command += ["--threads", "1", "--photons", str(folder / "in.npy"), "--out", str(folder / "out"), "--overwrite"]
    start = time.perf_counter()
    subprocess.run([*command, *options], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="*", default=["tank", "pmt-sphere"])
    parser.add_argument("--count", type=float, default=5e6)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PhotonbenchWarning)
    count = int(arguments.count)
    for scene in arguments.scenes:
        timing = sweep(scene, backends=["geant4:1"], counts=[GEANT4_PHOTONS], repeats=3).timings.iloc[-1]
        with tempfile.TemporaryDirectory() as name:
            np.save(Path(name, "in.npy"), checked_job(load_scene(scene), count=count).light.rows(0, count))
            seconds_of_run(scene, Path(name), "--count", "1")  # compiles
            start, whole = seconds_of_run(scene, Path(name), "--count", "1"), seconds_of_run(scene, Path(name))
        ratio = count / whole / (timing.photons / timing.propagate_s)
        print(
            f"{Path(scene).stem}: {ratio:.1f} times Geant4; starting takes {start / whole:.0%} of that run", flush=True
        )


if __name__ == "__main__":
    main()

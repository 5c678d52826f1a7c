"""The share of photons whose last flag or number of steps differs between single and double precision.

python -m benchmarks.precisions [SCENE ...] [--backend gpu] [--count 1e6]
"""

import argparse
import warnings
from pathlib import Path

from photonbench import PhotonbenchWarning, propagate
from photonbench.photons.rows import last_flags


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="*", default=["tank", "pmt-sphere"])
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--count", type=float, default=1e6)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PhotonbenchWarning)
    options = {"backend": arguments.backend, "count": arguments.count, "save": "photon,steps"}
    for scene in arguments.scenes:
        single, double = (propagate(scene, precision=precision, **options) for precision in ("single", "double"))
        differ = (last_flags(single["photon"]) != last_flags(double["photon"])) | (single["steps"] != double["steps"])
        print(f"{Path(scene).stem}: {differ.mean():.4%} of {len(differ):,} photons differ", flush=True)


if __name__ == "__main__":
    main()

"""The record of the machine that every result carries. It names no user, host or path, since records get shared."""

import copy
import os
import platform
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from photonbench.geant4_home import geant4_config
from photonbench.results.nvidia import nvidia_record
from photonbench.version import __version__

_PACKAGES = {  # each part, and the distributions that provide it
    "numpy": ("numpy",),
    "cupy": ("cupy-cuda13x", "cupy-cuda12x", "cupy-cuda11x", "cupy"),
    "cuda_bindings": ("cuda-bindings",),
    "cuda_runtime": ("nvidia-cuda-runtime", "nvidia-cuda-runtime-cu12"),
    "nvrtc": ("nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12"),
    "mpi4py": ("mpi4py",),
}


def machine_record() -> dict[str, Any]:
    """Hardware and versions as plain JSON data; None for what is absent. It imports none of the packages it lists."""
    return copy.deepcopy(_record())


def usable_cores() -> int:
    """The logical cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def compiler_command() -> list[str] | None:
    """The host's C++ compiler: the one that CXX names, or else the first of the usual ones."""
    named = shlex.split(os.environ.get("CXX", ""))
    candidates = [named] if named else [["c++"], ["g++"], ["clang++"]]
    return next((command for command in candidates if shutil.which(command[0])), None)


@cache
def _record() -> dict[str, Any]:
    compiler, geant4, mpiexec = compiler_command(), geant4_config(), shutil.which("mpiexec")
    return {
        "photonbench": __version__,
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "cpu": _processor(),
        "cores": usable_cores(),
        "memory_gb": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9),
        **nvidia_record(),
        "compiler": _version_text(compiler) if compiler else None,
        "geant4": _version_text([geant4]) if geant4 else None,
        "mpi": _version_text([mpiexec]) if mpiexec else None,
        **{part: _installed(names) for part, names in _PACKAGES.items()},
    }


def _processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def _version_text(command: list[str]) -> str | None:
    """What `--version` prints up to the end of the first line with a version number, less any paths."""
    try:
        done = subprocess.run(
            [*command, "--version"], capture_output=True, stdin=subprocess.DEVNULL, errors="replace", timeout=5
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.match(r"(?s).*?\d\.\d[^\n]*", done.stdout)
    return " ".join(word for word in found[0].split() if "/" not in word) if found else None


def _installed(distributions: tuple[str, ...]) -> str | None:
    for name in distributions:
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(name)
    return None

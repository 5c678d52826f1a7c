"""What only loading or running a part can tell. Each is tried in a process of its own, since a broken one may crash."""

import subprocess
import sys
from importlib import metadata
from typing import Any

from photonbench.results.machine import compiler_command, machine_record
from photonbench.results.nvidia import cuda_version

_NVRTC = "from cuda.bindings import nvrtc; print(*nvrtc.nvrtcVersion()[1:], sep='.')"
_RUNTIME = "import cupy; print(cupy.cuda.get_local_runtime_version())"
_MPI = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; print(MPI.get_vendor()[0])"
_CPP17 = "#include <optional>\nstd::optional<int> nothing;\n"
_PATIENCE = 60  # seconds


def probed_record() -> dict[str, Any]:
    """The machine record with the libraries that really load, which may be the system's, and why others do not."""
    record = machine_record()
    names = {(found.name or "").replace("_", "-") for found in metadata.distributions()}
    record["cupy_builds"] = sorted(name for name in names if name.startswith(("cupy-cuda", "cupy-rocm")))
    if record["cuda_bindings"]:
        loaded, _ = _python(_NVRTC)
        if not (loaded and (record["nvrtc"] or "").startswith(f"{loaded}.")):
            record["nvrtc"] = loaded
    if record["cupy"]:
        _, record["cupy_error"] = _python("import cupy")
        if runtime := _python(_RUNTIME)[0]:
            record["cuda_runtime"] = cuda_version(int(runtime))
    if record["mpi4py"]:
        record["mpi_library"], record["mpi_error"] = _python(_MPI)
    if compiler := compiler_command():
        _, record["compiler_error"] = _attempt([*compiler, "-std=c++17", "-fsyntax-only", "-x", "c++", "-"], _CPP17)
    return record


def _python(code: str) -> tuple[str | None, str | None]:
    return _attempt([sys.executable, "-P", "-c", code])


def _attempt(command: list[str], text: str = "") -> tuple[str | None, str | None]:
    """What the command printed, or else its complaint."""
    try:
        done = subprocess.run(command, input=text, capture_output=True, errors="replace", timeout=_PATIENCE)
    except (OSError, subprocess.TimeoutExpired) as error:
        return None, f"{error}."
    if done.returncode == 0:
        return done.stdout.strip(), None
    complaints = [line.strip() for line in done.stderr.splitlines() if "error" in line.lower()]
    return None, f"{complaints[-1].rstrip('.') if complaints else f'exit status {done.returncode}'}."

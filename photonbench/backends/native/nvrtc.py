"""A program as machine code for an NVIDIA GPU. NVRTC needs neither a GPU nor a driver."""

from pathlib import Path
from typing import Any

from photonbench.backends.native.program import Program
from photonbench.cache import cached_file
from photonbench.errors import BackendError

_EXACT = ("--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false")
_QUICK = ("--fmad=true", "--prec-div=false", "--prec-sqrt=false", "--ftz=true")  # the last three act on float32 only


def compile_for_nvidia(program: Program, capability: int) -> Path:
    """A cubin for a compute capability such as 90."""
    from cuda.bindings import nvrtc

    version = _checked(nvrtc.nvrtcVersion())
    if capability not in _checked(nvrtc.nvrtcGetSupportedArchs())[0]:
        raise BackendError(
            f"NVRTC {version[0]}.{version[1]} cannot compile for a GPU of compute capability {capability / 10}. "
            "`photonbench doctor` says which extra fits it."
        )
    options = (
        "-std=c++17",
        f"-arch=sm_{capability}",
        "-w",
        "-default-device",
        *(_EXACT if program.deterministic else _QUICK),
    )

    def build(cubin: Path) -> None:
        headers = program.headers()
        texts, names = [text.encode() for text in headers.values()], [name.encode() for name in headers]
        (handle,) = _checked(nvrtc.nvrtcCreateProgram(program.main.encode(), b"main.cu", len(names), texts, names))
        try:
            (status,) = nvrtc.nvrtcCompileProgram(handle, len(options), [option.encode() for option in options])
            if status:
                log = _fetch(handle, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).decode(errors="replace")
                raise BackendError(
                    f"NVRTC could not compile the kernel; see `photonbench doctor`. It said:\n{log[:3000]}"
                )
            cubin.write_bytes(_fetch(handle, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN))
        finally:
            nvrtc.nvrtcDestroyProgram(handle)

    return cached_file("gpu", [*program.cache_key(), *options, str(version)], build)


def _fetch(handle: Any, get_size: Any, get_content: Any) -> bytes:
    content = bytes(*_checked(get_size(handle)))
    _checked(get_content(handle, content))  # the bindings fill a bytes object in place
    return content


def _checked(answer: tuple[Any, ...]) -> tuple[Any, ...]:
    if answer[0]:
        raise BackendError(f"NVRTC failed with {answer[0].name}. `photonbench doctor` checks the installation.")
    return answer[1:]

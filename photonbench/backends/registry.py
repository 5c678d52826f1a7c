"""The backends by name. Each is imported when it is asked for."""

from importlib import import_module

from photonbench.backends.base import Backend
from photonbench.errors import InputError, suggestion

_CLASSES = {  # fastest first
    "gpu": ("native.gpu", "GpuBackend"),
    "cpu": ("native.cpu", "CpuBackend"),
    "reference": ("reference.backend", "ReferenceBackend"),
    "geant4": ("geant4.backend", "Geant4Backend"),
}
BACKENDS = tuple(_CLASSES)


def backend_class(name: str) -> type[Backend]:
    """The name "auto" gives the fastest that can run here."""
    if name == "auto":
        return next(found for found in map(backend_class, BACKENDS) if found.missing() is None)
    if name not in _CLASSES:
        raise InputError(
            f"There is no backend {name!r}.{suggestion(name, BACKENDS)} Choose from {', '.join(BACKENDS)}."
        )
    module, attribute = _CLASSES[name]
    return getattr(import_module(f"photonbench.backends.{module}"), attribute)

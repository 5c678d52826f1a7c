"""The properties that Geant4 and photonbench read, with what each of them measures."""

from dataclasses import dataclass
from typing import Literal

Measure = Literal["number", "index", "probability", "spectrum", "length", "time", "speed", "per energy", "any"]


@dataclass(frozen=True, slots=True)
class Kind:
    is_table: bool
    measure: Measure
    in_flight: bool  # read while a photon flies; the others say how light is made


def _kinds(is_table: bool, in_flight: bool, names: dict[Measure, str]) -> dict[str, Kind]:
    return {name: Kind(is_table, measure, in_flight) for measure, text in names.items() for name in text.split()}


def _each(pattern: str, prefixes: tuple[str, ...] = ("",)) -> str:
    return " ".join(f"{prefix}{pattern}{component}" for prefix in prefixes for component in "123")


_PARTICLES = ("PROTON", "DEUTERON", "TRITON", "ALPHA", "ION", "ELECTRON")

PROPERTIES = {
    **_kinds(
        True,
        True,
        {
            "index": "RINDEX COATEDRINDEX",
            "number": "REALRINDEX IMAGINARYRINDEX",
            "speed": "GROUPVEL",
            "length": "ABSLENGTH RAYLEIGH MIEHG WLSABSLENGTH WLSABSLENGTH2",
            "spectrum": "WLSCOMPONENT WLSCOMPONENT2",
            "probability": "REFLECTIVITY TRANSMITTANCE EFFICIENCY "
            "SPECULARLOBECONSTANT SPECULARSPIKECONSTANT BACKSCATTERCONSTANT",
        },
    ),
    **_kinds(
        False,
        True,
        {
            "number": "RS_SCALE_FACTOR MIEHG_FORWARD MIEHG_BACKWARD WLSMEANNUMBERPHOTONS WLSMEANNUMBERPHOTONS2 "
            "COATEDFRUSTRATEDTRANSMISSION WLSEXPONENTIAL WLSEXPONENTIAL2 WLSATMOSTONE WLSATMOSTONE2",
            "probability": "MIEHG_FORWARD_RATIO",
            "length": "SURFACEROUGHNESS COATEDTHICKNESS",
            "time": "WLSTIMECONSTANT WLSTIMECONSTANT2",
            "any": "ISOTHERMAL_COMPRESSIBILITY",
        },
    ),
    **_kinds(
        True,
        False,
        {
            "spectrum": f"FASTCOMPONENT SLOWCOMPONENT {_each('SCINTILLATIONCOMPONENT')}",
            "number": " ".join(f"{particle}SCINTILLATIONYIELD" for particle in _PARTICLES),
        },
    ),
    **_kinds(
        False,
        False,
        {
            "per energy": "SCINTILLATIONYIELD",
            "number": f"RESOLUTIONSCALE YIELDRATIO {_each('SCINTILLATIONYIELD', ('', *_PARTICLES))}",
            "time": "FASTTIMECONSTANT SLOWTIMECONSTANT FASTSCINTILLATIONRISETIME SLOWSCINTILLATIONRISETIME "
            f"{_each('SCINTILLATIONRISETIME')} {_each('SCINTILLATIONTIMECONSTANT', ('', *_PARTICLES))}",
        },
    ),
}

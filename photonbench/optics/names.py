"""The properties that Geant4 11.4 and this package know, by who owns them and whether they depend on energy."""

from photonbench.optics.media import SHIFTER_SUFFIXES

_PARTICLES = ("PROTON", "DEUTERON", "TRITON", "ALPHA", "ION", "ELECTRON")


def _for_both_shifters(*names: str) -> tuple[str, ...]:
    return tuple(name + suffix for name in names for suffix in SHIFTER_SUFFIXES)


LENGTHS = ("ABSLENGTH", "RAYLEIGH", "MIEHG", *_for_both_shifters("WLSABSLENGTH"))
EMISSION_SPECTRA = _for_both_shifters("WLSCOMPONENT")
COMPLEX_INDEX = ("REALRINDEX", "IMAGINARYRINDEX")
REFLECTION_SHARES = ("SPECULARSPIKECONSTANT", "SPECULARLOBECONSTANT", "BACKSCATTERCONSTANT")
PROBABILITIES = ("REFLECTIVITY", "TRANSMITTANCE", "EFFICIENCY", *REFLECTION_SHARES)
MIE_CONSTANTS = ("MIEHG_FORWARD", "MIEHG_BACKWARD", "MIEHG_FORWARD_RATIO")

TRANSPORT_TABLES = ("RINDEX", "GROUPVEL", *LENGTHS, *COMPLEX_INDEX)  # those that a photon in flight looks up
MATERIAL_TABLES = frozenset(
    {
        *TRANSPORT_TABLES,
        *EMISSION_SPECTRA,
        *(f"SCINTILLATIONCOMPONENT{component}" for component in "123"),
        *(f"{particle}SCINTILLATIONYIELD" for particle in _PARTICLES),
        *("FASTCOMPONENT", "SLOWCOMPONENT"),  # Geant4 10's
    }
)
MATERIAL_CONSTANTS = frozenset(
    {
        *("ISOTHERMAL_COMPRESSIBILITY", "RS_SCALE_FACTOR", *MIE_CONSTANTS),
        *_for_both_shifters("WLSMEANNUMBERPHOTONS", "WLSTIMECONSTANT"),
        *_for_both_shifters("WLSEXPONENTIAL", "WLSATMOSTONE"),  # our own
        *("SCINTILLATIONYIELD", "RESOLUTIONSCALE"),
        *(f"SCINTILLATIONRISETIME{component}" for component in "123"),
        *(
            f"{particle}SCINTILLATION{quantity}{component}"
            for particle in ("", *_PARTICLES)
            for quantity in ("YIELD", "TIMECONSTANT")
            for component in "123"
        ),
        "YIELDRATIO",  # this and the next are Geant4 10's
        *(speed + time for speed in ("FAST", "SLOW") for time in ("TIMECONSTANT", "SCINTILLATIONRISETIME")),
        *("FERMIPOT", "DIFFUSION", "SPINFLIP", "LOSS", "LOSSCS", "ABSCS", "SCATCS"),  # for ultracold neutrons
    }
)
SURFACE_TABLES = frozenset({*PROBABILITIES, *COMPLEX_INDEX, "RINDEX", "COATEDRINDEX"})
SURFACE_CONSTANTS = frozenset({"SURFACEROUGHNESS", "COATEDTHICKNESS", "COATEDFRUSTRATEDTRANSMISSION"})

"""The experiments on the bench: a near material, a far one, and the keywords of the surface between them."""

SHIFTER = {"RINDEX": 1.0, "WLSABSLENGTH": 0.01, "WLSCOMPONENT": [(2.0, 0), (2.5, 1), (3.0, 1), (4.0, 0)]}
MATERIALS = {
    "glass": {"RINDEX": 1.5},
    "same index": {"RINDEX": 1.5},
    "BGO": {"RINDEX": 2.15},
    "plasma": {"RINDEX": 0.8},
    "dispersive": {"RINDEX": [(2.0, 1.4), (4.0, 1.6)]},
    "anomalous": {"RINDEX": [(2.0, 1.6), (4.0, 1.4)]},
    "slow": {"RINDEX": 1.5, "GROUPVEL": 100},
    "absorber": {"RINDEX": 1.0, "ABSLENGTH": [(2.0, 10), (4.0, 30)]},
    "stepped": {"RINDEX": 1.0, "ABSLENGTH": [(2.0, 10), (3.0, 10), (3.001, 1e9), (3.002, 0), (4.0, 0)]},
    "haze": {"RINDEX": 1.0, "RAYLEIGH": 10, "ABSLENGTH": 30},
    "fog": {
        "RINDEX": 1.0,
        "MIEHG": 10,
        "constants": {"MIEHG_FORWARD": 0.9, "MIEHG_BACKWARD": 0.4, "MIEHG_FORWARD_RATIO": 0.7},
    },
    "shifter": {**SHIFTER, "constants": {"WLSTIMECONSTANT": 5}},
    "second shifter": {
        "RINDEX": 1.0,
        "WLSABSLENGTH2": 0.01,
        "WLSCOMPONENT2": [(2.0, 1), (2.5, 1)],
        "constants": {"WLSTIMECONSTANT2": 7, "WLSEXPONENTIAL2": 1},
    },
    "multiplier": {**SHIFTER, "constants": {"WLSTIMECONSTANT": 0, "WLSMEANNUMBERPHOTONS": 1.5}},
    "amplifier": {**SHIFTER, "constants": {"WLSTIMECONSTANT": 0, "WLSMEANNUMBERPHOTONS": 20}},
    "TPB": {**SHIFTER, "constants": {"WLSTIMECONSTANT": 0, "WLSMEANNUMBERPHOTONS": 0.8, "WLSATMOSTONE": 1}},
}
METAL = {"type": "dielectric_metal"}
LOSSY = {"REFLECTIVITY": 0.6, "TRANSMITTANCE": 0.1, "EFFICIENCY": 0.25}
SHARES = {"SPECULARSPIKECONSTANT": 0.1, "SPECULARLOBECONSTANT": 0.2, "BACKSCATTERCONSTANT": 0.3}
GAP_FILM = {"type": "coated", "COATEDRINDEX": 1.0}
FILM = {"type": "coated", "COATEDRINDEX": 2.3, "constants": {"COATEDTHICKNESS": 70e-6}}
SURFACES = {
    "into glass": ("air", "glass", None),
    "out of glass": ("glass", "air", None),
    "into BGO": ("air", "BGO", None),
    "into plasma": ("air", "plasma", None),
    "same material": ("glass", "glass", LOSSY),
    "same index": ("glass", "same index", None),
    "no index": ("air", "G4_Pb", None),
    "lossy": ("air", "glass", LOSSY),
    "negative T": ("air", "glass", LOSSY | {"TRANSMITTANCE": -0.2}),
    "negative T on metal": ("air", "G4_Pb", METAL | LOSSY | {"TRANSMITTANCE": -0.2}),
    "mirror": ("air", "G4_Pb", METAL | LOSSY),
    "gold": ("air", "G4_Pb", METAL | {"REALRINDEX": 1.4, "IMAGINARYRINDEX": 1.9}),
    "gloss paint": ("air", "air", {"finish": "polishedfrontpainted", **LOSSY}),
    "matt paint": ("air", "G4_Pb", {"finish": "groundfrontpainted", **LOSSY}),
    "gloss wrapping": ("glass", "air", {"finish": "polishedbackpainted", "RINDEX": 1.5, "REFLECTIVITY": 0.9}),
    "matt wrapping": ("glass", "air", {"finish": "groundbackpainted", "RINDEX": 1.5, "REFLECTIVITY": 0.9}),
    "negative T on paint": (
        "glass",
        "air",
        {"finish": "polishedbackpainted", "RINDEX": 1.5, "REFLECTIVITY": 0.9, "TRANSMITTANCE": -0.2},
    ),
    "wrapping without gap": ("glass", "air", {"finish": "groundbackpainted", "REFLECTIVITY": 0.9}),
    "unified metal": ("air", "G4_Pb", METAL | SHARES | {"finish": "ground", "value": 0.01}),
    "lobe": ("air", "G4_Pb", METAL | {"finish": "ground", "value": 0.05, "SPECULARLOBECONSTANT": 1}),
    **{
        f"lobe of {sigma}": ("air", "G4_Pb", METAL | {"finish": "ground", "value": sigma, "SPECULARLOBECONSTANT": 1})
        for sigma in (-0.1, 0.4, 1, 6)
    },
    "glisur metal": ("air", "G4_Pb", METAL | {"model": "glisur", "finish": "ground", "value": 0.9}),
    "ground glass": ("air", "glass", {"finish": "ground", "value": 0.02, "SPECULARLOBECONSTANT": 1}),
    "rough": ("glass", "air", {"constants": {"SURFACEROUGHNESS": 40e-6}}),
    "film": ("air", "glass", FILM),
    "film inside": ("glass", "air", FILM),
    "gap": ("glass", "glass", GAP_FILM | {"constants": {"COATEDTHICKNESS": 100e-6}}),
    "gap to BGO": (
        "glass",
        "BGO",
        GAP_FILM | {"constants": {"COATEDTHICKNESS": 100e-6, "COATEDFRUSTRATEDTRANSMISSION": 1}},
    ),
    "ground film": ("air", "glass", FILM | {"finish": "ground", "value": 0.1}),
    "detecting film": ("air", "glass", FILM | {"EFFICIENCY": 0.5}),
    "opaque gap": (
        "glass",
        "glass",
        GAP_FILM | {"constants": {"COATEDTHICKNESS": 100e-6, "COATEDFRUSTRATEDTRANSMISSION": 0}},
    ),
    "filter": ("air", "glass", {"model": "dichroic", "type": "dielectric_dichroic"}),
    "LUT": ("air", "glass", {"model": "LUT", "type": "dielectric_LUT", "finish": "groundtioair", **LOSSY}),
    "DAVIS": ("glass", "air", {"model": "DAVIS", "type": "dielectric_LUTDAVIS", "finish": "Rough_LUT"}),
}
STATIONS = SURFACES | {f"in {name}": (name, "air", None) for name in MATERIALS}

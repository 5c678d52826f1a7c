"""Which of the kernel's routines a surface runs."""

from enum import IntEnum, IntFlag

from photonbench.scene.catalogue import COMPLEX_INDEX
from photonbench.scene.optics import Surface


class Model(IntEnum):
    """What Geant4's type, model and finish come to."""

    SMOOTH_DIELECTRIC = 0
    ROUGH_DIELECTRIC = 1
    MIRROR = 2
    DIFFUSER = 3
    ROUGH_METAL = 4
    LUT = 5
    DAVIS = 6
    DICHROIC = 7
    COATED = 8
    INERT = 9
    BLACK = 10


class Trait(IntFlag):
    POLISHED = 1
    GROUND = 2
    BACK_PAINTED = 4
    GROUND_PAINT = 8
    GAUSSIAN_FACETS = 16  # the spread is sigma-alpha, and otherwise 1 - polish
    CHOOSES_REFLECTION = 32  # among spike, lobe, backward and Lambertian
    COMPLEX_INDEX = 64
    COMPLEX_REFLECTIVITY = 128  # a complex index, and no REFLECTIVITY to overrule it
    FRUSTRATES = 256  # light tunnels through the film
    NEGATIVE_TRANSMITTANCE = 512  # of a dielectric, as noise in a measured table gives


_BY_TYPE = {
    "dielectric_LUT": Model.LUT,
    "dielectric_LUTDAVIS": Model.DAVIS,
    "dielectric_dichroic": Model.DICHROIC,
    "coated": Model.COATED,
    "firsov": Model.INERT,
    "x_ray": Model.INERT,
}
_BY_PAINT = {"polishedfrontpainted": Model.MIRROR, "groundfrontpainted": Model.DIFFUSER}


def model_of(surface: Surface) -> Model:
    finish = surface.finish
    if finish.endswith("backpainted") and "RINDEX" not in surface.properties.tables:
        return Model.BLACK
    if surface.type == "dielectric_metal":
        is_rough = finish == "ground" if surface.model == "glisur" else finish != "polished"
        return Model.ROUGH_METAL if is_rough else Model.MIRROR
    if surface.type != "dielectric_dielectric":
        return _BY_TYPE[surface.type]
    if finish == "polished" and "SURFACEROUGHNESS" not in surface.properties.constants:
        return Model.SMOOTH_DIELECTRIC
    return _BY_PAINT.get(finish, Model.ROUGH_DIELECTRIC)


def traits_of(surface: Surface) -> Trait:
    """Only those that the surface's routine asks for, since each one in a scene keeps its code in the kernel."""
    model, finish, tables = model_of(surface), surface.finish, surface.properties.tables
    is_complex = tables.keys() >= set(COMPLEX_INDEX)
    is_rough_dielectric = model == Model.ROUGH_DIELECTRIC and finish != "polished"
    holds = {
        Trait.POLISHED: finish == "polished" and model in (Model.ROUGH_DIELECTRIC, Model.DICHROIC, Model.COATED),
        Trait.GROUND: finish == "ground" and is_complex,
        Trait.BACK_PAINTED: is_rough_dielectric and finish != "ground",
        Trait.GROUND_PAINT: is_rough_dielectric and finish == "groundbackpainted",
        Trait.GAUSSIAN_FACETS: has_facets(surface) and surface.model not in ("glisur", "dichroic"),
        Trait.CHOOSES_REFLECTION: (is_rough_dielectric and surface.model == "unified")
        or (model == Model.ROUGH_METAL and surface.model != "glisur"),
        Trait.COMPLEX_INDEX: is_complex,
        Trait.COMPLEX_REFLECTIVITY: is_complex and "REFLECTIVITY" not in tables,
        Trait.FRUSTRATES: model == Model.COATED
        and bool(surface.properties.constants.get("COATEDFRUSTRATEDTRANSMISSION", 1)),
        Trait.NEGATIVE_TRANSMITTANCE: surface.type == "dielectric_dielectric"
        and not finish.endswith("backpainted")
        and "TRANSMITTANCE" in tables
        and tables["TRANSMITTANCE"].values.min() < 0,
    }
    return Trait(sum(trait for trait, held in holds.items() if held))


def has_facets(surface: Surface) -> bool:
    if surface.finish == "ground":
        return True
    return surface.finish != "polished" and model_of(surface) in (
        Model.ROUGH_DIELECTRIC,
        Model.ROUGH_METAL,
        Model.COATED,
    )


def facet_spread(surface: Surface) -> float:
    """Sigma-alpha, or 1 - polish. Geant4 gives the dichroic model a polish of 0, whatever its value."""
    return {"glisur": max(1 - surface.value, 0.0), "dichroic": 1.0}.get(surface.model, surface.value)

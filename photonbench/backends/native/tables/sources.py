"""A generated source as the kernel's `Sources`, and the arguments of the two kernels that read it."""

from dataclasses import fields

import numpy as np

from photonbench.backends.native.tables.block import Tables
from photonbench.backends.native.tables.geometry import GEOMETRY
from photonbench.sources.emitters import DECLARATIONS, Emitters
from photonbench.structs import Header, Repeated, Struct

_FIRST_ROW = Struct("FirstRow", key="u64")
_COUNTED = ("kinds", "bands", "boxes", "links", "quadrature")  # the tables whose lengths the kernel needs
SOURCES = Struct(
    "Sources",
    first_rows="const FirstRow*",
    kinds="const EmitterKind*",
    records="const i64*",
    lamps="const Lamp*",
    torches="const Torch*",
    cherenkovs="const CherenkovStep*",
    scintillations="const ScintillationStep*",
    bands="const Band*",
    nodes="const PropertyNode*",
    boxes="const CoverBox*",
    links="const PlacementLink*",
    voxels="const u64*",
    in_medium="const bool*",
    media="const SourceMedium*",
    levels="const CherenkovLevel*",
    yields="const ScintillationYield*",
    materials="const i64*",
    quadrature="const QuadraturePoint*",
    **{f"{name}_size": "i64" for name in _COUNTED},  # type: ignore[arg-type]
)
STEP_BLOCK = Struct(
    "StepBlock",
    steps="const ParticleStep*",
    materials="const i64*",  # null if they are to be looked up
    size="i64",  # of the two above, which repeat
    first_rows="const FirstRow*",
    emitters="i64",
)
GENERATION_TASK = Struct(
    "GenerationTask",
    geometry=GEOMETRY,
    sources=SOURCES,
    block=STEP_BLOCK,
    births="Birth*",  # of the whole batch
    failed="u64*",  # the greatest place in `births`, from 1, for which the source found no photon
    first_place="u64",  # in `births`
    first_row="u64",
    first_id="u64",  # of the run
    seed="u64",
    count="i64",
)
COUNTING_TASK = Struct(
    "CountingTask",
    geometry=GEOMETRY,
    sources=SOURCES,
    block=STEP_BLOCK,
    counts="StepCounts*",
    shift="Vector<double>",
    processes=Repeated("i64", 2),
    first_step="u64",
    first_id="u64",
    seed="u64",
    count="i64",
)
HEADER = Header(
    "sources",
    *DECLARATIONS,
    *(_FIRST_ROW, SOURCES, STEP_BLOCK, GENERATION_TASK, COUNTING_TASK),
    includes=("navigation/tables.h", "sources/birth.h"),
)


def source_tables(emitters: Emitters) -> Tables:
    arrays = {field.name: getattr(emitters, field.name) for field in fields(emitters)}
    arrays |= {name: array.astype(np.int64, copy=False) for name, array in arrays.items() if array.dtype.kind == "i"}
    sizes = {f"{name}_size": len(arrays[name]) for name in _COUNTED}
    return Tables(SOURCES, arrays | sizes, {"kSourceHasSteps": bool(len(emitters.media))})

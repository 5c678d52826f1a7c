"""`samples.csv`: one row for each timed run."""

import os
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from photonbench.errors import InputError

SAMPLES = "samples.csv"
SERIES = ["scene", "backend", "precision", "threads", "ranks"]  # the columns that tell one curve from another
_NEEDED = ("scene", "backend", "precision", "photons", "repeat", "warmup", "wall_s")
_TEXT = {"scene": str, "backend": str, "precision": str}


@dataclass(frozen=True)
class Sample:
    scene: str
    backend: str
    precision: str
    photons: int
    repeat: int
    warmup: int
    wall_s: float
    propagate_s: float
    steps: int
    hits: int
    cut: int
    threads: int
    ranks: int
    seed: int
    generate_s: float
    upload_s: float
    download_s: float
    setup_s: float  # paid once, before the first sample; no wall_s includes it
    compile_s: float  # likewise
    yardstick_s: float  # see `yardstick`
    contention: float  # likewise


def read_samples(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """With every column of `Sample`; those that the file lacks are 1 for threads and ranks, and else NaN."""
    file = Path(folder, SAMPLES)
    if not file.is_file():
        raise InputError(f"There is no {file}. Name the folder of a finished sweep.")
    cure = "Name the folder of a sweep as photonbench wrote it."
    try:
        table = pd.read_csv(file, dtype=_TEXT, keep_default_na=False)
    except ValueError as error:
        raise InputError(f"{file} is not a table of samples: {str(error).strip().rstrip('.')}. {cure}") from error
    if absent := [name for name in _NEEDED if name not in table]:
        raise InputError(f"{file} has no column `{absent[0]}` among those that its first line names. {cure}")
    for name in (field.name for field in fields(Sample) if field.name not in _TEXT):
        if name not in table:
            table[name] = 1 if name in SERIES else np.nan
        table[name] = pd.to_numeric(table[name], errors="coerce")
    for name, least in {"photons": 1, "repeat": 0, "warmup": 0, "wall_s": 1e-12, "threads": 1, "ranks": 1}.items():
        if len(bad := np.flatnonzero(~(np.isfinite(table[name]) & (table[name] >= least)))):
            raise InputError(f"{file}, line {bad[0] + 2}: `{name}` is not a number from {least} up. {cure}")
    if table.empty or table["warmup"].all():
        raise InputError(f"{file} holds no timed sample. {cure}")
    return table

"""Files that hold a table of steps or of photons, read in pieces: CSV, structured .npy, LH5 and ROOT."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from photonbench.arrays import Array
from photonbench.columns import Columns, columns_of, csv_pieces
from photonbench.errors import InputError
from photonbench.sources.column_names import parse_heading

HDF5_SUFFIXES, ROOT_SUFFIX = (".lh5", ".h5", ".hdf5"), ".root"
_PIECE_ROWS = 2**16
_HASHED_AT_ONCE = 2**20  # bytes


def table_pieces(data: Any, example: str, table: str | None = None) -> Iterator[Columns]:
    """Of a path or a table in memory; at least one piece. `table` chooses among those of an LH5 or ROOT file."""
    if not isinstance(data, Path):
        return iter([columns_of(data, example, parse_heading)])
    data.stat()  # so that a missing file gets the same message in any format
    if data.suffix.lower() in HDF5_SUFFIXES:
        return _lh5_pieces(data, table)
    return _root_pieces(data, table) if data.suffix.lower() == ROOT_SUFFIX else csv_pieces(data, example, parse_heading)


def structured_pieces(mapped: np.memmap, path: Path) -> Iterator[Columns]:
    """Of a structured array in a file. They are read and not mapped, so that they leave the memory again."""
    for rows in _ranges(mapped.size):
        piece = np.fromfile(path, mapped.dtype, len(rows), offset=mapped.offset + rows.start * mapped.itemsize)
        yield replace(columns_of(piece, "", parse_heading), name=str(path), row_numbers=rows)


def file_digest(path: Path, size: int | None = None) -> str:
    """Of its first `size` bytes, or of all. It is the SHA-256 of those of its parts, which threads work out."""
    status = path.stat()
    return _digest(path.resolve(), status.st_size if size is None else size, (status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=16)
def _digest(path: Path, size: int, _changed: tuple[int, int]) -> str:
    with path.open("rb") as file, ThreadPoolExecutor() as pool:

        def of_part(start: int) -> bytes:
            return hashlib.sha256(os.pread(file.fileno(), min(_HASHED_AT_ONCE, size - start), start)).digest()

        return hashlib.sha256(b"".join(pool.map(of_part, range(0, size, _HASHED_AT_ONCE)))).hexdigest()


def _lh5_pieces(path: Path, wanted: str | None) -> Iterator[Columns]:
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            groups: dict[str, Sequence[str]] = {}
            file.visititems(
                lambda name, item: groups.update({name: list(item)} if isinstance(item, h5py.Group) else {})
            )
            for name, headings in _chosen_tables(path, groups, wanted).items():
                yield from _lh5_table_pieces(path, name, {heading: file[name][heading] for heading in headings})
    except OSError as error:
        raise InputError(f"{path} is not a whole HDF5 file ({_one_line(error)}).") from None


def _lh5_table_pieces(path: Path, name: str, items: Mapping[str, Any]) -> Iterator[Columns]:
    """Its columns are flat, or vectors of vectors beside columns with one value for each vector."""
    nested = [heading for heading, item in items.items() if isinstance(item, Mapping)]
    if any(not {"flattened_data", "cumulative_length"} <= set(items[heading]) for heading in nested):
        raise InputError(f"{path}: {name} is not an LH5 table. Let remage write LH5 or ROOT, or save it as CSV.")
    flat = {heading: item["flattened_data"] if heading in nested else item for heading, item in items.items()}
    if any(data.ndim != 1 for data in flat.values()):
        raise InputError(f"{path}: the columns of {name} are not lists of numbers. Save the table as CSV.")
    _load_filters(path, flat.values())
    ends = items[nested[0]]["cumulative_length"][:] if nested else None
    units = [_unit_of(item) or _unit_of(flat[heading]) for heading, item in items.items()]
    for rows in _ranges(max(len(flat[heading]) for heading in nested or flat)):
        cells = [_rows_of(data, rows, None if heading in nested else ends) for heading, data in flat.items()]
        yield _piece(path, name, list(items), cells, rows, units)


def _load_filters(path: Path, datasets: Iterable[Any]) -> None:
    """remage compresses with Zstandard, for which HDF5 needs a plugin."""
    import h5py

    creations = [data.id.get_create_plist() for data in datasets]
    filters = {each.get_filter(number)[0] for each in creations for number in range(each.get_nfilters())}
    if not all(map(h5py.h5z.filter_avail, filters)):
        with suppress(ImportError):
            import hdf5plugin  # noqa: F401 (importing it registers its filters)
    if not all(map(h5py.h5z.filter_avail, filters)):
        raise InputError(
            f"{path} is compressed with a filter that HDF5 lacks. Install photonbench with the extra [lh5], "
            "or run `pip install hdf5plugin`."
        )


def _unit_of(item: Any) -> str:
    unit = item.attrs.get("units", "")
    return unit.decode() if isinstance(unit, bytes) else str(unit)


def _rows_of(column: Any, rows: range, ends: Array | None) -> Array:
    """With `ends`, value i of the column holds for the rows up to `ends[i]`."""
    if ends is None or not rows:
        return column[rows.start : rows.stop]
    first, last = np.searchsorted(ends, np.array([rows[0], rows[-1]], ends.dtype), side="right")
    sizes: Array = np.diff(np.minimum(ends[first : last + 1], rows.stop).astype(np.int64), prepend=rows.start)
    values = column[first : last + 1]
    return np.repeat(values, sizes) if len(values) == len(sizes) else values[:0]


def _root_pieces(path: Path, wanted: str | None) -> Iterator[Columns]:
    import uproot

    try:
        with uproot.open({path: None}, array_cache=None, handler=uproot.MultithreadedFileSource) as file:
            classes = file.classnames(cycle=False)
            trees = {name: file[name].keys() for name, kind in classes.items() if kind.endswith(("TTree", "RNTuple"))}
            for name, headings in _chosen_tables(path, trees, wanted).items():
                tree = file[name]  # `iterate` unpacks a basket once, however many pieces it spans
                pieces = tree.iterate(headings, step_size=_PIECE_ROWS, library="np")
                for rows in _ranges(tree.num_entries):
                    read = next(pieces) if rows else tree.arrays(headings, library="np")
                    yield _piece(path, name, headings, [read[heading] for heading in headings], rows)
    except InputError:
        raise
    except (ValueError, OSError, uproot.DeserializationError) as error:
        raise InputError(f"{path} is not a whole ROOT file ({_one_line(error)}).") from None


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:120]


def _chosen_tables(path: Path, tables: Mapping[str, Sequence[str]], wanted: str | None) -> dict[str, list[str]]:
    """With their known headings. Each detector may have a table, but the other tables of GATE repeat its hits."""
    known = {name: _known_headings(headings) for name, headings in tables.items()}
    meanings = {name: {parse_heading(heading)[0] for heading in headings} for name, headings in known.items()}
    usable = [name for name, has in meanings.items() if has & {"deposit", "beta0"} and has & {"x", "x0", "x1"}]
    if not usable:
        raise InputError(
            f"{path} holds no table of steps or energy deposits, which needs positions and a column such as `edep`. "
            "Photons and gensteps go in a .npy file."
        )
    if wanted is not None:
        glob = wanted.strip("/")
        chosen = [name for name in usable if fnmatchcase(name, glob) or fnmatchcase(name.rpartition("/")[2], glob)]
    elif len(usable) == 1 or all(any(heading.startswith("xloc") for heading in known[name]) for name in usable):
        chosen = usable
    else:
        chosen = [name for name in usable if name.casefold() == "hits"]
        chosen = chosen or [name for name in usable if name.startswith("Hits_")]
    if not chosen:
        raise InputError(
            f"{path} has the tables {', '.join(usable)}. Name one in a source with the keys `steps` and `table`."
        )
    return {name: known[name] for name in chosen}


def _known_headings(headings: Sequence[str]) -> list[str]:
    """Without the particles' names, which are slow to read, if there are codes."""
    columns = {heading: parse_heading(heading)[0] for heading in headings}
    unread = (None, "particle_name") if "pdg" in columns.values() else (None,)
    return [heading for heading, column in columns.items() if column not in unread]


def _piece(
    path: Path, table: str, headings: list[str], cells: list[Array], rows: range, units: Sequence[str] = ()
) -> Columns:
    if any(column.shape != (len(rows),) for column in cells):
        raise InputError(f"{path}: the columns of {table} differ in their lengths. Check that it was written whole.")
    where = "row {} (counted from 0) of " + table.replace("{", "{{").replace("}", "}}")
    return Columns(str(path), headings, parse_heading, cells, rows, where, stated_units=units)


def _ranges(rows: int) -> Iterator[range]:
    """At least one."""
    return (range(start, min(start + _PIECE_ROWS, rows)) for start in range(0, max(rows, 1), _PIECE_ROWS))

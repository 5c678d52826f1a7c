"""Tables with named columns: CSV files as spreadsheets save them, DataFrames and structured arrays."""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photonbench.arrays import Array, Bools, Floats, Ints
from photonbench.errors import InputError, warn

if TYPE_CHECKING:
    import pandas as pd

LARGEST = 1e30  # of any number that is read: float32 holds it, and its cube is finite

_EXACT_INTEGERS = 2**53  # a double holds all up to this
_BLANKS = r"\s+"
_SEPARATORS = (",", ";", "\t", "|", _BLANKS)
_HEADER_LINES = 100  # the header must be among so many first lines
_LONGEST_LINE = 2**16
_PIECE_CHARACTERS = 2**20  # of a file that is read in pieces
_MOST_THREADS = 8
_FEW_ROWS = 2**12  # of a DataFrame: one copy of them all is quicker than a view of each column

Parser = Callable[[str], tuple[str | None, str]]  # from a heading to its column, if it is a known one, and its unit
Units = Mapping[str, Mapping[str, float]]  # by column and by unit in lower case: the factor to our own unit


@dataclass(frozen=True, eq=False)
class Columns:
    name: str
    headings: Sequence[str]
    parse: Parser
    cells: Sequence[Array]  # under each heading: numbers with NaN for an empty cell, or objects with None for one
    row_numbers: range | Ints  # as messages give them
    row_word: str = "row {} (counted from 0)"
    titles: str = ""  # what stands above the header
    stated_units: Sequence[str] = ()  # under each heading, where they stand apart from it
    units: Units = field(default_factory=dict)  # the columns that `numbers` converts

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, column: str) -> bool:
        return column in self._places and self._place_of(column) is not None

    def row_name(self, row: int) -> str:
        return self.row_word.format(self.row_numbers[row])

    def refuse(self, bad: Bools | np.bool_, fault: str) -> None:
        if bad.any():
            raise InputError(
                f"{self.name}, {self.row_name(int(bad.argmax()))}: {fault}. Correct the row, or remove it."
            )

    def require(self, needed: Collection[str]) -> None:
        if missing := [column for column in needed if column not in self]:
            raise InputError(
                f"{self.name} has no column {', '.join(missing)}. It needs {', '.join(needed)}, "
                f"and its columns are {', '.join(map(repr, self.headings))}."
            )

    def expect(self, needed: Collection[str], optional: Collection[str], *, may_be_empty: bool = False) -> None:
        """Refuses a table without the needed columns, and warns of those that are neither needed nor optional."""
        self.require(needed)
        if not (len(self) or may_be_empty):
            raise InputError(f"{self.name} has a header, but no rows.")
        if warning := self.ignored(needed, optional):
            warn(warning)

    def ignored(self, needed: Collection[str], optional: Collection[str]) -> str | None:
        """The warning about other columns than these, if there are any."""
        known = {*needed, *optional}
        if not (unused := [heading for heading in self.headings if heading and self.parse(heading)[0] not in known]):
            return None
        return (
            f"{self.name}: these columns are ignored: {', '.join(map(repr, unused))}. "
            f"The optional ones are {', '.join(optional)}."
        )

    def place(self, column: str) -> int:
        """Among `cells`, of a column that the table has."""
        return self._places[column][0]

    def scale(self, column: str) -> float:
        """From the column's unit to our own."""
        if not ((units := self.units.get(column)) and (unit := self.unit(column))):
            return 1.0
        if unit.casefold() not in units:
            raise InputError(f"{self.name}: column {column} is in {unit!r}. Convert it to one of {', '.join(units)}.")
        return units[unit.casefold()]

    def unit(self, column: str) -> str:
        """From the heading, or from a row of units below it; empty if there is neither."""
        if (place := self._place_of(column)) is None:
            return ""
        own, stated = self.parse(self.headings[place])[1], self.stated_units[place] if self.stated_units else ""
        if own and stated and own.casefold() != stated.casefold():
            raise InputError(f"{self.name}: column {column} has two units, {own!r} and {stated!r}. Keep one.")
        return own or stated

    def numbers(self, column: str, default: Floats | float = np.nan, *, may_be_empty: bool = False) -> Floats:
        """`default` if there is no such column, and NaN for an empty cell where that is allowed. Do not write to it."""
        if (place := self._place_of(column)) is None:
            return np.full(len(self), default, float)
        heading, cells = self.headings[place], self.cells[place]
        numbers = as_floats(cells)
        if cells.dtype.kind not in "iub" and len(cells) and not -LARGEST <= numbers.min() <= numbers.max() <= LARGEST:
            empty = _is_empty(cells)
            if (bad := ~(abs(numbers) <= LARGEST) & ~empty).any():
                self.refuse(bad, f"{heading!r} is {str(cells[bad.argmax()])[:40]!r}, which is not a finite number")
            self.refuse(empty & (not may_be_empty), f"{heading!r} is empty or NaN")
        return numbers if (scale := self.scale(column)) == 1 else numbers * scale

    def vectors(self, columns: Iterable[str], default: float = np.nan, *, may_be_empty: bool = False) -> Floats:
        return np.stack([self.numbers(column, default, may_be_empty=may_be_empty) for column in columns], axis=1)

    def whole_numbers(self, column: str, default: int) -> np.typing.NDArray[np.int64]:
        if (place := self._place_of(column)) is None:
            return np.full(len(self), default, np.int64)
        if self.cells[place].dtype.kind == "i":
            return self.cells[place].astype(np.int64, copy=False)
        numbers = as_floats(self.cells[place])
        if np.count_nonzero(bad := (numbers != np.rint(numbers)) | (abs(numbers) > _EXACT_INTEGERS)):
            self.numbers(column)  # which has a better message for a cell without a number
            self.refuse(bad, f"the {column} is not a whole number below 2^53")
        return numbers.astype(np.int64)

    def texts(self, column: str, default: str) -> list[str]:
        """`default` if there is no such column, and for an empty cell."""
        if (place := self._place_of(column)) is None:
            return [default] * len(self)
        cells = self.cells[place]
        return [default if empty else str(cell) for cell, empty in zip(cells.tolist(), _is_empty(cells), strict=True)]

    @cached_property
    def _places(self) -> Mapping[str | None, Sequence[int]]:
        return _places_of(tuple(self.headings), self.parse)

    def _place_of(self, column: str) -> int | None:
        places = self._places.get(column, ())
        if len(places) > 1:
            raise InputError(f"{self.name} has {len(places)} columns that mean {column}. Keep one.")
        return places[0] if places else None


@lru_cache(maxsize=16)  # the pieces of a file, and the tables of successive events, have the same headings
def _places_of(headings: tuple[str, ...], parse: Parser) -> Mapping[str | None, Sequence[int]]:
    places: dict[str | None, list[int]] = {}
    for place, heading in enumerate(headings):
        places.setdefault(parse(heading)[0], []).append(place)
    return places


def columns_of(source: Any, example: str, parse: Parser, *, as_typed: bool = False) -> Columns:
    """Of a path, a DataFrame, or anything that a DataFrame can be made from. `example` is a header, for messages.

    With `as_typed` a file's cells stay text until they are asked for as numbers, which is slower, and a row of units
    is a row like any other.
    """
    if not isinstance(source, Path):
        return _columns_in_memory(source, parse)
    layout = _CsvLayout.of(source, example, parse, as_typed)
    return layout.read(*next(layout.pieces(-1)))


def csv_pieces(path: Path, example: str, parse: Parser) -> Iterator[Columns]:
    """A CSV file in pieces of bounded size, at least one, which several threads parse."""
    layout, threads = _CsvLayout.of(path, example, parse, as_typed=False), min(os.cpu_count() or 1, _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Columns]] = deque()
        for text, first_line in layout.pieces(_PIECE_CHARACTERS):
            waiting.append(pool.submit(layout.read, text, first_line))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _columns_in_memory(source: Any, parse: Parser) -> Columns:
    if isinstance(source, np.ndarray) and source.ndim == 1 and (names := source.dtype.names):
        return Columns("The table", names, parse, [source[name] for name in names], range(len(source)))
    import pandas as pd

    try:
        frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame(source)
    except (TypeError, ValueError) as error:
        raise InputError(f"The source is not a table ({error}). Give a DataFrame or the path of a CSV file.") from None
    if levels := [name for name in frame.index.names if name and parse(str(name))[0] and name not in frame.columns]:
        frame = frame.reset_index(levels)
    block = frame.to_numpy() if len(frame) <= _FEW_ROWS else None
    if block is not None and block.dtype == np.float64 and not np.count_nonzero(abs(block) >= _EXACT_INTEGERS):
        cells = list(block.T)
    else:
        cells = [_cells_of(series) for _, series in frame.items()]
    return Columns("The table", [str(heading) for heading in frame.columns.tolist()], parse, cells, range(len(frame)))


@dataclass(frozen=True)
class _CsvLayout:
    path: Path
    template: Columns  # without rows
    separator: str
    skipped_lines: int
    has_comments: bool  # if the header is a comment, so is any other line that starts with #
    as_typed: bool

    @classmethod
    def of(cls, path: Path, example: str, parse: Parser, as_typed: bool) -> "_CsvLayout":
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEADER_LINES))
        row, separator, headings = _geant4_header(lines) or _best_header(lines, parse)
        known = [place for place, heading in enumerate(headings) if parse(heading)[0]]
        if len(known) < 2:
            raise InputError(
                f"{path} has no header in its first {_HEADER_LINES} lines. Save it as CSV in UTF-8, with a line that "
                f"names the columns, such as {example}."
            )
        has_comments = lines[row].startswith("#")
        below = [] if as_typed or row + 1 == len(lines) else _split(lines[row + 1], separator)
        is_remark = has_comments and bool(below) and lines[row + 1].startswith("#") and len(below) != len(headings)
        units = () if is_remark else _units_in(below, len(headings), known)
        template = Columns(str(path), headings, parse, [], range(0), "line {}", "".join(lines[:row]), units)
        return cls(path, template, separator, row + 1 + bool(units), has_comments, as_typed)

    def pieces(self, characters: int) -> Iterator[tuple[str, int]]:
        """Whole lines, with the number of the first. At least one piece."""
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            for _ in range(self.skipped_lines):
                file.readline()
            line = self.skipped_lines + 1
            while (text := file.read(characters) + file.readline()) or line == self.skipped_lines + 1:
                yield text, line
                line += max(text.count("\n"), 1)

    def read(self, text: str, first_line: int) -> Columns:
        import pandas as pd

        if self.has_comments and "#" in text:
            text = re.sub(r"(?m)^[ \t]*#.*", "", text)
        spare = len(self.template.headings)  # a column that only a row with too many cells fills
        zeros = (" " if self.separator == _BLANKS else self.separator).join("0" * (spare + 1))  # which set the width
        try:
            frame = pd.read_csv(
                io.BytesIO(f"{zeros}\n{text}".encode()),
                sep=self.separator,
                header=None,
                dtype=str if self.as_typed else None,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            said = re.sub(r"(?<=line )\d+", lambda found: str(int(found[0]) + first_line - 2), str(error).strip())
            raise InputError(f"{self.path}: {said}. Give every row one cell for each column.") from None
        is_read = [bool(self.template.parse(heading)[0]) for heading in self.template.headings] + [True]
        cells = [
            (_cleaned if is_read[place] else _cells_of)(series)[1:] for place, (_, series) in enumerate(frame.items())
        ]
        kept = np.flatnonzero(~np.all([_is_empty(column) for column in cells], axis=0))
        if len(kept) < len(cells[0]):
            cells = [column[kept] for column in cells]
        table = replace(self.template, cells=cells[:spare], row_numbers=first_line + kept)
        table.refuse(~_is_empty(cells[spare]), "there are more cells than the header has")
        return table if self.separator == "," else _with_decimal_points(table, self.separator)


def _geant4_header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """G4AnalysisManager writes a line `#column TYPE NAME` for each column, and the separator's character code."""
    found = {row: match[1] for row, line in enumerate(lines) if (match := re.match(r"#column \S+ (\S+)", line))}
    code = re.search(r"(?m)^#separator (\d{1,3})$", "".join(lines))
    return (max(found), chr(int(code[1])), list(found.values())) if found and code else None


def _best_header(lines: list[str], parse: Parser) -> tuple[int, str, list[str]]:
    """The line, the separator and the headings of the choice that gives the most known columns.

    A title may name columns too, as "PDE against wavelength" does. Unlike a header, it has no row of its width below.
    """

    def merit(choice: tuple[int, str, list[str]]) -> tuple[bool, int]:
        row, mark, headings = choice
        known = [found for word in headings if (found := parse(word)[0])]
        below = (_split(line, mark) for line in islice(filter(str.strip, lines[row + 1 :]), 2))
        return len(set(known)) > 1 and any(len(cells) == len(headings) for cells in below), len(known)

    choices = ((row, mark, _split(line, mark)) for row, line in enumerate(lines) for mark in _SEPARATORS)
    return max(choices, key=merit, default=(0, ",", []))


def _split(line: str, separator: str) -> list[str]:
    line = line.lstrip("# ")  # NumPy writes its header as a comment
    if separator == _BLANKS:
        return re.findall(r"[(\[]\S+|\S+(?: [(\[]\S+)?", line)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _units_in(row: list[str], width: int, known: list[int]) -> Sequence[str]:
    """The units that a row gives, or none if any of its known columns holds a number."""
    units = [cell.strip("()[] ") for cell in row] + [""] * (width - len(row))
    said = [units[place] for place in known if units[place] not in ("", "1")]
    if not said or any(re.match(r"[-+−.,]*\d", unit) for unit in said):
        return ()
    return ["" if unit in ("-", "1") else unit for unit in units[:width]]


def _with_decimal_points(table: Columns, separator: str) -> Columns:
    """In place of decimal commas, unless these, or points beside them, might mark thousands."""
    import pandas as pd

    known = {place: cells for place, cells in enumerate(table.cells) if table.parse(table.headings[place])[0]}
    texts = {place: pd.Series(cells, dtype="string") for place, cells in known.items() if cells.dtype == object}

    def matching(pattern: str) -> Bools:
        found = [cells.str.fullmatch(pattern, na=False).to_numpy(bool) for cells in texts.values()]
        return np.array(found, bool).reshape(len(found), len(table))

    if not (commas := matching(r"[-+\d.]*,\d.*")).any():
        return table
    has_fractions = any(
        (np.modf(cells)[0] != 0)[~np.isnan(cells)].any() for cells in known.values() if cells.dtype == float
    )
    has_points = has_fractions or matching(r"[-+\d,]*\.\d.*").any()
    if has_points or (separator != ";" and matching(r"-?[1-9]\d{0,2}(,\d{3})+")[commas].all()):
        table.refuse(commas.any(axis=0), "a comma may mark decimals or thousands; use one decimal mark and no other")
    changed = {place: cells.str.replace(r"^([-+]?\d*),(\d)", r"\1.\2", regex=True) for place, cells in texts.items()}
    return replace(table, cells=[_cells_of(changed[i]) if i in changed else old for i, old in enumerate(table.cells)])


def _cleaned(series: "pd.Series") -> Array:
    if series.dtype.kind not in "fiu":
        series = series.astype("string").str.strip().str.replace("−", "-").replace("", None)
    return _cells_of(series)


def _cells_of(series: "pd.Series") -> Array:
    is_numeric = isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub"
    return series.to_numpy() if is_numeric else series.to_numpy(object, na_value=None)  # type: ignore[call-overload]


def _is_empty(cells: Array) -> Bools:
    if cells.dtype == object:
        return np.equal(cells, None)  # type: ignore[call-overload]
    return np.isnan(cells) if cells.dtype.kind == "f" else np.zeros(len(cells), bool)


def as_floats(cells: Array) -> Floats:
    """NaN for a cell that holds no number."""
    try:
        return cells.astype(float, copy=False)
    except (TypeError, ValueError):
        return np.array([_number_or_nan(cell) for cell in cells])


def _number_or_nan(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan

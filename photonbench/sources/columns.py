"""Tables with named columns: CSV files as spreadsheets save them, DataFrames and structured arrays."""

import csv
import re
import warnings
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photonbench.arrays import Bools, Floats
from photonbench.errors import InputError, warn
from photonbench.sources.column_names import parse_heading, scale_of
from photonbench.sources.keys import LARGEST

if TYPE_CHECKING:
    import pandas as pd

_BLANKS = r"\s+"
_SEPARATORS = (",", ";", "\t", "|", _BLANKS)
_HEADER_LINES = 100  # the header must be among so many first lines
_LONGEST_LINE = 2**16

Parser = Callable[[str], tuple[str | None, str]]  # from a heading to its column, if it is a known one, and its unit


@dataclass(frozen=True, eq=False)
class Columns:
    name: str
    cells: "pd.DataFrame"  # its columns are numbered, and its index holds the numbers that messages give
    headings: list[str]
    parse: Parser
    row_word: str = "row {} (counted from 0)"
    titles: str = ""  # what stands above the header

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return self._place_of(column) is not None

    def row_name(self, row: int) -> str:
        return self.row_word.format(self.cells.index[row])

    def refuse(self, bad: Bools | np.bool_, fault: str) -> None:
        if bad.any():
            raise InputError(
                f"{self.name}, {self.row_name(int(bad.argmax()))}: {fault}. Correct the row, or remove it."
            )

    def expect(self, needed: Collection[str], optional: Collection[str]) -> None:
        if missing := [column for column in needed if column not in self]:
            raise InputError(
                f"{self.name} has no column {', '.join(missing)}. It needs {', '.join(needed)}, "
                f"and its columns are {', '.join(map(repr, self.headings))}."
            )
        if not len(self):
            raise InputError(f"{self.name} has a header, but no rows.")
        known = {*needed, *optional}
        if unused := [heading for heading in self.headings if heading and self.parse(heading)[0] not in known]:
            warn(
                f"{self.name}: these columns are ignored: {', '.join(map(repr, unused))}. "
                f"The optional ones are {', '.join(optional)}."
            )

    def numbers(self, column: str, default: Floats | float = np.nan, *, may_be_empty: bool = False) -> Floats:
        """In our units; `default` if there is no such column, and NaN for an empty cell where that is allowed."""
        if (place := self._place_of(column)) is None:
            return np.broadcast_to(default, len(self)).astype(float)
        heading, cells = self.headings[place], self.cells[place]
        try:
            numbers = cells.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError):
            numbers = np.array([_number_or_nan(cell) for cell in cells])
        empty = cells.isna().to_numpy()
        if (bad := ~(abs(numbers) <= LARGEST) & ~empty).any():
            self.refuse(bad, f"{heading!r} is {str(cells.iloc[bad.argmax()])[:40]!r}, which is not a finite number")
        self.refuse(empty & (not may_be_empty), f"{heading!r} is empty or NaN")
        return numbers * scale_of(column, self.parse(heading)[1], self.name)

    def vectors(self, columns: Iterable[str], default: float = np.nan, *, may_be_empty: bool = False) -> Floats:
        return np.stack([self.numbers(column, default, may_be_empty=may_be_empty) for column in columns], axis=1)

    def whole_numbers(self, column: str, default: int) -> np.typing.NDArray[np.int64]:
        numbers = self.numbers(column, default)
        self.refuse((numbers % 1 != 0) | (abs(numbers) > 2**53), f"the {column} is not a whole number")
        return numbers.astype(np.int64)

    def texts(self, column: str, default: str) -> list[str]:
        """`default` if there is no such column, and for an empty cell."""
        if (place := self._place_of(column)) is None:
            return [default] * len(self)
        return [str(cell) for cell in self.cells[place].astype(object).fillna(default)]

    def _place_of(self, column: str) -> int | None:
        places = [place for place, heading in enumerate(self.headings) if self.parse(heading)[0] == column]
        if len(places) > 1:
            raise InputError(f"{self.name} has {len(places)} columns that mean {column}. Keep one.")
        return places[0] if places else None


def columns_of(source: Any, example: str, parse: Parser = parse_heading, *, as_typed: bool = False) -> Columns:
    """Of a path, a DataFrame, or anything that a DataFrame can be made from. `example` is a header, for messages.

    With `as_typed` a file's cells stay text until they are asked for as numbers, which is slower.
    """
    import pandas as pd

    if isinstance(source, Path):
        return _read_csv(source, example, parse, as_typed)
    try:
        frame = pd.DataFrame(source)
    except (TypeError, ValueError) as error:
        raise InputError(f"The source is not a table ({error}). Give a DataFrame or the path of a CSV file.") from None
    cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    return Columns("The table", cells, [str(heading) for heading in frame.columns], parse)


def _read_csv(path: Path, example: str, parse: Parser, as_typed: bool) -> Columns:
    import pandas as pd

    titles, separator, headings = _find_header(path, example, parse)
    spare = len(headings)  # a column that only a row with too many cells fills
    try:
        with warnings.catch_warnings(action="ignore"):  # of long rows and mixed types, which are refused below
            cells = pd.read_csv(
                path,
                sep=separator,
                names=range(spare + 1),
                dtype=str if as_typed else None,
                index_col=False,
                skiprows=len(titles) + 1,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                float_precision="round_trip",
                encoding_errors="replace",
            )
    except pd.errors.ParserError as error:
        raise InputError(f"{path}: {str(error).strip()}. Give every row one cell for each column.") from None
    cells.index += len(titles) + 2
    texts = [place for place in range(spare + 1) if not pd.api.types.is_numeric_dtype(cells[place])]
    for place in texts:
        cells[place] = cells[place].astype("string").str.strip().str.replace("−", "-").replace("", None)
    table = Columns(str(path), cells.dropna(how="all"), headings, parse, "line {}", "".join(titles))
    table.refuse(table.cells[spare].notna().to_numpy(), "there are more cells than the header has")
    if separator != ",":
        _take_decimal_commas(table, [place for place in texts if place < spare], separator)
    return table


def _find_header(path: Path, example: str, parse: Parser) -> tuple[list[str], str, list[str]]:
    """The lines above the header, the separator and the headings: the choice that gives the most known columns."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEADER_LINES))
    choices = [(row, mark, _split(line, mark)) for row, line in enumerate(lines) for mark in _SEPARATORS]
    known = [sum(parse(heading)[0] is not None for heading in headings) for *_, headings in choices]
    if max(known, default=0) < 2:
        raise InputError(
            f"{path} has no header in its first {_HEADER_LINES} lines. Save it as CSV in UTF-8, with a line that names "
            f"the columns, such as {example}."
        )
    row, separator, headings = choices[known.index(max(known))]
    return lines[:row], separator, headings


def _split(line: str, separator: str) -> list[str]:
    line = line.lstrip("# ")  # NumPy writes its header as a comment
    if separator == _BLANKS:
        return re.findall(r"\S+(?: [(\[]\S+)?", line)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _take_decimal_commas(table: Columns, places: list[int], separator: str) -> None:
    """Unless the commas, or points beside them, might mark thousands."""
    cells = table.cells[[place for place in places if table.parse(table.headings[place])[0]]]

    def matching(pattern: str) -> Bools:
        found = [cells[place].str.fullmatch(pattern, na=False).to_numpy(bool) for place in cells]
        return np.array(found, bool).reshape(len(found), len(table))

    if not (commas := matching(r"[-+\d.]*,\d.*")).any():
        return
    has_points = matching(r"[-+\d,]*\.\d.*").any() or (table.cells.select_dtypes(float) % 1 > 0).any(axis=None)
    if has_points or (separator != ";" and matching(r"-?[1-9]\d{0,2}(,\d{3})+")[commas].all()):
        table.refuse(commas.any(axis=0), "a comma may mark decimals or thousands; use one decimal mark and no other")
    for place in cells:
        table.cells[place] = cells[place].str.replace(r"^([-+]?\d*),(\d)", r"\1.\2", regex=True)


def _number_or_nan(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan

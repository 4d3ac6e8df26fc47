"""Tables as spreadsheets and statistics programs save them, read as tidy text."""

import csv
import io
import itertools
import math
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dprime import limits
from dprime._support.messages import suggestion, tidy
from dprime.errors import InputError, MissingFileError
from dprime.files.reading import blaming

WORKBOOKS = (".xlsx", ".xlsm")

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 100
_CELL_BYTES = 40  # its place in each copy on the way to a tidy table
_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")

Rows = list[list[str]]
#: The rows that hold something, by their numbers, in the columns that hold something.
Sheet = dict[int, list[str]]


class Header(NamedTuple):
    """`fits` says whether a row of names is the header, which is `described` in messages."""

    fits: Callable[[Sequence[str]], bool]
    described: str


class TableOptions(NamedTuple):
    """How a file was saved, where that cannot be seen."""

    separator: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None


def read_cells(source: Path | pd.DataFrame, header: Header, saved: TableOptions) -> pd.DataFrame:
    """The rows below the header, indexed by the file's lines, under names in lower case."""
    if isinstance(source, pd.DataFrame):
        cells = source.astype(str).mask(source.isna(), "")
        return tidied(cells if cells.index.is_unique else cells.reset_index(drop=True))
    if source.suffix.lower() in WORKBOOKS:
        return from_sheets(read_sheets(source), header, saved.sheet)
    return from_text(read_text(source, saved.encoding), header, saved.separator)


def tidied(cells: pd.DataFrame) -> pd.DataFrame:
    columns, used = {}, np.zeros(len(cells), bool)
    for place in range(cells.shape[1]):
        codes, found = pd.factorize(np.asarray(cells.iloc[:, place], object))
        found = np.append(found, "")  # for a missing cell, whose code is -1
        # One look at all the cells settles it for a column of numbers.
        if " " in (joined := "".join(found)) or tidy(joined) != joined:
            found = np.array([tidy(cell) for cell in found], object)
        used |= (found != "")[codes]
        columns[place] = pd.Series(found, dtype=str).array.take(codes)
    table = pd.DataFrame(columns, cells.index).set_axis(names_of(map(str, cells.columns)), axis=1)
    return table if used.all() else table[used]


def by_distinct(
    cells: "pd.Series[str]", convert: Callable[["pd.Series[str]"], "pd.Series[Any]"]
) -> "pd.Series[Any]":
    """Converts each distinct cell once, in the order in which they first come."""
    codes, found = pd.factorize(np.asarray(cells))
    return convert(pd.Series(found, dtype=str)).take(codes).set_axis(cells.index)


def names_of(cells: Iterable[str]) -> list[str]:
    return [tidy(cell).casefold() for cell in cells]


def read_text(path: Path, encoding: str) -> str:
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise InputError(f"{path.suffix} workbooks are not read; save it as .xlsx or CSV")
    try:
        return path.read_text(encoding)
    except FileNotFoundError:
        raise MissingFileError(f"{path} does not exist") from None
    except (UnicodeError, LookupError):
        raise InputError(
            f"this is not text in the encoding {encoding}; save it as CSV in UTF-8, or for "
            "ratings give its encoding, such as cp1252 or utf-16"
        ) from None


def split_lines(text: str, separator: str, first_line: int) -> tuple[list[int], Rows]:
    """Each row that has a cell, with the number of its line."""
    if len(separator := separator.replace("\\t", "\t")) != 1:
        raise InputError(f"the separator is {separator!r}; give one character")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    lines, rows, end = [], [], 0
    try:
        for row in reader:
            # A quote that is never closed would swallow the rows after it.
            if reader.line_num > end + 1 and any(cell.count(separator) > 3 for cell in row):
                raise csv.Error("a quote is not closed")
            if row:
                lines.append(first_line + end)
                rows.append(row)
            end = reader.line_num
    except csv.Error as error:
        raise InputError(f"line {first_line + end}: {error}") from None
    return lines, rows


def from_text(text: str, header: Header, separator: str | None) -> pd.DataFrame:
    lines = text.split("\n", _TITLE_ROWS)
    # A title's words are apart by spaces too, so spaces are tried only if nothing else fits.
    for marks in [[separator]] if separator else [_SEPARATORS, " "]:
        for (start, line), mark in itertools.product(enumerate(lines[:_TITLE_ROWS]), marks):
            head = split_lines(line[:100_000], mark, start + 1)[1]
            if head and header.fits(names_of(head[0])):
                body = "\n".join(lines[start:])
                if (cells := _regular_table(body, mark, start + 1)) is not None:
                    return cells
                numbers, rows = split_lines(body, mark, start + 1)
                # R has no name above its row names. Bare decimal commas must not pass for that.
                if (mark != "," or line.startswith('"')) and _has_row_names(rows):
                    rows[0].insert(0, "")
                return _framed(numbers, rows)
    raise _no_header(header, lines[0])


def _regular_table(text: str, separator: str, first_line: int) -> pd.DataFrame | None:
    """pandas splits faster, but cannot say on which line a row or a fault is.

    None unless each line is one row that is no longer than the header.
    """
    lines = text.removesuffix("\n").split("\n")
    if (
        separator not in set(_SEPARATORS)
        or any(letter in text for letter in "\0\r\N{BYTE ORDER MARK}")  # pandas drops these
        or max(map(len, lines)) > csv.field_size_limit()
    ):
        return None
    try:
        rows = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except ValueError:
        return None
    if len(rows) != len(lines):
        return None
    numbers = pd.Index(np.arange(first_line + 1, first_line + len(rows)), name="line")
    return tidied(rows[1:].set_axis(numbers).set_axis(list(rows.iloc[0]), axis=1))


def _has_row_names(rows: Rows) -> bool:
    longer = all(len(row) == len(rows[0]) + 1 for row in rows[1:])
    return (
        longer
        and any(row[-1].strip() for row in rows[1:])
        and len({row[0] for row in rows[1:]}) == len(rows) - 1
    )


def _framed(lines: Sequence[int], rows: Rows) -> pd.DataFrame:
    width = len(rows[0])
    for line, row in zip(lines, rows, strict=True):
        if len(row) > width and any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"line {line} has {len(row)} cells and the header {width}; check the separator, "
                "and quote cells that hold one"
            )
    body = [row if len(row) == width else (row + [""] * width)[:width] for row in rows[1:]]
    return tidied(pd.DataFrame(body, pd.Index(lines[1:], name="line"), rows[0], dtype=object))


def _no_header(header: Header, first: str) -> InputError:
    return InputError(
        f"no line names the columns {header.described} (the first is {first[:80]!r}); name them "
        "so, or for ratings give the file's own column names, separator or encoding"
    )


def read_sheets(path: Path) -> dict[str, Sheet]:
    """Every cell as text. A formula gives the value that the spreadsheet last worked out."""
    if not path.is_file():
        raise MissingFileError(f"{path} does not exist")
    texts: dict[str, dict[tuple[int, int], str]] = {}
    formulas = False
    for name, cells in _worksheets(path, worked_out=False):
        texts[name] = {}
        for cell in cells:
            formulas |= cell.data_type == "f"
            # An array formula is an object that holds its text.
            texts[name][cell.row, cell.column] = _as_text(getattr(cell.value, "text", cell.value))
    for name, cells in _worksheets(path, worked_out=True) if formulas else ():
        # A formula that was never worked out stays as its text, and so is no missing value.
        texts[name] |= {(cell.row, cell.column): _as_text(cell.value) for cell in cells}
    return {name: _sheet(name, own) for name, own in texts.items()}


def _worksheets(path: Path, *, worked_out: bool) -> list[tuple[str, list[Any]]]:
    """Each sheet's name, and its cells that have a value."""
    import openpyxl

    def filled(sheet: Any) -> list[Any]:
        sheet.reset_dimensions()  # some programs state too few rows
        cells = itertools.chain.from_iterable(sheet.iter_rows())
        # A formula's empty text has no value, and shows only in its type.
        return [cell for cell in cells if cell.value is not None or cell.data_type == "str"]

    # openpyxl warns of styles and extensions that it would drop on saving.
    with blaming(path), warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
        book = openpyxl.load_workbook(stream, read_only=True, data_only=worked_out)
        return [(sheet.title, filled(sheet)) for sheet in book.worksheets]


def _sheet(name: str, texts: dict[tuple[int, int], str]) -> Sheet:
    places = [place for place, text in texts.items() if text]
    lines, columns = (sorted({place[axis] for place in places}) for axis in (0, 1))
    size = _CELL_BYTES * len(lines) * len(columns)
    limits.require_memory(size, f"the sheet {name!r}", "save the table alone")
    return {line: [texts.get((line, column), "") for column in columns] for line in lines}


def _as_text(cell: Any) -> str:
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15
    return "" if cell is None else str(int(cell) if whole else cell)


def from_sheets(sheets: dict[str, Sheet], header: Header, chosen: str | None) -> pd.DataFrame:
    if chosen is not None:
        if not (named := {k: v for k, v in sheets.items() if k.casefold() == chosen.casefold()}):
            raise InputError(f"there is no sheet {chosen!r}; {suggestion(chosen, sheets)}")
        sheets = named
    starts = {
        name: start
        for name, rows in sheets.items()
        for start in reversed(list(rows)[:_TITLE_ROWS])
        if header.fits(names_of(rows[start]))
    }
    if not starts:
        first = next((row for rows in sheets.values() for row in rows.values()), [])
        raise _no_header(header, ", ".join(filter(None, first)))
    if len(starts) > 1:
        raise InputError(
            f"the sheets {list(starts)} each hold such a table; choose with --sheet (sheet)"
        )
    ((name, start),) = starts.items()
    table = {line: row for line, row in sheets[name].items() if line >= start}
    return _framed(list(table), list(table.values()))


def column(cells: pd.DataFrame, name: str) -> "pd.Series[str]":
    found = cells.loc[:, cells.columns == tidy(name).casefold()]
    if found.shape[1] != 1:
        raise InputError(
            f"{found.shape[1]} columns are named {name!r} among {list(cells.columns)}; there must "
            "be one, so check the names and the separator"
        )
    return found.iloc[:, 0]


def refuse(cells: "pd.Series[str]", bad: "pd.Series[bool]", what: str, remedy: str) -> None:
    if bad.any():
        line, cell = next(iter(cells[bad].items()))
        raise InputError(f"row {line}: {what} is {cell!r}; {remedy}")


def numbers(cells: "pd.Series[str]", mark: str) -> "pd.Series[float]":
    """The cells as numbers with this decimal mark, and NaN where they are none."""
    thousands = "," if mark == "." else "."
    # The cells are tidy, so they can be edited all at once as the lines of one text.
    text = "\n".join(np.asarray(cells))
    if thousands in text:
        grouped = rf"(?m)^[+-]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{mark}\d*)?$"
        text = re.sub(grouped, lambda match: match[0].replace(thousands, ""), text)
    # Python would read underscores and the digits of other scripts, and reads no "?".
    for old, new in ((thousands, "?"), ("_", "?"), (mark, "."), ("\N{MINUS SIGN}", "-")):
        text = text.replace(old, new)
    lines = text.encode("ascii", "replace").split(b"\n")
    return pd.Series(np.fromiter(map(_number, lines), float, len(cells)), cells.index)


def _number(cell: bytes) -> float:
    """pandas' own conversion can be one bit out, which makes ties."""
    try:
        return float(cell)
    except ValueError:
        return math.nan


def measures(
    cells: "pd.Series[str]", what: str, decimal: str | None, *, ranks: bool = False
) -> "pd.Series[float]":
    """The cells as numbers, with whichever decimal mark reads them all.

    For `ranks` only their order matters, so two readings in the same order are as good as one.
    """
    codes, found = pd.factorize(np.asarray(cells))
    distinct = pd.Series(found, dtype=object)
    marks = decimal or (".," if "," in "".join(found) else ".")
    readings = [numbers(distinct, mark) for mark in marks]
    best = min(readings, key=lambda values: int(values.isna().to_numpy()[codes].sum()))
    values = pd.Series(best.to_numpy()[codes], cells.index)
    refuse(cells, ~values.abs().lt(math.inf), what, "give a number, with one decimal mark")
    if len(readings) == 1 or any(each.isna().any() for each in readings):
        return values
    first, last = (each.rank() if ranks else each for each in readings)
    if not first.equals(last):
        remedy = "its comma may mark decimals or thousands; give the decimal mark"
        refuse(cells, cells.str.contains(",", regex=False), what, remedy)
    return values

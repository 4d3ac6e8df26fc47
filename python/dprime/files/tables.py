"""Tables as spreadsheets save them, read as tidy text."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dprime._messages import tidy
from dprime.errors import InputError, MissingFileError


def read_cells(
    source: Path | pd.DataFrame,
    required: Sequence[str],
    separator: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """The rows below the header that names the `required` columns, indexed by the file's lines."""
    if isinstance(source, Path):
        cells = _from_text(_lines(source, encoding), required, separator)
    else:
        cells = source.astype(str).mask(source.isna(), "")
        cells = cells if cells.index.is_unique else cells.reset_index(drop=True)
    cells = cells.fillna("").map(tidy).rename(columns=lambda name: tidy(str(name)).casefold())
    return cells[(cells != "").any(axis=1)]


def _lines(path: Path, encoding: str) -> list[str]:
    try:
        return path.read_text(encoding).split("\n")
    except FileNotFoundError:
        raise MissingFileError(f"{path} does not exist") from None
    except (UnicodeError, LookupError):
        raise InputError(
            f"this is not text in the encoding {encoding}; save it as CSV in UTF-8, or for "
            "ratings give its encoding, such as cp1252 or utf-16"
        ) from None


def _from_text(lines: list[str], required: Sequence[str], separator: str | None) -> pd.DataFrame:
    # The names as whole cells, which sets the header apart from a title that mentions them.
    edge = rf"[,;\t|{re.escape(separator or '')}]"
    wanted = [
        re.compile(rf'(^|{edge})[\s"]*{re.escape(name.strip())}[\s"]*($|{edge})', re.I)
        for name in required
    ]
    headers = (i for i, line in enumerate(lines[:100]) if all(w.search(line) for w in wanted))
    if (start := next(headers, None)) is None:
        raise InputError(
            f"no line names the columns {' and '.join(map(repr, required))} (the first is "
            f"{lines[0][:80]!r}); name them so, or for ratings give the file's own column names, "
            "separator or encoding"
        )
    try:
        cells = pd.read_csv(
            io.StringIO("\n" * start + "\n".join(lines[start:])),
            sep=separator,
            engine="python",
            skiprows=start,
            header=None,
            dtype=str,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except Exception as error:  # pandas lets the csv module's errors through
        raise InputError(f"{error}; check the separator, and quote cells that hold one") from None
    cells.index = pd.RangeIndex(start + 1, start + 1 + len(cells), name="line")
    return cells.iloc[1:].set_axis(cells.iloc[0].fillna(""), axis=1)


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
    grouped = cells.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{mark}\d*)?")
    plain = cells.where(~grouped, cells.str.replace(thousands, ""))
    plain = plain.mask(plain.str.contains(thousands, regex=False), "")
    text = plain.str.replace(mark, ".").str.replace("\N{MINUS SIGN}", "-")
    # pandas says which cells are numbers, but can be one bit out in their values, which makes ties.
    return (
        text[pd.to_numeric(text, errors="coerce").notna()]
        .map(float)
        .reindex(text.index)
        .astype(float)
    )

"""Rating tables as spreadsheets save them."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from dprime import _arguments as check
from dprime.errors import FileFormatError, InputError
from dprime.files.tables import column, numbers, read_cells, refuse
from dprime.roc.readings import Readings

COLUMNS = ("reader", "modality", "case", "truth", "rating")
_TRUTHS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "1,00", "yes", "y", "true", "present"), 1),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "0,00", "no", "n", "false", "absent"), 0),
}


def read_ratings(
    path: str | os.PathLike[str] | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """A checked table of reader, modality, case, truth and rating, indexed by the file's lines.

    `columns` maps any of those names to the file's own. Reader and modality may be missing, and so
    may case if both are. Names stay text, and match whatever their letter case and spacing.
    """
    names = {name: name for name in COLUMNS} | dict(columns or {})
    for name in names:
        check.choice("each key of columns", name, COLUMNS)
    check.choice("decimal", decimal, (None, ".", ","))
    source = path if isinstance(path, pd.DataFrame) else Path(path)
    try:
        cells = read_cells(source, [names["truth"], names["rating"]], separator, encoding)
        table = pd.DataFrame(index=cells.index)
        for name in ("reader", "modality", "case"):
            if name in (columns or {}) or name in cells:
                own = column(cells, names[name])
                table[name] = own.groupby(own.str.casefold()).transform("first").mask(own == "")
            elif name != "case":
                table[name] = "1"
            elif len(table.drop_duplicates()) <= 1:
                table[name] = cells.index.astype(str)
            else:
                raise InputError("there is no case column to match the readings by; name it")
        table["truth"] = _truths(column(cells, names["truth"]))
        table["rating"] = _ratings(column(cells, names["rating"]), decimal)
        Readings.from_table(table)
    except InputError as error:
        raise FileFormatError(
            f"{source if isinstance(source, Path) else 'the table'}: {error}"
        ) from None
    return table


def _truths(cells: "pd.Series[str]") -> "pd.Series[int]":
    truths = cells.str.casefold().map(_TRUTHS)
    refuse(cells, truths.isna(), "truth", "write 0 or 1, yes or no, or present or absent")
    return truths.astype(int)


def _ratings(cells: "pd.Series[str]", decimal: str | None) -> "pd.Series[float]":
    commas = cells.str.contains(",", regex=False)
    readings = [numbers(cells, mark) for mark in decimal or (".," if commas.any() else ".")]
    ratings = min(readings, key=lambda values: int(values.isna().sum()))
    refuse(cells, cells == "", "the rating", "this reading is missing")
    refuse(cells, ~ratings.abs().lt(math.inf), "the rating", "give a number, with one decimal mark")
    # Only the order of the ratings matters, so two readings in the same order are as good as one.
    if all(values.notna().all() for values in readings) and not ratings.rank().equals(
        readings[-1].rank()
    ):
        refuse(
            cells,
            commas,
            "the rating",
            "its comma may mark decimals or thousands; give the decimal mark",
        )
    return ratings
